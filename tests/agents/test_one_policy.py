"""Training, `act`, `explore`, `evaluate`, both exports and a log all follow one policy."""

import itertools
import json
import runpy
import tempfile
import warnings
from collections import deque
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces, wrappers
from helpers import trained
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.agents.observations import agent_policy
from montecontrol.core import ComponentError, InputError
from montecontrol.envs import make_env
from montecontrol.offline import evaluate_policy, read_log, write_log

OBSERVATIONS = [
    spaces.Discrete(3, start=4),
    spaces.Box(40, 80, (1,)),
    spaces.Box(-1e-3, 1e-3, (2,), np.float64),
    spaces.MultiDiscrete([2, 2]),
]
ACTIONS = [
    spaces.Discrete(4, start=-1),
    spaces.MultiDiscrete([2, 3]),
    spaces.MultiDiscrete([2, 2], start=[1, 0]),
    spaces.MultiBinary(3),
]


class Quiz(gym.Env):
    """One step. It keeps what it showed, allowed, was told and paid; no two actions pay alike."""

    played = deque(maxlen=1000)  # noqa: RUF012  # Copies share it.

    def __init__(self, seen, action_space, form=None, place=None):
        self.seen, self.action_space, self.form, self.place = seen, action_space, form, place
        self.sizes = np.ravel(getattr(action_space, "nvec", getattr(action_space, "n", 0))).tolist()
        self.sizes = [2, 2, 2] if isinstance(action_space, spaces.MultiBinary) else self.sizes
        self.observation_space = seen
        if place == "observation":
            whole = [np.ones(size, np.int8) for size in self.sizes]
            parts = spaces.Tuple([spaces.MultiBinary(size) for size in self.sizes])
            mask = parts if form == "axes" else spaces.MultiBinary(self.written(whole).shape)
            self.observation_space = spaces.Dict(action_mask=mask, seen=seen)

    def written(self, allowed):
        grid = np.int8([all(flags) for flags in itertools.product(*allowed)])
        forms = {"flags": grid, "grid": grid.reshape(self.sizes), "joined": np.concatenate(allowed)}
        return forms.get(self.form, tuple(allowed))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen.seed(seed)
        self.value, self.allowed = self.seen.sample(), [np.ones(n, np.int8) for n in self.sizes]
        for flags in self.allowed if self.place else ():
            flags[self.np_random.integers(len(flags))] = self.np_random.random() < 0.4
        self.mask = self.written(self.allowed) if self.place else None
        inside = self.place == "observation"
        self.shown = {"action_mask": self.mask, "seen": self.value} if inside else self.value
        return self.shown, {"action_mask": self.mask} if self.place == "info" else {}

    def step(self, action):
        places = np.ravel(action) - np.ravel(getattr(self.action_space, "start", 0))
        assert all(flags[place] for flags, place in zip(self.allowed, places, strict=True))
        number = np.ravel_multi_index(places, self.sizes)
        reward = 10 * float(np.sin((1 + number) * (1 + 7 * (np.sum(self.value) > 59))))
        passed = None if self.place == "observation" else self.mask
        self.played.append((self.shown, passed, self.allowed, np.array(action).tolist(), reward))
        return self.shown, reward, True, False, {}


class AskedQuiz(Quiz):
    def action_masks(self):
        return self.mask


@st.composite
def quizzes(draw):
    seen, actions = draw(st.sampled_from(OBSERVATIONS)), draw(st.sampled_from(ACTIONS))
    place = draw(st.sampled_from(["info", "observation", "method", None]))
    forms = ["flags"] if actions is ACTIONS[0] else ["joined", "axes", "flags", "grid"]
    if actions is ACTIONS[2]:
        forms = ["axes", "joined" if place == "method" else "grid"]
    env = (AskedQuiz if place == "method" else Quiz)(
        seen, actions, draw(st.sampled_from(forms)), place
    )
    names = ["NormalizeReward", "ClipReward:max_reward=9", "RecordEpisodeStatistics"]
    names += ["NormalizeObservation"] * (isinstance(seen, spaces.Box) and place != "observation")
    return env, draw(st.lists(st.sampled_from(names[::-1]), unique=True, max_size=3))


def log_of(agent, played):
    """Each situation with each legal action once, paid 1 if that is what the agent did there."""
    elements = [agent.actions.nth(number) for number in range(agent.actions.count)]
    texts = np.array([" ".join(map(str, np.ravel(element))) for element in elements])
    rows = []
    for shown, _, allowed, action, _ in played:
        legal = np.array([all(flags) for flags in itertools.product(*allowed)])
        seen = {f"x{i}": x for i, x in enumerate(agent.task.axes.flatten(shown))}
        for element in itertools.compress(elements, legal):
            parts = np.ravel(element).tolist()
            done = {f"action_{i}" if len(parts) > 1 else "action": x for i, x in enumerate(parts)}
            more = {"probability": 1 / legal.sum(), "legal_actions": "|".join(texts[legal])}
            reward = float(np.array_equal(element, action))
            rows.append({"episode": len(rows), **seen, **done, **more, "reward": reward})
    return read_log(pd.DataFrame(rows), observation=list(seen))


def lists(element):
    return json.loads(json.dumps(element, default=np.ndarray.tolist))


@settings(max_examples=25, phases=[Phase.generate], report_multiple_bugs=False)
@given(quizzes(), st.sampled_from(["first", "zero"]))
def test_every_way_to_an_action_gives_the_evaluated_one(quiz, untried):
    env, wrapped = quiz
    agent = MonteCarloAgent(env, wrappers=wrapped, untried=untried, seed=0, engine="python")
    agent.train(80)  # The quiz itself fails an illegal action.
    Quiz.played.clear()
    evaluation, played = agent.evaluate(15), list(Quiz.played)
    assert evaluation.own_returns.tolist() == [reward for *_, reward in played]

    agent.env.freeze()
    scale = (
        agent.env.env.get_wrapper_attr("observation") if "NormalizeObservation" in wrapped else 0
    )
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        agent.export(module := Path(folder, "policy.py"))
        agent.export(table := Path(folder, "policy.csv"))
        act, log = runpy.run_path(str(module))["act"], log_of(agent, played)
        for shown, mask, allowed, action, _ in played:
            seen = scale(shown) if scale else shown
            assert lists(agent.act(seen, mask)) == lists(act(shown, mask)) == action
            legal = [all(flags) for flags in itertools.product(*allowed)]
            assert legal[agent.actions.number(agent.explore(seen, mask))]
            assert agent.probabilities(seen, mask)[legal].sum() == pytest.approx(1)
        # A policy earns 1 throughout only if it does just what the agent did.
        assert evaluate_policy(log, agent, bounds=(0, 1)).value == pytest.approx(1)
        listed = pd.read_csv(table).iloc[:, : len(agent.task.axes)]
        if isinstance(env.seen, spaces.Box) and env.place != "observation":
            assert evaluate_policy(log, table, bounds=(0, 1)).value == pytest.approx(1)
        else:  # A table lists only what training met.
            met = {tuple(row) for row in listed.to_numpy().tolist()}
            known = [x for x in played if tuple(agent.task.axes.flatten(x[0])) in met]
            value = (
                evaluate_policy(log_of(agent, known), table, bounds=(0, 1)).value if known else 1
            )
            assert value == pytest.approx(1)


def test_a_flat_mask_that_can_mean_two_things_is_refused_unless_declared():
    agent = MonteCarloAgent(Quiz(OBSERVATIONS[0], ACTIONS[2], "joined", "info"))
    with pytest.raises(ComponentError, match=r"two things.*tuple.*shape \(2, 2\).*action_masks"):
        agent.train(1)
    agent.export("policy.py")
    for act in (agent.act, runpy.run_path("policy.py")["act"]):
        with pytest.raises(ValueError, match="two things"):
            act(4, [0, 1, 1, 0])
        assert lists(act(4, np.array([[0, 1], [1, 0]]))) == [1, 1]
        assert lists(act(4, ([0, 1], [1, 0]))) == [2, 0]


@pytest.mark.parametrize(
    "cls, form, place", [(Quiz, "grid", "info"), (AskedQuiz, "joined", "method")]
)
def test_played_masks_can_be_learned_from(cls, form, place):
    one, other = (
        MonteCarloAgent(cls(OBSERVATIONS[0], ACTIONS[2], form, place), seed=0) for _ in range(2)
    )
    for _ in range(30):
        one.learn(one.play())
    np.testing.assert_equal(one.table.arrays, trained(other, 30).table.arrays)


def test_learn_obeys_the_mask_inside_an_observation():
    env = Quiz(OBSERVATIONS[0], ACTIONS[0], "flags", "observation")
    seen = {"action_mask": np.int8([0, 1, 1, 1]), "seen": 4}
    episode = Trajectory([seen, seen], [-1], [0.0], terminated=True)
    with pytest.raises(InputError, match="illegal"):
        MonteCarloAgent(env).learn(episode)
    ignoring = MonteCarloAgent(env, masks=False)
    ignoring.learn(episode)
    assert ignoring.act(seen) == -1


def boiler(*wrapped, episodes=300, **more):
    env = Quiz(OBSERVATIONS[1], ACTIONS[0])
    return trained(
        MonteCarloAgent(env, wrappers=wrapped, seed=0, engine="python", **more), episodes
    )


def test_normalised_ranges_are_exact_in_the_environments_own_units():
    agent = boiler("NormalizeObservation", discretizer="adaptive:patience=1,growth=1")
    agent.env.freeze()
    agent.export("policy.py")
    table, act = agent.policy_table(), runpy.run_path("policy.py")["act"]
    assert table.action.nunique() > 1
    for cell, action in zip(table.state, table.action, strict=True):
        for heat in np.clip([cell.left, np.nextafter(cell.right, 0)], 0, 100):
            assert agent.act(agent.env.env.observation(np.float32([heat]))) == action
            assert act([heat]) == action


def test_a_written_log_holds_the_environments_own_observations():
    agent = boiler("NormalizeObservation")
    agent.env.freeze()
    Quiz.played.clear()
    write_log("log.csv", [agent.play() for _ in range(20)], agent)
    shown = [heat[0] for heat, *_ in Quiz.played]
    assert pd.read_csv("log.csv").state.tolist() == pytest.approx(shown)


@pytest.mark.parametrize("wrapped", [None, "NormalizeObservation"])
def test_an_agent_takes_its_statistics_to_another_environment(wrapped):
    agent, row, rng = boiler("NormalizeObservation"), np.zeros(1), np.random.default_rng(0)
    env = make_env(Quiz(OBSERVATIONS[1], ACTIONS[0]), wrappers=wrapped)
    env.reset(row, rng)
    choose, _ = agent_policy(agent, env), agent.env.freeze()
    for _ in range(30):
        env.reset(row, rng)
        expected = agent.act(agent.env.env.observation(env.env.unwrapped.value))
        assert agent.actions.nth(choose(row, np.ones(4, bool))) == expected


def test_start_from_brings_the_statistics_along():
    agent, fresh = boiler("NormalizeObservation"), Quiz(OBSERVATIONS[1], ACTIONS[0])
    heir = MonteCarloAgent(fresh, wrappers="NormalizeObservation", start_from=agent)
    assert heir.evaluate(30, seed=1).mean == agent.evaluate(30, seed=1).mean
    with pytest.raises(InputError, match="only one of the two"):
        MonteCarloAgent(fresh, start_from=agent)


class OverPeak(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.peak = 1.0

    def observation(self, observation):
        self.peak = max(self.peak, observation.max())
        return observation / self.peak * 80


class Counted(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.calls, self.noise = 0, np.random.default_rng(0)

    def observation(self, observation):
        self.calls += 1
        return observation + np.float32(self.noise.normal(0, 0.01))


class Curriculum(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.level = 0

    def reset(self, *, seed=None, options=None):
        self.level += 1
        return self.env.reset(seed=seed + self.level)


class Doubled(gym.Wrapper):
    def reset(self, *, seed=None, options=None):
        observation, info = self.env.reset(seed=seed)
        return 2 * observation, info


def clipped(env):
    return wrappers.TransformObservation(env, lambda x: x.clip(-10, 10), env.observation_space)


@pytest.mark.parametrize(
    ("wrapped", "name"),
    [
        ([OverPeak], "OverPeak has gathered state in peak"),
        (["NormalizeObservation", clipped], "TransformObservation changes"),
        (["NormalizeObservation", Doubled], "Doubled changes"),
        (["NormalizeObservation", "FrameStackObservation:stack_size=2"], "FrameStackObservation"),
    ],
)
def test_state_that_cannot_be_carried_is_refused_by_name(wrapped, name):
    agent = boiler(*wrapped, episodes=30)
    for path in map(Path, ("policy.py", "policy.csv")):
        with pytest.raises(InputError, match=name):
            agent.export(path)
        assert not path.exists()
    assert name in agent.policy_table().attrs["note"]
    agent.save("agent.npz")
    loaded = MonteCarloAgent.load("agent.npz", Quiz(OBSERVATIONS[1], ACTIONS[0]), wrappers=wrapped)
    with pytest.raises(InputError, match=name):
        loaded.export("policy.py")


@pytest.mark.parametrize(
    "wrapped",
    [
        [Counted],
        ["FrameStackObservation:stack_size=2"],
        [Doubled, "NormalizeObservation", Curriculum],
    ],
)
def test_a_wrapper_that_can_be_put_on_afresh_is_named_in_the_module(wrapped):
    boiler(*wrapped, episodes=30).export("policy.py")
    name = getattr(wrapped[0], "__name__", "FrameStackObservation")
    assert f"with these wrappers: {name}" in Path("policy.py").read_text()


class Toll(gym.Env):
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 700, False, False, {}


@pytest.mark.parametrize("more", [{"max_steps": 5}, {"max_steps": 5, "continuing": True}])
def test_the_own_return_counts_every_step_under_the_wrappers(more):
    env = wrappers.ClipReward(wrappers.RepeatAction(Toll(), 2), max_reward=1)
    evaluation = MonteCarloAgent(env, **more).evaluate(3)
    assert (evaluation.mean, evaluation.own_returns.tolist()) == (5, [7000] * 3)


@pytest.mark.parametrize("episodes", [0, 40])
@pytest.mark.parametrize("seen", OBSERVATIONS[:2], ids=["states", "measurements"])
def test_an_agent_that_began_from_a_function_is_exported_rightly_or_refused(seen, episodes):
    env = Quiz(seen, ACTIONS[0])
    agent = MonteCarloAgent(env, start_from=lambda x: int(np.sum(x)) % 3, seed=0, engine="python")
    agent.train(episodes)
    if isinstance(seen, spaces.Box):
        with pytest.raises(InputError, match="start_from=function cannot be exported"):
            agent.export("policy.py")
        return
    agent.export("policy.py")
    act = runpy.run_path("policy.py")["act"]
    assert [act(x) for x in (4, 5, 6)] == [agent.act(x) for x in (4, 5, 6)]
    assert episodes or [act(x) for x in (4, 5, 6)] == [1, 2, 0]
