"""Carries observation normalization with a policy, so that it can act without the wrapper.

Most wrappers can be put on afresh. One that gathers state over episodes cannot: the statistics of
`NormalizeObservation` travel with the policy, and any other such wrapper is refused.
"""

import copy
import pickle
from typing import Any

import attrs
import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import NormalizeObservation

from ...core import Axes, InputError
from ...core.arrays import Floats
from ...support.randomness import seeded_global_rngs
from ..copying import CopyError
from ..layers import layers
from .wrappers import NORMALIZERS, TRANSPARENT, observe_calls, snapshot

PROBE_STEPS = 20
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
        if (wrapper := _normalizer(env)) is None:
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


def normalization_of(env: Any) -> Normalization:
    """The statistics that a policy trained in `env` must take with it.

    Args:
        env: An agent's `Environment`, or None.

    Returns:
        The map from the environment's own observations to the agent's.

    Raises:
        InputError: If another wrapper has gathered state that bears on observations, or changes
            them after `NormalizeObservation`.
    """
    stack, normalizer = _layers(env), _normalizer(env)
    snapshots: list[dict[str, bytes]] = getattr(env, "initial_attributes", [])
    for depth, initial in enumerate(snapshots):
        now = snapshot(stack[depth])
        changed = {name: was for name, was in initial.items() if now.get(name) != was}
        if changed and _state_affects_observations(env, depth, changed):
            raise InputError(
                f"The wrapper {type(stack[depth]).__name__} has gathered state in "
                f"{', '.join(changed)}, so a new one would show other observations, and the policy "
                "cannot carry that state. Train with NormalizeObservation, or with a wrapper that "
                "keeps nothing between episodes. If it has no bearing on the policy, name it in "
                "the wrapper's `stateless_attributes`."
            )
    if (
        normalizer is not None
        and (later := _wrapper_altering_normalized(env, normalizer)) is not None
    ):
        raise InputError(
            f"The wrapper {type(later).__name__} changes observations once NormalizeObservation "
            "has scaled them, so the policy cannot carry the running statistics. Train with "
            "NormalizeObservation as the last wrapper that changes observations."
        )
    return Normalization.of(env)


def inherit_normalization(old: object, new: object) -> None:
    """Copy the running statistics from `old` to `new`, since inherited cells are in those units.

    Raises:
        InputError: If only one of the two has `NormalizeObservation`.
    """
    source, target = _normalizer(old), _normalizer(new)
    if source is not None and target is not None:
        target.obs_rms = copy.deepcopy(source.obs_rms)
    elif source is not target:
        raise InputError(
            "start_from does not fit: only one of the two environments has NormalizeObservation, "
            "so their observations are in different units."
        )


def wrappers_to_apply(env: object) -> list[str]:
    """The wrappers that an exported policy still needs around its environment, innermost first."""
    carried = (*TRANSPARENT, *NORMALIZERS)
    wrappers = [layer for layer in _layers(env)[::-1] if isinstance(layer, gymnasium.Wrapper)]
    return [
        type(layer).__name__
        for layer in wrappers
        if not isinstance(layer, (*carried, gymnasium.RewardWrapper))
    ]


def _layers(env: object) -> list[Any]:
    return layers(getattr(env, "adapted", None))


def _normalizer(env: object) -> Any:
    """The innermost `NormalizeObservation`, or None."""
    return next((x for x in _layers(env)[::-1] if isinstance(x, NormalizeObservation)), None)


def _state_affects_observations(env: Any, depth: int, initial: dict[str, bytes]) -> bool:
    """Whether the wrapper at `depth` gives other observations with its `initial` attributes."""
    try:
        used, fresh = copy.deepcopy(env), copy.deepcopy(env)
        vars(_layers(fresh)[depth]).update({name: pickle.loads(x) for name, x in initial.items()})
        steps = zip(_observations_by_layer(used), _observations_by_layer(fresh), strict=True)
    except CopyError:
        return isinstance(_layers(env)[depth], gymnasium.ObservationWrapper)
    for one, other in steps:
        if not data_equivalence(one[depth + 1], other[depth + 1], exact=True):
            break  # The wrapper changes the environment beneath it, as a curriculum does.
        if not data_equivalence(one[depth], other[depth], exact=True):
            return True
    return False


def _wrapper_altering_normalized(env: Any, normalizer: Any) -> object | None:
    """The first wrapper, from `normalizer` outwards, that alters the normalized observations."""
    stack = _layers(env)
    depth = stack.index(normalizer)
    for layer in stack[:depth][::-1]:
        if isinstance(layer, gymnasium.ObservationWrapper):
            return layer
    known = (*TRANSPARENT, *NORMALIZERS)
    if all(type(layer) in known for layer in stack[: depth + 1]):
        return None
    try:
        steps = _observations_by_layer(copy.deepcopy(env))
    except CopyError:
        return next(x for x in stack[depth::-1] if type(x) not in known)
    normalization = Normalization.of(env)
    scaled = [normalization.apply(np.ravel(step[depth + 1])) for step in steps]
    for outer in range(depth, -1, -1):
        if not all(map(np.array_equal, scaled, (np.ravel(step[outer]) for step in steps))):
            return stack[outer]
    return None


def _observations_by_layer(env: Any) -> list[list[Any]]:
    """Play a few seeded steps, close `env`, and return the observations as `[step][layer]`."""
    stack, rng, steps = _layers(env), np.random.default_rng(0), []
    latest: list[object] = [None] * len(stack)
    for depth, layer in enumerate(stack):

        def keep(result: Any, depth: int = depth) -> None:
            latest[depth] = copy.deepcopy(result[0])

        observe_calls(layer, "reset", keep)
        observe_calls(layer, "step", keep)
    row, over = np.zeros(len(Axes.of(env.observation_space))), True
    env.freeze()
    with seeded_global_rngs(0):
        for _ in range(PROBE_STEPS):
            if over:
                env.reset(row, rng)
                over = False
            else:
                env.legal_actions(row, legal := np.ones(env.actions.count, bool))
                over = any(env.step(int(np.argmax(legal + rng.random(len(legal)))), row, rng)[1:])
            steps.append(latest.copy())
    env.close()
    return steps
