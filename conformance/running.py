"""Runs the checks, for a plain call and for pytest alike."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
import hypothesis
import numpy as np

from ..core import InputError, MonteControlError, Registry, default_registry
from ..core.kinds import kinds_of
from ..core.validation import one_of
from . import common, convergence, discretizers, environments, estimators, improvers, starts
from .promises import Broken, Check, Example, NothingToCheck
from .searching import try_all, try_some
from .subject import Subject

CHECKS: dict[str, tuple[Check, ...]] = {
    "environment": environments.CHECKS + starts.CHECKS + common.CHECKS,
    "discretizer": discretizers.CHECKS + common.CHECKS,
    "estimator": estimators.CHECKS + convergence.CHECKS + common.CHECKS,
    "improver": improvers.CHECKS + common.CHECKS,
    "schedule": improvers.SCHEDULE_CHECKS + common.CHECKS,
}


@attrs.frozen
class Result:
    check: str
    promise: str
    status: Literal["passed", "failed", "waived", "skipped"]
    """A check that had nothing to check is skipped."""
    detail: str = ""
    example: dict[str, str] = attrs.Factory(dict)

    def __str__(self) -> str:
        if self.status != "failed":
            return f"{self.status:8}{self.check}" + f": {self.detail}" * bool(self.detail)
        lines = [f"FAILED  {self.check}", f"The promise: {self.promise}", *self.detail.splitlines()]
        if self.example:
            lines += ["Smallest example:", *(f"  {k}: {v}" for k, v in self.example.items())]
        return "\n        ".join(lines)


@attrs.frozen
class Report:
    name: str
    kind: str
    results: list[Result]

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.status == "failed"]

    @property
    def ok(self) -> bool:
        """Nothing failed, and something passed."""
        return not self.failures and any(result.status == "passed" for result in self.results)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join([f"{self.name} ({self.kind})", *map(str, self.results)])


def check(
    component: Any,
    *,
    env: Any = None,
    waive: Mapping[str, str] | None = None,
    kind: str | None = None,
    estimator: Any = None,
    registry: Registry | None = None,
) -> Report:
    """Run every check of the component's kind, and report each failure.

    Args:
        component: an object, a class, a spec, `module:Class` or a Gymnasium environment.
        env: the environment that it is made for, if it does not suit all.
        waive: a reason for each check that does not apply. Its own `waivers` count too.
        kind: which is meant, if components of two kinds share a name.
        estimator: for an improver, the estimator whose columns it reads.
    """
    cases = _cases(component, env, estimator, registry, kind)
    waivers = _waivers([subject for subject, _ in cases], waive)
    kinds = " and ".join(dict.fromkeys(subject.kind for subject, _ in cases))
    return Report(cases[0][0].name, kinds, [_run(each, s, waivers) for s, each in cases])


def conformance_tests(
    *components: Any,
    env: Any = None,
    waive: Mapping[str, str] | None = None,
    estimator: Any = None,
    registry: Registry | None = None,
) -> Any:
    """A pytest test for each component and check. Assign it to a name that starts with test_."""
    import pytest

    if not components:
        raise InputError("conformance_tests needs at least one component.")
    cases = [
        pytest.param(subject, each, own, id=f"{subject.name}-{each.name}")
        for own in (_cases(given, env, estimator, registry) for given in components)
        for subject, each in own
    ]

    @pytest.mark.parametrize(("subject", "each", "own"), cases)
    def test(subject: Subject, each: Check, own: list[tuple[Subject, Check]]) -> None:
        result = _run(each, subject, _waivers([subject for subject, _ in own], waive))
        if result.status == "failed":
            pytest.fail(str(result), pytrace=False)
        if result.status != "passed":
            pytest.skip(str(result))

    return test


def _cases(
    given: Any, env: Any, estimator: Any, registry: Registry | None, kind: str | None = None
) -> list[tuple[Subject, Check]]:
    """One object may be of several kinds. It then gets the checks of each, once."""
    subject = Subject.of(given, env, registry or default_registry(), kind)
    try:
        kinds = [subject.kind] if kind else dict.fromkeys([subject.kind, *kinds_of(subject.make())])
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make {subject.name}: {error}") from error
    cases: dict[Check, Subject] = {}
    for each_kind in kinds:
        for each in CHECKS[each_kind]:
            cases.setdefault(each, attrs.evolve(subject, kind=each_kind, estimator=estimator))
    return [(subject, each) for each, subject in cases.items()]


def _waivers(subjects: list[Subject], given: Mapping[str, str] | None) -> dict[str, str]:
    waivers = {**getattr(subjects[0].make(), "waivers", {}), **(given or {})}
    for name, reason in waivers.items():
        one_of("check", name, {each.name for subject in subjects for each in CHECKS[subject.kind]})
        if not (isinstance(reason, str) and reason.strip()):
            raise InputError(f"To waive {name!r}, give a reason.")
    return waivers


def _run(each: Check, subject: Subject, waivers: dict[str, str]) -> Result:
    if reason := waivers.get(each.name) or waivers.get(each.waived_with or ""):
        return Result(each.name, each.promise, "waived", reason)
    results: list[Result] = []

    def holds(example: Example) -> bool:
        try:
            with np.errstate(all="ignore"):
                each.body(subject, example)
            results.append(Result(each.name, each.promise, "passed"))
        except NothingToCheck as nothing:
            results.append(Result(each.name, each.promise, "skipped", str(nothing)))
        except hypothesis.errors.HypothesisException:  # pyright: ignore[reportAttributeAccessIssue]
            raise
        except Exception as error:
            results.append(Result(each.name, each.promise, "failed", _why(error), example.notes))
        return results[-1].status != "failed"

    if each.examples is None:
        try_all(holds)
    else:
        try_some(holds, each.examples)
    # Of the failures, the last is the smallest.
    return max(reversed(results), key=lambda r: (r.status == "failed", r.status == "passed"))


def _why(error: Exception) -> str:
    if isinstance(error, Broken | MonteControlError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frame for frame in frames if "numpy" not in Path(frame.filename).parts][-1]
    return f"It raised {type(error).__name__}: {error}\n({frame.filename}, line {frame.lineno})"
