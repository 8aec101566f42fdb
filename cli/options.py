"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def flag(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


Target = Annotated[
    str, typer.Argument(help="A recipe, a TOML file, a registered environment or a Gymnasium id.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `train --out` wrote.")]
Episodes = Annotated[int | None, flag("--episodes", "N", "How many episodes in all.")]
Seed = Annotated[int | None, flag("--seed", "S", "Fixes every random draw.")]
Discretizer = Annotated[str | None, flag("--discretizer", "SPEC", "Such as adaptive:cells=512.")]
Estimator = Annotated[str | None, flag("--estimator", "SPEC", "Such as first-visit:alpha=0.1.")]
Improver = Annotated[str | None, flag("--improver", "SPEC", "Such as epsilon-greedy:epsilon=0.1.")]
Gamma = Annotated[float | None, flag("--gamma", "G", "The discount, from 0 to 1.")]
Engine = Annotated[str | None, flag("--engine", "E", "auto, python or compiled.")]
Truncation = Annotated[str | None, flag("--truncation", "T", "bootstrap, terminal or discard.")]
Untried = Annotated[str | None, flag("--untried", "U", "first or zero.")]
MaxSteps = Annotated[int | None, flag("--max-steps", "N", "The time limit of an episode.")]
Starts = Annotated[str | None, flag("--exploring-starts", "WHAT", "state or state-action.")]
Masks = Annotated[bool | None, flag("--masks/--no-masks", "", "Obey action masks.")]
Levels = Annotated[int | None, flag("--action-levels", "N", "Levels of each continuous action.")]
Wrappers = Annotated[list[str] | None, flag("--wrapper", "SPEC", "A wrapper to put on. Repeat it.")]
StartFrom = Annotated[Path | None, flag("--start-from", "DIR", "A run whose values to begin with.")]
Workers = Annotated[int | None, flag("--workers", "N", "How many processes; one for each core.")]
Scheduler = Annotated[str | None, flag("--scheduler", "ADDRESS", "Of a Dask cluster.")]
Out = Annotated[Path | None, flag("--out", "DIR", "Keep the results in this folder.")]
Env = Annotated[str | None, flag("--env", "ENV", "The environment, if it is a module:Id.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Every = Annotated[
    float, typer.Option("--checkpoint-every", metavar="SECONDS", min=0, help="With a folder.")
]


def given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}
