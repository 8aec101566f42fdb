"""From a study's variants and grids to one named experiment for each combination."""

import itertools
import math
import os
from collections.abc import Callable, Container, Iterable, Mapping
from numbers import Number
from pathlib import Path
from typing import Any

from ...agents import Experiment
from ...core import InputError, Registry, display_name, integer, is_spec, parse_spec
from ...support.text import plain
from .pickling import digest

MAX_RUNS = 1_000_000
ENVIRONMENT_KEYS = ("env", "reset_options", "continuing")
"""Keys that change the environment. Scores are not comparable across their values."""

ParameterGrid = dict[str, list[Any]]
Columns = dict[str, dict[str, Any]]
"""For each variant: its `method`, its `environment`, and its value of each key of the grid."""


def _read_once(values: Iterable[Any]) -> list[Any]:
    """The values as a list, cut off past `MAX_RUNS`, since a generator may be endless."""
    return list(itertools.islice(values, MAX_RUNS + 1))


def validate_seeds(value: int | Iterable[int]) -> list[int]:
    if not isinstance(value, Iterable) or isinstance(value, str):
        return list(range(integer("seeds", value, 1, MAX_RUNS)))
    seeds = [integer("Each seed", seed) for seed in _read_once(value)]
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError("seeds must be a count, or a list of different seeds.")
    return seeds


def validate_grid(table: Mapping[str, Any] | None) -> ParameterGrid:
    grid = {}
    for key, values in flattened(table or {}, "grid", _is_named).items():
        is_list = isinstance(values, Iterable) and not is_spec(values)
        grid[key] = _read_once(values) if is_list else []
        if not grid[key]:
            raise InputError(f"In the grid, {key} needs a list of values.")
    return grid


def validate_variants(table: Mapping[str, Mapping[str, Any]] | None) -> dict[str, dict[str, Any]]:
    variants = {}
    for name, given in require_table(table or {"": {}}, "variants").items():
        changes = dict(require_table(given, what := f"The variant {name!r}"))
        own = {"grid": validate_grid(changes.pop("grid", None))}
        own["columns"] = dict(require_table(changes.pop("columns", {}), f"{what}'s columns"))
        whole_values = {key: changes.pop(key) for key in ("reset_options",) if key in changes}
        variants[str(name)] = flattened(changes, what, _is_named) | whole_values | own
    return variants


def expand(
    base: Experiment,
    variants: Mapping[str, Mapping[str, Any]],
    grid: ParameterGrid,
    fixed: Mapping[str, Any],
    seeds: int,
    registry: Registry | None,
) -> tuple[dict[str, Experiment], Columns]:
    """Each variant at each point of its grid, by name. The `fixed` keys override both."""
    grids = {name: grid | changes["grid"] for name, changes in variants.items()}
    for own in grids.values():
        own |= {key: [fixed[key]] for key in own.keys() & fixed.keys()}
    if seeds * sum(math.prod(map(len, own.values())) for own in grids.values()) > MAX_RUNS:
        raise InputError(f"A study has at most {MAX_RUNS:,} runs. Use fewer values or seeds.")
    found, columns = {}, {}
    for name, given in variants.items():
        changes = {key: value for key, value in given.items() if key not in ("grid", "columns")}
        overridden = _overridden(changes | given["columns"], fixed)
        axes = {key: _by_label(values) for key, values in grids[name].items()}
        for chosen in itertools.product(*axes.values()):
            labels = overridden | dict(zip(axes, chosen, strict=True))
            point = {key: values[labels[key]] for key, values in axes.items()}
            label = _full_name(name, labels)
            if label in found or "seed" in changes | point:
                raise InputError(f"The variant {label!r} is there twice, or sets the seed.")
            ours = {k: v for k, v in labels.items() if k.partition(".")[0] not in ENVIRONMENT_KEYS}
            method = _full_name(given["columns"].get("method", name), ours)
            columns[label] = given["columns"] | labels | {"method": method}
            found[label] = base.changed({**changes, **point, **fixed}, registry).located(registry)
    label_environments(found, columns)
    return found, columns


def label_environments(experiments: Mapping[str, Experiment], columns: Columns) -> None:
    """Set each variant's `environment` column to a label that is unique to its environment."""
    labels: dict[Any, str] = {}
    for name, experiment in experiments.items():
        env, options = experiment.env, experiment.reset_options
        continuing = "continuing" if experiment.continuing else ""
        problem = digest([_canonical_spec(env) if is_spec(env) else id(env), options, continuing])
        if problem not in labels:
            label = " ".join(f"{portable_label(env)} {options or ''} {continuing}".split())
            label = label if len(label) < 80 else f"{label[:76]}..."
            labels[problem] = _unique(label, labels.values())
        columns[name]["environment"] = labels[problem]


def unnamed_differences(experiments: Mapping[str, Experiment], columns: Columns) -> list[str]:
    """The keys in which variants on one environment differ, beyond what their names say.

    Varying one key may change others, as an estimator brings its own improver.
    """
    found: dict[tuple[str, str], set[str]] = {}
    keys = list(dict.fromkeys(key for each in experiments.values() for key in each.table()))
    for name, experiment in experiments.items():
        for key in (key for key in keys if key not in ENVIRONMENT_KEYS):
            said = [v for k, v in columns[name].items() if k.partition(".")[0] == key]
            alike = found.setdefault((key, repr([columns[name]["environment"], said])), set())
            alike.add(setting_label(experiment, key))
    return list(dict.fromkeys(key for (key, _), labels in found.items() if len(labels) > 1))


def setting_label(experiment: Experiment, key: str) -> str:
    """A key's value as text. One that the estimator chooses as it goes is "automatic"."""
    value = getattr(experiment, key)
    return "automatic" if value is None else portable_label(value)


def portable_label(value: Any) -> str:
    """A setting as text that is the same in any process, with a file's name for its full path."""
    if isinstance(value, Mapping):
        options = [f"{k}={portable_label(v)}" for k, v in value.items() if k != "name"]
        return ":".join(filter(None, [str(value.get("name", "")), ",".join(options)]))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(portable_label, value))}]"
    if isinstance(value, str | Path) and os.path.isabs(value):
        return os.path.basename(value)
    if hasattr(value, "step") or " at 0x" in repr(value):  # An environment, or another object.
        return getattr(getattr(value, "spec", None), "id", None) or display_name(value)
    return str(value)


def _overridden(own: Mapping[str, Any], fixed: Mapping[str, Any]) -> dict[str, str]:
    """The labels of the `fixed` values that replace a variant's `own`, and so join its name."""
    labels = {key: portable_label(value) for key, value in fixed.items() if key in own}
    return {key: label for key, label in labels.items() if label != portable_label(own[key])}


def _by_label(values: list[Any]) -> dict[Any, Any]:
    """One key's values in a grid, by their labels. A number or a string is its own label."""
    labelled = {}
    for value in values:
        label = plain(value) if isinstance(value, Number | str) else portable_label(value)
        labelled[_unique(label, labelled)] = value
    return labelled


def require_table(table: Any, what: str) -> Mapping[str, Any]:
    """`table`, if it is one. The error calls it `what`."""
    if not isinstance(table, Mapping):
        raise InputError(f"{what} must be a table of keys and values, not {table!r}.")
    return table


def flattened(table: Any, what: str, is_value: Callable[[Any], bool]) -> dict[str, Any]:
    """Nested tables as dotted keys, such as improver.epsilon, down to those that are values."""
    flat = {}
    for key, value in require_table(table, what).items():
        if isinstance(value, Mapping) and not is_value(value):
            flat |= {f"{key}.{k}": v for k, v in flattened(value, what, is_value).items()}
        else:
            flat[key] = value
    return flat


def _is_named(table: Mapping[str, Any]) -> bool:
    """Whether a table is a whole spec, and not some options of one."""
    return "name" in table


def _canonical_spec(spec: Any) -> Any:
    name, options = parse_spec(spec)
    return name, sorted(options.items())


def _full_name(name: str, labels: Mapping[str, Any]) -> str:
    return " ".join([name, *(f"{key}={label}" for key, label in labels.items())]).strip() or "base"


def _unique(label: Any, taken: Container[Any]) -> Any:
    """The label, with a number such as #2 if it is taken."""
    numbered = itertools.chain([label], (f"{label} #{n}" for n in itertools.count(2)))
    return next(choice for choice in numbered if choice not in taken)
