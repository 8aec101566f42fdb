"""`planning` against the exact solver."""

import attrs
import gymnasium as gym
import numpy as np
import pytest
from helpers import mdp, trained

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.analysis import exact_return, solve
from montecontrol.core import ComponentError, Model
from montecontrol.envs import FiniteMDP, make_env
from montecontrol.plugins.estimators import model_states, transitions


def planner(env, **arguments):
    return MonteCarloAgent(env, estimator="planning", **{"seed": 0} | arguments)


def deep_sea(size):
    """Only `size` right moves in a row are paid, and each costs a little. Which is right varies."""
    right = np.random.default_rng(0).integers(2, size=size * size)

    def move(row, column, action):
        goes_right = int(action == right[row * size + column])
        after = (row + 1) % size * size + min(max(column + 2 * goes_right - 1, 0), size - 1)
        return [(1, after, goes_right * ((column == size - 1) - 0.01 / size), row == size - 1)]

    return mdp([[move(*divmod(s, size), a) for a in (0, 1)] for s in range(size * size)])


def test_it_finds_a_reward_that_chance_never_would():
    agent = planner(deep_sea(14), engine="python")
    agent.train(steps=2500)
    assert exact_return(agent) == pytest.approx(0.99)


@pytest.mark.parametrize(
    ("discretizer", "repeats", "floor"), [("identity", 1, 0.85), ("seen", 16, 0.96)]
)
def test_its_values_approach_those_of_its_counted_model_from_below(discretizer, repeats, floor):
    """Repeating a log leaves the model as it is, and shrinks the allowance for luck."""
    player = MonteCarloAgent("FrozenLake-v1", seed=0, engine="python")
    log = [player.play() for _ in range(150)]
    agent = planner("FrozenLake-v1", discretizer=discretizer, gamma=0.9, engine="python")
    rewarded = [attrs.evolve(each, rewards=np.add(each.observations[:-1], 1.0)) for each in log]
    agent.learn(rewarded * repeats)
    for _ in range(2000):
        agent.estimator.back_up_state(agent.table, agent.estimator.next_in_sweep())

    steps = [
        (
            4 * each.observations[t] + action,
            each.observations[t + 1],
            each.rewards[t],
            t + 1 == len(each),
        )
        for each in rewarded
        for t, action in enumerate(each.actions)
    ]
    pairs, after, rewards, ends = map(np.array, zip(*steps, strict=True))
    counted = Model(4, pairs, 1 / np.bincount(pairs)[pairs], after, rewards, ends, np.eye(16)[0])
    exact = solve(counted, 0.9).action_values
    for state, action in (divmod(pair, 4) for pair in np.unique(pairs).tolist()):
        assert floor <= agent.action_values(state)[action] / exact[state, action] <= 1 + 1e-9


@pytest.mark.parametrize(("scale", "shift"), [(1024, 0), (2**-20, 0), (1, 4096)])
def test_the_units_of_the_reward_change_nothing(scale, shift):
    model = make_env("access-control").model()
    other = attrs.evolve(model, rewards=model.rewards * scale + shift)
    one, two = (
        planner(FiniteMDP(each), continuing=True, engine="python") for each in (model, other)
    )
    for agent in (one, two):
        agent.train(steps=800)
    np.testing.assert_array_equal(one.table.counts, two.table.counts)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "arguments", "steps", "share"),
    [
        ("Taxi-v4", {"masks": False}, 30_000, 0.995),
        ("gamblers-problem", {"gamma": 1}, 200_000, 0.93),
        ("access-control", {"continuing": True}, 200_000, 0.995),
    ],
)
def test_it_comes_near_the_optimum(env, arguments, steps, share):
    agent = planner(env, **arguments)
    agent.train(steps=steps)
    best = {"Taxi-v4": 7.93, "gamblers-problem": 0.399, "access-control": 2.748}[env]
    assert exact_return(agent) >= share * best


def test_a_circle_that_pays_nothing_does_not_keep_a_value_that_luck_gave_it():
    """Waiting is free. The bet won at first, and in truth wins half the time."""
    agent = planner(mdp([[[(1, 0, 0, False)], [(1, 0, 0, True)]]]), gamma=1, engine="python")
    agent.learn([Trajectory([0, 0, 0], [0, 1], [0, won], True) for won in [1] * 5 + [0, 1] * 60])
    assert agent.act(0) == 1


def prize(mean, noise=0):
    return [(0.5, 0, mean + noise, True), (0.5, 0, mean - noise, True)]


def corridor(length, near, far, noise=0):
    """Wait, go back or go on, all for nothing. There is a prize beyond each end."""
    back = [prize(near, noise)] + [[(1, s, 0, False)] for s in range(length - 1)]
    on = [[(1, s, 0, False)] for s in range(1, length)] + [prize(far, noise)]
    return mdp([[[(1, s, 0, False)], back[s], on[s]] for s in range(length)])


@pytest.mark.parametrize("max_steps", [None, 100])
def test_at_gamma_1_a_distant_prize_keeps_its_value_and_is_fetched_without_delay(max_steps):
    agent = planner(corridor(25, 50, 50.2), gamma=1, max_steps=max_steps, engine="python")
    agent.train(steps=4000)
    assert [agent.act(state) for state in range(25)] == [2] * 25
    assert agent.action_values(0)[2] == pytest.approx(50.2)


def test_at_gamma_1_a_time_limit_that_the_plan_overruns_is_an_end():
    """Each of the 20 steps pays 1."""
    agent = planner(mdp([[[(1, 0, 1, False)]]]), gamma=1, max_steps=20, engine="python")
    agent.train(100)
    assert agent.action_values(0)[0] == pytest.approx(20, rel=0.1)


def test_a_verdict_allows_for_noise_that_lies_far_ahead():
    length = 260
    road = [[[(1, s + 1, 0, False)]] * 2 for s in range(1, length)]
    agent = planner(mdp([[prize(10), [(1, 1, 0, False)]], *road, [prize(10, 9)] * 2]), gamma=1)
    far = [
        Trajectory([*range(length + 1), 0], [1] + [n % 2] * length, [0] * length + [paid], True)
        for n, paid in enumerate([1, 1, 19, 19] * 5 + [19, 19])
    ]
    agent.learn(far + [Trajectory([0, 0], [0], [10], True)] * 30)
    assert agent.act(0) == 1
    assert agent.policy_table().verdict[0] == "too close to call"


class Shop(gym.Env):
    """Take 5, or go in with a ticket that costs 1 or without. Inside, action 2 pays 10 if legal."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(3)

    def __init__(self, with_ticket, without):
        self.chances = {1: with_ticket, 2: without}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.inside = False
        return 0, {"action_mask": np.ones(3, np.int8)}

    def step(self, action):
        if self.inside or action == 0:
            return 0, 10.0 * (action == 2) if self.inside else 5.0, True, False, {}
        self.inside, offered = True, self.np_random.random() < self.chances[action]
        return 1, -float(action == 1), False, False, {"action_mask": np.int8([1, 0, offered])}


@pytest.mark.parametrize(("chances", "best"), [((0.7, 0.7), 2), ((0.2, 0.2), 0), ((1, 0), 1)])
def test_an_action_counts_as_often_as_it_is_legal_after_each_way_there(chances, best):
    agent = planner(Shop(*chances), gamma=1, engine="python")
    agent.train(1200)
    truth = [5, 10 * chances[0] - 1, 10 * chances[1]]
    assert agent.act(0) == best
    assert agent.action_values(0) == pytest.approx(truth, abs=1.5)
    assert agent.policy_table().verdict[0] == "sure"


def test_a_verdict_allows_for_the_luck_of_the_masks():
    agent, every = planner(Shop(0, 0.5), gamma=1, engine="python"), [True] * 3
    missed, offered = (
        Trajectory([0, 1, 0], [2, action], [0, 5 * action], True, masks=[every, mask])
        for action, mask in ((0, [True, False, False]), (2, [True, False, True]))
    )
    others = [Trajectory([0, 0], [action], [5 - 6 * action], True) for action in (0, 1)]
    agent.learn([missed, offered, *others] * 25 + [offered] * 3)
    assert agent.action_values(0)[2] == pytest.approx(10 * 28 / 53, abs=0.1)
    assert agent.policy_table().verdict[0] == "too close to call"


def test_past_its_limit_of_masks_a_cell_uses_the_nearest(monkeypatch):
    """Of six offers worth 0 to 5, the first is always there, and each other one half the time."""
    monkeypatch.setattr(model_states, "MAX_MASKS", 16)
    spaces, rng = (gym.spaces.Discrete(2), gym.spaces.Discrete(6)), np.random.default_rng(0)
    agent = MonteCarloAgent.for_spaces(*spaces, estimator="planning", gamma=1, engine="python")
    masks, best = rng.random((300, 6)) < [1, 0.5, 0.5, 0.5, 0.5, 0.5], []
    for mask in masks:
        action, only_first = rng.choice(np.flatnonzero(mask)), np.arange(6) == 0
        agent.learn(Trajectory([0, 1, 0], [0, action], [0, action], True, masks=[only_first, mask]))
        best.append(np.flatnonzero(mask)[-1])
    assert len(agent.estimator.known_states()[0]) == 1 + 16
    assert agent.action_values(0)[0] == pytest.approx(np.mean(best), abs=0.4)


def test_memory_follows_the_transitions_up_to_a_limit_that_loses_nothing(monkeypatch):
    counts, rng = transitions.TransitionCounts.empty(3, 2, room=4), np.random.default_rng(0)
    truth = np.zeros((3, 2, 40))
    for cell, action, outcome in rng.integers((3, 2, 40), size=(500, 3)):
        counts.reserve(1)
        counts.count(cell, action, 0.0, outcome)
        truth[cell, action, outcome] += 1
    for (cell, action), start in np.ndenumerate(counts.lists[..., 0]):
        own = slice(start, start + counts.lists[cell, action, 1])
        assert np.bincount(counts.outcomes[own], counts.counts[own], 40).tolist() == list(
            truth[cell, action]
        )
    assert len(counts.counts) <= 8 * (np.count_nonzero(truth) + 1)

    monkeypatch.setattr(transitions, "MAX_TRANSITIONS", 30)
    agent = planner("FrozenLake8x8-v1", engine="python")
    agent.estimator.model = transitions.TransitionCounts.empty(64, 4, room=4)
    with pytest.raises(ComponentError, match="Planning has counted"):
        trained(agent, 100)
    np.testing.assert_array_equal(agent.table.counts > 0, agent.estimator.model.rewards[..., 0] > 0)
