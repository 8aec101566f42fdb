"""log evaluate and log improve."""

import typer

app = typer.Typer()
