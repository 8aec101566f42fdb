"""What examples/book draws are the numbers of Sutton & Barto, here from fewer runs."""

import importlib
import json
import runpy
import statistics
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from pages import ROOT

from montecontrol.analysis import exact_return, plots, policy_value, predict, solve
from montecontrol.conformance import check
from montecontrol.envs import Blackjack

pytestmark = pytest.mark.slow
BOOK = ROOT / "examples" / "book"


@pytest.fixture
def example(monkeypatch):
    """Imports a script. With `engine`, its agents use that one, whatever the script asks for."""
    monkeypatch.syspath_prepend(BOOK)

    def load(name, engine=None):
        module = importlib.import_module(name)
        for maker in {"MonteCarloAgent", "predict"} & vars(module).keys() if engine else ():
            make = getattr(module, maker)
            monkeypatch.setattr(
                module, maker, lambda *a, make=make, **k: make(*a, **k | {"engine": engine})
            )
        return module

    yield load
    pyplot.close("all")


def drawn(figure):
    """The script's variables."""
    pyplot.close("all")
    variables = runpy.run_path(str(BOOK / f"{figure}.py"))
    assert Path(f"{figure}.png").exists()
    return variables


def states(model):
    return {tuple(row): state for state, row in enumerate(model.observations.astype(int).tolist())}


def test_figures_2_2_to_2_4_favour_exploring_optimism_and_ucb(example):
    curves = example("figure_2_2").main(runs=300)
    reward, optimal = ({k: v[-200:].mean() for k, v in each.items()} for each in curves.values())
    assert reward["UCB, c = 2"] > reward["ε = 0.1"] > reward["ε = 0.01"] > reward["greedy"]
    assert reward["greedy"] == pytest.approx(1, abs=0.12)
    assert (optimal["greedy"], optimal["ε = 0.1"]) == pytest.approx((35, 80), abs=7)
    assert optimal["optimistic, greedy"] > optimal["realistic, ε = 0.1"] + 5
    spikes = (
        curves["% optimal action"]["optimistic, greedy"],
        curves["Average reward"]["UCB, c = 2"],
    )
    assert [curve[:20].argmax() + 1 for curve in spikes] == [11, 11]  # Once each arm is tried.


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


def test_figure_5_3_has_the_errors_of_both_estimators(example):
    script = example("figure_5_3", "compiled")
    (ordinary, weighted), counts = script.main().values(), script.counts
    assert script.truth == pytest.approx(-0.27726, abs=1e-4)
    # Ordinary sampling is unbiased, and its terms have a variance of 10.156.
    assert (ordinary * counts)[counts >= 10].mean() == pytest.approx(10.156, rel=0.25)
    assert (weighted < ordinary / 2)[counts <= 3].all()
    assert weighted.max() < 1
    assert max(ordinary[-1], weighted[-1]) < 0.002


def test_figure_5_4_does_not_settle_where_weighted_sampling_is_exact(example):
    script = example("figure_5_4", "compiled")
    ends = script.main(episodes=300_000)[:, -1]
    assert 0.6 < np.median(ends) < 1.2
    assert abs(ends - 1).max() > 0.1  # With a variance even of 100, it would be about 0.03.
    options = {"behaviour": "fixed", "estimator": "weighted", "engine": "python", "seed": 0}
    assert predict(script.env, [0], 200, **options).value(0) == 1


def test_example_6_2_has_td_ahead_of_monte_carlo(example):
    errors = example("example_6_2", "python").main(runs=4)
    td, monte_carlo = (
        [curve.mean() for (method, _), curve in errors.items() if method == name]
        for name in ("td", "every-visit")
    )
    assert max(td) < min(monte_carlo)
    for curve in errors.values():
        assert curve[0] == pytest.approx(0.2357, abs=1e-4)
        assert curve[-20:].mean() < 0.16


def test_example_6_5_reaches_the_goal_ever_more_quickly(example):
    lengths = example("example_6_5", "python").main()
    assert len(lengths) == pytest.approx(170, abs=25)
    assert lengths[0] > 300
    assert lengths.min() >= 15
    assert np.median(lengths[-20:]) < 22


def test_example_6_6_has_sarsa_on_the_safe_path_and_q_learning_on_the_edge(example):
    returns, paths = example("example_6_6", "compiled").main(runs=50)
    late = {method: curve[-100:].mean() for method, curve in returns.items()}
    assert late == pytest.approx({"sarsa": -26, "q-learning": -50}, abs=6)
    # The commonest: with so large a step size, Sarsa's greedy path may circle.
    assert list(map(statistics.mode, paths.values())) == [-17, -13]


def test_figure_6_3_has_expected_sarsa_ahead_at_every_step_size(example):
    script = example("figure_6_3", "compiled")
    interim, asymptotic = script.main(runs=40, long_episodes=10_000, alphas=[0.2, 0.9])
    for sarsa, q_learning, expected in (interim.values(), asymptotic.values()):
        assert (expected > np.maximum(sarsa, q_learning)).all()
    assert asymptotic["q-learning"] == pytest.approx([-51, -51], abs=3)
    assert asymptotic["expected-sarsa"] == pytest.approx([-21, -21], abs=2)
    assert asymptotic["sarsa"][0] > -25 > -60 > asymptotic["sarsa"][1]


def test_figure_6_5_has_only_q_learning_go_left(example):
    single, double = example("figure_6_5", "python").main(runs=60).values()
    assert single[10:40].mean() > 80
    assert double[10:40].mean() < 45
    assert 2 < double[-100:].mean() < single[-100:].mean() < 20


def test_figures_7_2_and_12_3_are_best_in_between(example):
    script, alphas = example("figure_7_2"), (0.05, 0.4, 0.8)
    for curves in script.main(ns=(1, 4, 64), lambdas=(0.0, 0.8, 0.99), alphas=alphas):
        assert [np.argmin(curve) for curve in curves.values()] == [2, 1, 0]
        assert list(map(min, curves.values())) == pytest.approx([0.35, 0.27, 0.42], abs=0.03)


def test_figure_8_2_learns_sooner_the_more_it_plans(example):
    steps = example("figure_8_2").main(runs=10)
    needed = [1 + np.argmax(curve < 25) for curve in steps.values()]  # The book: 25, 5 and 3.
    assert needed == pytest.approx([25, 5, 3], rel=0.4)
    assert all(14 <= curve[-10:].mean() < 22 for curve in steps.values())


def test_figures_9_1_to_9_10_gain_from_finer_features(example):
    script = example("figure_9_1")
    staircase, curves = script.main(runs=4, points=2, orders=[5])
    groups = np.average(script.TRUTH.reshape(10, 100), axis=1, weights=script.MU.reshape(10, 100))
    assert staircase == pytest.approx(groups.repeat(100), abs=0.05)
    fourier, one_tiling, many_tilings = (curve[-1] for curve in curves.values())
    assert max(fourier, many_tilings) < 0.09 < one_tiling < 0.14


def test_figures_10_2_and_12_10_gain_from_larger_steps_and_from_traces(example):
    sarsa, traces = example("figure_10_2").main(runs=10, lambdas=(0.0, 0.92), alphas=[0.6])
    assert sarsa[0.1][:100].mean() > sarsa[0.2][:100].mean() > sarsa[0.5][:100].mean()
    assert all(curve[0] > 1000 and curve[-50:].mean() < 160 for curve in sarsa.values())
    assert traces[0.92][0] < 220 < traces[0.0][0]


@pytest.mark.parametrize(
    ("script", "plugin"),
    [
        ("figure_6_5", "DoubleQ"),
        ("figure_7_2", "OfflineLambdaReturn"),
        ("figure_8_2", "DynaQ"),
        ("figure_9_1", "GradientMonteCarlo"),
        ("figure_10_2", "SarsaLambda"),
    ],
)
def test_each_plugin_passes_the_kit(example, script, plugin):
    report = check(getattr(example(script), plugin)())
    assert report.ok, str(report)


def test_the_notebook_finds_its_mistake_and_mends_it():
    variables = {"__name__": "__main__"}
    for cell in json.loads((BOOK / "first_plugin.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), variables)
    assert "FAILED  like" in str(variables["first_report"])
    assert variables["second_report"].ok, str(variables["second_report"])
    assert variables["mine"] == pytest.approx(variables["built_in"])
    assert variables["mine"][-20:].mean() > -4 > variables["mine"][:5].mean()
    pyplot.close("all")
