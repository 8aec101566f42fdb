"""Arguments and flags that several commands share."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer


def flag(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


Target = Annotated[
    str, typer.Argument(help="A recipe, a TOML file, a registered environment or a Gymnasium id.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `train --out` wrote.")]
Episodes = Annotated[
    int | None, flag("--episodes", "N", "How many episodes to train for, in total.")
]
Steps = Annotated[
    int | None, flag("--steps", "N", "How many steps to train for, in place of --episodes.")
]
Continuing = Annotated[
    bool | None, flag("--continuing", "", "The task never ends: learn the most reward per step.")
]
Seed = Annotated[int | None, flag("--seed", "S", "Fixes every random draw.")]
Discretizer = Annotated[
    str | None,
    flag("--discretizer", "SPEC", "How observations map to cells, such as adaptive:cells=512."),
]
Estimator = Annotated[
    str | None,
    flag("--estimator", "SPEC", "How values are learned, such as first-visit:alpha=0.1."),
]
Improver = Annotated[
    str | None,
    flag("--improver", "SPEC", "How actions are chosen, such as epsilon-greedy:epsilon=0.1."),
]
Gamma = Annotated[float | None, flag("--gamma", "G", "The discount, from 0 to 1.")]
Engine = Annotated[
    str | None, flag("--engine", "E", "What runs the loop: auto, python or compiled.")
]
Truncation = Annotated[
    str | None,
    flag(
        "--truncation",
        "T",
        "How to learn from an episode that is cut short: bootstrap, terminal or discard.",
    ),
]
Untried = Annotated[
    str | None,
    flag(
        "--untried",
        "U",
        "Untried actions: first tries them first; a number is their initial value.",
    ),
]
MaxSteps = Annotated[int | None, flag("--max-steps", "N", "The most steps in an episode.")]
ExploringStarts = Annotated[
    str | None,
    flag(
        "--exploring-starts", "WHAT", "Start training episodes from a random state or state-action."
    ),
]
Masks = Annotated[bool | None, flag("--masks/--no-masks", "", "Obey action masks.")]
ActionLevels = Annotated[
    str | None,
    flag(
        "--action-levels",
        "LEVELS",
        "For a Box action: a number of levels, or a list such as 0,10,25.",
    ),
]
Wrappers = Annotated[
    list[str] | None, flag("--wrapper", "SPEC", "A wrapper for the environment. May be repeated.")
]
StartFrom = Annotated[
    Path | None, flag("--start-from", "DIR", "Start from the values that this run learned.")
]
Workers = Annotated[
    int | None, flag("--workers", "N", "How many processes; one for each core by default.")
]
Scheduler = Annotated[
    str | None, flag("--scheduler", "ADDRESS", "Run on the Dask cluster at this address.")
]
Out = Annotated[Path | None, flag("--out", "DIR", "Keep the results in this folder.")]
Env = Annotated[
    str | None, flag("--env", "ENV", "The run's environment, as module:Id, if it is your own.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
CheckpointEvery = Annotated[
    float,
    typer.Option(
        "--checkpoint-every",
        metavar="SECONDS",
        min=0,
        help="The time between checkpoints in the run's folder.",
    ),
]


def given(**flags: object) -> dict[str, Any]:
    """The flags that the user gave: those that are not None."""
    return {name: value for name, value in flags.items() if value is not None}


def toml_value(text: str) -> Any:
    """Parse text as a TOML value, such as a number or a list. Other text is returned as it is."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def parse_levels(text: str | None) -> Any:
    """`action_levels`, from the text of its flag. A list needs no brackets."""
    if text is None:
        return None
    return toml_value(f"[{text}]" if "," in text and not text.startswith("[") else text)


def experiment_changes(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of an experiment that a command's arguments set. A flag has its key's name."""
    import attrs

    from ..agents import Experiment
    from ..analysis.runs.lengths import length_keys

    keys = arguments.keys() & attrs.fields_dict(Experiment).keys()
    changes = given(**{key: arguments[key] for key in sorted(keys)}) | given(
        action_levels=parse_levels(arguments.get("action_levels")),
        wrappers=arguments.get("wrapper") or None,
        start_from=arguments.get("start_from") and str(arguments["start_from"].resolve()),
    )
    return changes | length_keys(arguments["episodes"], arguments["steps"])
