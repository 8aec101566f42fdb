"""Checks that a policy can act without the wrappers that it was trained under.

Most wrappers can be put on afresh. One that gathers state over episodes cannot: the statistics of
`NormalizeObservation` travel with the policy, and any other such wrapper is refused.
"""

import copy
import pickle
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from ..core import InputError
from ..envs.copying import CopyError
from ..envs.gymnasium.normalization import Normalization, adapted_layers, normalizer_of
from ..envs.gymnasium.wrappers import NORMALIZERS, TRANSPARENT, observe_calls, snapshot
from ..support.randomness import seeded_global_rngs
from .rollouts import Rollout, at_random

PROBE_STEPS = 20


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
    stack = adapted_layers(env)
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
    if (later := _wrapper_altering_normalized(env)) is not None:
        raise InputError(
            f"The wrapper {type(later).__name__} changes observations once NormalizeObservation "
            "has scaled them, so the policy cannot carry the running statistics. Train with "
            "NormalizeObservation as the last wrapper that changes observations."
        )
    return Normalization.of(env)


def _state_affects_observations(env: Any, depth: int, initial: dict[str, bytes]) -> bool:
    """Whether the wrapper at `depth` gives other observations with its `initial` attributes."""
    try:
        used, fresh = copy.deepcopy(env), copy.deepcopy(env)
        vars(adapted_layers(fresh)[depth]).update(
            {name: pickle.loads(x) for name, x in initial.items()}
        )
        steps = zip(_observations_by_layer(used), _observations_by_layer(fresh), strict=True)
    except CopyError:
        return isinstance(adapted_layers(env)[depth], gymnasium.ObservationWrapper)
    for one, other in steps:
        if not data_equivalence(one[depth + 1], other[depth + 1], exact=True):
            break  # The wrapper changes the environment beneath it, as a curriculum does.
        if not data_equivalence(one[depth], other[depth], exact=True):
            return True
    return False


def _wrapper_altering_normalized(env: Any) -> object | None:
    """The first wrapper, from `NormalizeObservation` outwards, that alters what that shows."""
    stack, normalizer = adapted_layers(env), normalizer_of(env)
    if normalizer is None:
        return None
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
    stack, rng, steps = adapted_layers(env), np.random.default_rng(0), []
    latest: list[object] = [None] * len(stack)
    for depth, layer in enumerate(stack):

        def keep(result: Any, depth: int = depth) -> None:
            latest[depth] = copy.deepcopy(result[0])

        observe_calls(layer, "reset", keep)
        observe_calls(layer, "step", keep)
    rollout = Rollout(env, env.actions.count, masks=True, rng=rng, budget=PROBE_STEPS)
    env.freeze()
    with seeded_global_rngs(0):
        while rollout.left:
            rollout.reset()
            steps.append(latest.copy())
            steps += (latest.copy() for _ in rollout.steps(at_random(rng), PROBE_STEPS, False))
    env.close()
    return steps
