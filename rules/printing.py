"""Writes a tree as Python's `if` and `else`. The same lines are printed, run and exported."""

import ast
import contextlib
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from gymnasium.spaces import Discrete

from ..core import Bools, Element, Floats
from ..support.text import plain, short
from .spaces import Spaces
from .tree import Formula, Leaf, LinearExpression, Split, Tree, linears_of

CLIP = """\
def clip(value, low, high):
    return low if value < low else high if value > high else value
"""
_CLIP_CODE = compile(CLIP, "<rule>", "exec")
ACT = """\
def act(observation, legal):
    try:
        {reading}
    except Exception:  # It is not quite as its space says, such as a list for an array.
        [{inputs}] = flatten(observation).tolist()
    {lines}
    action = {action}
    return action if legal is None else made_legal(action, legal)
"""


def printable(text: str) -> str:
    """A user's text on one line, with nothing in it that a terminal would obey."""
    return re.sub(r"[^ -~]", lambda m: m[0] if m[0].isprintable() else ascii(m[0])[1:-1], text)


def as_function(tree: Tree, spaces: Spaces) -> Callable[[Element, Bools | None], Element]:
    """Runs the tree's lines. An action that is masked becomes the nearest legal one."""
    inputs = [f"x{axis}" for axis in range(len(spaces.observation))]
    outputs = [f"a{axis}" for axis in range(len(spaces.action))]
    printer, flat = (
        Printer(spaces, inputs, outputs),
        spaces.observation.space.shape == (len(inputs),),
    )
    source = ACT.format(
        reading=f"[{', '.join(inputs)}] = observation.tolist()"
        if flat
        else "; ".join(printer.reading(tree)) or "pass",
        inputs=", ".join(inputs),
        lines="\n    ".join(printer.lines(tree)),
        action="int(a0)"
        if type(spaces.action.space) is Discrete
        else f"build([{', '.join(outputs)}])",
    )
    scope: dict[str, Any] = {
        "flatten": spaces.observation.flatten,
        "build": spaces.build_action,
        "made_legal": spaces.made_legal,
    }
    exec(_CLIP_CODE, scope)
    exec(source, scope)
    return scope["act"]


def source_of(function: object) -> str | None:
    """A named function's lines. A lambda's are left out, since its line may hold anything else."""
    if inspect.isfunction(function) and function.__name__.isidentifier():
        with contextlib.suppress(OSError):
            return textwrap.dedent(inspect.getsource(function)).rstrip()
    return None


def worked(tree: Tree, spaces: Spaces, row: Floats) -> list[str]:
    """The statements that run at a flat observation, with its numbers in them, and each result."""
    names = {f"a{axis}": printable(name) for axis, name in enumerate(spaces.action_axis_names)}
    printer, scope = Printer(spaces, list(map(_number, row.tolist())), list(names)), {}
    exec(_CLIP_CODE, scope)

    def follow(statements: list[ast.stmt]) -> Iterator[str]:
        for statement in statements:
            if isinstance(statement, ast.If):
                holds = eval(test := ast.unparse(statement.test), scope)
                yield f"Is {test}? {'Yes' if holds else 'No'}."
                yield from follow(statement.body if holds else statement.orelse)
            else:
                exec(line := ast.unparse(statement), scope)
                name, _, formula = line.partition(" = ")
                steps = dict.fromkeys([names.get(name, name), formula, short(scope[name])])
                yield " = ".join(steps)

    return list(follow(ast.parse("\n".join(printer.lines(tree))).body))


@attrs.frozen
class Printer:
    """Writes trees with these names for the axes of an observation and of an action."""

    spaces: Spaces
    inputs: Sequence[str]
    outputs: Sequence[str]

    def reading(self, tree: Tree) -> Iterator[str]:
        """The statements that take, from an observation, each axis that the tree uses."""
        used = np.any([linear.weights for linear in linears_of(tree)], axis=0)
        for axis in np.flatnonzero(used).tolist():
            keys = "".join(f"[{plain(key)!r}]" for key in self.spaces.observation_keys[axis])
            yield f"{self.inputs[axis]} = float(observation{keys})"

    def lines(self, tree: Tree, keyword: str = "if") -> Iterator[str]:
        """The tree's statements, which leave the action in `outputs`."""
        if isinstance(tree, Leaf):
            yield from self._assignments(tree)
            return
        # With the deeper side last, a chain of tests reads as `if`, `elif`, `else`.
        swap = isinstance(tree.yes, Split) and isinstance(tree.no, Leaf)
        first, second = (tree.no, tree.yes) if swap else (tree.yes, tree.no)
        left = self._sum(attrs.evolve(tree.test, constant=0.0))
        yield f"{keyword} {left} {'>' if swap else '<='} {_number(-tree.test.constant)}:"
        yield from (f"    {line}" for line in self.lines(first))
        if isinstance(second, Split):
            yield from self.lines(second, "elif")
        else:
            yield "else:"
            yield from (f"    {line}" for line in self.lines(second))

    def _assignments(self, leaf: Leaf) -> list[str]:
        values = [self._formula(formula, axis) for axis, formula in enumerate(leaf.formulas)]
        lines = [f"{name} = {value}" for name, value in zip(self.outputs, values, strict=True)]
        if self.spaces.action_names and all(map(_is_constant, leaf.formulas)):
            action = self.spaces.action.unflatten(np.array(values, float))
            label = self.spaces.action_names[self.spaces.numbered.number(action)]
            lines[-1] += f"  # {printable(label)}"
        return lines

    def _formula(self, formula: Formula, axis: int) -> str:
        (low, high), whole = self.spaces.bounds[axis], self.spaces.action.discrete[axis]
        terms = [term for term in formula.terms if any(term.weights)]
        fixed = [term.constant for term in formula.terms if not any(term.weights)]
        if fixed:  # A constant term is a tighter bound on the others.
            bound = max(fixed) if formula.greatest else min(fixed)
            bound = min(max(round(bound) if whole else bound, low), high)
            low, high = (bound, high) if formula.greatest else (low, bound)
            if not terms:
                return _number(bound)
        text = ", ".join(map(self._sum, terms))
        if len(terms) > 1:
            text = f"{'max' if formula.greatest else 'min'}({text})"
        if whole and not all(map(self._is_whole, terms)):
            text = f"round({text})"
        return f"clip({text}, {_number(low)}, {_number(high)})"

    def _is_whole(self, linear: LinearExpression) -> bool:
        pairs = zip(linear.weights, self.spaces.observation.discrete, strict=True)
        return linear.constant % 1 == 0 and all(w == 0 or (w % 1 == 0 and d) for w, d in pairs)

    def _sum(self, linear: LinearExpression) -> str:
        text = _number(linear.constant) if linear.constant else ""
        for weight, name in zip(linear.weights, self.inputs, strict=True):
            if weight:
                term = name if abs(weight) == 1 else f"{_number(abs(weight))} * {name}"
                sign = "-" if weight < 0 else "+"
                text = f"{text} {sign} {term}" if text else sign.strip("+") + term
        return text or "0"


def _is_constant(formula: Formula) -> bool:
    return not any(any(term.weights) for term in formula.terms)


def _number(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(value + 0.0).removesuffix(".0")
