"""`auto` goes by what the observations do, and recovers from a wrong first choice."""

import signal

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import assert_same

from montecontrol import MonteCarloAgent
from montecontrol.analysis import summarize
from montecontrol.core import InputError
from montecontrol.plugins import Auto

UNBOUNDED = spaces.Box(-np.inf, np.inf, (2,))


class Guess(gym.Env):
    """One step. The right action is whether the first number shown is above `middle`."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, draw, middle):
        self.observation_space, self.draw, self.middle, self.episodes = space, draw, middle, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown, self.episodes = self.draw(self.np_random, self.episodes), self.episodes + 1
        return self.shown, {}

    def step(self, action):
        first = spaces.flatten(self.observation_space, self.shown)[0]
        return self.shown, float(action == (first > self.middle)), True, False, {}


def counts(rng, episode):
    return rng.integers(4, size=2).astype(np.float32)


def measurements(rng, episode):
    return {"reading": 3 * rng.random(2, np.float32)}


def noise_sets_in(rng, episode):
    return counts(rng, episode) + np.float32(episode > 260) * rng.random(2, np.float32) / 3


def agent_for(env):
    return MonteCarloAgent(env, estimator="auto", seed=0, engine="python")


@pytest.mark.parametrize(
    ("space", "draw", "steps", "method"),
    [
        (UNBOUNDED, counts, 130, "planning"),
        (spaces.Dict(reading=UNBOUNDED), measurements, 700, "least-squares"),
        (UNBOUNDED, noise_sets_in, 1600, "least-squares"),
    ],
    ids=["counts in a float Box", "measurements in a Dict", "they stop recurring"],
)
def test_it_chooses_by_the_observations_and_keeps_what_it_had_seen(space, draw, steps, method):
    agent = agent_for(Guess(space, draw, 1.5))
    agent.train(steps=steps)
    assert agent.evaluate(100).mean > 0.9
    assert f"auto chose {method}, since" in " ".join(summarize(agent, 5)["notes"])


def test_counts_with_uncertain_outcomes_are_numbers_although_they_recur():
    class Noisy(Guess):
        def step(self, action):
            shown, reward, *rest = super().step(action)
            return shown, reward + self.np_random.normal(), *rest

    agent = agent_for(Noisy(UNBOUNDED, counts, 1.5))
    agent.train(steps=300)
    assert "chose least-squares, since observations are numbers" in agent.estimator.report(None)[0]


@pytest.mark.parametrize(
    ("space", "plans"),
    [
        (spaces.Discrete(50), True),
        (spaces.MultiBinary(6), True),
        (spaces.Box(0, 9, (4, 4), np.int8), True),
        (spaces.Box(0, 9, (3,), np.int8), False),
        (spaces.Dict(stock=spaces.Discrete(20), day=spaces.Discrete(7)), False),
    ],
)
def test_it_starts_by_planning_for_labels_and_boards(space, plans):
    agent = MonteCarloAgent.for_spaces(space, spaces.Discrete(2), estimator="auto")
    assert agent.estimator.plans == plans


def test_numbers_get_a_forest_only_while_the_rewards_just_count_the_steps():
    class LateRewards(Guess):
        def step(self, action):
            shown, reward, *rest = super().step(action)
            return shown, reward * (self.episodes > 200), *rest

    agent = agent_for(LateRewards(spaces.Dict(reading=UNBOUNDED), measurements, 1.5))
    for steps, method in ((130, "lambda-return"), (130, "least-squares")):
        agent.train(steps=steps)
        assert agent.estimator.in_use == method


@pytest.mark.parametrize(
    ("pays", "method"),
    [
        (lambda x, action, rng, episode: rng.normal(-1, 3), "lambda-return"),
        (lambda x, action, rng, episode: float(episode % 100 != 0), "lambda-return"),
        (lambda x, action, rng, episode: rng.normal((x - 1.5) * (action - 0.5)), "least-squares"),
        (lambda x, action, rng, episode: rng.normal((x - 1.5) ** 2), "least-squares"),
        (lambda x, action, rng, episode: float(episode % 333 == 0), "least-squares"),
    ],
    ids=["noise", "some ends pay as a step", "a product", "a square", "a rare reward"],
)
def test_noise_does_not_hide_whether_rewards_just_count_the_steps(pays, method):
    class Paid(Guess):
        def step(self, action):
            x, shown = self.shown["reading"][0], self.reset()[0]
            reward = pays(x, action, self.np_random, self.episodes)
            return shown, reward, self.episodes % 50 == 0, False, {}

    agent = agent_for(Paid(spaces.Dict(reading=UNBOUNDED), measurements, 1.5))
    agent.train(steps=2500)
    assert agent.estimator.in_use == method


@pytest.mark.parametrize(
    ("draw", "method"), [(counts, "planning"), (measurements, "lambda-return")]
)
def test_it_can_change_in_the_middle_of_its_first_episode(draw, method):
    class Long(Guess):
        def step(self, action):
            return self.reset()[0], -1.0, self.episodes % 200 == 0, False, {}

    space = UNBOUNDED if draw is counts else spaces.Dict(reading=UNBOUNDED)
    agent = agent_for(Long(space, draw, 1.5))
    agent.train(steps=300)
    assert agent.estimator.in_use == method
    assert len(agent.estimator.experience.visited()) >= 199


def test_the_change_does_not_depend_on_how_training_is_sliced():
    one, other = (agent_for(Guess(UNBOUNDED, counts, 1.5)) for _ in range(2))
    one.train(300)
    for steps in (100, 24, 2, 174):
        other.train(steps=steps)
    assert_same(one, other)


def test_a_discretizer_that_the_user_has_named_stays():
    agent = MonteCarloAgent(Guess(UNBOUNDED, counts, 1.5), "quantile", "auto", seed=0)
    agent.train(200)
    assert type(agent.discretizer).__name__ == "Quantile"
    assert (
        "kept lambda-return, although observations recur" in agent.estimator.report(agent.table)[0]
    )


class Passage(gym.Env):
    """Three doors in a row. Each may be stuck, and all look alike unless `numbered`."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def __init__(self, numbered):
        self.numbered = numbered

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += int(action == 1 and self.np_random.random() < 0.9)
        shown = self.place if self.numbered or self.place != 2 else 1
        return shown, -1.0, self.place == 3, False, {}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("numbered", [True, False])
def test_it_plans_only_if_the_observations_tell_the_whole_state(numbered, seed, tmp_path):
    agent = MonteCarloAgent(Passage(numbered), estimator="auto", seed=seed)
    agent.train(1000)
    agent.save(tmp_path / "agent.npz")
    agent = MonteCarloAgent.load(tmp_path / "agent.npz", env=Passage(numbered))
    assert agent.estimator.plans == numbered
    assert ("hide part of the state" in agent.estimator.report(agent.table)[0]) != numbered
    assert agent.evaluate(200).mean == pytest.approx(-3 / 0.9, abs=0.2)


def test_its_default_discretizer_stays_too_if_the_user_has_named_it():
    agent = MonteCarloAgent(Guess(UNBOUNDED, counts, 1.5), "forest:trees=2", "auto", seed=0)
    agent.train(130)
    assert agent.discretizer.trees == agent.defaults["discretizer"]["trees"] == 2
    assert agent.defaults["estimator"]["name"] == "auto"


@pytest.mark.parametrize("estimator", ["auto", {"name": "auto"}, Auto()])
def test_under_a_rule_it_plans_however_it_is_spelt(estimator):
    env = Guess(spaces.Box(0, 3, (2,), np.int64), counts, 1.5)
    assert MonteCarloAgent(env, None, estimator, start_from=lambda x: 0).estimator.estimator.plans


def test_a_forest_sizes_its_table_for_many_actions():
    many = spaces.MultiDiscrete([30, 30])
    agent = MonteCarloAgent.for_spaces(spaces.Box(0, 1, (2,)), many, estimator="lambda-return")
    assert agent.table.values.shape == (20_000_000 // 900, 900)


def test_it_refuses_to_plan_on_hidden_state():
    with pytest.raises(InputError, match="never plans"):
        Auto("planning", hidden_state=True)


def test_ctrl_c_in_the_step_before_a_change_of_method_alters_nothing():
    def pressing(rng, episode):
        if episode == 124 and presses:
            signal.raise_signal(presses.pop())
        return counts(rng, episode)

    class Endless(Guess):
        def step(self, action):
            reward = super().step(action)[1]
            return self.reset()[0], 0 * reward, False, False, {}

    envs, presses = [Endless(UNBOUNDED, pressing, 1.5) for _ in range(2)], []
    whole, broken = (MonteCarloAgent(env, continuing=True, max_steps=25, seed=0) for env in envs)
    whole.train(steps=200)
    presses.append(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        broken.train(steps=200)
    assert (broken.steps, broken.estimator.plans) == (125, False)
    broken.train(steps=75)
    assert broken.estimator.plans
    assert_same(whole, broken)
