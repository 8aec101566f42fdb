"""`agent.reset(seed)` gives what the constructor would, and short runs share their machine code."""

import copy
import pickle
import random
import sys
import types
from pathlib import Path

import attrs
import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same

import montecontrol
from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.agents.compiler import kernel_for
from montecontrol.core import InputError
from montecontrol.envs import Adapter


@attrs.define
class Drifting:
    """A plugin with state of several kinds, which decides how far it moves."""

    seen: list = attrs.Factory(list)

    def setup(self, task):
        self.totals = {"steps": np.zeros(1)}

    totals: dict = attrs.field(init=False, default=None)

    def step_size(self):
        return 1 / (len(self.seen) + self.totals["steps"][0])

    def update(self, table, episode):
        self.seen.append(episode.number)
        self.totals["steps"] += len(episode.actions)
        table.move(episode.places[0], episode.actions[0], episode.rng.random(), self.step_size())


class Opaque(Drifting):
    def setup(self, task):
        super().setup(task)
        self.step_size = random.Random(5).random


class SeededLate(Drifting):
    def setup(self, task):
        super().setup(task)
        self.task = task

    def step_size(self):
        return 1 / (1 + self.task.seed)


class Replays(Adapter):
    """Each episode pays one more than the last, whatever its seed."""

    observation_space = action_space = gym.spaces.Discrete(2)

    def reset(self, observation, rng):
        self.adapted.day += 1

    def step(self, action, observation, rng):
        return float(self.adapted.day), True, False


def normalized():
    return {"env": gym.make("CartPole-v1"), "wrappers": ["NormalizeObservation"]}


AGENTS = {
    "default": lambda: {"env": "gridworld"},
    "in segments": lambda: {"env": "Taxi-v4", "estimator": "n-step", "untried": 3, "max_steps": 9},
    "never ending": lambda: {"env": "access-control", "continuing": True, "max_steps": 20},
    "a sample": lambda: {"env": "CartPole-v1", "discretizer": "quantile:bins=3"},
    "random trees": lambda: {"env": "CartPole-v1", "discretizer": "forest:trees=2,cells=64"},
    "an object": lambda: {"env": gym.make("FrozenLake-v1"), "estimator": "weighted"},
    "an adapter": lambda: {"env": Replays(types.SimpleNamespace(day=0))},
    "wrappers": normalized,
    "a rule": lambda: {"env": "gridworld", "start_from": lambda state: 1, "max_steps": 9},
    "a plugin": lambda: {"env": "gridworld", "estimator": Drifting(), "max_steps": 9},
    "hidden state": lambda: {"env": "gridworld", "estimator": Opaque(), "max_steps": 9},
    "a late seed": lambda: {"env": "gridworld", "estimator": SeededLate(), "max_steps": 9},
}


@pytest.mark.parametrize("arguments", AGENTS.values(), ids=AGENTS)
def test_a_reset_agent_is_a_new_one(arguments):
    agent = MonteCarloAgent(**arguments(), seed=0, engine="python")
    for seed in (1, 2, 3):
        agent.train(steps=37)
        agent.reset(seed)
    new = MonteCarloAgent(**arguments(), seed=3, engine="python")
    assert (agent.seed, agent.task.seed, agent.steps, len(agent.history)) == (3, 3, 0, 0)
    for each in (agent, new):
        each.train(steps=150)
    assert_same(agent, new)


def test_it_keeps_its_arrays_and_leaves_earlier_histories_alone():
    agent = MonteCarloAgent("gridworld", seed=0, engine="python")
    agent.reset(0)
    table, runs = agent.table, []
    for seed in range(4):
        agent.reset(seed)
        runs.append(agent.train(100))
    assert agent.table is table
    for seed in (0, 2):
        new = MonteCarloAgent("gridworld", seed=seed, engine="python")
        assert np.array_equal(runs[seed].returns, new.train(100).returns)


def test_your_own_loop_starts_again_too():
    def actions(agent):
        agent.learn(Trajectory([0, 0], [1], [1.0], terminated=True))
        return [agent.explore(0) for _ in range(30)]

    spaces = gym.spaces.Discrete(1), gym.spaces.Discrete(9)
    agent = MonteCarloAgent.for_spaces(*spaces)
    for seed in (1, 2):
        actions(agent)
        agent.reset(seed=seed)
    assert actions(agent) == actions(MonteCarloAgent.for_spaces(*spaces, seed=2))


@pytest.mark.parametrize("name", ["default", "an object"])
def test_a_pickled_agent_can_be_reset(name):
    agent, new = (MonteCarloAgent(**AGENTS[name](), seed=seed, engine="python") for seed in (0, 4))
    agent.train(3)
    agent = pickle.loads(pickle.dumps(agent))
    agent.reset(4)
    for each in (agent, new):
        each.train(20)
    assert_same(agent, new)


def test_an_agent_whose_arrays_arrive_read_only_trains_on():
    agent, buffers = MonteCarloAgent("gridworld", estimator="planning", seed=0, engine="python"), []
    agent.train(3)
    pickled = pickle.dumps(agent, 5, buffer_callback=buffers.append)
    received = pickle.loads(pickled, buffers=[bytes(each.raw()) for each in buffers])
    for each in (agent, received):
        each.train(20)
    assert_same(agent, received)


def test_an_agent_that_lacks_its_arguments_says_so():
    MonteCarloAgent("gridworld").save("agent.npz")
    for agent in MonteCarloAgent.load("agent.npz"), copy.deepcopy(MonteCarloAgent(**normalized())):
        with pytest.raises(InputError, match="Make a new agent"):
            agent.reset(1)


def test_one_episode_of_the_default_agent_enters_at_most_20_modules():
    agent, root, files = MonteCarloAgent("gridworld", seed=0), Path(montecontrol.__file__), set()
    agent.train(1)
    sys.setprofile(lambda frame, event, _: files.add(Path(frame.f_code.co_filename)))
    try:
        agent.train(1)
    finally:
        sys.setprofile(None)
    ours = {file.relative_to(root.parent) for file in files if file.is_relative_to(root.parent)}
    modules = sorted(str(file) for file in ours if file.parts[0] not in ("tests", ".venv"))
    assert 5 < len(modules) <= 20, modules


def test_a_sweep_over_options_needs_one_compilation():
    def layout(estimator, **options):
        agent = MonteCarloAgent("gridworld", estimator=estimator, **options)
        return kernel_for(agent._trainer.runner.loop).layout

    assert layout("lambda-return") == layout("lambda-return:lam=1,cut=0", gamma=1, untried=2)
    assert layout("n-step:n=1", max_steps=3) == layout("n-step:n=64", truncation="terminal")
