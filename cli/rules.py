"""The commands `compare` and `rule`."""

import typer

app = typer.Typer()
