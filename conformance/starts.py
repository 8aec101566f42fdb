"""What an environment promises if it can start elsewhere than usual."""

import copy
import itertools
from typing import Any

import numpy as np

from ..core import Actions, Axes
from ..core.capabilities import StartsAnywhere, StartsAt, implements, obeys_masks
from .environments import lies_in, wander
from .promises import Example, NothingToCheck, promise, require
from .subject import Subject

STARTS, TRIES = 1000, 8


@promise()
def check_starts_anywhere(subject: Subject, example: Example) -> None:
    """`reset_anywhere` starts within the space and, by its model, never where an episode ends."""
    from ..analysis import model_of

    env, rng = subject.build(), np.random.default_rng(0)
    space = env.observation_space
    if not implements(env, StartsAnywhere):
        raise NothingToCheck("It has no `reset_anywhere`.")
    axes, model = Axes.of(space), model_of(env)
    live = None if model is None else set(map(tuple, model.observations[model.live].tolist()))
    observation = np.zeros(len(axes))
    for count in range(STARTS):
        example.note("start number", count)
        env.reset_anywhere(observation, rng)
        shown = observation.tolist()
        require(lies_in(axes, shown), f"It started at {shown}, outside {axes.space}.")
        require(live is None or tuple(shown) in live, f"It started at {shown}, where nobody acts.")


@promise()
def check_starts_there(subject: Subject, example: Example) -> None:
    """`reset_to` starts in the state that it is given: it shows it, and goes on from it."""
    env = subject.build()
    if not implements(env, StartsAt):
        raise NothingToCheck("It has no `reset_to`.")
    met: dict[Any, Any] = {}
    for step in itertools.islice(wander(env, example.pick("seed", range(4))), 300):
        if not step.terminated and step.after not in met and len(met) < 3:
            met[step.after] = _sequels(env, step.after)
    told = {}
    for shown in met:
        fresh, observation = subject.build(), np.array(shown)
        fresh.reset(observation.copy(), np.random.default_rng(0))
        example.note("observation", shown)
        fresh.reset_to(observation, np.random.default_rng(0))
        require(np.allclose(observation, shown, 1e-5, 1e-5), f"It showed {observation.tolist()}.")
        told[shown] = _sequels(fresh, shown)
    for one, other in itertools.combinations(met, 2):
        require(
            told[one] != told[other] or met[one] == met[other],
            f"It goes on alike from {one} and from {other}, unlike an episode that gets there.",
        )


def _sequels(env: Any, shown: tuple[float, ...]) -> list[Any]:
    """What one more step brings, on copies, for a few actions and generators."""
    mask, found = np.ones(Actions.of(env.action_space).count, bool), []
    if obeys_masks(env):
        env.legal_actions(np.array(shown), mask)
    for seed, action in zip(range(TRIES), itertools.cycle(np.flatnonzero(mask).tolist())):
        twin, observation = copy.deepcopy(env), np.array(shown)
        reward = twin.step(action, observation, np.random.default_rng(seed))[0]
        found.append((action, observation.tolist(), float(reward)))
    return found


CHECKS = (check_starts_anywhere, check_starts_there)
