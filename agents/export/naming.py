"""What axes and actions are called."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np
from gymnasium import spaces

from ...core import Axes
from .subject import Subject


@attrs.frozen
class Names:
    """The user's own text, unescaped."""

    axes: list[str]
    """One for each axis of a flattened observation. No two are the same."""
    actions: list[str]
    """By action number: its label, or else the action itself as text."""
    labelled: bool
    """Whether the actions have labels."""


def names(agent: Subject) -> Names:
    """From the agent's `axis_names` and `action_names`, its environment's, or else its spaces."""
    axes, actions = agent.task.axes, agent.actions
    labels = _given(agent, "action_names", actions.count)
    return Names(
        distinct(_given(agent, "axis_names", len(axes)) or _from_keys(axes)),
        list(labels or (short(actions.nth(number)) for number in range(actions.count))),
        labelled=bool(labels),
    )


def _given(agent: Subject, option: str, count: int) -> list[str]:
    found = getattr(agent.settings, option) or getattr(agent.env, option, None)
    fits = isinstance(found, list | tuple) and len(found) == count
    return list(map(str, found)) if found and fits else []


def distinct(wanted: Iterable[str], taken: Iterable[str] = (), suffix: str = "_") -> list[str]:
    """The names, each lengthened by `suffix` until it is free."""
    given, taken = [], set(taken)
    for name in wanted:
        while name in taken:
            name += suffix
        taken.add(name)
        given.append(name)
    return given


def parts(axes: Axes) -> Iterator[tuple[tuple[Any, ...], spaces.Space[Any]]]:
    """The innermost spaces in flat order, each with the keys that lead to it."""
    for path in dict.fromkeys(axes.paths):
        space: Any = axes.space
        for key in path:
            space = space[key]
        yield path, space


def _from_keys(axes: Axes) -> list[str]:
    found = []
    for path, space in parts(axes):
        shape = space.shape or ()
        for index in np.ndindex(shape):
            where = f"[{','.join(map(str, index))}]" if np.prod(shape) > 1 else ""
            keyed = isinstance(axes.space, spaces.Dict) or any(isinstance(k, str) for k in path)
            unnamed = "state" if len(axes) == 1 else f"axis_{len(found)}"
            found.append(".".join(map(str, path)) + where if keyed else unnamed)
    return found


def plain(element: Any) -> Any:
    """An element of a space, made of Python's own numbers and containers."""
    if isinstance(element, dict):
        return {plain(key): plain(part) for key, part in element.items()}
    if isinstance(element, tuple):
        return tuple(map(plain, element))
    if isinstance(element, str):
        return "".join(element)  # Of a subclass too, such as an enumeration's member.
    return element.tolist() if isinstance(element, np.ndarray | np.generic) else element


def short(element: Any) -> str:
    """A number or an element of a space, with few digits."""
    match element := plain(element):
        case dict():
            return ", ".join(f"{key} {short(part)}" for key, part in element.items())
        case [only]:
            return short(only)
        case list() | tuple():
            return f"({', '.join(map(short, element))})"
        case float():
            return f"{element:.0f}" if 1000 <= abs(element) < 1e15 else f"{element + 0:.4g}"
    return str(element)


def short_range(low: float, high: float) -> str:
    """With as few digits as keep its ends apart."""
    if low == high:
        return short(low)
    ends = [(short(low), short(high))] + [(f"{low:.{n}g}", f"{high:.{n}g}") for n in (8, 17)]
    return "[{}, {})".format(*next(pair for pair in ends if pair[0] != pair[1]))
