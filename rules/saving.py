"""A rule's file: JSON that holds no code."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ..agents.rollouts import FunctionPolicy
from ..core import Axes, Element, InputError, flag, integer, number, one_of
from ..support import outputs
from ..support.files import MALFORMED, read_text
from ..support.spaces import from_data, to_data
from .comparison import Comparison
from .intervals import Score
from .spaces import Spaces
from .tree import (
    MAX_LEAVES,
    MAX_OPTIONS,
    Formula,
    Leaf,
    LinearExpression,
    Split,
    count_leaves,
    has_scores,
)

KIND, FORMAT = "montecontrol rule", 2
"""Format 2 added scores, and tests within a leaf. A file of format 1 reads as it is."""


def write_rule(path: str | Path, rule: Any) -> None:
    """Write the fields of a `Rule`, and its `text` for people to read."""
    data = {"kind": KIND, "format": FORMAT, "text": rule.text} | _as_data(rule)
    outputs.RULE.write_text(path, json.dumps(data, default=_as_data) + "\n")


def _as_data(part: Any) -> Any:
    """A part of a rule, in terms that JSON has. An array is text, since JSON has no infinity."""
    if isinstance(part, FunctionPolicy):
        return {"function": part.name, "parameters": part.parameters}
    if isinstance(part, Axes):
        return to_data(part.space)
    if isinstance(part, np.ndarray):
        return {"array": part.astype(str).tolist(), "dtype": part.dtype.name}
    return part.item() if isinstance(part, np.generic) else attrs.asdict(part, recurse=False)


def read_rule(path: str | Path, function: Callable[..., Element] | None) -> dict[str, Any]:
    """The fields of the `Rule` in a file. A fitted rule gets `function`.

    Raises:
        InputError: if the file is no rule or is damaged, or a fitted rule's function is missing.
    """
    text = read_text(path)
    try:
        data = json.loads(text, object_hook=_decode_array)
        if not isinstance(data, dict) or data.get("kind") != KIND:
            raise ValueError("it is not a file that Rule.save wrote")
        if integer("its format", data["format"], 1) > FORMAT:
            raise ValueError("a newer montecontrol wrote it")
        spaces, body = _spaces(data["spaces"]), data["body"]
        score, versus = data["score"], data["against_teacher"]
        examples = np.array(data.get("examples", ()), float)
        mean, low, high = (number(key, score[key]) for key in ("mean", "low", "high"))
        return {
            "body": _fitted(function, body) if "function" in body else _tree(body, spaces),
            "spaces": spaces,
            "score": Score(mean, low, high, one_of("unit", score["unit"], ("episode", "step"))),
            "steps": integer("steps", data["steps"]),
            "against_teacher": versus and Comparison(**versus | {"names": tuple(versus["names"])}),
            "interrupted": flag("interrupted", data["interrupted"]),
            "problem": str(data.get("problem", "")),
            "examples": examples.reshape(-1, len(spaces.observation)).tolist(),
        }
    except (*MALFORMED, AssertionError) as error:  # Gymnasium's spaces assert.
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"Cannot load a rule from {path}: {cause}.") from None


def _spaces(data: dict[str, Any]) -> Spaces:
    observation, action = (Axes.of(from_data(data[key])) for key in ("observation", "action"))
    names, labels = (tuple(map(str, data[key])) for key in ("axis_names", "action_names"))
    if len(names) != len(observation) or (labels and len(labels) != action.count):
        raise ValueError("its names do not fit its spaces")
    masked, joined = (flag(key, data[key]) for key in ("masked", "joined_masks"))
    return Spaces(observation, action, names, labels, masked, joined)


def _fitted(function: Callable[..., Element] | None, data: dict[str, Any]) -> FunctionPolicy:
    if function is None:
        raise ValueError(
            f"it holds the values for the function {data['function']!r}, and no code. Pass the "
            "function: Rule.load(path, function)"
        )
    for name, value in data["parameters"].items():
        number(name, value)
    return FunctionPolicy(function, data["parameters"]).checked()


def _tree(data: dict[str, Any], spaces: Spaces, axis: int | None = None) -> Any:
    """A tree or, within a leaf, the entry for one `axis`."""

    def linear(data: dict[str, Any]) -> LinearExpression:
        if len(data["weights"]) != len(spaces.observation):
            raise ValueError("its weights do not fit its observations")
        weights = [number("a weight", weight) for weight in data["weights"]]
        return LinearExpression.of(weights, number("a constant", data["constant"]))

    if "test" in data:
        tree = Split(linear(data["test"]), *(_tree(data[x], spaces, axis) for x in ("yes", "no")))
    elif axis is None:
        wanted = len(spaces.action)
        integer("the formulas in a leaf", len(data["formulas"]), wanted, wanted)
        tree = Leaf(tuple(_tree(each, spaces, n) for n, each in enumerate(data["formulas"])))
    else:
        terms, first = tuple(map(linear, data["terms"])), data.get("first_option")
        first = first and integer("an option", first, -(2**53))
        tree = Formula(terms, flag("greatest", data["greatest"]), first)
        options = spaces.bounds[axis] if first is None else (first, first + len(terms) - 1)
        most = MAX_OPTIONS if has_scores(tree) else 2
        if options != spaces.bounds[axis] or not 0 < len(terms) <= most:
            raise ValueError("its formulas do not fit its actions")
    integer("its leaves", count_leaves(tree), 1, MAX_LEAVES)
    return tree


def _decode_array(data: dict[str, Any]) -> object:
    if data.keys() != {"array", "dtype"}:
        return data
    texts = np.array(data["array"], str)
    return texts == "True" if data["dtype"] == "bool" else texts.astype(data["dtype"])
