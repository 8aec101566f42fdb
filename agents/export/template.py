"""The parts of an exported module that are the same for every policy.

They follow `Axes.flatten`, `read_mask`, `Normalization.apply` and `MonteCarloAgent.act`, without
NumPy. A property test checks that they agree.
"""

HEAD = '''\
"""A greedy policy, exported by montecontrol. It needs only the standard library.

    {call}

gives the same action as the agent did, with a list in place of any NumPy array.
"""
'''

IMPORTS = """\
import array
import contextlib
import copy
import itertools
import math
"""

ACT = '''\
def act(observation, action_mask=None):
    """The legal action of highest value; of equals, the first."""
    values = values_at({x})
    best = max(legal(observation, action_mask), key=values.__getitem__)
    return copy.deepcopy(POLICY_ACTIONS[best])
'''

ACT_IN_GAME = '''\
def act(observation, action_mask=None, player=None):
    """The legal move of highest value for `player`, who is needed only if the seats disagree."""
    x, allowed = flatten(observation), legal(observation, action_mask)
    if player is None:
        seats = [0, 1]
    elif player in POLICY_PLAYERS or player in (0, 1):
        seats = [POLICY_PLAYERS.index(player) if player in POLICY_PLAYERS else player]
    else:
        raise ValueError(f"player must be one of {POLICY_PLAYERS}, not {player!r}.")
    known = [values_at([*x, float(seat)], None) for seat in seats]
    met = [values for values in known if any(value is not None for value in values)] or known[:1]
    moves = {
        max(allowed, key=lambda a: POLICY_UNTRIED if values[a] is None else values[a])
        for values in met
    }
    if len(moves) > 1:
        raise ValueError(f"{POLICY_PLAYERS} move differently here. Say whose turn it is: player=.")
    return copy.deepcopy(POLICY_ACTIONS[moves.pop()])
'''

NORMALIZE = '''\
def POLICY_NORMALIZE(x):
    """As NormalizeObservation showed it to the agent, with the same rounding."""
    x = array.array(POLICY_PRECISION, x)
    centred = array.array(POLICY_PRECISION, [a - b for a, b in zip(x, POLICY_MEAN)])
    scaled = array.array("f", [a / b for a, b in zip(centred, POLICY_SCALE)]).tolist()
    if not all(map(math.isfinite, scaled)):
        raise ValueError(f"The observation {x.tolist()} is too large to scale.")
    return scaled
'''

MEAN_OF_CELLS = '''\
def values_at(x, untried=POLICY_UNTRIED):
    """For each action, its mean value over those cells of `x` in which it was tried."""
    cells = {cells}
    if min(cells) < 0:
        raise ValueError(f"There is no cell for the observation {{x}}.")
    known = [POLICY_VALUES[number] for number in cells if number in POLICY_VALUES]
    means = []
    for action in range(len(POLICY_ACTIONS)):
        total, tried = 0.0, 0
        for values in known:
            if values[action] is not None:
                total, tried = total + values[action], tried + 1
        means.append(total / tried if tried else untried)
    return means
'''

WEIGHTED_SUM = '''\
def values_at(x, untried=None):
    """For each action, the sum of the features of `x`, each times its weight."""
    totals = [0.0] * len(POLICY_ACTIONS)
    for number, feature in enumerate(features(x)):
        for action, weight in enumerate(POLICY_VALUES.get(number, ())):
            totals[action] += feature * weight
    return totals
'''

VALUES = {
    "cell": MEAN_OF_CELLS.format(cells="[cell(x)]"),
    "cells_of": MEAN_OF_CELLS.format(cells="cells_of(x)"),
    "features": WEIGHTED_SUM,
}
"""By the function that a discretizer's `source` defines, the one that gives the action values."""

READER = '''\
def flatten(observation):
    """The observation as a list with a float for each of POLICY_AXES."""
    try:
        if getattr(observation, "shape", None) == (len(POLICY_AXES),):
            x = numbers(observation)
        else:
            x = []
            for keys, size in POLICY_PARTS:
                part = observation
                for key in keys:
                    part = part[key]
                if len(part := numbers(part)) != size:
                    raise ValueError
                x += part
        if all(map(math.isfinite, x)):
            return x
    except (TypeError, ValueError, LookupError, OverflowError):
        pass
    raise ValueError(f"{observation!r} is not an observation with finite {POLICY_AXES}.")


def legal(observation, mask):
    """The numbers of the legal actions, by `mask` or else by the observation's "action_mask".

    A mask has a flag for each action, or a mask for each axis, or those joined end to end. As in
    Gymnasium, None allows all of a part, and each bit of a MultiBinary has 0, 1 or 2 (either).
    """

    def per_part():
        axes = []
        for keys, size, binary in POLICY_ACTION_PARTS:
            part = mask
            for key in keys:
                part = None if part is None else part[key]
            if part is None:
                axes += [[1] * values for values in POLICY_SHAPE[len(axes) :][:size]]
            elif binary and len(numbers(part)) == size:
                axes += [{0: [1, 0], 1: [0, 1], 2: [1, 1]}[bit] for bit in numbers(part)]
            else:
                axes += per_axis(part)
        return axes

    def per_axis(part):
        if isinstance(part, dict):
            part = [part[key] for key in sorted(part, key=str)]
        if not any(hasattr(item, "__len__") for item in part):
            return [numbers(part)]
        return [flags for item in part for flags in per_axis(item)]

    if mask is None and POLICY_OBEYS_MASKS and isinstance(observation, dict):
        mask = observation.get("action_mask")
    count = len(POLICY_ACTIONS)
    if mask is None:
        return range(count)
    try:
        axes = per_axis(mask) if isinstance(mask, (dict, tuple, list)) else [numbers(mask)]
    except TypeError:  # A part is None.
        axes = []
    if len(axes) == 1 < len(POLICY_SHAPE) and len(axes[0]) == sum(POLICY_SHAPE):
        if POLICY_JOINED_MASKS or len(axes[0]) != count:
            joined = iter(axes[0])
            axes = [list(itertools.islice(joined, size)) for size in POLICY_SHAPE]
        elif list(getattr(mask, "shape", ())) != POLICY_SHAPE:
            raise ValueError(
                f"A flat action_mask of {count} entries can mean two things. Give a tuple with a "
                f"mask for each axis, or an array of shape {tuple(POLICY_SHAPE)}."
            )
    if [len(flags) for flags in axes] not in (POLICY_SHAPE, [count]):
        with contextlib.suppress(TypeError, LookupError):
            axes = per_part()
    if [len(flags) for flags in axes] not in (POLICY_SHAPE, [count]):
        raise ValueError(f"action_mask needs {count} entries, not {mask!r}.")
    if not all(math.isfinite(flag) for flags in axes for flag in flags):
        raise ValueError(f"action_mask needs finite entries, not {mask!r}.")
    allowed = [n for n, flags in enumerate(itertools.product(*axes)) if all(flags)]
    if not allowed:
        raise ValueError("action_mask leaves no action legal.")
    return allowed


def numbers(nested):
    """Every number in it, in order."""
    if hasattr(nested, "tolist"):
        nested = nested.tolist()
    if isinstance(nested, (str, bytes)) or not hasattr(nested, "__len__"):
        return [float(nested)]
    return [number for item in nested for number in numbers(item)]
'''
