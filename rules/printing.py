"""Writes a tree as Python's `if` and `else`. The same lines are printed, run and exported."""

import ast
import contextlib
import inspect
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from gymnasium.spaces import Discrete

from ..agents.rollouts import FunctionPolicy
from ..core import Bools, Element, Floats
from ..support.text import plain, printable, short
from .spaces import Spaces
from .tree import Formula, Leaf, LinearExpression, Split, Tree, count_leaves, linears_of, values_at


def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def argmax(*scores: float) -> int:
    return scores.index(max(scores))


def argmin(*scores: float) -> int:
    return scores.index(min(scores))


HELPERS: dict[str, Any] = {"clip": clip, "argmax": argmax, "argmin": argmin}
"""What a rule's lines may call, beyond Python's own functions. An export copies their source."""
ACT = """\
def act(observation, legal):
    try:
        {reading}
    except Exception:  # It is not quite as its space says, such as a list for an array.
        {axes} = spaces.observation.flatten(observation).tolist()
    {lines}
    action = {action}
    return action if legal is None else spaces.made_legal(action, legal)
"""


def as_function(tree: Tree, spaces: Spaces) -> Callable[[Element, Bools | None], Element]:
    """Runs the tree's lines. An action that is masked becomes the nearest legal one."""
    inputs = [f"x{axis}" for axis in range(len(spaces.observation))]
    outputs = [f"a{axis}" for axis in range(len(spaces.action))]
    printer, axes = Printer(spaces, inputs, outputs), f"[{', '.join(inputs)}]"
    flat = spaces.observation.space.shape == (len(inputs),)
    reading = f"{axes} = observation.tolist()" if flat else "; ".join(printer.reading(tree))
    whole = type(spaces.action.space) is Discrete
    action = "int(a0)" if whole else f"build([{', '.join(outputs)}])"
    lines = "\n    ".join(printer.lines(tree))
    scope: dict[str, Any] = HELPERS | {"spaces": spaces, "build": spaces.build_action}
    exec(ACT.format(reading=reading or "pass", axes=axes, lines=lines, action=action), scope)
    return scope["act"]


def source_of(policy: object) -> str | None:
    """A named function's lines. A lambda's are left out, since its line may hold anything else."""
    function = policy.function if isinstance(policy, FunctionPolicy) else None
    if inspect.isfunction(function) and function.__name__.isidentifier():
        with contextlib.suppress(OSError):
            return textwrap.dedent(inspect.getsource(function)).rstrip()
    return None


def worked(tree: Tree, spaces: Spaces, row: Floats) -> list[str]:
    """The statements that run at a flat observation, with its numbers in them, and each result."""
    names = {f"a{axis}": printable(name) for axis, name in enumerate(spaces.action_axis_names)}
    printer, scope = Printer(spaces, list(map(_number, row.tolist())), list(names)), {**HELPERS}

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

    def lines(self, tree: Tree, axis: int = 0, keyword: str = "if") -> Iterator[str]:
        """The tree's statements, which leave the action in `outputs`."""
        if isinstance(tree, Formula):
            yield from self._assignment(tree, axis)
        elif isinstance(tree, Leaf):
            *lines, last = (x for n, each in enumerate(tree.formulas) for x in self.lines(each, n))
            constant = count_leaves(tree) == 1 and not any(any(x.weights) for x in linears_of(tree))
            yield from (*lines, last + self._label(tree) if constant else last)
        else:
            # With the deeper side last, a chain of tests reads as `if`, `elif`, `else`.
            swap = isinstance(tree.yes, Split) and not isinstance(tree.no, Split)
            first, second = (tree.no, tree.yes) if swap else (tree.yes, tree.no)
            left = self._sum(attrs.evolve(tree.test, constant=0.0))
            yield f"{keyword} {left} {'>' if swap else '<='} {_number(-tree.test.constant)}:"
            yield from (f"    {line}" for line in self.lines(first, axis))
            if isinstance(second, Split):
                yield from self.lines(second, axis, "elif")
            else:
                yield "else:"
                yield from (f"    {line}" for line in self.lines(second, axis))

    def _assignment(self, formula: Formula, axis: int) -> Iterator[str]:
        if (first := formula.first_option) is None:
            yield f"{self.outputs[axis]} = {self._formula(formula, axis)}"
            return
        pick = f"{f'{first} + ' * bool(first)}{'argmax' if formula.greatest else 'argmin'}"
        labels = self.spaces.action_names if len(self.outputs) == 1 else ()
        yield f"{self.outputs[axis]} = {pick}("
        for option, score in enumerate(formula.terms):
            label = printable(labels[option]) if labels else first + option
            yield f"    {self._sum(score)},  # {label}"
        yield ")"

    def _label(self, leaf: Leaf) -> str:
        if not (labels := self.spaces.action_names):
            return ""
        row = self.spaces.clipped(values_at(leaf, np.zeros((1, len(self.inputs)))))[0]
        number = self.spaces.numbered.number(self.spaces.build_action(row))
        return f"  # {printable(labels[number])}"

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
        if whole and any(x.constant % 1 or not self.spaces.is_whole(x.weights) for x in terms):
            text = f"round({text})"
        return f"clip({text}, {_number(low)}, {_number(high)})"

    def _sum(self, linear: LinearExpression) -> str:
        text = _number(linear.constant) if linear.constant else ""
        for weight, name in zip(linear.weights, self.inputs, strict=True):
            if weight:
                term = name if abs(weight) == 1 else f"{_number(abs(weight))} * {name}"
                sign = "-" if weight < 0 else "+"
                text = f"{text} {sign} {term}" if text else sign.strip("+") + term
        return text or "0"


def _number(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(value + 0.0).removesuffix(".0")
