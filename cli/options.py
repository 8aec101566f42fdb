"""How a command declares a flag, and the arguments and flags that several commands share."""

import functools
import tomllib
from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

Command = Callable[..., None]
Flags = Callable[[Command], Command]
"""A decorator that gives a command one or more flags."""


def flag(name: str, kind: Any, metavar: str, help: str, **limits: Any) -> Flags:
    """Declare a flag. If the user gives it, the command gets it as a keyword argument.

    Args:
        name: as on the command line. `--max-steps` arrives as `max_steps`.
        kind: the type of its value; a list, if it may be repeated.
        metavar: the word for its value in the help.
        help: what it does.
        limits: further arguments of `typer.Option`, such as `min`.
    """
    key = name.partition("/")[0].removeprefix("--").replace("-", "_")
    option = typer.Option(name, metavar=metavar, help=help, show_default=False, **limits)
    return _parameter(key, Annotated[kind | None, option], default=None)


def argument(name: str, kind: type, metavar: str, help: str) -> Flags:
    """Declare a positional argument, as `flag` does a flag. They are taken from the top down."""
    return _parameter(name, Annotated[kind, typer.Argument(metavar=metavar, help=help)])


def _parameter(key: str, annotation: Any, default: Any = Parameter.empty) -> Flags:
    """Puts a parameter into the signature that Typer reads, in place of any of that name."""
    added = Parameter(key, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def add_to(command: Command) -> Command:
        present = signature(command).parameters.values()
        others = [each for each in present if each.name != key and each.kind != each.VAR_KEYWORD]
        vars(command)["__signature__"] = Signature(sorted([added, *others], key=lambda p: p.kind))
        return command

    return add_to


def takes(*groups: Flags) -> Flags:
    """Several flags, or groups of them, as one decorator."""
    return lambda command: functools.reduce(lambda made, add: add(made), groups[::-1], command)


TARGET = argument("target", str, "TARGET", "A recipe, TOML file, environment or Gymnasium id.")
FOLDER = argument("folder", Path, "DIR", "A folder that `train --out` wrote.")

SEED = flag("--seed", int, "S", "Fixes every random draw.")
WRAPPER = flag("--wrapper", list[str], "SPEC", "A wrapper for the environment. May be repeated.")
SCHEDULER = flag("--scheduler", str, "ADDRESS", "Run on the Dask cluster at this address.")
OUT = flag("--out", Path, "DIR", "Keep the results in this folder.")
ENV = flag("--env", str, "ENV", "The run's environment, as module:Id, if it is your own.")
JSON = flag("--json", bool, "", "Print one JSON object and nothing else.")
DISCRETIZER = flag("--discretizer", str, "SPEC", "How observations map to cells, such as forest.")

LENGTH = takes(
    flag("--episodes", int, "N", "How many episodes to train for, in total."),
    flag("--steps", int, "N", "How many steps to train for, in place of --episodes."),
    flag("--engine", str, "E", "What runs the loop: auto, python or compiled."),
)
TASK = takes(
    flag("--max-steps", int, "N", "The most steps in an episode."),
    flag("--masks/--no-masks", bool, "", "Obey action masks."),
    flag("--continuing/--episodic", bool, "", "If it never ends, reward per step counts."),
    WRAPPER,
)
AGENT = takes(
    DISCRETIZER,
    flag("--estimator", str, "SPEC", "How values are learned, such as first-visit:alpha=0.1."),
    flag("--improver", str, "SPEC", "How actions are chosen, as in epsilon-greedy:epsilon=0.1."),
    flag("--restarts/--no-restarts", bool, "", "Reset a task that never ends, now and then."),
    flag("--gamma", float, "G", "The discount, from 0 to 1."),
    flag("--truncation", str, "T", "What a time limit means: bootstrap, terminal or discard."),
    flag("--untried", str, "U", "first tries untried actions first; a number is their value."),
    flag("--exploring-starts", str, "WHAT", "Start episodes from a random state or state-action."),
    flag("--action-levels", str, "LEVELS", "For a Box action: a count, or a list such as 0,10,25."),
    flag("--start-from", Path, "DIR", "Start from the values that this run learned."),
)


def given(**flags: object) -> dict[str, Any]:
    """The flags that the user gave: those that are not None."""
    return {name: value for name, value in flags.items() if value is not None}


def toml_value(text: str) -> Any:
    """Parse text as a TOML value, such as a number or a list. Other text is returned as it is."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def parse_range(text: str, separator: str, usage: str) -> tuple[str, tuple[float, float]]:
    """The name and the two ends in a `--range`. An end without a decimal point is an integer."""
    from ..core import InputError

    name, _, ends = text.partition("=")
    pair = ends.split(separator)
    try:
        low, high = (int(x) if x.strip(" -").isdecimal() else float(x) for x in pair)
    except ValueError:
        raise InputError(f"--range needs {usage}, not {text!r}.") from None
    return name.strip(), (low, high)


def experiment_changes(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of an experiment that a command's flags set. A flag has its key's name."""
    from ..analysis.runs.lengths import length_keys

    changes = {"wrappers" if key == "wrapper" else key: value for key, value in flags.items()}
    if levels := flags.get("action_levels"):  # A list needs no brackets.
        is_bare = "," in levels and not levels.startswith("[")
        changes["action_levels"] = toml_value(f"[{levels}]" if is_bare else levels)
    if "untried" in flags:
        changes["untried"] = toml_value(flags["untried"])
    if "start_from" in flags:
        changes["start_from"] = str(flags["start_from"].resolve())
    return changes | length_keys(flags.get("episodes"), flags.get("steps"))
