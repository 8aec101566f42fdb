"""Runs the checks, for a plain call and for pytest alike."""

import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
import hypothesis
import numpy as np

from ..core import InputError, MonteControlError, Registry, default_registry
from ..core.kinds import kinds_of
from ..core.validation import one_of
from . import common, convergence, discretizers, environments, estimators, improvers
from .checks import Check, CheckFailed, CheckSkipped, Example
from .component import ComponentUnderTest
from .search import try_all, try_random

CHECKS: dict[str, tuple[Check, ...]] = {
    "environment": environments.CHECKS + common.CHECKS,
    "discretizer": discretizers.CHECKS + common.CHECKS,
    "estimator": estimators.CHECKS + convergence.CHECKS + common.CHECKS,
    "improver": improvers.CHECKS + common.CHECKS,
    "schedule": improvers.SCHEDULE_CHECKS + common.CHECKS,
}


@attrs.frozen
class Result:
    """The outcome of one check. A failure has a `detail`, and the smallest `example` found."""

    check: str
    description: str
    status: Literal["passed", "failed", "waived", "skipped"]
    """A check that had nothing to check is skipped."""
    detail: str = ""
    example: dict[str, str] = attrs.Factory(dict)

    def __str__(self) -> str:
        if self.status != "failed":
            return f"{self.status:8}{self.check}" + f": {self.detail}" * bool(self.detail)
        lines = [
            f"FAILED  {self.check}",
            f"The promise: {self.description}",
            *self.detail.splitlines(),
        ]
        if self.example:
            lines += ["Smallest example:", *(f"  {k}: {v}" for k, v in self.example.items())]
        return "\n        ".join(lines)


@attrs.frozen
class Report:
    """The outcomes of all the checks of one component. It is true if it is `ok`."""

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
    component: object,
    *,
    env: object = None,
    waive: Mapping[str, str] | None = None,
    kind: str | None = None,
    estimator: object = None,
    registry: Registry | None = None,
) -> Report:
    """Run every check of the component's kind, and report each failure.

    Args:
        component: an object, a class, a spec, `module:Class` or a Gymnasium environment.
        env: the environment that it is made for, if it does not suit all.
        waive: a reason for each check that does not apply. Its own `waivers` count too.
        kind: which is meant, if components of two kinds share a name.
        estimator: for an improver, the estimator whose columns it reads.
        registry: where names are looked up; by default, among all that are installed.

    Returns:
        A report, which prints a line for each check, and is true if none failed.

    Raises:
        InputError: if the component cannot be made, or a waiver has no reason or no such check.
    """
    cases = _cases(component, env, estimator, registry, kind)
    waivers = _waivers(cases[0][0], waive)
    kinds = " and ".join(dict.fromkeys(tested.kind for tested, _ in cases))
    return Report(cases[0][0].name, kinds, [_run(case, tested, waivers) for tested, case in cases])


def conformance_tests(
    *components: object,
    env: object = None,
    waive: Mapping[str, str] | None = None,
    estimator: object = None,
    registry: Registry | None = None,
) -> Callable[..., None]:
    """Make a pytest test for each component and check.

    Args:
        components: each as for `check`.
        env: as for `check`.
        waive: as for `check`. A waived check is a skipped test.
        estimator: as for `check`.
        registry: as for `check`.

    Returns:
        A parametrised test function. Assign it to a name that starts with `test_`.

    Raises:
        InputError: if there is no component, or one cannot be made.
    """
    import pytest

    if not components:
        raise InputError("conformance_tests needs at least one component.")
    cases = [
        pytest.param(tested, case, id=f"{tested.name}-{case.name}")
        for given in components
        for tested, case in _cases(given, env, estimator, registry)
    ]

    @pytest.mark.parametrize(("tested", "case"), cases)
    def test(tested: ComponentUnderTest, case: Check) -> None:
        result = _run(case, tested, _waivers(tested, waive))
        if result.status == "failed":
            pytest.fail(str(result), pytrace=False)
        if result.status != "passed":
            pytest.skip(str(result))

    return test


def _cases(
    given: Any, env: Any, estimator: Any, registry: Registry | None, kind: str | None = None
) -> list[tuple[ComponentUnderTest, Check]]:
    """One object may be of several kinds. It then gets the checks of each, once."""
    tested = ComponentUnderTest.of(given, env, registry or default_registry(), kind)
    try:
        kinds = [tested.kind] if kind else dict.fromkeys([tested.kind, *kinds_of(tested.make())])
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make {tested.name}: {error}") from error
    cases: dict[Check, ComponentUnderTest] = {}
    for each_kind in kinds:
        for case in CHECKS[each_kind]:
            cases.setdefault(case, attrs.evolve(tested, kind=each_kind, estimator=estimator))
    return [(tested, case) for case, tested in cases.items()]


def _waivers(tested: ComponentUnderTest, given: Mapping[str, str] | None) -> dict[str, str]:
    """The class's own waivers and the given ones. Each names a check of any of its kinds."""
    component = tested.make()
    waivers = {**getattr(component, "waivers", {}), **(given or {})}
    for name, reason in waivers.items():
        one_of("check", name, {case.name for kind in kinds_of(component) for case in CHECKS[kind]})
        if not (isinstance(reason, str) and reason.strip()):
            raise InputError(f"To waive {name!r}, give a reason.")
    return waivers


def _run(case: Check, tested: ComponentUnderTest, waivers: dict[str, str]) -> Result:
    if reason := waivers.get(case.name) or waivers.get(case.waived_with or ""):
        return Result(case.name, case.description, "waived", reason)
    results: list[Result] = []

    def passes(example: Example) -> bool:
        try:
            with np.errstate(all="ignore"):
                case.body(tested, example)
            results.append(Result(case.name, case.description, "passed"))
        except CheckSkipped as skip:
            results.append(Result(case.name, case.description, "skipped", str(skip)))
        except hypothesis.errors.HypothesisException:  # pyright: ignore[reportAttributeAccessIssue]
            raise
        except Exception as error:
            detail = _describe_failure(error)
            results.append(Result(case.name, case.description, "failed", detail, example.notes))
        return results[-1].status != "failed"

    if case.examples is None:
        try_all(passes)
    else:
        try_random(passes, case.examples)
    # Of the failures, the last is the smallest.
    return max(reversed(results), key=lambda r: (r.status == "failed", r.status == "passed"))


def _describe_failure(error: Exception) -> str:
    if isinstance(error, CheckFailed | MonteControlError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frame for frame in frames if "numpy" not in Path(frame.filename).parts][-1]
    return f"It raised {type(error).__name__}: {error}\n({frame.filename}, line {frame.lineno})"
