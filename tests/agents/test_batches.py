"""`learn_batch` comes at the step counts that it names, and happens whole or not at all."""

import signal

import attrs
import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same

from montecontrol import MonteCarloAgent
from montecontrol.core import ComponentError
from montecontrol.plugins import EveryVisit, Experience

TROUBLE = []
"""What the next batch does half-way through its changes."""


@attrs.define
class Noise:
    """Keeps the steps and, every 20 or so, draws new values."""

    update_every: int | None = 3
    batches: list = attrs.field(init=False, factory=list)
    past: Experience = attrs.field(init=False, default=None)

    def setup(self, task):
        self.past = Experience.empty(500, 1, task.actions)

    def update(self, table, episode):
        self.past.add(episode)

    def learn_batch(self, batch):
        table = batch.edit()
        self.batches.append(batch.steps)
        table.values[...] = batch.rng.normal(0, 1e-6, table.values.shape)
        if TROUBLE:
            TROUBLE.pop()(table)
        table.counts[...] = 1
        return batch.steps + 20


class Ring(gym.Env):
    """Episodes of 7 steps round a ring. The observation is the step."""

    observation_space, action_space = gym.spaces.Discrete(8), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return 0, {}

    def step(self, action):
        self.t += 1
        return self.t, 1.0, self.t == 7, False, {}


def agent_with(estimator, **options):
    return MonteCarloAgent(Ring(), estimator=estimator, gamma=1, seed=0, engine="python", **options)


@pytest.mark.parametrize(("every", "steps"), [(3, [3, 24, 45]), (None, [7, 28, 49])])
def test_a_batch_follows_the_first_update_that_reaches_its_count(every, steps):
    whole, sliced = agent_with(Noise(every)), agent_with(Noise(every))
    whole.train(steps=60)
    for part in (2, 1, 20, 2, 35):
        sliced.train(steps=part)
        sliced.save("agent.npz")
        sliced = MonteCarloAgent.load("agent.npz", Ring(), estimator=Noise(every))
    assert whole.estimator.batches == sliced.estimator.batches == steps
    assert_same(whole, sliced)


def interrupt(times):
    return lambda table: [signal.raise_signal(signal.SIGINT) for _ in range(times)]


@pytest.mark.parametrize(
    ("trouble", "error", "happened"),
    [
        (interrupt(1), KeyboardInterrupt, True),
        (interrupt(2), KeyboardInterrupt, False),
        (lambda table: 1 / 0, ZeroDivisionError, False),
        (lambda table: table.values.fill(np.nan), ComponentError, False),
    ],
)
def test_a_batch_happens_whole_or_not_at_all(trouble, error, happened):
    whole, broken = agent_with(Noise()), agent_with(Noise())
    whole.train(steps=60)
    broken.train(steps=10)
    before = broken.table.values.copy()
    TROUBLE.append(trouble)
    with pytest.raises(error):
        broken.train(steps=50)
    assert broken.estimator.batches == ([3, 24] if happened else [3])
    assert np.array_equal(broken.table.values, before) != happened
    broken.train(steps=60 - broken.steps)
    assert_same(whole, broken)


def test_a_batch_must_name_a_later_step():
    class Stuck(Noise):
        def learn_batch(self, batch):
            return batch.steps

    with pytest.raises(ComponentError, match="Stuck gave 3, and not a later step"):
        agent_with(Stuck()).train(1)


class Abdicates(Noise):
    hands_over = True

    def learn_batch(self, batch):
        if batch.steps > 20 and batch.hand_over:
            batch.hand_over(EveryVisit(), self.past.episodes())
        return batch.steps + 20


def test_a_successor_learns_every_step_once_though_it_takes_over_inside_an_episode():
    agent = agent_with(Abdicates())
    agent.train(5)
    assert agent.defaults["estimator"]["name"] == "every-visit"
    assert agent.table.counts.sum(axis=1).tolist() == [5] * 7 + [0]
    assert agent.table.values.max(axis=1).tolist() == [7, 6, 5, 4, 3, 2, 1, 0]


def test_a_named_component_stays_even_if_it_is_the_default_and_has_been_saved():
    agent_with(Abdicates(), discretizer="identity").save("agent.npz")
    agent = MonteCarloAgent.load("agent.npz", Ring(), estimator=Abdicates())
    agent.train(5)
    assert type(agent.estimator) is Abdicates


def test_the_store_ends_an_episode_that_was_abandoned():
    agent = agent_with(Noise())
    agent.train(steps=3)
    agent.play()
    agent.train(1)
    first, second = agent.estimator.past.episodes()
    assert (first.observations.ravel().tolist(), first.terminated) == ([0, 1, 2, 3], False)
    assert (len(second.actions), second.terminated) == (7, True)
