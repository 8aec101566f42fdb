"""Runs the checks, for a plain call and for pytest alike."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
import hypothesis
import numpy as np
from hypothesis import strategies as st

from ..core import InputError, MonteControlError, Registry, default_registry
from ..core.validation import one_of
from . import common, discretizers, environments, estimators, improvers
from .promises import Broken, Check, Example, NothingToCheck
from .subject import Subject

CHECKS: dict[str, tuple[Check, ...]] = {
    "environment": environments.CHECKS + common.CHECKS,
    "discretizer": discretizers.CHECKS + common.CHECKS,
    "estimator": estimators.CHECKS + common.CHECKS,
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
    registry: Registry | None = None,
) -> Report:
    """Run every check of the component's kind, and report each failure.

    Args:
        component: an object, a class, a spec, `module:Class` or a Gymnasium environment.
        env: the environment that it is made for, if it does not suit all.
        waive: a reason for each check that does not apply. Its own `waivers` count too.
        kind: which is meant, if components of two kinds share a name.
    """
    subject = Subject.of(component, env, registry or default_registry(), kind)
    waivers = _waivers(subject, waive)
    results = [_run(each, subject, waivers) for each in CHECKS[subject.kind]]
    return Report(subject.name, subject.kind, results)


def conformance_tests(
    *components: Any,
    env: Any = None,
    waive: Mapping[str, str] | None = None,
    registry: Registry | None = None,
) -> Any:
    """A pytest test for each component and check. Assign it to a name that starts with test_."""
    import pytest

    if not components:
        raise InputError("conformance_tests needs at least one component.")
    subjects = [Subject.of(given, env, registry or default_registry()) for given in components]
    cases = [
        pytest.param(subject, each, id=f"{subject.name}-{each.name}")
        for subject in subjects
        for each in CHECKS[subject.kind]
    ]

    @pytest.mark.parametrize(("subject", "each"), cases)
    def test(subject: Subject, each: Check) -> None:
        result = _run(each, subject, _waivers(subject, waive))
        if result.status == "failed":
            pytest.fail(str(result), pytrace=False)
        if result.status != "passed":
            pytest.skip(str(result))

    return test


def _waivers(subject: Subject, given: Mapping[str, str] | None) -> dict[str, str]:
    try:
        component = subject.build()
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make {subject.name}: {error}") from error
    waivers = {**getattr(component, "waivers", {}), **(given or {})}
    for name, reason in waivers.items():
        one_of("check", name, [each.name for each in CHECKS[subject.kind]])
        if not (isinstance(reason, str) and reason.strip()):
            raise InputError(f"To waive {name!r}, give a reason.")
    return waivers


def _run(each: Check, subject: Subject, waivers: dict[str, str]) -> Result:
    if each.name in waivers:
        return Result(each.name, each.promise, "waived", waivers[each.name])
    failures: list[Result] = []
    checked, excuse = 0, ""

    @hypothesis.settings(
        max_examples=each.examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),  # pyright: ignore[reportArgumentType]
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(st.data())
    def test(data: st.DataObject) -> None:
        nonlocal checked, excuse
        example = Example(data)
        try:
            with np.errstate(all="ignore"):
                each.body(subject, example)
            checked += 1
        except NothingToCheck as nothing:
            excuse = str(nothing)
        except hypothesis.errors.HypothesisException:  # pyright: ignore[reportAttributeAccessIssue]
            raise
        except Exception as error:
            failures.append(Result(each.name, each.promise, "failed", _why(error), example.notes))
            raise Broken from None

    try:
        test()
    except Exception:
        if not failures:
            raise
        return failures[-1]  # Hypothesis tries the smallest example last.
    if not checked:
        return Result(each.name, each.promise, "skipped", excuse)
    return Result(each.name, each.promise, "passed")


def _why(error: Exception) -> str:
    if isinstance(error, Broken | MonteControlError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frame for frame in frames if "numpy" not in Path(frame.filename).parts][-1]
    return f"It raised {type(error).__name__}: {error}\n({frame.filename}, line {frame.lineno})"
