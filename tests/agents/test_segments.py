"""Learning during an episode, training by steps, and tasks that never end."""

import copy
import math
import signal

import attrs
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import assert_same, mdp, trained

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.agents.trainer.random_streams import RandomStreams
from montecontrol.analysis import exact_return
from montecontrol.core import ComponentError, InputError


class Machine(gym.Env):
    """It wears, and costs more the more worn it is. It never ends, and counts its resets."""

    observation_space, action_space = spaces.Discrete(6), spaces.Discrete(2)
    resets = steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wear, self.resets = 0, self.resets + 1
        return 0, {}

    def step(self, replace):
        self.wear, self.steps = self.wear * (not replace), self.steps + 1
        cost = 6.0 * replace + self.wear
        self.wear = min(self.wear + int(self.np_random.random() < 0.5), 5)
        return self.wear, -cost, False, False, {}


def agent_of(env="FrozenLake-v1", **arguments):
    return MonteCarloAgent(env, **{"seed": 0, "engine": "python"} | arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"env": "CartPole-v1"},
        {"estimator": "sarsa"},
        {"estimator": "n-step:n=3"},
        {"estimator": "planning"},
        {"env": "access-control", "estimator": "q-learning", "continuing": True, "max_steps": 50},
        {"env": "access-control", "continuing": True, "max_steps": 50},
    ],
    ids=str,
)
def test_steps_are_exact_and_cumulative_whatever_happens_between(arguments):
    agent, whole, reward = agent_of(**arguments), agent_of(**arguments), 0.0
    for part, steps in enumerate([1, 7, 93, 50, 149]):
        history = agent.train(steps=steps)
        assert history.steps == steps
        reward += history.per_step * steps
        agent.evaluate(1)
        agent.save("agent.npz")
        agent = MonteCarloAgent.load("agent.npz") if part % 2 else copy.deepcopy(agent)
    assert whole.train(steps=300).per_step == pytest.approx(reward / 300)
    assert agent.steps == whole.steps == 300
    assert_same(agent, whole)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["q-learning", "sarsa", "n-step", "planning"])
def test_the_engines_agree_on_a_task_that_never_ends(estimator):
    one, other = (
        agent_of(Machine(), estimator=estimator, continuing=True, engine=engine)
        for engine in ("python", "compiled")
    )
    for agent in (one, other):
        agent.train(steps=2500)
    assert_same(one, other)


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: gym.wrappers.TimeLimit(env, 30)])
def test_a_task_that_never_ends_is_never_reset(wrap):
    agent = agent_of(wrap(env := Machine()), estimator="q-learning", continuing=True)
    assert agent.train(steps=2500).lengths.tolist() == [1000, 1000]
    assert (env.resets, env.steps) == (1, 2500)


@pytest.mark.parametrize("estimator", ["planning", "q-learning"])
def test_it_maximises_the_reward_per_step_and_not_a_discounted_sum(estimator):
    """Staying pays 1. A tour of 4 steps pays 6, at its end. The other way back pays nothing."""
    tour = [[[(1, (s + 1) % 4, 6 * (s == 3), False)], [(1, 0, s == 0, False)]] for s in range(4)]
    improver = None if estimator == "planning" else "epsilon-greedy:epsilon=1"
    agent = agent_of(mdp(tour), estimator=estimator, improver=improver, continuing=True)
    agent.train(steps=4000)
    assert agent.evaluate(1).per_step == exact_return(agent) == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": "first-visit", "continuing": True}, "FirstVisit needs whole episodes"),
        ({"estimator": "weighted", "continuing": True}, "Weighted needs whole episodes"),
        ({"continuing": True, "gamma": 0.9}, "no discount"),
        ({"estimator": "sarsa", "truncation": "discard"}, "Sarsa learns during an episode"),
    ],
)
def test_what_cannot_work_is_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        agent_of(**arguments)


def test_an_episode_that_ends_is_no_continuing_task():
    with pytest.raises(ComponentError, match="ended an episode, and continuing=True"):
        agent_of(continuing=True).train(steps=500)


@pytest.mark.parametrize("amounts", [{}, {"episodes": 1, "steps": 1}])
def test_training_needs_one_amount(amounts):
    with pytest.raises(InputError, match="how long"):
        agent_of().train(**amounts)


@pytest.mark.parametrize("estimator", ["q-learning", "sarsa", "n-step:n=2", "planning"])
@pytest.mark.parametrize("continuing", [False, True])
def test_an_own_loop_may_hand_over_a_step_at_a_time(estimator, continuing):
    env = "access-control" if continuing else "FrozenLake-v1"
    played = [agent_of(env, max_steps=37, seed=seed).play() for seed in range(4)]
    whole, stepwise = (
        agent_of(
            env, estimator=estimator, continuing=continuing, max_steps=10 if continuing else 37
        )
        for _ in range(2)
    )
    whole.learn(played)
    for each in played:
        for t, last in enumerate([False] * (len(each) - 1) + [True]):
            step = each.observations[t : t + 2], each.actions[t : t + 1], each.rewards[t : t + 1]
            stepwise.learn(
                Trajectory(
                    *step,
                    last and each.terminated,
                    truncated=last and each.truncated,
                    masks=None if each.masks is None else each.masks[t : t + 2],
                    exploration=each.exploration,
                )
            )
    np.testing.assert_equal(whole.table.arrays, stepwise.table.arrays)
    assert whole.steps == stepwise.steps == sum(map(len, played))


def test_a_segment_must_go_on_from_the_last():
    agent = agent_of(estimator="q-learning")
    agent.learn(Trajectory([0, 1], [2], [0.0], terminated=False, truncated=False))
    with pytest.raises(InputError, match=r"starts at \[4.0\].*stopped at \[1.0\]"):
        agent.learn(Trajectory([4, 5], [2], [0.0], terminated=True))


@attrs.define
class Scatters:
    """Writes to random pairs every other step, and fails when told to."""

    update_every = 2
    fault: str | None = None

    def update(self, table, episode):
        assert len(episode.actions) == 2 or episode.last
        for cell in episode.rng.integers(16, size=3):
            table.move(np.array([cell]), 1, episode.rng.random(), 0.5)
        if self.fault == "nan":
            table.move(np.array([15]), 0, math.nan, 0.5)
        elif self.fault == "interrupt":
            signal.raise_signal(signal.SIGINT)


def test_an_estimator_may_write_anywhere_and_a_failed_update_is_taken_back():
    agent = trained(agent_of(estimator=Scatters()), 5)
    before, agent.estimator.fault = copy.deepcopy(agent), "nan"
    with pytest.raises(ComponentError, match="Scatters made a value"):
        agent.train(1)
    assert_same(agent, before)
    agent.estimator.fault = before.estimator.fault = None
    assert_same(trained(agent, 5), trained(before, 5))


def test_ctrl_c_waits_for_the_segment_and_keeps_the_place():
    agent, twin = (
        agent_of("CartPole-v1", discretizer="uniform:bins=2,low=-1,high=1", estimator=Scatters())
        for _ in range(2)
    )
    agent.estimator.fault = "interrupt"
    with pytest.raises(KeyboardInterrupt):
        agent.train(3)
    assert agent.steps == 2
    agent.estimator.fault = None
    assert_same(trained(agent, 3), trained(twin, 3))


def test_rewinding_restores_all_that_numpy_calls_a_generators_state():
    streams = RandomStreams.of(0, 0)
    for rng in streams.generators:
        rng.integers(9, dtype=np.uint32)  # This leaves half a word in store.
    streams.mark()
    before = [rng.bit_generator.state for rng in streams.generators]
    for rng in streams.generators:
        rng.integers(9, size=3, dtype=np.uint32)
    streams.rewind()
    np.testing.assert_equal([rng.bit_generator.state for rng in streams.generators], before)


def week(carries_stock):
    """Five days, cut by a time limit. Buying costs 1, and what is bought sells next day for 3."""

    def day(t, stock, buy):
        kept = buy * (t < 4 or carries_stock)
        return [(1, (t + 1) % 5 * 2 + kept, 5 + 3 * stock - buy, False)]

    return mdp([[day(t, stock, buy) for buy in (0, 1)] for t in range(5) for stock in (0, 1)])


@pytest.mark.parametrize("estimator", [None, "lambda-return", "planning"])
def test_a_final_state_that_has_no_value_is_neither_sought_nor_shunned(estimator):
    """Monday with stock is only ever a final state. Read as 0, it makes a purchase on Friday
    look ruinous here, and look like an escape where all rewards are costs."""
    model = week(carries_stock=True).model()
    for shift in (0, -20):
        env = type(week(True))(attrs.evolve(model, rewards=model.rewards + shift))
        agent = trained(agent_of(env, estimator=estimator, max_steps=5), 600)
        friday = agent.action_values(9)
        assert agent.evaluate(1).mean == 33 + 5 * shift
        assert friday[0] - friday[1] < 10


def test_an_evaluation_has_one_limit_for_all_its_episodes():
    history = agent_of(Machine()).evaluate(3)
    assert history.lengths.tolist() == [1000] * 3
