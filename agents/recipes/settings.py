"""An agent's options, other than its components."""

from typing import Any

import attrs
import numpy as np

from ...core import InputError, compilable
from ...core.arrays import Baked
from ...core.components import title
from ...core.validation import checked, flag, number, numbers, one_of, whole

STEP_CAP = 1000
"""The time limit of an environment that has none."""


def _opening(name: str, value: Any) -> tuple[list[float], int]:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise InputError(f"{name} must be a pair, [observation, action], not {value!r}.")
    observation = numbers("The opening observation", value[0]).ravel().tolist()
    return observation, whole("The opening action", value[1])


@attrs.frozen(kw_only=True)
class Settings:
    """As `MonteCarloAgent` documents them. None stands for a default that depends on the task."""

    gamma: float = checked(0.99, number, 0, 1)
    truncation: str | None = checked(None, one_of, ("bootstrap", "terminal", "discard"))
    untried: str = checked("first", one_of, ("first", "zero"))
    max_steps: int | None = checked(None, whole, 1)
    seed: int | None = checked(None, whole, 0)
    engine: str = checked("auto", one_of, ("auto", "python", "compiled"))
    exploring_starts: str | None = checked(None, one_of, ("state", "state-action"))
    opening: Any = checked(None, _opening)
    masks: bool | None = checked(None, flag)
    action_levels: int | None = checked(None, whole, 2)
    reset_options: Any = None
    wrappers: Any = None

    def resolved(self, env: Any) -> "Settings":
        """With every default filled in."""
        own = getattr(env, "max_steps", None)
        limit = self.max_steps or own or STEP_CAP
        masked = hasattr(env, "legal_actions") and not getattr(env, "masks_on_request", False)
        settings = attrs.evolve(
            self,
            truncation=self.truncation or ("bootstrap" if self.gamma < 1 else "terminal"),
            max_steps=min(limit, own) if own and getattr(env, "keeps_time", False) else limit,
            seed=np.random.SeedSequence().generate_state(1)[0] if self.seed is None else self.seed,
            masks=masked if self.masks is None else self.masks,
        )
        for ability, option in settings.needs.items():
            if not hasattr(env, ability):
                raise InputError(f"{option} needs an environment with {ability}: not {title(env)}.")
        return settings

    @property
    def needs(self) -> dict[str, str]:
        """The environment's abilities that are called for, each with the option that does."""
        needs = {
            "reset_anywhere": "exploring_starts",
            "reset_to": "opening",
            "legal_actions": "masks",
        }
        return {ability: option for ability, option in needs.items() if getattr(self, option)}


@compilable
@attrs.frozen(eq=False)
class Rules:
    """Resolved settings, in the form that the loop reads."""

    learning: bool
    """Otherwise the loop acts greedily from the usual start, and changes nothing."""
    off_policy: Baked[bool]
    gamma: float
    max_steps: int
    bootstrap: bool
    discard: bool
    untried_is_zero: bool
    masks: bool
    start_anywhere: bool
    any_first_action: bool
    opening_observation: Any
    opening_action: int

    @classmethod
    def of(cls, settings: Any, learning: bool, off_policy: bool) -> "Rules":
        observation, action = settings.opening if learning and settings.opening else ([], -1)
        return cls(
            learning,
            off_policy,
            settings.gamma,
            settings.max_steps,
            bootstrap=settings.truncation == "bootstrap",
            discard=settings.truncation == "discard",
            untried_is_zero=settings.untried == "zero",
            masks=settings.masks,
            start_anywhere=learning and settings.exploring_starts is not None,
            any_first_action=learning and settings.exploring_starts == "state-action",
            opening_observation=np.array(observation, float),
            opening_action=action,
        )
