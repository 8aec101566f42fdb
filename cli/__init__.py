"""The `montecontrol` command.

A command is a plain function, with the flags that `options` gives it. It imports what it needs only
when it runs.
"""

import gc

import typer

from . import components, games, logs, reporting, rules, runs, studies
from .console import guarded

COMMANDS = (
    *(runs.train, runs.resume, runs.evaluate, runs.show, runs.export, reporting.report),
    *(rules.compare, rules.rule, games.play, studies.study, studies.tune),
    *(components.plugins, components.check),
)

app = typer.Typer(
    help="Tabular Monte Carlo control.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in COMMANDS:
    app.command()(guarded(command))
log = typer.Typer(help="Learn from a log of past decisions.", no_args_is_help=True)
for command in (logs.evaluate, logs.improve):
    log.command()(guarded(command))
app.add_typer(log, name="log")


def main() -> None:
    gc.set_threshold(20_000)  # Imports make many objects, and none of them is garbage.
    app()
