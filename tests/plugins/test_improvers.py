import math

import numpy as np
import pytest
from helpers import mdp, trained
from hypothesis import given
from hypothesis import strategies as st

from montecontrol.agents import MonteCarloAgent
from montecontrol.conformance import strategies
from montecontrol.core import Choice
from montecontrol.plugins import (
    UCB,
    Constant,
    Decay,
    EpisodicEpsilon,
    EpsilonGreedy,
    Exponential,
    Greedy,
    Linear,
    Optimistic,
    Softmax,
    Sticky,
)


def answer(improver, values, counts=None, mask=None):
    values, out = np.array(values, float), np.zeros(len(values))
    counts = np.ones(len(values)) if counts is None else np.array(counts, float)
    mask = np.ones(len(values), bool) if mask is None else np.array(mask, bool)
    improver.probabilities(Choice(0, values, counts, mask, 0, 0, np.random.default_rng(0)), out)
    return out


def test_epsilon_greedy_by_the_book():
    assert answer(EpsilonGreedy(0.1), [0, 1, 0, 0]) == pytest.approx([0.025, 0.925, 0.025, 0.025])
    assert answer(EpsilonGreedy(0), [3, 3, 3, 3]).tolist() == [0.25] * 4
    assert answer(EpsilonGreedy(0.2), [0, 9, 1], mask=[1, 0, 1]) == pytest.approx([0.1, 0, 0.9])


def test_optimistic_doubts_only_costs():
    # The bonuses are 3 x 10 / sqrt(100) = 3 and 3 x 10 / sqrt(4) = 15.
    assert answer(Optimistic(0), [-10, -21.9], counts=[100, 4]).tolist() == [0, 1]
    assert answer(Optimistic(0), [-10, -22.1], counts=[100, 4]).tolist() == [1, 0]
    assert answer(Optimistic(0.2), [10, 9.9], counts=[100, 1]) == pytest.approx([0.9, 0.1])


def test_softmax():
    assert answer(Softmax(2), [0, 2 * math.log(3)]) == pytest.approx([0.25, 0.75])
    assert answer(Softmax(0), [1, 2, 2]).tolist() == [0, 0.5, 0.5]


def test_ucb_by_equation_2_10():
    bonus = math.sqrt(math.log(101)) * (1 - 0.1)
    assert answer(UCB(1), [bonus + 0.01, 0], counts=[100, 1]).tolist() == [1, 0]
    assert answer(UCB(1), [bonus - 0.01, 0], counts=[100, 1]).tolist() == [0, 1]
    assert answer(UCB(1), [1e9, 0], counts=[1, 0]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("schedule", "values"),
    [
        (Constant(0.3), {0: 0.3, 10**9: 0.3}),
        (Linear(0.3, 0, 2000), {0: 0.3, 500: 0.225, 2000: 0, 10**9: 0}),
        (Exponential(1, 0.2, 0.5), {0: 1, 2: 0.4, 10**9: 0.2}),
        (Decay(0.3, 0, 1000), {0: 0.3, 1000: 0.15, 2000: 0.1}),
        (Decay(1, 0, 10, power=0.5), {0: 1, 30: 0.5}),
    ],
)
def test_schedules(schedule, values):
    assert {episode: schedule.at(episode, 7) for episode in values} == pytest.approx(values)


def test_a_schedule_per_cell_counts_the_cell():
    assert Linear(1, 0, 10, per_cell=True).at(10**6, 5) == 0.5


unit = st.floats(0, 1)
schedules = st.one_of(
    unit,
    st.builds(Linear, unit, unit, st.floats(1, 1e9)),
    st.builds(Exponential, unit, unit, unit),
    st.builds(Decay, unit, unit, st.floats(1e-9, 1e9), st.floats(0, 4)),
)


@pytest.mark.parametrize(
    "improvers",
    [
        st.just(Greedy()),
        st.builds(EpsilonGreedy, schedules),
        st.builds(Optimistic, schedules, st.floats(0, 1e308)),
        st.builds(Sticky, schedules, st.floats(0, 1e308), schedules),
        st.builds(EpisodicEpsilon, schedules),
        st.builds(Softmax, schedules | st.floats(0, 1e308)),
        st.builds(UCB, st.floats(0, 1e308)),
    ],
)
@given(st.data(), st.integers(1, 6).flatmap(strategies.choices))
def test_always_a_distribution_over_the_legal_actions(improvers, data, choice):
    improver, out = data.draw(improvers), np.zeros(len(choice.values))
    if hasattr(improver, "begin_episode"):
        improver.begin_episode(choice.episode, choice.rng)
    with np.errstate(all="ignore"):
        improver.probabilities(choice, out)
    assert (out >= 0).all()
    assert out.sum() == pytest.approx(1, abs=1e-12)
    assert not out[~choice.mask].any()


@pytest.mark.parametrize("improver", [EpisodicEpsilon(1), Sticky(hold=1)])
def test_an_exploring_episode_keeps_one_action_in_each_cell(improver):
    loop = mdp([[[(1, 0, reward, False)] for reward in (1, 10, 100)]])
    agent = MonteCarloAgent(loop, improver=improver, max_steps=7, seed=0)
    returns, counts = np.unique(trained(agent, 600).history.returns, return_counts=True)
    assert returns.tolist() == [7, 70, 700]
    assert counts == pytest.approx([200] * 3, abs=50)


@pytest.mark.parametrize("improver", [EpisodicEpsilon(0.4), Sticky(0.2, hold=0.25)])
def test_the_agents_probabilities_are_those_before_the_episodes_draw(improver):
    bandit = mdp([[[(1, 0, reward, True)] for reward in (0, 1)]])
    agent = trained(MonteCarloAgent(bandit, improver=improver, seed=0, engine="python"), 3000)
    assert agent.probabilities(0) == pytest.approx([0.2, 0.8])
    assert agent.history.mean == pytest.approx(0.8, abs=0.03)
