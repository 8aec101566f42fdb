import copy
import gc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.envs.toy_text import FrozenLakeEnv
from helpers import assert_same, trained
from PIL import Image
from users import Shop, Walker

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import exact_return, model_of, plots
from montecontrol.core import ComponentError, InputError, Model, MonteControlError
from montecontrol.envs import make_env


class Guess(gym.Env):
    """Shows one of two observations, and pays for the action that goes with it."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        self.pairs = list(zip(*map(self.two, (observation_space, action_space)), strict=True))

    @staticmethod
    def two(space):
        space.seed(0)
        samples = {repr(sample): sample for sample in (space.sample() for _ in range(20))}
        return list(samples.values())[:2]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown, self.wanted = self.pairs[self.np_random.integers(2)]
        return self.shown, {}

    def step(self, action):
        assert action in self.action_space
        return self.shown, float(np.array_equal(action, self.wanted)), True, False, {}


@pytest.mark.parametrize(
    "observations",
    [
        spaces.Discrete(3, start=-7),
        spaces.MultiDiscrete([[2, 3], [2, 2]], start=[[1, -1], [0, 9]]),
        spaces.MultiBinary([2, 2]),
        spaces.Box(-1, 1, (2, 2)),
        spaces.Box(0, 1, ()),
        spaces.Box(0, 255, (6,), np.uint8),
        spaces.Tuple([spaces.Discrete(2), spaces.Dict(z=spaces.Box(0, 9), a=spaces.Discrete(4))]),
    ],
    ids=str,
)
@pytest.mark.parametrize("actions", [spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 2])])
def test_it_learns_on_any_supported_spaces(observations, actions):
    env = Guess(observations, actions)
    agent = trained(MonteCarloAgent(env, seed=0), 600)
    for shown, wanted in env.pairs:
        assert np.array_equal(agent.act(shown), wanted)


def test_dicts_are_read_by_key():
    space = spaces.Dict([("z", spaces.Discrete(2)), ("a", spaces.Discrete(3))])
    agent = MonteCarloAgent(Guess(space, spaces.Discrete(2)))
    assert agent.cell({"z": 1, "a": 2}) == agent.cell({"a": 2, "z": 1}) == 5


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("CartPol-v1", "Did you mean 'CartPole-v1'"),
        ("CartPole-v1:colour=1", "colour"),
        ("no_such_module:Env-v0", "no_such_module"),
        (Guess(spaces.Text(4), spaces.Discrete(2)), "not supported"),
        (Guess(spaces.Box(0, 1, (150, 150)), spaces.Discrete(2)), "more than 20,000 axes"),
    ],
)
def test_refusals(env, message):
    with pytest.raises(InputError, match=message):
        MonteCarloAgent(env)


def test_too_many_states_for_a_cell_each_are_refused():
    env = Guess(spaces.MultiDiscrete([10**6] * 5), spaces.Discrete(2))
    with pytest.raises(InputError, match=r"about 10\^30 cells"):
        MonteCarloAgent(env, discretizer="identity")


def test_an_object_is_stepped_as_it_is():
    inner = gym.wrappers.TransformReward(gym.make("CartPole-v1", max_episode_steps=9), lambda r: 2)
    env = gym.wrappers.RecordEpisodeStatistics(inner)
    history = MonteCarloAgent(env, max_steps=50, seed=0).train(20)
    assert list(env.return_queue) == history.returns.tolist() == (2 * history.lengths).tolist()
    assert history.lengths.max() == 9


def test_max_steps_replaces_the_limit_of_an_id():
    agent = MonteCarloAgent("MountainCar-v0:goal_velocity=1", max_steps=230, seed=0)
    assert agent.train(1).lengths.tolist() == [230]


def test_resets_depend_only_on_the_seed_and_the_episode():
    env = gym.make("CartPole-v1")
    interrupted = trained(MonteCarloAgent(env, seed=3), 10)
    env.reset(seed=99)
    interrupted.evaluate(2)
    assert_same(trained(interrupted, 10), trained(MonteCarloAgent(env, seed=3), 20))


@pytest.mark.parametrize("env", ["Taxi-v4", gym.make("Taxi-v4")], ids=["twin", "object"])
def test_masks_are_obeyed_unless_declined(env):
    masked, free = (trained(MonteCarloAgent(env, masks=m, seed=0), 20) for m in (None, False))
    illegal = ~model_of("Taxi-v4").legal
    assert not masked.table.counts[illegal].any()
    assert free.table.counts[illegal].any()
    assert exact_return(masked) >= -200
    assert [masked.act(1, action_mask=row) for row in np.eye(6, dtype=np.int8)] == list(range(6))


class Masked(Shop):
    """Pays the most for what the mask forbids."""

    def __init__(self, action_space, mask):
        self.action_space, self.mask, self.played = action_space, mask, set()

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": self.mask}

    def step(self, action):
        self.played.add(tuple(spaces.flatten(self.action_space, action).nonzero()[0]))
        return 1, 0, True, False, {}


@pytest.mark.parametrize(
    ("space", "mask", "played"),
    [
        (spaces.Discrete(3, start=5), [True, False, True], {(0,), (2,)}),
        (spaces.Discrete(3), None, {(0,), (1,), (2,)}),
        (spaces.MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 0, 1])), {(1, 2), (1, 4)}),
        (spaces.MultiDiscrete([2, 2]), (np.int8([1, 1]), np.int8([0, 1])), {(0, 3), (1, 3)}),
        (
            spaces.Dict(b=Shop.action_space, a=Shop.action_space),
            {"b": [1, 0], "a": [0, 1]},
            {(0, 3)},
        ),
    ],
)
def test_masks_of_any_form(space, mask, played):
    MonteCarloAgent(env := Masked(space, mask), seed=0).train(30)
    assert env.played == played


class Maskable(Masked):
    """As written for sb3-contrib's MaskablePPO."""

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def action_masks(self):
        return self.mask


@pytest.mark.parametrize(
    ("space", "mask", "played"),
    [
        (spaces.Discrete(3), [True, False, True], {(0,), (2,)}),
        (spaces.MultiDiscrete([2, 3]), np.array([0, 1, 1, 0, 1], bool), {(1, 2), (1, 4)}),
        (spaces.MultiDiscrete([2, 2]), [True, True, False, True], {(0, 3), (1, 3)}),
        (spaces.MultiBinary(2), [False, True, True, True], {(0,), (0, 1)}),
    ],
)
def test_an_action_masks_method_is_obeyed_under_wrappers(space, mask, played):
    env = Maskable(space, mask)
    MonteCarloAgent(gym.wrappers.ClipReward(env, 0, 1), seed=0).train(30)
    assert env.played == played
    MonteCarloAgent(env, masks=False, seed=0).train(30)
    assert env.played > played


class Auction(gym.Env):
    """Each of three lots sells once, and the last pays most. It tells which are left in `way`."""

    action_space = spaces.Discrete(3)

    def __init__(self, way):
        self.way = way
        self.observation_space = spaces.Dict({way: spaces.MultiBinary(3)})

    def reset(self, *, seed=None, options=None):
        self.left = np.ones(3, np.int8)
        return {self.way: self.left.copy()}, {}

    def step(self, action):
        self.left[action] = 0
        return {self.way: self.left.copy()}, action, self.left.sum() == 1, False, {}


class AskedAuction(Auction):
    def action_masks(self):
        return self.left


@pytest.mark.parametrize("env", [Auction("action_mask"), AskedAuction("left")], ids=["in", "asked"])
def test_changing_masks_outside_info_bind_training_and_evaluation(env):
    agent = trained(MonteCarloAgent(env, max_steps=10, seed=0), 200)
    assert agent.history.returns.max() == 3
    assert agent.evaluate(3).returns.tolist() == [3, 3, 3]


def test_a_mask_that_does_not_fit_is_named():
    with pytest.raises(ComponentError, match=r"Masked, action_mask needs 3.*masks=False"):
        MonteCarloAgent(Masked(spaces.Discrete(3), [1, 1])).train(1)


def test_a_model_is_known_only_where_p_is_the_truth():
    assert model_of(gym.make("Taxi-v4", is_rainy=True)) is not None
    assert model_of(gym.make("Taxi-v4", fickle_passenger=True)) is None
    assert model_of(gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), abs)) is None


@pytest.mark.parametrize("engine", ["python", pytest.param("compiled", marks=pytest.mark.slow)])
def test_a_reward_that_is_no_number_is_named(engine):
    env = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: [reward, 1])
    with pytest.raises(ComponentError, match=r"Lake-v1 gave the reward \[0.*episode 0"):
        MonteCarloAgent(env, engine=engine).train(1)


@pytest.mark.parametrize("reward", [np.array([1.0]), np.ones((1, 1), np.int8), np.True_, [1.0]])
def test_a_reward_of_one_element_is_that_number(reward):
    env = gym.wrappers.TransformReward(Shop(), lambda _: reward)
    assert MonteCarloAgent(env).train(2).returns.tolist() == [1, 1]


def test_a_seed_suits_numpys_global_generator():
    class Global(Shop):
        def reset(self, *, seed=None, options=None):
            np.random.seed(seed)
            return 0, {}

        def pay(self):
            return np.random.random()

    assert_same(*(trained(MonteCarloAgent(Global(), seed=0), 20) for _ in range(2)))


def test_a_box_of_actions_gets_levels_that_copies_keep():
    class Dial(Shop):
        action_space = spaces.Box(-2, 2, (1,))

        def step(self, action):
            assert action in self.action_space
            return 1, -abs(action[0] - 1), True, False, {}

    agent = trained(MonteCarloAgent(Dial(), action_levels=5, seed=0), 30)
    assert (agent.act(0).tolist(), agent.evaluate(1).returns.tolist()) == ([1], [0])


class FourValues(Shop):
    def step(self, action):
        return 1, 0, True, {}


class NoSeed(FourValues):
    def reset(self):
        return 0


class NoInfo(Shop):
    def reset(self, *, seed=None, options=None):
        return 0


class NoBase:
    observation_space, action_space = Shop.observation_space, Shop.action_space
    reset, step = NoSeed.reset, FourValues.step


@pytest.mark.filterwarnings("ignore:.*WARN", "ignore::DeprecationWarning")
@pytest.mark.parametrize("cls", [FourValues, NoSeed, NoInfo, NoBase])
def test_the_old_api_is_named_with_its_adapter(cls, monkeypatch):
    monkeypatch.setitem(gym.registry, "Old-v0", EnvSpec("Old-v0", cls, max_episode_steps=9))
    for env in (cls(), "Old-v0"):
        with pytest.raises(MonteControlError, match=r"old Gym API.*shimmy"):
            MonteCarloAgent(env).train(1)


def test_a_model_follows_the_code_that_is_stepped_not_the_name_of_its_file():
    class Windy(FrozenLakeEnv):
        __module__ = "frozen_lake"

        def step(self, action):
            return super().step(0)

    class Small(FrozenLakeEnv):
        def __init__(self):
            super().__init__(desc=["SG"], is_slippery=False)

    patched = FrozenLakeEnv()
    patched.step = lambda action: FrozenLakeEnv.step(patched, 0)
    assert model_of(Windy()) is model_of(patched) is None
    assert model_of(type("Mine", (Shop,), {"__module__": "taxi"})()) is None
    assert exact_return(trained(MonteCarloAgent(Small(), seed=0), 30)) == 1


def test_no_twin_stands_in_for_an_id_that_was_given_to_another_class(monkeypatch):
    monkeypatch.setitem(gym.registry, "Taxi-v4", gym.spec("CliffWalking-v1"))
    assert make_env("Taxi-v4").observation_space.n == 48


class Corridor(gym.Env):
    """The usual start is one step from the end, so only other starts see the rest."""

    observation_space, action_space = spaces.Discrete(5, start=1), spaces.Discrete(1)
    grid = "its own"

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.reset_to(options.pop("at") if options else 4)

    def reset_anywhere(self):
        return self.reset_to(int(self.np_random.integers(1, 5)))

    def reset_to(self, observation):
        self.at = observation
        return self.at, {}

    def step(self, action):
        self.at += 1
        return self.at, -1, self.at == 5, False, {}

    def model(self):
        table = [[[(1, min(s + 1, 4), -1, s >= 3)]] for s in range(5)]
        return Model.from_table(table, np.eye(5)[3], observations=range(1, 6))


def test_its_own_starts_are_used_and_pass_through_wrappers():
    env = gym.wrappers.TransformObservation(Corridor(), lambda at: at - 1, spaces.Discrete(5))
    env = gym.wrappers.TimeLimit(env, 4)
    agent = trained(MonteCarloAgent(env, gamma=1, exploring_starts="state", seed=0), 40)
    assert [agent.action_values(at)[0] for at in range(4)] == [-4, -3, -2, -1]
    assert agent.evaluate(3).returns.tolist() == [-1] * 3
    with pytest.raises(InputError, match="reset_to"):
        MonteCarloAgent(env, opening=[0, 0])


def test_its_own_opening_and_model_are_used():
    agent = MonteCarloAgent(gym.wrappers.TimeLimit(Corridor(), 9), opening=[2, 0])
    assert agent.train(2).returns.tolist() == [-3, -1]
    assert exact_return(agent) == -1
    assert model_of(gym.wrappers.ClipReward(Corridor(), 0, 1)) is None


def test_an_attribute_that_is_merely_called_model_is_left_alone():
    env = Shop()
    env.model = lambda: pytest.fail("It is the user's own network.")
    assert model_of(env) is None


def test_a_model_may_be_a_static_method():
    class Static(Corridor):
        model = staticmethod(lambda: Corridor().model())

    assert model_of(Static()).states == 5


def test_reset_options_reach_every_reset():
    agent = MonteCarloAgent(Corridor(), reset_options={"at": 2})
    assert agent.train(2).returns.tolist() == agent.evaluate(2).returns.tolist() == [-3, -3]
    assert model_of(agent.env) is None


def test_wrappers_go_on_in_order_and_no_twin_stands_in():
    wrappers = [
        lambda env: gym.wrappers.TransformReward(env, lambda reward: 10 * reward),
        {"name": "ClipReward", "max_reward": 3},
        "gymnasium.wrappers:TimeLimit:max_episode_steps=4",
    ]
    assert MonteCarloAgent("CartPole-v1", wrappers=wrappers).train(1).returns.tolist() == [12]


@pytest.mark.parametrize(
    ("env", "given", "message"),
    [
        ("CartPole-v1", {"wrappers": "NormaliseObservation"}, "mean 'NormalizeObservation'"),
        ("CartPole-v1", {"wrappers": ["nowhere:Mine"]}, "nowhere"),
        ("CartPole-v1", {"wrappers": ["TimeLimit"]}, "max_episode_steps"),
        ("CartPole-v1", {"wrappers": [lambda env: None]}, "gave None"),
        ("CartPole-v1", {"wrappers": [gym.Wrapper(Shop())]}, "wrapped already"),
        ("CartPole-v1", {"reset_options": "low=0"}, "dictionary"),
        ("gridworld", {"reset_options": {"low": 0}}, "native"),
    ],
)
def test_wrappers_and_options_that_cannot_be_used(env, given, message):
    with pytest.raises(InputError, match=message):
        MonteCarloAgent(env, **given)


def test_any_lake_and_the_cliff_have_a_layout():
    lake = make_env({"name": "FrozenLake-v1", "desc": ["SFH", "FFG"]})
    assert lake.format_policy(np.arange(6) % 4) == "< v X\n^ < *"
    cliff, twin = make_env(gym.make("CliffWalking-v1")), make_env("CliffWalking-v1")
    assert cliff.format_policy(np.arange(48) % 4) == twin.format_policy(np.arange(48) % 4)
    assert make_env(Corridor()).grid_layout() is None
    assert make_env(Corridor()).format_policy is None


class Painter(Walker):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012
    opened = 0

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode, Painter.opened = render_mode, Painter.opened + 1
        if render_mode:
            self.canvas = np.zeros((8, 8, 3), np.uint8)

    def render(self):
        return self.canvas + self.cursor

    def close(self):
        Painter.opened -= 1


@pytest.fixture
def painter(monkeypatch):
    monkeypatch.setitem(gym.registry, "Painter-v0", EnvSpec("Painter-v0", Painter))
    monkeypatch.setattr(Painter, "opened", 0)
    return "Painter-v0"


def test_a_gif_comes_from_a_copy_made_for_it(painter):
    env = gym.make(painter)
    path = plots.write_gif(trained(MonteCarloAgent(env, seed=0), 20), "greedy.gif")
    with Image.open(path) as picture:
        assert picture.convert("RGB").getpixel((0, 0)) == (20, 20, 20)
    assert (env.unwrapped.cursor, env.render_mode, Painter.opened) == (20, None, 1)


def test_what_we_made_is_closed_once_and_a_users_object_never(painter):
    ours, theirs = make_env(painter), make_env(Painter())
    for env in (ours, ours, theirs, copy.deepcopy(theirs)):
        env.close()
    assert Painter.opened == 1
    assert model_of(painter) is None
    with pytest.raises(InputError):
        make_env(painter, wrappers=["TimeLimit"])
    gc.collect()
    assert Painter.opened == 1
