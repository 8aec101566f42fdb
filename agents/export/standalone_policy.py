"""How an exported policy chooses. It contains a copy of this file.

So this uses only the standard library. It follows `Normalization.apply` and `MonteCarloAgent.act`,
and a property test checks that they agree.
"""

import array
import copy
import math
import operator
from typing import Any

from .standalone_reader import POLICY, flatten, legal


def act(observation: Any, action_mask: Any = None, player: Any = None) -> Any:
    """The legal action of highest value; of equals, the first.

    In a game, `player` says whose turn it is. That is needed only where the seats disagree.
    """
    x, allowed = _normalized(flatten(observation)), legal(observation, action_mask)
    if not POLICY.players:
        return copy.deepcopy(POLICY.actions[_best(values_at(x), allowed)])
    known = [values_at([*x, float(seat)]) for seat in _seats(player)]
    met = [values for values in known if any(value is not None for value in values)] or known[:1]
    if len(moves := {_best(values, allowed) for values in met}) > 1:
        raise ValueError(f"{POLICY.players} move differently here. Say whose turn it is: player=.")
    return copy.deepcopy(POLICY.actions[moves.pop()])


def values_at(x: list[float]) -> list[Any]:
    """Each action's value at a flattened observation; None if it was never tried there."""
    found = POLICY.lookup(x)
    if POLICY.linear:
        rows = [(f, POLICY.values[n]) for n, f in enumerate(found) if n in POLICY.values]
        return [sum(f * weights[a] for f, weights in rows) for a in range(len(POLICY.actions))]
    cells = found if hasattr(found, "__len__") else [found]
    if len(cells) == 1 and cells[0] in POLICY.values:
        return list(POLICY.values[cells[0]])
    if min(cells) < 0:
        raise ValueError(f"There is no cell for the observation {x}.")
    rows = [POLICY.values[cell] for cell in cells if cell in POLICY.values]
    return [_mean(rows, action) for action in range(len(POLICY.actions))]


def _mean(rows: list[Any], action: int) -> Any:
    """Over the cells in which the action was tried. `sum` would round unlike the agent."""
    total, tried = 0.0, 0
    for values in rows:
        if values[action] is not None:
            total, tried = total + values[action], tried + 1
    return total / tried if tried else None


def _best(values: list[Any], allowed: list[int]) -> int:
    untried = -math.inf if POLICY.untried is None else POLICY.untried
    return max(allowed, key=lambda action: untried if values[action] is None else values[action])


def _seats(player: Any) -> list[int]:
    if player is None:
        return [0, 1]
    if player not in (*POLICY.players, 0, 1):
        raise ValueError(f"player must be one of {POLICY.players}, not {player!r}.")
    return [POLICY.players.index(player) if player in POLICY.players else player]


def _normalized(x: list[float]) -> list[float]:
    """As NormalizeObservation showed it to the agent, with the same rounding."""
    if not POLICY.normalization:
        return x
    mean, scale, precision = POLICY.normalization
    centred = array.array(precision, map(operator.sub, array.array(precision, x), mean))
    scaled = array.array("f", map(operator.truediv, centred, scale)).tolist()
    if not all(map(math.isfinite, scaled)):
        raise ValueError(f"The observation {x} is too large to scale.")
    return scaled
