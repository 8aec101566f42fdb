"""What montecontrol raises. Every message names the cause and, where there is one, the fix."""

import difflib
from collections.abc import Iterable


class MonteControlError(Exception):
    """The base of every error that montecontrol raises on purpose."""


class InputError(MonteControlError, ValueError):
    """A name, option, space or file that cannot be used."""


class CheckpointError(InputError):
    """An agent that cannot be saved, or a file that cannot be loaded."""


class ComponentError(MonteControlError, RuntimeError):
    """A component broke its contract during a run."""


class CompileError(MonteControlError):
    """A component keeps the loop from being compiled."""


class PluginWarning(UserWarning):
    """A plugin could not be used as its author meant."""


def unknown_name_error(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a misspelt name: it offers the nearest match, or else every choice."""
    known = sorted(known)
    by_case = {choice.lower(): choice for choice in known}
    if nearest := difflib.get_close_matches(str(name).lower(), by_case, n=1):
        advice = f"Did you mean {by_case[nearest[0]]!r}?"
    else:
        advice = f"Choose from: {', '.join(known)}." if known else "There are none."
    return InputError(f"Unknown {what} {name!r}. {advice}")
