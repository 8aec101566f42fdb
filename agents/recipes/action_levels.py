"""Chooses the values that an agent may take where actions are quantities.

A Box often allows far more than is ever useful, such as an order of 0 to 1,500 where demand is 80.
So a short search finds the best constant action, and the levels are placed around it.
"""

import contextlib
import copy
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from ...core import Actions, Axes, Environment, InputError, integer, number
from ...core.capabilities import has
from ...core.components import display_name
from ...core.spaces.actions import DEFAULT_LEVELS, MAX_COMBINATIONS, ActionLevels
from ...core.table import MAX_PAIRS
from ...envs.copying import CopyError
from ..rollouts import Rollout

Shares = tuple[float, ...]
"""A constant action: for each axis, how far it lies from the lower bound to the upper."""

FEW_ACTIONS = 64
"""Whole numbers that make at most so many actions keep all their values."""
TRIAL_STEPS, TRIAL_EPISODES, TRIAL_HORIZON = 150, 20, 50
"""A constant action is played until it has so many steps or episodes, each cut at the horizon."""
FIRST_SHARES = (0.0, 1 / 1024, 1 / 256, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1.0)
MULTIPLES = (1, 0, 1.5, 0.5, 2, 0.75, 1.25, 3, 0.25, 5)
"""The levels, as multiples of a central share. An axis with few levels gets the first."""
LEVELS_BY_AXES = {1: len(MULTIPLES), 2: 5, 3: 3, 4: 3}
"""How many levels each of so many axes gets. With more axes, two."""
FINE_LEVELS_BY_AXES = {1: 41, 2: 13, 3: 7, 4: 5, 5: 3, 6: 3}
"""The same for "fine" levels, which suit an estimator whose like actions share what they learn."""
SPARE_SHARES = (1 / 2, 1, 1 / 4, 3 / 4, 1 / 8, 1 / 16, 3 / 8, 1 / 32, 5 / 8, 7 / 8)
"""These stand in for multiples that coincide, as when the best constant is on a bound."""


def validate_levels(name: str, value: Any) -> ActionLevels:
    """The option `action_levels`, as plain data."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, str) and value in ("all", "fine"):
        return "all" if value == "all" else "fine"
    if isinstance(value, str) or not isinstance(value, Sequence):
        return integer(name, value, 2)

    def levels(given: Any) -> list[float]:
        if not (_is_list(given) and len(given)):
            raise InputError(f"{name} needs a list of levels, or one for each axis, not {value!r}.")
        return [number(f"Each of {name}", level) for level in given]

    return [levels(each) for each in value] if any(map(_is_list, value)) else levels(value)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)


def choose_actions(
    env: Environment, levels: ActionLevels | None, max_steps: int | None, seed: int
) -> tuple[Actions, ActionLevels | None]:
    """Number the environment's actions, and tell it the numbering.

    Args:
        env: The environment. Any search plays on a copy, if it can be copied.
        levels: The option `action_levels`. If it is None, the levels are searched for.
        max_steps: The agent's limit on an episode.
        seed: The agent's seed.

    Returns:
        The actions, and the value of `action_levels` that gives the same ones with no search.

    Raises:
        InputError: If the levels do not fit the space, or the environment cannot take levels.
    """
    axes = Axes.of(env.action_space)
    if levels in (None, "fine") and axes.in_box.any():
        levels = _default_levels(env, axes, max_steps, seed, fine=levels is not None)
    return _offer(env, levels), levels if axes.in_box.any() else None


def _offer(env: Environment, levels: ActionLevels | None) -> Actions:
    joined_masks = bool(getattr(env, "joined_masks", False))
    actions = attrs.evolve(Actions.of(env.action_space, levels), joined_masks=joined_masks)
    if has(env, "use_levels"):
        env.use_levels(actions)
    elif actions.continuous:
        raise InputError(f"{display_name(env)} has continuous actions, so it needs use_levels.")
    return actions


def _default_levels(
    env: Any, axes: Axes, max_steps: int | None, seed: int, fine: bool
) -> ActionLevels:
    if (
        not np.isfinite(axes.high - axes.low).all()
        or not has(env, "use_levels")
        or (axes.countable and axes.count <= FEW_ACTIONS)
        or (has(env, "model") and env.model() is not None)
    ):
        return "all"
    horizon = min(filter(None, (TRIAL_HORIZON, max_steps, getattr(env, "max_steps", None))))
    if fine and not axes.discrete[axes.in_box].any():
        return _fine_levels(axes)
    with contextlib.suppress(CopyError):  # It can still be trained on, so it can be tried too.
        env = copy.deepcopy(env)
    try:
        if _gives_masks(env, axes, seed):  # A mask has an entry for every value.
            return "all"
        return _fine_levels(axes) if fine else _search(env, axes, horizon, seed)
    except InputError:  # It cannot be played, as when the agent has only spaces.
        return "all"


def _fine_levels(axes: Axes) -> ActionLevels:
    """Even levels, with 0 among them. In a range that starts at 0 they are closer near 0."""
    which, levels = np.flatnonzero(axes.in_box).tolist(), []
    count = FINE_LEVELS_BY_AXES.get(len(which), 2)
    for axis in which:
        low, high, shares = axes.low[axis], axes.high[axis], np.linspace(0, 1, count)
        even = np.interp(shares ** (2 if low == 0 else 1), [0, 1], [low, high])
        if low < 0 < high and count > 2:
            even[1 + abs(even[1:-1]).argmin()] = 0
        levels.append(np.unique(even.round() if axes.discrete[axis] else even).tolist())
    return levels


def _search(env: Any, axes: Axes, horizon: int, seed: int) -> ActionLevels:
    which = np.flatnonzero(axes.in_box).tolist()
    count = LEVELS_BY_AXES.get(len(which), 2)
    Actions.of(axes.space, count)  # Too many axes are refused before any step is spent.
    returns = functools.cache(functools.partial(_returns, env, axes, horizon, seed))

    def score(shares: Shares) -> float:
        return float(np.mean(returns(shares)))

    best = max(((share,) * len(which) for share in FIRST_SHARES), key=score)
    if (axes.low[which] < 0).any() and not _is_rescaled_quantity(best, score):
        return count | 1 if axes.countable else DEFAULT_LEVELS  # Odd, to include the middle.
    best = _refine(best, score)
    # If the best constant varies by episode, as demand does, centre the levels on its upper
    # quartile, where that is far above the overall best.
    by_episode = zip(*(returns((share,) * len(which)) for share in FIRST_SHARES), strict=False)
    quartile = float(np.quantile([FIRST_SHARES[np.argmax(each)] for each in by_episode], 0.75))
    centres = (quartile,) * len(which) if quartile > 2.5 * max(best) else best
    return [_levels(axes, *each, count) for each in zip(which, best, centres, strict=True)]


def _gives_masks(env: Any, axes: Axes, seed: int) -> bool:
    """Whether the first observation comes with a mask, even one that allows every action."""
    count = math.prod(np.where(axes.discrete, axes.high - axes.low + 1, DEFAULT_LEVELS).tolist())
    legal_actions = getattr(env, "legal_actions", None)
    if legal_actions is None or count > (MAX_PAIRS if axes.countable else MAX_COMBINATIONS):
        return False
    rollout = Rollout(env, count := _offer(env, "all").count, rng=seed)
    rollout.reset()
    ones, zeros = np.ones(count, bool), np.zeros(count, bool)
    legal_actions(rollout.observation, ones)
    legal_actions(rollout.observation, zeros)
    return bool(zeros.any() or not ones.all())


def _is_rescaled_quantity(best: Shares, score: Callable[[Shares], float]) -> bool:
    """Whether a range with negative values is best near its lower end, and ruinous at the upper.

    Any other such range is a signed control, like a torque, which constant actions cannot test.
    """
    return 0 < best[0] < 1 / 2 and score(best) - score((1.0,) * len(best)) > abs(score(best))


def _refine(best: Shares, score: Callable[[Shares], float]) -> Shares:
    """A pattern search that scales all axes together, and then each alone."""
    axes = range(len(best))
    moves = [(axes, factor) for factor in (2, 2**0.5, 2**0.25)]
    moves += [([axis], factor) for axis in axes for factor in (2, 2**0.5) if len(axes) > 1]
    for moved, factor in moves:
        tried = [
            tuple(min(share * scale, 1.0) if i in moved else share for i, share in enumerate(best))
            for scale in (1, factor, 1 / factor)
        ]
        best = max(tried, key=score)
    return best


def _returns(env: Any, axes: Axes, horizon: int, seed: int, shares: Shares) -> list[float]:
    """The returns of a constant action's episodes. Every action meets the same seeds."""
    which = np.flatnonzero(axes.in_box).tolist()
    levels = [[_level(axes, axis, share)] for axis, share in zip(which, shares, strict=True)]
    rollout, returns = Rollout(env, count := _offer(env, levels).count), []
    in_turn = itertools.cycle(range(count))  # The values of the categorical axes.
    while rollout.spent < TRIAL_STEPS and len(returns) < TRIAL_EPISODES:
        returns.append(rollout.play(lambda *_: next(in_turn), horizon, (seed, len(returns))).total)
    return returns


def _level(axes: Axes, axis: int, share: float) -> float:
    """The value at this share of the axis's range, to three digits of its distance from `low`."""
    low, high = float(axes.low[axis]), float(axes.high[axis])
    level = high if share >= 1 else min(low + float(f"{share * (high - low):.3g}"), high)
    return float(round(level)) if axes.discrete[axis] else level


def _levels(axes: Axes, axis: int, best: float, centre: float, count: int) -> list[float]:
    shares = itertools.chain([best], (centre * multiple for multiple in MULTIPLES), SPARE_SHARES)
    return sorted(list(dict.fromkeys(_level(axes, axis, share) for share in shares))[:count])
