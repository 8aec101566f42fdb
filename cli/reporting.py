"""The command `report`."""

from pathlib import Path
from typing import Annotated

import typer

from . import options as o
from .console import guarded, say

app = typer.Typer()


@app.command()
@guarded
def report(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", help="The folder of a run or a study, or a saved agent or rule."
        ),
    ],
    env: o.Env = None,
    wrapper: o.Wrappers = None,
    out: Annotated[
        Path | None, o.flag("--out", "FILE", "An .html file, or a folder. By default, in DIR.")
    ] = None,
    rule_steps: Annotated[
        int | None,
        o.flag("--rule-steps", "N", "The most steps for finding a small rule; 0 for no rule."),
    ] = None,
) -> None:
    """Write one HTML page, which works offline, about a run or a study."""
    from ..analysis.report import write_report

    say(write_report(folder, out, env=env, wrappers=wrapper or None, rule_steps=rule_steps))
