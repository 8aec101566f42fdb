"""Functions that fill in a probability distribution over the legal actions."""

import math

from ...core import Choice
from ...core.arrays import Bools, Floats


def epsilon_greedy(scores: Floats, mask: Bools, epsilon: float, out: Floats) -> None:
    """Share `epsilon` among the legal actions, and the rest among those of highest score.

    Args:
        scores: One for each action. It may be `out` itself.
        mask: Which actions are legal. At least one must be.
        epsilon: From 0 to 1.
        out: Receives each action's probability.
    """
    best, legal, ties = best_score(scores, mask), 0, 0
    for a in range(len(out)):
        if mask[a]:
            legal += 1
            ties += 1 if scores[a] == best else 0
    explore, exploit = epsilon / legal, (1 - epsilon) / ties
    for a in range(len(out)):
        out[a] = explore + (exploit if scores[a] == best else 0.0) if mask[a] else 0.0


def best_score(scores: Floats, mask: Bools) -> float:
    """The highest score of a legal action."""
    best = -math.inf
    for a in range(len(mask)):
        if mask[a]:
            best = max(best, scores[a])
    return best


def random_action(choice: Choice, out: Floats) -> None:
    """Give all probability to one random legal action. The loop keeps it for the episode."""
    for a in range(len(out)):
        out[a] = choice.rng.random()
    epsilon_greedy(out, choice.mask, 0.0, out)


def normalize(out: Floats) -> None:
    total = 0.0
    for a in range(len(out)):
        total += out[a]
    for a in range(len(out)):
        out[a] /= total
