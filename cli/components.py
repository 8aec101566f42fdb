"""The commands `plugins` and `check`."""

import inspect
import itertools
import tempfile
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from .console import say, say_result
from .options import flag

if TYPE_CHECKING:
    from ..core import Registration


NAMES = typer.Argument(metavar="NAME...", help="A spec, module:Class or a Gymnasium id.")


@o.JSON
def plugins() -> None:
    """List every component and recipe, with its options and its package."""
    from ..core import PluginWarning, default_registry

    with warnings.catch_warnings(action="ignore", category=PluginWarning):
        registry = default_registry()
    rows = [_describe_entry(entry) for entry in sorted(registry.entries, key=lambda e: e.kind)]
    data = {"components": rows, "problems": registry.problems}
    say_result(data, _listing(rows, registry.problems))


def _listing(rows: list[dict[str, Any]], problems: Sequence[str]) -> Iterator[str]:
    for kind, of_kind in itertools.groupby(rows, lambda row: row["kind"]):
        yield f"{kind.capitalize()}s"
        for row in of_kind:
            yield f"  {row['name']:19} {row['about']} [{row['package']}]".replace("  [", " [")
            for line in textwrap.wrap(", ".join(row["options"]), 76):
                yield f"{'':24}{line}"
        yield ""
    for problem in problems:
        yield f"Problem: {problem}"


def _describe_entry(entry: "Registration") -> dict[str, Any]:
    if entry.kind == "recipe":
        unit = "steps" if "steps" in entry.item else "episodes"
        about = f"{entry.item.get('env')}, {entry.item.get(unit, 'default')} {unit}."
    else:
        about = " ".join((entry.item.__doc__ or "").split("\n\n")[0].split())
    options = [_format_option(name, option.default) for name, option in entry.options.items()]
    names = {"kind": entry.kind, "name": entry.name, "package": entry.package}
    return names | {"about": about, "options": options}


def _format_option(name: str, default: object) -> str:
    if default is inspect.Parameter.empty:
        return f"{name} (required)"
    if isinstance(default, str):
        return f'{name}="{default}"'
    return f"{name}={str(default).lower()}" if isinstance(default, int | float) else name


@flag("--all", bool, "", "Check every registered component.")
@flag("--like", str, "NAME", "A component whose answers it must also give.")
@flag("--env", str, "ENV", "The environment to check the component on.")
@flag("--estimator", str, "SPEC", "For an improver that needs one estimator's statistics.")
@flag("--waive", list[str], "CHECK=REASON", "Skip a check, and say why. May be repeated.")
def check(names: Annotated[list[str] | None, NAMES] = None, **flags: Any) -> None:
    """Property-test components against their contracts. Exits 1 if a check fails."""
    from hypothesis.configuration import set_hypothesis_home_dir

    from ..core import InputError, default_registry

    if bool(names) == flags.pop("all", False):
        raise InputError("Name a component, as in `montecontrol check softmax`, or give --all.")
    flags["waive"] = dict(text.partition("=")[::2] for text in flags.get("waive", ()))
    subjects, failed = [(name, None) for name in names or ()], []
    if not names:
        registry = default_registry()
        subjects = [(e.full_name, e.kind) for e in registry.entries if e.kind != "recipe"]
        failed += registry.problems
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)  # Or it leaves a .hypothesis folder behind.
        failed += [name for name, kind in subjects if not _passes(name, kind, flags)]
    passed = f"No promise was broken ({len(subjects)} checked)."
    say(f"Failed: {', '.join(failed)}" if failed else passed)
    raise typer.Exit(1 if failed else 0)


def _passes(name: str, kind: str | None, options: dict[str, Any]) -> bool:
    """Check a component and print its report. `kind` is None for one that the user named."""
    from .. import conformance
    from ..core import InputError

    try:
        report = conformance.check(name, kind=kind, **options)
    except InputError as error:
        if kind is None:
            raise
        say(f"{name} ({kind})\nFAILED  {error}\n")
        return False
    say(f"{report}\n")
    return bool(report)
