"""The commands `plugins` and `check`."""

import inspect
import itertools
import tempfile
import textwrap
import warnings
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from .console import guarded, quiet, say, say_json

if TYPE_CHECKING:
    from ..core import Registration

app = typer.Typer()


@app.command()
@guarded
def plugins(as_json: o.Json = False) -> None:
    """List every component and recipe, with its options and its package."""
    from ..core import PluginWarning, default_registry

    with quiet(as_json), warnings.catch_warnings(action="ignore", category=PluginWarning):
        registry = default_registry()
    rows = [_describe_entry(entry) for entry in sorted(registry.entries, key=lambda e: e.kind)]
    if as_json:
        say_json({"components": rows, "problems": registry.problems})
        return
    for kind, of_kind in itertools.groupby(rows, lambda row: row["kind"]):
        say(f"{kind.capitalize()}s")
        for row in of_kind:
            say(f"  {row['name']:19} {row['about']} [{row['package']}]".replace("  [", " ["))
            for line in textwrap.wrap(", ".join(row["options"]), 76):
                say(f"{'':24}{line}")
        say()
    for problem in registry.problems:
        say(f"Problem: {problem}")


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


@app.command()
@guarded
def check(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME...", help="A spec, module:Class or a Gymnasium id."),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Check every registered component.")] = False,
    like: Annotated[
        str | None, o.flag("--like", "NAME", "A component whose answers it must also give.")
    ] = None,
    env: Annotated[
        str | None, o.flag("--env", "ENV", "The environment to check the component on.")
    ] = None,
    estimator: Annotated[
        str | None,
        o.flag(
            "--estimator",
            "SPEC",
            "The estimator to check an improver with, if it needs that one's statistics.",
        ),
    ] = None,
    waive: Annotated[
        list[str] | None,
        o.flag("--waive", "CHECK=REASON", "Skip a check, and say why. May be repeated."),
    ] = None,
) -> None:
    """Property-test components against their contracts. Exits 1 if a check fails."""
    from hypothesis.configuration import set_hypothesis_home_dir

    reasons = {name: reason for name, _, reason in (w.partition("=") for w in waive or [])}
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)  # Or it leaves a .hypothesis folder behind.
        failed = _run_checks(
            names or [], every, like=like, env=env, estimator=estimator, waive=reasons
        )
    raise typer.Exit(int(failed))


def _run_checks(names: list[str], every: bool, **options: Any) -> bool:
    """Check each component and print its report. Returns whether any failed."""
    from .. import conformance
    from ..core import InputError, default_registry

    registry = default_registry()
    if bool(names) == every:
        raise InputError("Name a component, as in `montecontrol check softmax`, or give --all.")
    entries = [entry for entry in registry.entries if entry.kind != "recipe"]
    subjects = [(e.full_name, e.kind) for e in entries] if every else [(n, None) for n in names]
    failed = list(registry.problems) if every else []
    for name, kind in subjects:
        try:
            report = conformance.check(name, kind=kind, **options)
        except InputError as error:
            if not every:
                raise
            report = None
            say(f"{name} ({kind})\nFAILED  {error}\n")
        else:
            say(f"{report}\n")
        if not report:
            failed.append(name)
    say(
        f"Failed: {', '.join(failed)}"
        if failed
        else f"No promise was broken ({len(subjects)} checked)."
    )
    return bool(failed)
