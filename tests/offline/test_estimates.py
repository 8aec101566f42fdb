"""Estimates and proposals, against arithmetic done by hand and against exact values."""

import importlib
import json
import math
import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pages import ROOT

from montecontrol.core import InputError
from montecontrol.offline import evaluate_policy, improve, read_log
from montecontrol.offline.intervals import betting_bound, score_bound

COLUMNS = ["episode", "state", "action", "probability", "reward"]


def log_of(*rows):
    return read_log(pd.DataFrame(rows, columns=COLUMNS))


@pytest.fixture
def bench(monkeypatch):
    """The benchmark, for its problems with exact values."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("logs")


def scores(bench, trials):
    found = [
        bench.score(it, bench.exact_values(it.problem, it.arguments.get("gamma", 1)))
        for it in trials
    ]
    return pd.DataFrame(found, columns=["error", "covered", "width", "accepted", "gain"])


def test_the_estimates_of_two_episodes():
    log = log_of((1, "s", 0, 0.5, 1), (1, "t", 1, 0.25, 2), (2, "s", 1, 0.5, 4))
    found = evaluate_policy(log, lambda state: [0.75, 0.25] if state == "s" else 1, gamma=0.5)
    values = {name: figure.value for name, figure in found.estimates.items()}
    # The weights are 1.5 then 6, and 0.5; the returns are 2 and 4.
    assert values["ordinary"] == pytest.approx((6 * 2 + 0.5 * 4) / 2)
    assert values["weighted"] == pytest.approx((6 * 2 + 0.5 * 4) / 6.5)
    assert values["per-decision"] == pytest.approx((1.5 * 1 + 6 * 0.5 * 2 + 0.5 * 4) / 2)
    assert values["fitted model"] == pytest.approx(0.75 * (1 + 0.5 * 2) + 0.25 * 4)
    # By the other episode's model every Q is 4 for the first, and Q(s, .) is 2 for the second.
    first, second = 4 + 1.5 * (1 + 0.5 * (4 + 4 * (2 - 4)) - 4), 2 + 0.5 * (4 - 2)
    assert values["doubly robust"] == pytest.approx((first + second) / 2)
    assert found.effective_sample_size == pytest.approx(6.5**2 / 36.25)
    assert (found.behaviour, found.low, found.high) == (3, -math.inf, math.inf)


@pytest.mark.parametrize("name", ["ordinary", "weighted", "per-decision"])
def test_the_agents_off_policy_estimators_agree(name, shop_frame):
    log = read_log(shop_frame, "day")
    target = "fixed:policy=[[0.2,0.8],[0.2,0.8],[0.2,0.8],[0.2,0.8]]"
    agent = log.agent(estimator={"name": name, "target": target}, gamma=0.9, engine="python")
    agent.learn(log.trajectories())
    found = evaluate_policy(log, lambda day: [0.2, 0.8], gamma=0.9).estimates[name]
    assert found.value == pytest.approx(agent.estimator.states.values[agent.cell(1), 0])


def test_weights_that_fit_no_float():
    log = log_of(*[(1, 0, 0, 0.5, step == 0) for step in range(1100)], (2, 0, 1, 0.5, False))
    found = evaluate_policy(log, lambda state: 0, bounds=(0, 1))
    assert found.estimates["weighted"].value == 1
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["estimates"]["ordinary"]


def test_the_bounds_on_a_mean():
    wins = np.zeros(100)
    assert -score_bound(-wins, 1, 0.025) == pytest.approx(0.0384, abs=1e-4)  # z^2 / n
    assert betting_bound(wins, 0.025) == 0
    assert 0.93 < betting_bound(wins + 1, 0.025) < 0.025 ** (1 / 100)  # No valid bound is higher.
    tails = np.random.default_rng(0).pareto(1.2, (200, 50))  # The mean is 5; there is no variance.
    assert np.mean([betting_bound(terms, 0.05) > 5 for terms in tails]) <= 0.05


def test_the_example_against_its_simulator(shop, simulator):
    rng = np.random.default_rng(1)

    def earned(policy):
        return np.mean(
            [sum(row[4] for row in simulator["batch"](policy, rng)) for _ in range(4000)]
        )

    found = evaluate_policy(shop, lambda seen: "discount" if seen[1] > 2 else "hold", 1, (0, 30))
    assert found.low < earned(lambda seen: {"hold": seen[1] <= 2, "discount": 1}) < found.high
    assert found.high - found.low < 4

    result = improve(shop, bounds=(0, 30))
    table = {(s, d): dict(result.policy((s, d))) for s in ("low", "high") for d in (1, 2, 3, 4)}
    assert 1 < result.low < earned(table.get) - earned(lambda seen: simulator["HABIT"])
    changes = result.changes.set_index(["stock", "day"]).action
    assert (changes["high", 1], changes["high", 4]) == ("hold", "discount")


def test_an_action_that_the_log_never_shows(shop):
    def policy(seen):
        return "give away" if seen == ("high", 4) else {"hold": 0.75, "discount": 0.25}

    found = evaluate_policy(shop, policy)
    assert (found.low, found.high) == (-math.inf, math.inf)
    assert "never shows" in found.reason and "unbounded" in str(found)
    assert found.departures[["stock", "day"]].to_numpy().tolist() == [["high", 4]]
    found = evaluate_policy(shop, policy, bounds=(0, 30))
    assert 30 * found.departures.per_episode[0] < found.high - found.low < 15


def test_false_probabilities_are_noticed(shop_frame):
    log = read_log(shop_frame.assign(probability=0.3), ["stock", "day"])
    found = evaluate_policy(log, lambda seen: [0.5, 0.5], bounds=(0, 30))
    assert (found.low, found.high) == (0, 30) and "not those with which" in found.reason


def test_without_probabilities_a_narrow_interval_must_be_vouched_for(shop_frame, shop):
    log = read_log(shop_frame.drop(columns="probability"), ["stock", "day"])
    known, blind, vouched = (
        evaluate_policy(
            it, lambda seen: [0.4, 0.6], bounds=(0, 30), unconfounded=it is not shop and say
        )
        for it, say in ((shop, False), (log, False), (log, True))
    )
    assert blind.value == pytest.approx(known.value, abs=0.05) and blind.high - blind.low > 15
    assert (vouched.low, vouched.high) == pytest.approx((known.low, known.high), abs=0.15)
    assert "estimated" in str(blind) and "nominal" in str(vouched)
    assert not improve(log).accepted and improve(log, unconfounded=True).accepted


def test_truncation_has_the_agents_meaning():
    frame = pd.DataFrame({"episode": np.arange(500) // 5, "state": 0, "action": 0, "reward": 1})
    log = read_log(frame.assign(probability=1, terminated=False))
    found = evaluate_policy(log, lambda state: 0, 0.9, (0, 20))
    assert found.value == pytest.approx(10) and found.low < 4.0951 and found.high > 10
    found = evaluate_policy(log, lambda state: 0, 0.9, (0, 20), truncation="terminal")
    assert found.value == pytest.approx(4.0951)
    assert evaluate_policy(log, lambda state: 0).value == pytest.approx(5)


@pytest.mark.parametrize("discretizer", [None, "quantile", "adaptive", "tiles"])
def test_continuous_columns(discretizer):
    rng = np.random.default_rng(0)
    x, kind, action = rng.random(1000), rng.choice(["a", "b"], 1000), rng.integers(2, size=1000)
    frame = pd.DataFrame({"x": x, "kind": kind, "action": action, "probability": 0.5})
    log = read_log(frame.assign(reward=action == (x > 0.5)), ["x", "kind"], episode=None)
    found = evaluate_policy(log, lambda seen: int(seen[0] > 0.7), discretizer=discretizer)
    assert found.low < 0.8 < found.high < found.low + 0.15
    policy = improve(log, bounds=(0, 1), discretizer=discretizer).policy
    policy = pickle.loads(pickle.dumps(policy))
    assert np.mean([policy((x, "a"))[int(x > 0.5)] for x in np.linspace(0, 1, 100)]) > 0.7
    if discretizer != "tiles":
        policy.export("policy.csv")
        ordinary = [evaluate_policy(log, it).estimates["ordinary"] for it in (policy, "policy.csv")]
        assert ordinary[0].value == pytest.approx(ordinary[1].value)


def test_no_gain_is_found_where_there_is_none():
    accepted = 0
    for seed in range(40):
        state, action, reward = np.random.default_rng(seed).integers(4, size=(3, 1000))
        frame = pd.DataFrame({"state": state, "action": action, "reward": reward})
        result = improve(read_log(frame.assign(probability=0.25), episode=None))
        accepted += result.accepted
        assert result.accepted or (result.policy is None and "no safe gain" in str(result))
    assert accepted <= 2


def test_blackjack_and_the_lake_against_exact_values(bench):
    for make, error, gain in [
        (bench.problems.blackjack, 0.03, 0.08),
        (bench.problems.frozen_lake, 0.02, 0.05),
    ]:
        problem = make()
        found = scores(
            bench, [bench.Trial(problem, problem.log(10_000, seed)) for seed in range(4)]
        )
        assert found.covered.sum() >= 3 and found.gain.mean() > gain
        assert np.sqrt((found.error**2).mean()) < error


@pytest.mark.parametrize("logs", [1, pytest.param(14, marks=pytest.mark.slow)])
def test_no_trap_makes_the_interval_narrow_and_wrong(bench, logs):
    found = pd.concat({it.__name__: scores(bench, map(it, range(logs))) for it in bench.TRAPS})
    assert (~found.covered).sum() <= 1 + 0.06 * len(found) and (found.gain < 0).mean() <= 0.02
    assert (~found.covered).groupby(level=0).sum().max() <= 2 + 0.06 * logs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": (0, 10)}, "bounds must hold every episode's return"),
        ({"bounds": (30, 0)}, "below the second"),
        ({"bounds": 30}, "least and the greatest"),
        ({"gamma": 2}, "gamma"),
        ({"confidence": 95}, "confidence"),
        ({"truncation": "termnal"}, "'terminal'"),
    ],
)
def test_a_bad_question_is_refused(shop, arguments, message):
    for ask in (improve, lambda log, **it: evaluate_policy(log, lambda seen: "hold", **it)):
        with pytest.raises(InputError, match=message):
            ask(shop, **arguments)


def test_users_text_stays_text(shop_frame):
    frame = shop_frame.replace({"discount": "<b>off</b>", "high": "=HIGH()"})
    log = read_log(frame, ["stock", "day"])
    result = improve(log)
    assert "&lt;b&gt;off" in result._repr_html_() and "<b>" not in result._repr_html_()
    result.policy.export("policy.csv")
    assert "'=HIGH()" in set(pd.read_csv("policy.csv").stock)
    values = [evaluate_policy(log, policy).value for policy in (result.policy, "policy.csv")]
    assert values[0] == pytest.approx(values[1])


@pytest.mark.parametrize("gamma", [1, 0.9])
@pytest.mark.parametrize("rows_lost", [0, 1, 3])
def test_one_unfinished_episode_does_not_lengthen_the_others(gamma, rows_lost):
    """Each lasts four steps that pay 2, and the state does not show the time."""
    rows = np.arange(1600)
    frame = pd.DataFrame({"episode": rows // 4, "state": 0, "action": 0, "reward": 2})
    frame = frame.assign(probability=1, terminated=(rows % 4 == 3) & (rows < 1599))
    found = evaluate_policy(read_log(frame[: 1600 - rows_lost]), lambda state: 0, gamma, (0, 900))
    assert found.estimates["fitted model"].value == pytest.approx(2 * (gamma ** np.arange(4)).sum())


def test_an_unfinished_episode_counts_as_going_on():
    """Each step pays 1 and ends with probability 0.2, and most episodes are cut before that."""
    rng = np.random.default_rng(0)
    lives, cuts = rng.geometric(0.2, 6000), rng.integers(1, 5, 6000)
    lengths = np.minimum(lives, cuts)
    frame = pd.DataFrame({"episode": np.arange(6000).repeat(lengths), "state": 0, "action": 0})
    frame = frame.assign(reward=1, probability=1, done=False)
    frame.loc[lengths.cumsum() - 1, "done"] = lives <= cuts
    for truncation, value in [("bootstrap", 5), ("terminal", lengths.mean())]:
        found = evaluate_policy(read_log(frame), lambda state: 0, truncation=truncation)
        assert found.estimates["fitted model"].value == pytest.approx(value, rel=0.04)


def test_a_plot_has_a_scale_where_the_value_is_the_behaviours_but_for_rounding(shop):
    found = evaluate_policy(shop, lambda seen: "burn")
    axes = attrs.evolve(found, value=found.behaviour + 1e-14).plot(Figure().add_subplot())
    assert axes.get_xlim()[0] < 0 < found.behaviour + 1 < axes.get_xlim()[1]
    assert tuple(axes.lines[0].get_xdata()) == axes.get_xlim()  # The unbounded interval.
