"""What `tune` may try for each option."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import attrs

from ...agents import Experiment
from ...core import InputError, Registry, flag, is_spec, number, one_of, parse_spec

if TYPE_CHECKING:
    import optuna

EXCLUSIVE_OPTIONS = {"alpha": ("recency", {"low": 0.003, "high": 1.0})}
"""option: (the option that it excludes, its own range). If set, it is searched instead."""
GAMMA = [0.9, 0.97, 0.99, 0.997, 0.999]


@attrs.frozen
class Range:
    """The values to try for one key: a list of choices, or the two ends of an interval."""

    values: list[Any]
    interval: bool = False
    integral: bool = False
    log: bool = False

    @classmethod
    def of(cls, key: str, given: object) -> "Range":
        if isinstance(given, list | tuple) and given:
            return cls(list(given))
        if not (isinstance(given, Mapping) and {"low", "high"} <= given.keys()):
            raise InputError(
                f"The range of {key} must be a list of choices or {{ low = 0.01, high = 1.0 }}, "
                f"not {given!r}."
            )
        for name in given:
            one_of(f"key in the range of {key}:", name, ("low", "high", "log"))
        low, high = (number(f"The {end} end of {key}", given[end]) for end in ("low", "high"))
        log = flag("log", given.get("log", 0 < 10 * low <= high))
        if low >= high or (log and low <= 0):
            raise InputError(f"The range of {key} needs low below high and, with log, above 0.")
        # A range from 0 to 1 is of real numbers, even if its ends were typed as integers.
        integral = all(isinstance(given[end], int) for end in ("low", "high")) and high - low > 1
        return cls([int(low), int(high)] if integral else [low, high], True, integral, log)

    def draw(self, trial: "optuna.Trial", key: str) -> Any:
        """The value that an Optuna trial suggests, to three figures."""
        if not self.interval:
            return self.values[trial.suggest_categorical(key, range(len(self.values)))]
        low, high = self.values
        if self.integral:
            return trial.suggest_int(key, low, high, log=self.log)
        drawn = trial.suggest_float(key, low, high, log=self.log)
        grain = min(abs(drawn), high - low) / 200
        rounded = (float(f"{drawn:.{figures}g}") for figures in range(3, 18))
        return next(x for x in rounded if abs(x - drawn) <= grain and low <= x <= high)


def parse_ranges(table: Any, prefix: str = "") -> dict[str, Range]:
    """The ranges by dotted key. TOML reads `improver.epsilon = ...` as a nested table."""
    if not isinstance(table, Mapping):
        raise InputError(f"ranges must be a table of keys and their ranges, not {table!r}.")
    found = {}
    for key, given in table.items():
        inner = given.values() if isinstance(given, Mapping) else [None]
        if all(isinstance(value, Mapping | list | tuple) for value in inner):
            found |= parse_ranges(given, f"{prefix}{key}.")
        else:
            found[prefix + key] = Range.of(prefix + key, given)
    return found


def usual_ranges(experiment: Experiment, registry: Registry) -> dict[str, Range]:
    """The default ranges: gamma's, and those that the components declare in `tunable`."""
    found: dict[str, object] = {} if experiment.continuing else {"gamma": GAMMA}
    # A warm start brings its own cells.
    for kind in ("discretizer", "estimator", "improver")[experiment.start_from is not None :]:
        if spec := getattr(experiment, kind):  # `auto` leaves the others open.
            found |= dict(_declared_ranges(kind, kind, spec, registry))
    if not found:  # A continuing task has no discount, and `planning` has nothing to tune.
        estimators = (entry for entry in registry.entries if entry.kind == "estimator")
        kinds = {entry.name: getattr(entry.item, "supports", ()) for entry in estimators}
        # One that only wraps another, as `guarded` does, has a property there.
        declared = (name for name in kinds if not isinstance(kinds[name], property))
        found["estimator"] = [name for name in declared if "continuing" in kinds[name]]
    return parse_ranges(found)


def _declared_ranges(
    key: str, kind: str, spec: Any, registry: Registry
) -> Iterator[tuple[str, Any]]:
    name, options = parse_spec(spec)
    declared = dict(getattr(registry.find(kind, name).item, "tunable", {}))
    for option, (excluded, span) in EXCLUSIVE_OPTIONS.items():
        if options.get(option) and declared.pop(excluded, None):
            declared[option] = span
    for option, span in declared.items():
        value, inner = options.get(option), f"{key}.{option}"
        if value and is_spec(value) and registry.has("schedule", schedule := parse_spec(value)[0]):
            yield from _declared_ranges(inner, "schedule", value, registry)
            if "start" in registry.find("schedule", schedule).options:
                yield f"{inner}.start", span
        else:
            yield inner, span
