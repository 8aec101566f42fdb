"""The command `play`."""

import typer

app = typer.Typer()
