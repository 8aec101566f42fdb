"""Writes a found rule as a Python module of a few lines, which needs only the standard library."""

import builtins
import inspect
import keyword
import re
import unicodedata
from collections.abc import Iterator, Sequence

from gymnasium.spaces import Dict, Discrete, Space, Tuple

from ..agents import readable
from ..support.text import distinct, plain
from .printing import HELPERS, Printer
from .spaces import Spaces
from .tree import Tree

RESERVED = {
    *("observation", "action_mask", "legal", "allowed", "other", "grid", "itertools"),
    *HELPERS,
    *vars(builtins),
    *keyword.kwlist,
}


def tree_source(tree: Tree, spaces: Spaces) -> str:
    """The source of `act`, and of what it calls. Users' text enters only as names and by `repr`."""
    names = distinct(map(_identifier, [*spaces.axis_names, *spaces.action_axis_names]), RESERVED)
    inputs, outputs = names[: len(spaces.observation)], names[len(spaces.observation) :]
    printer = Printer(spaces, inputs, outputs)
    lines = [*printer.reading(tree), *printer.lines(tree)]
    helpers = [inspect.getsource(HELPERS[x]) for x in HELPERS if f"{x}(" in "".join(lines)]
    masking = list(_masking(spaces, outputs))
    whole = [f"int({n})" if d else n for n, d in zip(outputs, spaces.action.discrete, strict=True)]
    action = _element(spaces.action.space, iter(whole))
    body = [*lines, *masking, f"return {action}"]
    if masking and type(spaces.action.space) is not Discrete:
        helpers += [readable.reader_source(spaces.observation, spaces.numbered, spaces.axis_names)]
    head = f"def act(observation{', action_mask=None' if masking else ''}):"
    return "\n\n".join(["\n    ".join([head, *body]) + "\n", *helpers])


def _identifier(name: str) -> str:
    letters = (c if f"a{c}".isidentifier() else " " for c in unicodedata.normalize("NFKC", name))
    word = re.sub(" +", "_", "".join(letters).strip())
    return word if word.isidentifier() and not word.startswith("__") else f"x_{word}"


def _masking(spaces: Spaces, outputs: Sequence[str]) -> Iterator[str]:
    """Lines that do what `nearest_legal` does."""
    axes = spaces.action
    if type(axes.space) is Discrete:
        if spaces.masked and any(path[:1] == ("action_mask",) for path in spaces.observation.paths):
            yield "if action_mask is None:"
            yield "    action_mask = observation['action_mask']"
        yield "if action_mask is not None:  # The nearest legal action; of two, the lower."
        flags = f"enumerate(action_mask{f', {axes.space.start}' if axes.space.start else ''})"
        yield f"    allowed = [other for other, legal in {flags} if legal]"
        yield f"    {outputs[0]} = min(allowed, key=lambda other: abs(other - {outputs[0]}))"
    elif spaces.masked:
        ranges = ", ".join(f"range({low:.0f}, {high + 1:.0f})" for low, high in spaces.bounds)
        distance = " + ".join(f"abs(other[{axis}] - {name})" for axis, name in enumerate(outputs))
        yield f"grid = list(itertools.product({ranges}))"
        yield "allowed = [grid[other] for other in legal(observation, action_mask)]"
        yield f"[{', '.join(outputs)}] = min(allowed, key=lambda other: {distance})"


def _element(space: Space[object], values: Iterator[str]) -> str:
    """An expression for an element of the space, with a list in place of any array."""
    if isinstance(space, Dict):
        keys = sorted(space.spaces, key=str)
        return "{" + ", ".join(f"{plain(k)!r}: {_element(space[k], values)}" for k in keys) + "}"
    if isinstance(space, Tuple):
        return f"({', '.join(_element(part, values) for part in space.spaces)},)"

    def nested(shape: tuple[int, ...]) -> str:
        if not shape:
            return next(values)
        return f"[{', '.join(nested(shape[1:]) for _ in range(shape[0]))}]"

    return nested(space.shape or ())
