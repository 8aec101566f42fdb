"""The `montecontrol` command. Each command imports what it needs only when it runs."""

import typer

from . import components, runs, studies
from .console import guarded

app = typer.Typer(
    help="Tabular Monte Carlo control.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    runs.train,
    runs.resume,
    runs.evaluate,
    runs.show,
    studies.study,
    components.plugins,
    components.check,
):
    app.command()(guarded(command))


def main() -> None:
    app()
