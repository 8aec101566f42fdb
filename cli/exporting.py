"""export."""

from pathlib import Path
from typing import Annotated

import typer

from . import options as o
from .console import guarded, say
from .runs import saved_agent

app = typer.Typer()


@app.command()
@guarded
def export(
    folder: o.Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Its name ends in .py or .csv.")],
    env: o.Env = None,
    wrapper: o.Wrappers = None,
) -> None:
    """Write a run's policy as a module that needs only the standard library, or as a table."""
    saved_agent(folder, env, wrapper).export(file)
    say(file)
