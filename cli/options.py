"""Arguments and flags that several commands share."""

import functools
import tomllib
from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer


def flag(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


Flags = Mapping[str, tuple[Any, str, str]]
"""By its name on the command line, a flag's type, the word for its value, and its help."""
Command = Callable[..., None]

Target = Annotated[
    str, typer.Argument(help="A recipe, a TOML file, a registered environment or a Gymnasium id.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `train --out` wrote.")]
Seed = Annotated[int | None, flag("--seed", "S", "Fixes every random draw.")]
Wrappers = Annotated[
    list[str] | None, flag("--wrapper", "SPEC", "A wrapper for the environment. May be repeated.")
]
Scheduler = Annotated[
    str | None, flag("--scheduler", "ADDRESS", "Run on the Dask cluster at this address.")
]
Out = Annotated[Path | None, flag("--out", "DIR", "Keep the results in this folder.")]
Env = Annotated[
    str | None, flag("--env", "ENV", "The run's environment, as module:Id, if it is your own.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]

LENGTH: Flags = {
    "--episodes": (int, "N", "How many episodes to train for, in total."),
    "--steps": (int, "N", "How many steps to train for, in place of --episodes."),
    "--engine": (str, "E", "What runs the loop: auto, python or compiled."),
}
TASK: Flags = {
    "--max-steps": (int, "N", "The most steps in an episode."),
    "--masks/--no-masks": (bool, "", "Obey action masks."),
    "--continuing/--episodic": (bool, "", "Whether the task never ends: reward per step counts."),
    "--wrapper": (list[str], "SPEC", "A wrapper for the environment. May be repeated."),
}
AGENT: Flags = {
    "--discretizer": (str, "SPEC", "How observations map to cells, such as adaptive:cells=512."),
    "--estimator": (str, "SPEC", "How values are learned, such as first-visit:alpha=0.1."),
    "--improver": (str, "SPEC", "How actions are chosen, such as epsilon-greedy:epsilon=0.1."),
    "--restarts/--no-restarts": (bool, "", "Reset a task that never ends, now and then."),
    "--gamma": (float, "G", "The discount, from 0 to 1."),
    "--truncation": (str, "T", "What a time limit means: bootstrap, terminal or discard."),
    "--untried": (str, "U", "first tries untried actions first; a number is their initial value."),
    "--exploring-starts": (str, "WHAT", "Start episodes from a random state or state-action."),
    "--action-levels": (str, "LEVELS", "For a Box action: a count, or a list such as 0,10,25."),
    "--start-from": (Path, "DIR", "Start from the values that this run learned."),
}


def takes(*groups: Flags) -> Callable[[Command], Command]:
    """Give a command shared flags. Those that the user gives arrive in its `**flags`."""

    def add_flags(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: object) -> None:
            command(**given(**arguments))

        shared = [
            Parameter(
                name.partition("/")[0].removeprefix("--").replace("-", "_"),
                Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, flag(name, metavar, help)],
            )
            for group in groups
            for name, (kind, metavar, help) in group.items()
        ]
        *own, _ = signature(command).parameters.values()
        vars(run)["__signature__"] = Signature([*own, *shared])
        return run

    return add_flags


def given(**flags: object) -> dict[str, Any]:
    """The flags that the user gave: those that are not None."""
    return {name: value for name, value in flags.items() if value is not None}


def toml_value(text: str) -> Any:
    """Parse text as a TOML value, such as a number or a list. Other text is returned as it is."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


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
