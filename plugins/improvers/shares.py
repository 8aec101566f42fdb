"""Ways to share probability out among the legal actions."""

import math

from ...core import Choice
from ...core.arrays import Bools, Floats


def epsilon_greedy(scores: Floats, mask: Bools, epsilon: float, out: Floats) -> None:
    """Share `epsilon` among the legal actions, and the rest among those of highest score.

    `scores` may be `out` itself.
    """
    best, legal, ties = highest(scores, mask), 0, 0
    for a in range(len(out)):
        if mask[a]:
            legal += 1
            ties += 1 if scores[a] == best else 0
    explore, exploit = epsilon / legal, (1 - epsilon) / ties
    for a in range(len(out)):
        out[a] = explore + (exploit if scores[a] == best else 0.0) if mask[a] else 0.0


def highest(scores: Floats, mask: Bools) -> float:
    best = -math.inf
    for a in range(len(mask)):
        if mask[a]:
            best = max(best, scores[a])
    return best


def any_one(choice: Choice, out: Floats) -> None:
    """The loop asks once per cell and episode, so the action drawn here holds throughout."""
    for a in range(len(out)):
        out[a] = choice.rng.random()
    epsilon_greedy(out, choice.mask, 0.0, out)


def normalize(out: Floats) -> None:
    total = 0.0
    for a in range(len(out)):
        total += out[a]
    for a in range(len(out)):
        out[a] /= total
