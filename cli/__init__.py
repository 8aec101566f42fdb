"""The `montecontrol` command. Each command imports what it needs only when it runs."""

import gc

import typer

from . import components, games, logs, reporting, rules, runs, studies

app = typer.Typer(
    help="Tabular Monte Carlo control.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (runs, reporting, rules, games, studies, logs, components):
    app.add_typer(module.app)


def main() -> None:
    gc.set_threshold(20_000)  # Imports make many objects, and none of them is garbage.
    app()
