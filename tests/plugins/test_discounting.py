import numpy as np
import pytest
from gymnasium.spaces import Discrete

from montecontrol.conformance.strategies import episode_of
from montecontrol.core import Axes, Table, Task
from montecontrol.core.capabilities import set_up
from montecontrol.plugins import DiscountingAware, Ordinary, Weighted


def learned(estimator, episodes):
    task = Task(Axes.of(Discrete(2)), 1, 1.0, 2000, None, 2)
    set_up(estimator, task)
    table = Table.zeros(2, 1, task.columns)
    for episode in episodes:
        estimator.update(table, episode)
    states, pairs = estimator.estimates(table)
    return states.values[0], pairs.values[0, 0]


def walk(rewards, target, gamma):
    cells = [0] + [1] * (len(rewards) - 1)
    return episode_of(cells, [0] * len(cells), rewards, target=np.array(target, float), gamma=gamma)


def walks(gamma):
    rng = np.random.default_rng(0)
    return [walk(rng.normal(size=n), rng.choice([0, 0.3, 0.8, 1], n), gamma) for n in [1, 3, 6] * 9]


@pytest.mark.parametrize("gamma", [0, 0.6, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_equations_5_9_and_5_10_term_by_term(gamma, weighted):
    above, below, episodes = np.zeros(2), np.zeros(2), walks(gamma)
    for episode in episodes:
        ratios, end = episode.target / episode.behaviour, len(episode.cells)
        for h in range(1, end + 1):
            chance = gamma ** (h - 1) * (1 - gamma if h < end else 1)
            weights = chance * np.array([ratios[:h].prod(), ratios[1:h].prod()])
            above, below = above + weights * episode.rewards[:h].sum(), below + weights
    found = learned(DiscountingAware(weighted=weighted), episodes)
    assert found == pytest.approx(above / (below if weighted else len(episodes)))


@pytest.mark.parametrize(("weighted", "plain"), [(True, Weighted), (False, Ordinary)])
def test_with_no_discount_it_is_plain_importance_sampling(weighted, plain):
    found = learned(DiscountingAware(weighted=weighted), walks(1.0))
    assert found == pytest.approx(learned(plain(), walks(1.0)))


def test_it_learns_from_the_steps_before_the_target_would_have_left():
    assert learned(DiscountingAware(), [walk([1, 2, 100], [1, 1, 0], 0.5)]) == pytest.approx((2, 2))


def test_1100_steps_at_ratio_2_do_not_overflow():
    episode = walk([1] + [0] * 1099, [1] * 1100, 0.99)
    assert learned(DiscountingAware(), [episode]) == pytest.approx((1, 1))
