import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import assert_same, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import exact_return, model_of
from montecontrol.core import ComponentError, InputError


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
        ("Pendulum-v1", "actions must be discrete"),
        ("CartPol-v1", "Did you mean 'CartPole-v1'"),
        ("CartPole-v1:colour=1", "colour"),
        ("no_such_module:Env-v0", "no_such_module"),
        (Guess(spaces.Text(4), spaces.Discrete(2)), "not supported"),
        (Guess(spaces.MultiDiscrete([10**6] * 5), spaces.Discrete(2)), r"about 10\^30 cells"),
        (Guess(spaces.Box(0, 1, (40, 40)), spaces.Discrete(2)), "more than 1,000 axes"),
    ],
)
def test_refusals(env, message):
    with pytest.raises(InputError, match=message):
        MonteCarloAgent(env)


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
def test_masks_on_request(env):
    masked, free = (trained(MonteCarloAgent(env, masks=m, seed=0), 20) for m in (True, None))
    illegal = ~model_of("Taxi-v4").legal
    assert not masked.table.counts[illegal].any()
    assert free.table.counts[illegal].any()
    assert exact_return(masked) >= -200
    assert [masked.act(1, action_mask=row) for row in np.eye(6, dtype=np.int8)] == list(range(6))


def test_masks_that_are_not_there():
    with pytest.raises(ComponentError, match="action_mask"):
        MonteCarloAgent(gym.make("CartPole-v1"), masks=True).train(1)


def test_a_model_is_known_only_where_p_is_the_truth():
    assert model_of(gym.make("Taxi-v4", is_rainy=True)) is not None
    assert model_of(gym.make("Taxi-v4", fickle_passenger=True)) is None
    assert model_of(gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), abs)) is None


@pytest.mark.parametrize("engine", ["python", "compiled"])
def test_a_reward_that_is_no_number_is_named(engine):
    env = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: [reward])
    with pytest.raises(ComponentError, match=r"Lake-v1 gave the reward \[0.*episode 0"):
        MonteCarloAgent(env, engine=engine).train(1)
