"""What examples/book draws are the numbers of Sutton & Barto's chapters 5 and 6."""

import runpy
import statistics
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from pages import ROOT

from montecontrol.analysis import exact_return, plots, policy_value, predict, solve
from montecontrol.envs import Blackjack

pytestmark = pytest.mark.slow


def drawn(figure):
    """The script's variables."""
    pyplot.close("all")
    variables = runpy.run_path(str(ROOT / f"examples/book/{figure}.py"))
    assert Path(f"{figure}.png").exists()
    return variables


def states(model):
    return {tuple(row): state for state, row in enumerate(model.observations.astype(int).tolist())}


def test_figure_5_1_approaches_the_values_of_sticking_on_20():
    panels, model = drawn("figure_5_1")["panels"], Blackjack().model()
    exact, state = policy_value(model, model.observations[:, 0] < 20).values, states(model)
    errors = np.zeros((2, 2))
    for (row, column), ax in np.ndenumerate(panels):
        card, total, value = np.vstack(ax.collections[0]._segments3d).T
        truth = [exact[state[t, c, 1 - row]] for t, c in zip(total, card, strict=True)]
        errors[row, column] = np.sqrt(np.mean((value - truth) ** 2))
        if column == 1:  # The cliff of the figure: only 20 and 21 are worth anything.
            assert value[total == 21].min() > 0.6
            assert value[total < 20].max() < 0
    assert (errors[:, 1] < 0.05).all()
    assert (errors[:, 0] > 4 * errors[:, 1]).all()  # 50 times the episodes, a 7th of the error.
    assert (errors[0] > errors[1]).all()  # A usable ace is rarer.


def test_figure_5_2_is_the_books_policy():
    agent, model = drawn("figure_5_2")["agent"], Blackjack().model()
    lowest_stick = [
        [19, 18, 18, 18, 18, 18, 18, 18, 19, 19],
        [17, 13, 13, 12, 12, 12, 17, 17, 17, 17],
    ]
    optimum, state = solve(model), states(model)
    for (policy, values), ace in zip(plots.plot_blackjack(agent), (1, 0), strict=True):
        for total, card in np.mgrid[12:22, 1:11].reshape(2, -1).T.tolist():
            q, pixel = optimum.action_values[state[total, card, ace]], (total - 11, card - 1)
            if (total, ace) != (21, 1):  # A natural looks the same, and is worth more.
                assert values.images[0].get_array()[pixel] == pytest.approx(q.max(), abs=0.03)
            if np.ptp(q) > 0.025:  # Some gaps are 0.0025, which no such run can settle.
                hits = total < lowest_stick[1 - ace][card - 1]
                assert policy.images[0].get_array()[pixel] == hits
    assert exact_return(agent) == pytest.approx(-0.043113, abs=0.0003)


def test_figure_5_3_has_the_errors_of_both_estimators():
    assert drawn("figure_5_3")["truth"] == pytest.approx(-0.27726, abs=1e-4)
    (counts, ordinary), (_, weighted) = (line.get_data() for line in pyplot.gca().lines)
    # Ordinary sampling is unbiased, and its terms have a variance of 10.156.
    assert (ordinary * counts)[counts >= 10].mean() == pytest.approx(10.156, rel=0.25)
    assert (weighted < ordinary / 2)[counts <= 3].all()
    assert weighted.max() < 1
    assert max(ordinary[-1], weighted[-1]) < 0.002


def test_figure_5_4_does_not_settle_where_weighted_sampling_is_exact():
    env = drawn("figure_5_4")["env"]
    ends = np.array([line.get_ydata()[-1] for line in pyplot.gca().lines[:10]])
    assert 0.6 < np.median(ends) < 1.2
    assert abs(ends - 1).max() > 0.1  # With a variance even of 100, it would be about 0.01.
    options = {"behaviour": "fixed", "estimator": "weighted", "engine": "python", "seed": 0}
    weighted = predict(env, [0], 200, **options)
    assert weighted.value(0) == 1


def test_example_6_6_has_sarsa_on_the_safe_path_and_q_learning_on_the_edge():
    variables = drawn("example_6_6")
    late = {method: curve[-100:].mean() for method, curve in variables["returns"].items()}
    assert late == pytest.approx({"sarsa": -26, "q-learning": -50}, abs=6)
    paths = {  # The commonest: with so large a step size, Sarsa's greedy path may circle.
        method: statistics.mode(exact_return(agent) for agent in agents)
        for method, agents in variables["agents"].items()
    }
    assert paths == {"sarsa": -17, "q-learning": -13}
