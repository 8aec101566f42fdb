"""Nothing bad reaches the table, in either engine, and an interrupted agent goes on."""

import math
import os
import signal
import threading

import attrs
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import assert_same, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import ComponentError, InputError, compilable
from montecontrol.plugins import FirstVisit

REWARD, OBSERVATION, CELL, NEGATIVE, SUM, UPDATE, INDEX = range(1, 8)
ENGINES = ["python", "compiled"]


@attrs.define
class Faulty:
    """Commits the fault that `fault[0]` names, at step 2."""

    fault: np.ndarray = attrs.Factory(lambda: np.zeros(1, int))


@compilable
@attrs.define
class Corridor(Faulty):
    observation_space = spaces.Box(0, 4, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, observation, rng):
        observation[0] = 0

    def step(self, action, observation, rng):
        fault = self.fault[0] if observation[0] == 2 else 0
        observation[0] += math.inf if fault == OBSERVATION else 1
        return math.nan if fault == REWARD else rng.random() + action, observation[0] == 4, False


@compilable
@attrs.define
class Floor(Faulty):
    cells = 5

    def cell(self, observation):
        return -1 if self.fault[0] == CELL and observation[0] == 2 else int(observation[0])


@compilable
@attrs.define
class Coin(Faulty):
    def probabilities(self, choice, out):
        fault = self.fault[0] if choice.cell == 2 else 0
        out[0] = -0.5 if fault == NEGATIVE else 0.5
        out[2 if fault == INDEX else 1] = 0.6 if fault == SUM else 1 - out[0]


@compilable
@attrs.define
class Latest(Faulty):
    def update(self, table, episode):
        for t in range(len(episode.cells)):
            value = math.inf if self.fault[0] == UPDATE and t == 2 else episode.rewards[t]
            table.add(episode.cells[t], episode.actions[t], value)


def agent_with(engine):
    return MonteCarloAgent(Corridor(), Floor(), Latest(), Coin(), seed=0, engine=engine)


def set_fault(agent, fault):
    for part in (agent.env, agent.discretizer, agent.estimator, agent.improver):
        part.fault[0] = fault


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (REWARD, "environment Corridor gave a reward .* nan"),
        (OBSERVATION, r"environment Corridor gave an observation .* \[inf\]"),
        (CELL, "discretizer Floor has no cell from 0 to 4"),
        (NEGATIVE, r"improver Coin gave the probabilities \[-0.5, +1.5\]"),
        (SUM, r"improver Coin gave the probabilities \[0.5, 0.6\]"),
        (UPDATE, "estimator Latest made a value"),
    ],
)
def test_a_fault_is_named_and_every_finished_episode_is_kept(engine, fault, message):
    agent = trained(agent_with(engine), 7)
    set_fault(agent, fault)
    with pytest.raises(ComponentError, match=message + ".* episode 7, step 2"):
        agent.train(5)
    assert_same(agent, trained(agent_with("python"), 7))
    set_fault(agent, 0)
    assert_same(trained(agent, 5), trained(agent_with("python"), 12))


@pytest.mark.parametrize("engine", ENGINES)
def test_an_index_error_is_an_error(engine):
    set_fault(agent := agent_with(engine), INDEX)
    with pytest.raises(IndexError) as raised:
        agent.train(1)
    assert "episode 0, step 2" in "".join(raised.value.__notes__)


@compilable
@attrs.define
class FifthPower:
    def update(self, table, episode):
        table.add(episode.cells[0], episode.actions[0], 1.0, (episode.number + 1) ** 5)


def test_a_weight_that_overflows_is_refused():
    agent = MonteCarloAgent(Corridor(), Floor(), FifthPower(), Coin(), seed=0, engine="compiled")
    with pytest.raises(ComponentError, match="FifthPower gave a return a weight that is negative"):
        agent.train(10_000)
    assert agent.episodes**5 < 2**63 <= (agent.episodes + 1) ** 5
    assert (agent.table.weights >= 0).all()


@pytest.mark.parametrize("discretizer", ["adaptive", "forest"])
def test_many_cells_on_many_axes_are_refused_before_memory_runs_out(discretizer):
    class Wide(Corridor):
        observation_space = spaces.Box(0, 4, (1000,))

    with pytest.raises(InputError, match="Use fewer cells"):
        MonteCarloAgent(Wide(), f"{discretizer}:cells=9000000", engine="python").train(1)


class Raising(gym.Wrapper):
    def __init__(self, error, at):
        super().__init__(gym.make("CartPole-v1"))
        self.error, self.left = error, at

    def step(self, action):
        self.left -= 1
        if self.left == 0:
            raise self.error
        return super().step(action)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_episode_that_raises_is_dropped_and_rewound(engine, error):
    agent = MonteCarloAgent(Raising(error, 150), seed=0, engine=engine)
    with pytest.raises(error):
        agent.train(30)
    assert 0 < agent.episodes < 30
    agent.train(30 - agent.episodes)
    assert_same(agent, trained(MonteCarloAgent(gym.make("CartPole-v1"), seed=0), 30))


class Interrupted(FirstVisit):
    def update(self, table, episode):
        if episode.number == 3:
            signal.raise_signal(signal.SIGINT)
        super().update(table, episode)


def test_ctrl_c_waits_for_an_update():
    agent = MonteCarloAgent("gridworld", estimator=Interrupted(), seed=0)
    with pytest.raises(KeyboardInterrupt):
        agent.train(10)
    assert_same(agent, trained(MonteCarloAgent("gridworld", estimator="first-visit", seed=0), 4))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("engine", ENGINES)
def test_ctrl_c_ends_an_endless_run(engine):
    agent = trained(MonteCarloAgent("cartpole", seed=0, engine=engine), 1)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        agent.train(10**12)
    agent.train(3)
    assert_same(agent, trained(MonteCarloAgent("cartpole", seed=0), agent.episodes))
