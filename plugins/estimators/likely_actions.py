"""Keeps a policy that is fitted to a log to the actions that the log supports.

A fit extends its values to actions that were never taken in a like situation, and the greedy policy
seeks out those that it overrates. As in batch-constrained Q-learning (Fujimoto et al., 2019), an
action is ruled out where it was much less likely than the commonest one.
"""

import numpy as np

from ...core import Bools, Floats, Ints
from .regression import ridge_fit

LEAST_SHARE = 0.1
"""Of the commonest action's probability, which another must have."""
ROUNDS = 10


class LikelyActions:
    """Which actions were likely at a sample of steps, given their features, actions and masks."""

    def __init__(self, features: Floats, actions: Ints, masks: Bools) -> None:
        self.features, self.masks = features, masks
        taken = actions[:, None] == np.arange(masks.shape[1])
        chances = features @ ridge_fit(features, taken.astype(float), 1.0) * masks
        self.likely = taken | masks & (chances >= LEAST_SHARE * chances.max(axis=1, keepdims=True))

    def keep_to(self, weights: Floats) -> Floats:
        """The weights, changed so that an unlikely action is seldom the best.

        Each round lowers such an action by twice its lead, as far as the features allow.
        """
        for _ in range(ROUNDS):
            values = self.features @ weights
            best = np.where(self.likely, values, -np.inf).max(axis=1, keepdims=True)
            excess = (values - best).clip(0) * self.masks
            if not excess.any():
                break
            weights = weights - 2 * ridge_fit(self.features, excess, 0.03)
        return weights
