"""Runs the checks, for a plain call and for pytest alike."""

import functools
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import attrs
import hypothesis
import numpy as np

from ..core import InputError, MonteControlError, Registry, default_registry, one_of
from ..core.capabilities import has
from ..core.components import kinds_of
from . import (
    common,
    convergence,
    discretizers,
    engines,
    environments,
    estimators,
    improvers,
    names,
    schedules,
)
from .checks import Check, CheckFailed, CheckSkipped, Example, NothingPassed, checks_in
from .component import ComponentUnderTest
from .finding import find
from .likeness import LIKE
from .search import try_all, try_random


def _checks(*modules: ModuleType, compare: Callable[..., None]) -> tuple[Check, ...]:
    """A kind's own checks, then those for every kind, and then its comparison of the engines."""
    return *checks_in(*modules, names, common), engines.engines_agree(compare)


CHECKS: dict[str, tuple[Check, ...]] = {
    "environment": _checks(environments, compare=engines.compare_environment),
    "discretizer": _checks(discretizers, compare=engines.compare_discretizer),
    "estimator": _checks(estimators, convergence, compare=engines.compare_estimator),
    "improver": _checks(improvers, compare=engines.compare_improver),
    "schedule": _checks(schedules, compare=engines.compare_schedule),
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
            lines.append("Smallest example:")
        for name, text in self.example.items():
            lines.append(f"  {name}: " + text.replace("\n", "\n" + " " * (len(name) + 12)))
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
    like: object = None,
    env: object = None,
    waive: Mapping[str, str] | None = None,
    kind: str | None = None,
    estimator: object = None,
    registry: Registry | None = None,
) -> Report:
    """Run every check of the component's kind, and report each failure.

    Args:
        component: an object, a class, a spec, `module:Class` or a Gymnasium environment.
        like: another component of its kind, given in the same ways. The check `like` then looks
            for an input on which their answers differ.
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
    cases = _cases(component, like, env, estimator, registry, kind)
    kinds = " and ".join(dict.fromkeys(tested.kind for tested, _ in cases))
    return Report(cases[0][0].name, kinds, [_run(case, tested, waive) for tested, case in cases])


def conformance_tests(
    *components: object,
    like: object = None,
    env: object = None,
    waive: Mapping[str, str] | None = None,
    estimator: object = None,
    registry: Registry | None = None,
) -> Callable[..., None]:
    """Make a pytest test for each component and check.

    Args:
        components: each as for `check`.
        like: as for `check`.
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
        for tested, case in _cases(given, like, env, estimator, registry)
    ]

    @pytest.mark.parametrize(("tested", "case"), cases)
    def test(tested: ComponentUnderTest, case: Check) -> None:
        result = _run(case, tested, waive)
        if result.status == "failed":
            pytest.fail(str(result), pytrace=False)
        if result.status != "passed":
            pytest.skip(str(result))

    return test


def _cases(
    given: Any, like: Any, env: Any, estimator: Any, registry: Any, kind: str | None = None
) -> list[tuple[ComponentUnderTest, Check]]:
    """One object may be of several kinds. It then gets the checks of each, once."""
    context = env, estimator, registry or default_registry()
    mine, theirs = find(given, kind, *context), {} if like is None else find(like, None, *context)
    if theirs and not mine.keys() & theirs.keys():
        one, other = (next(iter(by_kind.values())) for by_kind in (mine, theirs))
        raise InputError(f"The {one.kind} {one.name} cannot be like the {other.kind} {other.name}.")
    cases: dict[Check, ComponentUnderTest] = {}
    for each, tested in mine.items():
        for case in (LIKE[each], *CHECKS[each]) if each in theirs else CHECKS[each]:
            cases.setdefault(case, attrs.evolve(tested, reference=theirs.get(each)))
    return [(tested, case) for case, tested in cases.items()]


def _waivers(tested: ComponentUnderTest, given: Mapping[str, str] | None) -> dict[str, str]:
    """The class's own waivers and the given ones. Each names a check of any of its kinds.

    What does not converge has no fixed point either.
    """
    component = tested.make()
    waivers = {**getattr(component, "waivers", {}), **(given or {})}
    for name, reason in waivers.items():
        one_of("check", name, {case.name for kind in kinds_of(component) for case in CHECKS[kind]})
        if not (isinstance(reason, str) and reason.strip()):
            raise InputError(f"To waive {name!r}, give a reason.")
    return {"fixed-point": waivers.get("converges", "")} | waivers


def _run(case: Check, tested: ComponentUnderTest, waive: Mapping[str, str] | None) -> Result:
    """Run a check unless it is waived. A failure that the reference shares does not count."""
    if reason := _waivers(tested, waive).get(case.name):
        return Result(case.name, case.description, "waived", reason)
    result, reference = _search(case, tested), tested.reference
    comparable = result.status == "failed" and reference and case.name != "like"
    if comparable and _run(case, reference, None).status in ("failed", "waived"):
        reason = f"{reference.name} does not pass it either."
        return Result(case.name, case.description, "skipped", reason)
    return result


def _search(case: Check, tested: ComponentUnderTest) -> Result:
    """Try the check's examples. Of those that fail, the last is the smallest."""
    found: dict[str, Result] = {}
    result = functools.partial(Result, case.name, case.description)

    def passes(example: Example) -> bool:
        try:
            with np.errstate(all="ignore"):
                if case.needs and not has(tested.build(), case.needs):
                    raise CheckSkipped(f"It has no `{case.needs}`.")
                case.body(tested, example)
            found["passed"] = result("passed")
        except CheckSkipped as skip:
            # What could not be compared is not thereby alike.
            found["skipped"] = result("failed" if case.name == "like" else "skipped", str(skip))
        except NothingPassed as error:
            found.setdefault("nothing passed", result("failed", str(error)))
        except hypothesis.errors.HypothesisException:  # pyright: ignore[reportAttributeAccessIssue]
            raise
        except Exception as error:
            found["failed"] = result("failed", _describe_failure(error), example.notes)
            return False
        return True

    if case.examples is None:
        try_all(passes)
    else:
        try_random(passes, case.examples)
    return next(found[x] for x in ("failed", "passed", "nothing passed", "skipped") if x in found)


def _describe_failure(error: Exception) -> str:
    if isinstance(error, CheckFailed | MonteControlError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frame for frame in frames if "numpy" not in Path(frame.filename).parts][-1]
    return f"It raised {type(error).__name__}: {error}\n({frame.filename}, line {frame.lineno})"
