"""The kit passes what is sound and catches what is not."""

from pathlib import Path

import attrs
import gymnasium as gym
import numpy as np
import pytest
import sound
from broken import BROKEN, Bins, Corridor, CubesAnInteger, EpsilonCountedTwice, GlobalRandom
from gymnasium.spaces import Discrete
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from montecontrol import MonteCarloAgent
from montecontrol.analysis import solve
from montecontrol.cli import app
from montecontrol.conformance import CHECKS, check, conformance_tests, search, strategies
from montecontrol.core import InputError, Registry, compilable
from montecontrol.core.components import kinds_of
from montecontrol.envs import GridWorld

REGISTRY = Registry(installed=False)
BUILT_IN = [entry for entry in REGISTRY.entries if entry.kind != "recipe"]
# These only build a model, which one shared class then samples. Taxi, which has masks, and the grid
# stand for them in the checks of that sampling.
SAME_SAMPLER = [
    entry.name
    for entry in BUILT_IN
    if getattr(entry.item, "step", None) is GridWorld.step
    and entry.name not in ("gridworld", "taxi")
]
OF_THE_SAMPLER = ("model-agrees", "engines-agree", "starts-there", "repeats", "seeded", "copies")

test_built_in = pytest.mark.slow(
    conformance_tests(*(entry.name for entry in BUILT_IN if entry.name not in SAME_SAMPLER))
)


def only(monkeypatch, kind, wanted):
    monkeypatch.setitem(CHECKS, kind, [each for each in CHECKS[kind] if wanted(each.name)])


@pytest.mark.slow
@pytest.mark.parametrize("name", SAME_SAMPLER)
def test_a_built_in_model(name, monkeypatch):
    only(monkeypatch, "environment", lambda check: check not in OF_THE_SAMPLER)
    assert (report := check(name)), str(report)


@settings(max_examples=25)
@given(st.integers(1, 7).flatmap(lambda actions: strategies.choices(actions, cells=3)))
def test_every_built_in_improvers_probabilities_sum_to_one(choice):
    spaces = Discrete(3), Discrete(len(choice.mask))
    for name in REGISTRY.names("improver"):
        improver = MonteCarloAgent.for_spaces(*spaces, improver=name, seed=0).improver
        if hasattr(improver, "begin_episode"):
            improver.begin_episode(choice.episode, choice.rng)
        with np.errstate(all="ignore"):
            improver.probabilities(choice, out := np.zeros(len(choice.mask)))
        assert out.sum() == pytest.approx(1, abs=1e-9), name
        assert (out >= 0).all() and not out[~choice.mask].any(), name


def statuses(report):
    return {result.check: result.status for result in report.results}


def case(cls, checks):
    marks = [pytest.mark.slow] * bool({"engines-agree", "converges"} & set(checks))
    return pytest.param(cls, checks, id=cls.__name__, marks=marks)


@pytest.mark.parametrize(("cls", "checks"), [case(*each) for each in BROKEN])
def test_a_mistake_is_caught(cls, checks, monkeypatch):
    only(monkeypatch, kinds_of(cls)[0], checks.__contains__)
    monkeypatch.setattr(search, "SHRINKS", 0)
    report = check(cls)
    assert {result.check for result in report.failures} >= set(checks)
    assert not report


def test_every_check_catches_something():
    def identity(kind, name):
        return next(each.body.__code__ for each in CHECKS[kind] if each.name == name)

    caught = {identity(kinds_of(cls)[0], name) for cls, checks in BROKEN for name in checks}
    assert caught == {each.body.__code__ for checks in CHECKS.values() for each in checks}
    assert len(BROKEN) >= 20


@pytest.mark.parametrize(
    "right", [Bins, sound.Tenths, Corridor, gym.make("FrozenLake-v1")], ids=str
)
def test_what_is_sound_passes(right):
    assert (report := check(right)), str(report)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", sound.ESTIMATORS, ids=lambda e: type(e).__name__)
def test_a_right_estimator_that_says_what_it_converges_to_needs_no_waiver(estimator, monkeypatch):
    if not isinstance(estimator, sound.DoubleQ):
        only(monkeypatch, "estimator", ("first-returns", "fixed-point", "converges").__contains__)
    assert (report := check(estimator)), str(report)
    assert statuses(report)["converges"] == "passed"


@pytest.mark.slow
def test_a_right_batch_learner_passes():
    assert (report := check(sound.Batched, like="every-visit")), str(report)
    assert statuses(report)["batches"] == statuses(report)["converges"] == "passed"


def test_an_estimator_that_takes_features_gets_some_in_its_own_environment(monkeypatch):
    only(monkeypatch, "estimator", ("seeded", "continuing").__contains__)
    found = statuses(check("least-squares", env="mountain-car"))
    assert found == {"seeded": "passed", "continuing": "passed"}


def test_an_improver_is_checked_with_the_estimator_whose_column_it_reads():
    assert not check(sound.ReadsTheWorst)
    assert statuses(check(sound.ReadsTheWorst, estimator=sound.Worst()))["seeded"] == "passed"


def test_one_object_of_two_kinds_gets_the_checks_of_both(monkeypatch):
    only(monkeypatch, "estimator", ("only-visited", "converges", "seeded").__contains__)
    only(monkeypatch, "improver", ("respects-mask", "seeded").__contains__)
    report = check(sound.Both, waive={"converges": "It takes seconds."})
    assert report, str(report)
    assert {"only-visited", "respects-mask"} <= statuses(report).keys()
    assert check(sound.Both, kind="improver", waive={"converges": "It is of the other kind."})


@pytest.mark.slow
def test_the_engines_are_compared_for_each_kind_of_one_object(monkeypatch):
    @compilable
    @attrs.define
    class Both(CubesAnInteger):
        def update(self, table, episode):
            table.add(episode.cells[0], episode.actions[0], episode.rewards[0])

    for kind in ("estimator", "improver"):
        only(monkeypatch, kind, lambda name: name == "engines-agree")
    monkeypatch.setattr(search, "SHRINKS", 0)
    as_estimator, as_improver = check(Both).results
    assert (as_estimator.status, as_improver.status) == ("passed", "failed")
    assert "After `probabilities`" in as_improver.detail


@pytest.mark.slow
def test_it_works_without_docstrings_and_with_numba_off(python):
    script = (
        "from montecontrol.cli import app\n"
        "for command in ['plugins'], ['check', 'constant']: app(command, standalone_mode=False)"
    )
    out = python("-OO", "-c", script, NUMBA_DISABLE_JIT="1").stdout
    assert all(words in out for words in ("softmax", "skipped engines-agree", "No promise was"))


def test_a_failure_states_the_promise_and_the_smallest_example():
    text = str(check(EpsilonCountedTwice))
    assert "non-negative and sum to 1" in text
    assert "actions: 2" in text
    assert "whose sum is 1.05" in text


def test_every_failure_is_reported():
    assert {"repeats", "seeded", "copies"} <= {r.check for r in check(GlobalRandom).failures}


def test_waivers_need_a_real_check_and_a_reason():
    class Excused(EpsilonCountedTwice):
        waivers = dict.fromkeys(["distribution", "respects-mask"], "It is only a sketch.")

    assert statuses(check(Excused))["distribution"] == "waived"
    with pytest.raises(InputError, match="give a reason"):
        check("greedy", waive={"distribution": " "})
    with pytest.raises(InputError, match="Did you mean 'distribution'"):
        check("greedy", waive={"distributions": "Why not."})


def test_nothing_to_check_is_no_pass():
    class Fussy(Bins):
        def setup(self, task):
            raise ValueError("No space will do.")

    report = check(Fussy)
    assert set(statuses(report).values()) == {"skipped"}
    assert not report.ok


@pytest.mark.slow
def test_one_line_gives_pytest_a_test_for_each_check(python):
    Path("test_mine.py").write_text(
        "from montecontrol.conformance import conformance_tests\n"
        "class Mine:\n"
        "    def at(self, episode, visits): return 0.5\n"
        "test_contract = conformance_tests(Mine(), like='constant')\n"
    )
    out = python("-m", "pytest", status=1).stdout
    assert "FAILED test_mine.py::test_contract[Mine-like]" in out
    assert "1 failed, 5 passed, 1 skipped" in out


def test_the_command():
    def run(line, status):
        result = CliRunner().invoke(app, ["check", *line.split()])
        assert result.exit_code == status, result.output
        return result.output

    assert "FAILED  respects-mask" in run("broken:ExploresMaskedActions", 1)
    assert "No promise was broken" in run("homework:Interpolates", 0)
    assert "is 0.9982 in yours, and 0.999 in" in run("homework:Interpolates --like linear", 1)
    assert "Did you mean 'softmax'" in run("sofmax", 2)


@settings(max_examples=30)
@given(strategies.mdps())
def test_random_mdps_always_end(env):
    assert np.isfinite(solve(env).values).all()
