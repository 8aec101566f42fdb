"""The part of an exported module that is the same for every agent.

It follows `Axes.flatten`, `Actions.mask` and `MonteCarloAgent.act`, without NumPy.
"""

HEAD = '''\
"""A greedy policy, exported by montecontrol. It needs only the standard library.

    act(observation, action_mask=None)

gives the same action as the agent did, with a list in place of any NumPy array.
"""

import copy
import itertools
import math
'''

FUNCTIONS = '''\
def act(observation, action_mask=None):
    """The legal action of highest value; of equals, the first."""
    values = values_at(flatten(observation))
    return copy.deepcopy(POLICY_ACTIONS[max(legal(action_mask), key=values.__getitem__)])


def values_at(x):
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
        means.append(total / tried if tried else POLICY_UNTRIED)
    return means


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
    raise ValueError(f"{{observation!r}} is not an observation with finite {{POLICY_AXES}}.")


def legal(mask):
    """The numbers of the legal actions, from a flag for each action or a mask for each axis."""

    def per_axis(part):
        if isinstance(part, dict):
            part = [part[key] for key in sorted(part, key=str)]
        if not any(hasattr(item, "__len__") for item in part):
            return [numbers(part)]
        return [flags for item in part for flags in per_axis(item)]

    if mask is None:
        return range(len(POLICY_ACTIONS))
    axes = per_axis(mask) if isinstance(mask, (dict, tuple, list)) else [numbers(mask)]
    if [len(flags) for flags in axes] not in (POLICY_SHAPE, [len(POLICY_ACTIONS)]):
        raise ValueError(f"action_mask needs {{len(POLICY_ACTIONS)}} entries, not {{mask!r}}.")
    if not all(math.isfinite(flag) for flags in axes for flag in flags):
        raise ValueError(f"action_mask needs finite entries, not {{mask!r}}.")
    allowed = [n for n, flags in enumerate(itertools.product(*axes)) if all(flags)]
    if not allowed:
        raise ValueError("action_mask leaves no action legal.")
    return allowed


def numbers(nested):
    if hasattr(nested, "tolist"):
        nested = nested.tolist()
    if isinstance(nested, (str, bytes)) or not hasattr(nested, "__len__"):
        return [float(nested)]
    return [number for item in nested for number in numbers(item)]
'''
