"""`start_from=function`: as good as the user's rule at first, and better on good evidence."""

import runpy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import assert_same, mdp, trained

from montecontrol import MonteCarloAgent
from montecontrol.analysis import exact_return
from montecontrol.core import CheckpointError, InputError


def stick_on_20(observation):
    return int(observation[0] < 20)


class Bids(gym.Env):
    """Accepting pays the first axis, with much noise."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.offer = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.offer, {}

    def step(self, accept):
        return self.offer, accept * (self.offer[0] + self.np_random.normal(0, 0.1)), True, False, {}


def cautious(observation):
    return int(observation[0] > 0.6)


def test_at_first_it_is_the_rule_in_act_export_and_checkpoint():
    agent = trained(MonteCarloAgent("Blackjack-v1", start_from=stick_on_20, seed=0), 30)
    agent.export("policy.py")
    agent.save("agent.npz")
    acts = agent.act, runpy.run_path("policy.py")["act"], MonteCarloAgent.load("agent.npz").act
    for hand in [(total, card, 0) for total in range(4, 22) for card in range(1, 11)]:
        assert [act(hand) for act in acts] == [stick_on_20(hand)] * 3


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [None, "planning"])
def test_it_improves_and_is_never_much_worse(estimator):
    agent = MonteCarloAgent("Blackjack-v1", estimator=estimator, start_from=stick_on_20, seed=0)
    scores = [exact_return(trained(agent, episodes)) for episodes in (0, 100, 1000, 100_000)]
    assert min(scores) >= scores[0] - 0.01
    assert scores[-1] > -0.1 > -0.3 > scores[0]


def test_planning_values_the_policy_as_it_now_stands():
    """Going on pays only once the second state has left the rule, as it soon does."""
    env = mdp(
        [[[(1, 0, 9, True)], [(1, 1, 0, False)]], [[(1, 0, 0, True)], [(1, 0, 10, True)]]],
        [0.5] * 2,
    )
    options = {"estimator": "planning", "gamma": 1, "engine": "python", "seed": 0}
    agent = trained(MonteCarloAgent(env, start_from=lambda _: 0, **options), 300)
    assert agent.action_values(0) == pytest.approx([9, 10])


def test_it_follows_the_rule_exactly_between_the_cells_edges_and_then_improves():
    agent = MonteCarloAgent(Bids(), start_from=cautious, seed=0, engine="python")
    offers = np.linspace(-1, 1, 201)[:, None]
    assert [trained(agent, 1).act(offer) for offer in offers[:20]] == [0] * 20
    assert [agent.act(offer) for offer in offers] == list(map(cautious, offers))
    trained(agent, 2500)
    assert [agent.act([x]) for x in (-0.9, -0.3, 0.4, 0.9)] == [0, 0, 1, 1]


@pytest.mark.parametrize("estimator", ["least-squares", "auto"])
def test_a_fit_follows_the_rule_exactly_and_then_improves_and_resumes(estimator):
    agent = MonteCarloAgent(Bids(), estimator=estimator, start_from=cautious, seed=0)
    offers = np.linspace(-1, 1, 201)[:, None]
    assert list(map(trained(agent, 20).act, offers)) == list(map(cautious, offers))
    trained(agent, 8000).save("agent.npz")
    assert [agent.act([x]) for x in (-0.9, -0.1, 0.1, 0.4, 0.9)] == [0, 0, 1, 1, 1]
    assert_same(
        trained(MonteCarloAgent.load("agent.npz", Bids(), start_from=cautious), 1000),
        trained(agent, 1000),
    )
    with pytest.raises(CheckpointError, match="another function"):
        MonteCarloAgent.load("agent.npz", Bids(), start_from=lambda _: 1)


@pytest.mark.parametrize("estimator", [None, "least-squares"])
def test_a_rule_that_cannot_be_listed_is_passed_again_to_load(estimator):
    agent = trained(MonteCarloAgent(Bids(), estimator=estimator, start_from=cautious, seed=0), 50)
    agent.save("agent.npz")
    with pytest.raises(CheckpointError, match="start_from"):
        MonteCarloAgent.load("agent.npz", Bids())
    again = MonteCarloAgent.load("agent.npz", Bids(), start_from=cautious)
    assert_same(trained(agent, 50), trained(again, 50))
    with pytest.raises(InputError, match="start_from=function cannot be exported"):
        agent.export("policy.py")


def test_an_action_of_the_rules_that_is_illegal_gives_way_to_the_best_legal_one():
    class Masked(Bids):
        observation_space, action_space = spaces.Discrete(1), spaces.Discrete(3)

        def reset(self, *, seed=None, options=None):
            return 0, {"action_mask": np.array([False, True, True])}

        def step(self, action):
            return 0, float(action), True, False, {}

    agent = trained(MonteCarloAgent(Masked(), start_from=lambda _: 0, seed=0), 200)
    assert agent.evaluate(1).mean == 2


class Offers(gym.Env):
    """Three rounds. In each some of five offers are open, and offer k pays k."""

    action_space = spaces.Discrete(5)

    def __init__(self, observation_space):
        self.observation_space = observation_space

    def show(self):
        mask = np.int8(self.np_random.random(5) < 0.6)
        mask[self.np_random.integers(5)] = 1
        return self.observation_space.sample(), {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.round = 0
        return self.show()

    def step(self, action):
        self.round += 1
        observation, info = self.show()
        return observation, float(action), self.round == 3, False, info


def middle_offer(observation, action_mask):
    """No ranking of the actions gives this rule."""
    offers = np.flatnonzero(action_mask)
    return int(offers[len(offers) // 2])


@pytest.mark.parametrize("space", [spaces.Discrete(2), spaces.Box(0, 1, (1,))], ids=str)
def test_under_masks_it_is_the_rule_until_it_knows_better(space):
    agent = MonteCarloAgent(Offers(space), start_from=middle_offer, seed=0, engine="python")
    masks, seen = np.int8(list(np.ndindex((2,) * 5))[1:]), space.sample()
    for episodes in (0, 2):
        trained(agent, episodes).save("agent.npz")
        loaded = MonteCarloAgent.load("agent.npz", Offers(space), start_from=middle_offer)
        for mask in masks:
            assert agent.act(seen, mask) == loaded.act(seen, mask) == middle_offer(seen, mask)
    with pytest.raises(CheckpointError, match="another function"):
        MonteCarloAgent.load(
            "agent.npz", Offers(space), start_from=lambda _, action_mask: action_mask.argmax()
        )


def test_under_masks_it_improves_on_the_rule():
    options = {"start_from": middle_offer, "seed": 0, "engine": "python", "gamma": 0}
    agent = trained(MonteCarloAgent(Offers(spaces.Discrete(1)), **options), 600)
    assert agent.act(0, [1, 1, 1, 0, 1]) == 4


class Haggle(gym.Env):
    """Take 4 now, or go on to an offer of 10 that is legal only with this probability."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

    def __init__(self, chance):
        self.chance = chance

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.waited = False
        return 0, {"action_mask": np.int8([1, 1])}

    def step(self, action):
        if self.waited or action == 0:
            return 0, 10.0 * action if self.waited else 4.0, True, False, {}
        self.waited, offered = True, self.np_random.random() < self.chance
        return 1, 0.0, False, False, {"action_mask": np.int8([1, offered])}


@pytest.mark.parametrize("chance", [0.2, 0.8])
def test_planning_values_an_offer_by_how_often_it_is_legal(chance):
    for seed in range(4):
        options = {"estimator": "planning", "gamma": 1, "seed": seed, "engine": "python"}
        agent = trained(MonteCarloAgent(Haggle(chance), start_from=lambda _: 0, **options), 2000)
        assert agent.act(0) == (10 * chance > 4)


def test_auto_does_not_spoil_a_good_rule_on_measurements():
    def lean(observation):
        return int(observation[2] + observation[3] > 0)

    agent = MonteCarloAgent("cartpole", estimator="auto", start_from=lean, seed=1, engine="python")
    before = agent.evaluate(10).mean
    agent.train(steps=10_000)
    assert agent.evaluate(10).mean >= 0.95 * before


def test_a_rule_that_fails_is_named_with_the_observation():
    with pytest.raises(InputError, match=r"observation 0, the rule .* gave the action 7"):
        MonteCarloAgent("FrozenLake-v1", start_from=lambda _: 7).train(1)
