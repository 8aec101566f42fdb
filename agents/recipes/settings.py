"""An agent's options, other than its components."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs
import numpy as np

from ...core import (
    Actions,
    Axes,
    Environment,
    Floats,
    InputError,
    TaskKind,
    flag,
    integer,
    number,
    one_of,
    validated_field,
)
from ...core.capabilities import declared, has, obeys_masks, time_limit
from ...core.components import display_name
from ...core.errors import numbers
from .action_levels import ActionLevels, validate_levels

Truncation = Literal["bootstrap", "terminal", "discard"]
Untried = Literal["first", "zero"] | float
EngineName = Literal["auto", "python", "compiled"]
Starts = Literal["state", "state-action"]

PERIOD = 1000
"""The steps that make one entry of the history, in a task that never ends."""
REQUIRED_METHODS = {
    "exploring_starts": "reset_anywhere",
    "opening": "reset_to",
    "masks": "legal_actions",
}
"""The options that call for an optional method of the environment."""


def _pair(name: str, value: Any) -> tuple[Any, Any]:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise InputError(f"{name} must be a pair, [observation, action], not {value!r}.")
    return value[0], value[1]


def _untried(name: str, value: Any) -> Untried:
    if isinstance(value, str) and value in ("first", "zero"):
        return value
    try:
        return number(name, float(value) if isinstance(value, str) else value, -1e100, 1e100)
    except ValueError:
        raise InputError(f'{name} must be "first", "zero" or a number, not {value!r}.') from None


def _names(name: str, value: Any) -> list[str]:
    listed = isinstance(value, Sequence | np.ndarray) and not isinstance(value, str)
    if not listed or len({str(each) for each in value}) < len(value):
        raise InputError(f"{name} must be a list of different names, not {value!r}.")
    return [str(each) for each in value]


@attrs.frozen(kw_only=True)
class Settings:
    """As `MonteCarloAgent` documents them. None stands for a default that depends on the task."""

    gamma: float = validated_field(None, number, 0, 1)
    truncation: str | None = validated_field(None, one_of, ("bootstrap", "terminal", "discard"))
    untried: Untried = validated_field(None, _untried)
    max_steps: int | None = validated_field(None, integer, 1)
    """Once resolved, None means that there is no limit."""
    seed: int | None = validated_field(None, integer, 0)
    engine: str = validated_field("auto", one_of, ("auto", "python", "compiled"))
    exploring_starts: str | None = validated_field(None, one_of, ("state", "state-action"))
    continuing: bool | None = validated_field(None, flag)
    restarts: bool | None = validated_field(None, flag)
    opening: Any = validated_field(None, _pair)
    masks: bool | None = validated_field(None, flag)
    action_levels: ActionLevels | None = validated_field(None, validate_levels)
    reset_options: Any = None
    wrappers: Any = None
    axis_names: list[str] | None = validated_field(None, _names)
    action_names: list[str] | None = validated_field(None, _names)

    @property
    def initial_value(self) -> float:
        """What the table holds for an action that has not been tried."""
        return 0.0 if isinstance(self.untried, str) else self.untried

    def resolved(
        self, env: Environment, axes: Axes, actions: Actions, untried: Untried = "first"
    ) -> "Settings":
        """With every default filled in, and checked against the environment.

        `untried` is the default that suits the estimator.
        """
        own, kind = time_limit(env) or None, TaskKind.of(env, self.continuing)
        limit = self.max_steps or own
        if not kind.ends:
            self._refuse_discount()
            limit = self.max_steps or PERIOD
        elif limit and own and declared(env, "keeps_time"):
            limit = min(limit, own)
        gamma = kind.default_gamma if self.gamma is None else self.gamma
        bootstraps = gamma < 1 or not kind.ends
        settings = attrs.evolve(
            self,
            gamma=gamma,
            truncation=self.truncation or ("bootstrap" if bootstraps else "terminal"),
            untried=untried if self.untried is None else self.untried,
            max_steps=limit,
            masks=obeys_masks(env) if self.masks is None else self.masks,
            opening=self.opening and _plain_opening(self.opening, axes, actions),
        )
        for option, method in REQUIRED_METHODS.items():
            if getattr(settings, option) and not has(env, method):
                raise InputError(
                    f"{option} needs an environment with {method}: not {display_name(env)}."
                )
        for option, count in {"axis_names": len(axes), "action_names": actions.count}.items():
            if (names := getattr(self, option)) is not None and len(names) != count:
                raise InputError(f"{option} needs {count:,} names, and has {len(names):,}.")
        return settings

    def _refuse_discount(self) -> None:
        if self.gamma not in (None, 1) or self.truncation not in (None, "bootstrap"):
            raise InputError(
                "continuing=True maximises the reward per step, with no discount and no time "
                "limit. Leave out `gamma` and `truncation`."
            )

    def first_step(self, actions: Actions) -> tuple[Floats, int]:
        """A resolved `opening` as a row and an action's number, which is -1 if there is none."""
        if self.opening is None:
            return np.zeros(0), -1
        observation, action = self.opening
        return np.array(observation, float), actions.number(_element(action, actions.axes))


def _element(given: Any, axes: Axes) -> Any:
    """A file gives an element of a nested space as a flat list of numbers."""
    flat = isinstance(given, list) and not any(isinstance(x, list | Mapping) for x in given)
    if flat and len(given) == len(axes):
        return axes.unflatten(numbers("opening", given), exact=True)
    return given


def _plain_opening(opening: Any, axes: Axes, actions: Actions) -> tuple[Any, Any]:
    observation, action = opening
    try:
        row = axes.flatten(_element(observation, axes))
        chosen = actions.row(actions.number(_element(action, actions.axes))).tolist()
    except InputError as error:
        raise InputError(f"In opening: {error}") from None
    if not axes.holds(row):
        raise InputError(f"In opening: the observation {observation!r} is not in {axes.space}.")
    return row.tolist(), int(chosen[0]) if len(chosen) == 1 and not actions.continuous else chosen
