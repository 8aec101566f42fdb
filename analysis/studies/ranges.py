"""What `tune` may try for each option."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from ...agents import Experiment
from ...core import InputError, Registry, flag, is_spec, number, one_of, parse_spec
from .variants import flattened

if TYPE_CHECKING:
    import optuna

ALPHA = {"low": 0.003, "high": 1.0}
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


def parse_ranges(table: Any) -> dict[str, Range]:
    """The ranges by dotted key. TOML reads `improver.epsilon = ...` as a nested table."""
    given = flattened(table, "ranges", _is_interval)
    return {key: Range.of(key, span) for key, span in given.items()}


def _is_interval(table: Mapping[str, Any]) -> bool:
    """Whether a table gives one range's ends, and not the ranges of a component's options."""
    return not all(isinstance(value, Mapping | list | tuple) for value in table.values())


def usual_ranges(experiment: Experiment, registry: Registry) -> dict[str, Range]:
    """The default ranges: gamma's, and those that the components declare in `tunable`."""
    found: dict[str, object] = {} if experiment.continuing else {"gamma": GAMMA}
    # A warm start brings its own cells.
    for kind in ("discretizer", "estimator", "improver")[experiment.start_from is not None :]:
        if spec := getattr(experiment, kind):  # `auto` leaves the others open.
            found[kind] = _declared_ranges(kind, spec, registry)
    # A continuing task has no discount, and `planning` has nothing to tune.
    if not parse_ranges(found):
        estimators = (entry for entry in registry.entries if entry.kind == "estimator")
        kinds = {entry.name: getattr(entry.item, "supports", ()) for entry in estimators}
        # One that only wraps another, as `guarded` does, has a property there.
        declared = (name for name in kinds if not isinstance(kinds[name], property))
        found["estimator"] = [name for name in declared if "continuing" in kinds[name]]
    return parse_ranges(found)


def _declared_ranges(kind: str, spec: Any, registry: Registry) -> dict[str, Any]:
    """A component's ranges by option. An option that is a schedule has the schedule's instead."""
    name, options = parse_spec(spec)
    ranges = dict(getattr(registry.find(kind, name).item, "tunable", {}))
    if options.get("alpha") and ranges.pop("recency", None):  # The two exclude each other.
        ranges["alpha"] = ALPHA
    for option, span in ranges.items():
        value = options.get(option)
        if value and is_spec(value) and registry.has("schedule", schedule := parse_spec(value)[0]):
            ranges[option] = _declared_ranges("schedule", value, registry)
            if "start" in registry.find("schedule", schedule).options:
                ranges[option]["start"] = span
    return ranges
