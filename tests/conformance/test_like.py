"""With `like=`, the kit fails each wrong answer, says why, and passes each right one."""

import homework
import pytest
from broken import ExploresMaskedActions

from montecontrol.conformance import CHECKS, check, search
from montecontrol.conformance.improvers import check_respects_mask
from montecontrol.core import InputError
from montecontrol.plugins import FirstVisit


@pytest.fixture
def only_like(monkeypatch):
    for kind in CHECKS:
        monkeypatch.setitem(CHECKS, kind, ())


def cases(answers):
    return [pytest.param(cls, like, id=cls.__name__) for cls, like in answers]


SAYS = {
    "DividesByTheStatesCount": "is 0.5 in yours, and 1 in first-visit.",
    "ExploresOnlyTheOthers": "action 0 is 0.2 in yours, and 0.1 in epsilon-greedy:epsilon=0.2.",
    "ReachesTheEndEarly": "at(episode=1, visits=1) is 0.998 in yours, and 0.9982 in linear",
    "WrapsAtTheTop": "At 0 and 1, yours gives cell 0 and cell 0.\nThere uniform:bins=4",
    "NeverStartsInTheLastCell": "An episode starts at 14 in 0 of",
}
FEWEST_STEPS = {
    "FirstVisitOfTheState": 2,
    "CountsEveryVisit": 2,
    "SumsInWholeNumbers": 1,
    "HalvesTheWayEachTime": 3,
}


@pytest.mark.parametrize(("cls", "like"), cases(homework.WRONG))
def test_a_wrong_answer_fails(cls, like, only_like, monkeypatch):
    if cls.__name__ not in SAYS | FEWEST_STEPS:
        monkeypatch.setattr(search, "SHRINKS", 0)
    (failure,) = check(cls, like=like).failures
    assert getattr(like, "__name__", like) in failure.detail
    assert SAYS.get(cls.__name__, "yours") in failure.detail
    if steps := FEWEST_STEPS.get(cls.__name__):
        assert str(failure).count(" pays ") == steps


@pytest.mark.parametrize(("cls", "like"), cases(homework.RIGHT))
def test_a_right_answer_passes(cls, like, only_like):
    assert (report := check(cls, like=like)), str(report)


def test_what_cannot_be_compared_is_not_alike(only_like):
    class Fussy(homework.Digitizes):
        def setup(self, task):
            raise ValueError("No space will do.")

    assert "No space will do" in check(Fussy, like="uniform:bins=4").failures[0].detail


def test_a_reference_excuses_no_failure_of_a_kind_that_it_is_not(only_like, monkeypatch):
    class Both(FirstVisit):
        probabilities = ExploresMaskedActions.probabilities

    monkeypatch.setitem(CHECKS, "improver", [check_respects_mask])
    assert [each.check for each in check(Both, like="first-visit").failures] == ["respects-mask"]


def test_both_must_be_of_one_kind():
    with pytest.raises(InputError, match="improver Greedy cannot be like the estimator sarsa"):
        check(homework.Greedy, like="sarsa")
