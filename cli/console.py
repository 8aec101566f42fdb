"""What reaches the terminal, and how a command ends."""

import contextlib
import contextvars
import functools
import io
import json
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO

import typer

from .options import given

_json_output = contextvars.ContextVar[TextIO | None]("json_output", default=None)
"""With --json, the real stdout. Whatever else is printed then goes to stderr."""


def plain(text: object) -> str:
    """Text with its control characters escaped, so that a terminal cannot obey them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(text))


def say(text: object = "", err: bool = False) -> None:
    print(plain(text), file=sys.stderr if err else sys.stdout, flush=True)


def say_result(data: object, lines: Iterable[object]) -> None:
    """Print a command's result: its `data` with --json, and otherwise its `lines`."""
    if file := _json_output.get():
        print(json.dumps(data), file=file, flush=True)
    else:
        say("\n".join(map(str, lines)))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table with numbered rows. A long text is folded, and never cut."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    made = Table("", *(Column(text, overflow="fold") for text in headings), box=box.SIMPLE_HEAD)
    for count, row in enumerate(rows, 1):
        made.add_row(str(count), *map(plain, row))
    console = Console(markup=False, emoji=False, color_system=None)
    console.width = console.width if console.is_terminal else 160
    with console.capture() as drawn:
        console.print(made)
    return drawn.get().removesuffix("\n")


@contextlib.contextmanager
def progress_bar(what: str) -> Iterator[Callable[[int, int], None]]:
    """Yields `update(done, total)`, which draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class Terminated(KeyboardInterrupt):
    """SIGTERM, raised so that a command stops as it does on Ctrl-C."""


def _terminate(*_: object) -> None:
    raise Terminated


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that it ends with one message in place of a traceback.

    The exit code is 2 for bad input, 1 for a failed run, and 128 plus its number for a signal.
    The command gets only the flags that the user gave, other than --json.
    """

    @functools.wraps(command, ("__name__", "__doc__"))  # Its type hints would hide its flags.
    def run(**arguments: object) -> None:
        from ..core import CompileError, InputError, MonteControlError

        signal.signal(signal.SIGTERM, _terminate)
        if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a user's characters.
            sys.stdout.reconfigure(errors="backslashreplace")
        as_json = arguments.pop("json", False)
        _json_output.set(sys.stdout if as_json else None)
        printed = sys.stderr if as_json else sys.stdout
        try:
            with warnings.catch_warnings(), contextlib.redirect_stdout(printed):
                warnings.showwarning = lambda message, *_: say(f"Warning: {message}", err=True)
                command(**given(**arguments))
        except BrokenPipeError:
            raise
        except (MonteControlError, OSError) as error:
            say(f"Error: {error}", err=True)
            misplaced = FileExistsError | FileNotFoundError | NotADirectoryError | PermissionError
            is_bad_input = isinstance(error, InputError | CompileError | misplaced)
            raise typer.Exit(2 if is_bad_input else 1) from None
        except KeyboardInterrupt as stop:
            say(" ".join(["Interrupted.", *getattr(stop, "__notes__", ())]), err=True)
            sys.stdout.flush()
            # An orderly exit would wait for a compilation, or tear LLVM down under it.
            os._exit(128 + (signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT))

    return run
