"""The kit passes what is sound and catches what is not."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import sound
from broken import BROKEN, Bins, Corridor, EpsilonCountedTwice, GlobalRandom
from gymnasium.spaces import Discrete
from hypothesis import given
from hypothesis import strategies as st

from montecontrol import MonteCarloAgent
from montecontrol.analysis import solve
from montecontrol.conformance import CHECKS, check, conformance_tests, strategies
from montecontrol.core import InputError, Registry
from montecontrol.core.kinds import kind_of

BUILT_IN = [entry.name for entry in Registry(installed=False).entries if entry.kind != "recipe"]

test_built_in = pytest.mark.slow(conformance_tests(*BUILT_IN))


@pytest.mark.parametrize("name", Registry(installed=False).names("improver"))
@given(data=st.data(), actions=st.integers(1, 7))
def test_every_built_in_improvers_probabilities_sum_to_one(name, data, actions):
    agent = MonteCarloAgent.for_spaces(Discrete(3), Discrete(actions), improver=name, seed=0)
    improver, choice = agent.improver, data.draw(strategies.choices(actions, cells=3))
    if hasattr(improver, "begin_episode"):
        improver.begin_episode(choice.episode, choice.rng)
    with np.errstate(all="ignore"):
        improver.probabilities(choice, out := np.zeros(actions))
    assert out.sum() == pytest.approx(1, abs=1e-9)
    assert (out >= 0).all() and not out[~choice.mask].any()


def statuses(report):
    return {result.check: result.status for result in report.results}


def case(cls, checks):
    marks = [pytest.mark.slow] * bool({"engines-agree", "converges"} & set(checks))
    return pytest.param(cls, checks, id=cls.__name__, marks=marks)


@pytest.mark.parametrize(("cls", "checks"), [case(*each) for each in BROKEN])
def test_a_mistake_is_caught(cls, checks, monkeypatch):
    kind = kind_of(cls)
    monkeypatch.setitem(CHECKS, kind, [each for each in CHECKS[kind] if each.name in checks])
    report = check(cls)
    assert {result.check for result in report.failures} >= set(checks)
    assert not report


def test_every_check_catches_something():
    def identity(kind, name):
        return next(each.body for each in CHECKS[kind] if each.name == name)

    caught = {identity(kind_of(cls), name) for cls, checks in BROKEN for name in checks}
    assert caught == {each.body for checks in CHECKS.values() for each in checks}
    assert len(BROKEN) >= 20


@pytest.mark.parametrize(
    "right", [Bins, sound.Tenths, Corridor, gym.make("FrozenLake-v1")], ids=str
)
def test_what_is_sound_passes(right):
    assert (report := check(right)), str(report)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", sound.ESTIMATORS, ids=lambda e: type(e).__name__)
def test_a_right_estimator_that_says_what_it_converges_to_needs_no_waiver(estimator):
    assert (report := check(estimator)), str(report)
    assert statuses(report)["converges"] == "passed"


def test_an_improver_is_checked_with_the_estimator_whose_column_it_reads():
    assert not check(sound.ReadsTheWorst)
    assert statuses(check(sound.ReadsTheWorst, estimator=sound.Worst()))["seeded"] == "passed"


def test_one_object_of_two_kinds_gets_the_checks_of_both():
    report = check(sound.Both, waive={"converges": "It takes seconds."})
    assert report, str(report)
    assert {"only-visited", "respects-mask"} <= statuses(report).keys()
    assert check(sound.Both, kind="improver", waive={"converges": "It is of the other kind."})


@pytest.mark.slow
def test_it_works_without_docstrings(python):
    out = python("-OO", "-m", "montecontrol.cli", "check", "constant").stdout
    assert "No promise was broken" in out
    assert "softmax" in python("-OO", "-m", "montecontrol.cli", "plugins").stdout


@pytest.mark.slow
def test_with_numba_off_the_engines_are_not_compared(cli):
    assert "skipped engines-agree" in cli("check", "constant", NUMBA_DISABLE_JIT="1").stdout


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
        "from broken import MasksInPlace\n"
        "from montecontrol.conformance import conformance_tests\n"
        "test_contract = conformance_tests(MasksInPlace())\n"
    )
    out = python("-m", "pytest", status=1, PYTHONPATH=str(Path(__file__).parent)).stdout
    assert "FAILED test_mine.py::test_contract[MasksInPlace-inputs-untouched]" in out
    assert "1 failed, 7 passed, 2 skipped" in out


@pytest.mark.slow
def test_the_command(cli):
    shutil.copy(Path(__file__).with_name("broken.py"), "mine.py")
    for name in ("sound.py", "homework.py"):
        shutil.copy(Path(__file__).with_name(name), name)
    assert "FAILED  respects-mask" in cli("check", "mine:ExploresMaskedActions", status=1).stdout
    assert "No promise was broken" in cli("check", "mine:Bins").stdout
    assert "Did you mean 'softmax'" in cli("check", "sofmax", status=2).stderr


@given(strategies.mdps())
def test_random_mdps_always_end(env):
    assert np.isfinite(solve(env).values).all()
