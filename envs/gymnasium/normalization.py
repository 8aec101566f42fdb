"""The statistics of `NormalizeObservation`, which travel with a policy trained under it."""

import copy
from typing import Any

import attrs
import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import NormalizeObservation

from ...core import Floats, InputError
from ..layers import layers
from .wrappers import NORMALIZERS, TRANSPARENT

BISECTIONS = 100


@attrs.frozen(eq=False)
class Normalization:
    """The map from an environment's own observations to those that `NormalizeObservation` shows.

    All methods take flattened observations, along the last axis. Without statistics they change
    nothing, and the object is false.
    """

    mean: np.ndarray | None = None
    """The mean of each axis, in the floating-point type in which the wrapper computes."""
    scale: np.ndarray = attrs.field(factory=lambda: np.ones(()))

    @classmethod
    def of(cls, env: object) -> "Normalization":
        """The statistics of an `Environment` as they are now, whatever its other wrappers do."""
        if (wrapper := normalizer_of(env)) is None:
            return cls()
        statistics = wrapper.obs_rms
        scale = np.sqrt(statistics.var + wrapper.epsilon)
        return cls(np.array(statistics.mean).ravel(), np.ravel(scale))

    def __bool__(self) -> bool:
        return self.mean is not None

    def same_as(self, other: "Normalization") -> bool:
        """Whether both are the same map."""
        return data_equivalence(attrs.astuple(self), attrs.astuple(other), exact=True)

    def apply(self, rows: Floats) -> Floats:
        """Normalize raw observations, with the same rounding as the wrapper."""
        if self.mean is None:
            return rows
        with np.errstate(over="ignore"):
            scaled = (rows.astype(self.mean.dtype) - self.mean) / self.scale
            return scaled.astype(np.float32).astype(float)

    def undo(self, rows: Floats) -> Floats:
        """Convert normalized observations back to raw ones, up to rounding."""
        return rows if self.mean is None else rows * self.scale + self.mean

    def undo_edges(self, edges: Floats) -> Floats:
        """Convert bin edges to raw units: the least raw values that normalize to >= `edges`."""
        if self.mean is None:
            return edges
        near = self.undo(np.where(np.isfinite(edges), edges, 0))
        margin = 1e-5 * (abs(near) + abs(self.mean) + self.scale)
        below, above = near - margin, near + margin
        for _ in range(BISECTIONS):
            reached = self.apply(middle := below / 2 + above / 2) >= edges
            below, above = np.where(reached, below, middle), np.where(reached, middle, above)
        return np.where(np.isfinite(edges), above, edges)


def inherit_normalization(old: object, new: object) -> None:
    """Copy the running statistics from `old` to `new`, since inherited cells are in those units.

    Raises:
        InputError: If only one of the two has `NormalizeObservation`.
    """
    source, target = normalizer_of(old), normalizer_of(new)
    if source is not None and target is not None:
        target.obs_rms = copy.deepcopy(source.obs_rms)
    elif source is not target:
        raise InputError(
            "start_from does not fit: only one of the two environments has NormalizeObservation, "
            "so their observations are in different units."
        )


def wrappers_to_apply(env: object) -> list[str]:
    """The wrappers that an exported policy still needs around its environment, innermost first."""
    not_needed = (*TRANSPARENT, *NORMALIZERS, gymnasium.RewardWrapper)
    wrappers = [x for x in adapted_layers(env)[::-1] if isinstance(x, gymnasium.Wrapper)]
    return [type(wrapper).__name__ for wrapper in wrappers if not isinstance(wrapper, not_needed)]


def adapted_layers(env: object) -> list[Any]:
    """The layers of the environment that an adapter holds, from the outermost inwards."""
    return layers(getattr(env, "adapted", None))


def normalizer_of(env: object) -> Any:
    """The innermost `NormalizeObservation`, or None."""
    return next((x for x in adapted_layers(env)[::-1] if isinstance(x, NormalizeObservation)), None)
