"""A test of the Markov property: does the step before help to predict what a step leads to?"""

import math

import numpy as np

from ...core import Floats, Ints

MIN_GAIN, MIN_DEVIATIONS = 0.02, 5
"""The step before must predict this share of the outcomes better, and that far beyond chance."""


def history_matters(previous_pairs: Ints, pairs: Ints, outcomes: Ints) -> bool:
    """Whether steps show that the observations hide part of the state.

    In a Markov process, two steps from one state-action pair are no more likely to have the same
    outcome for having come after the same pair.

    Args:
        previous_pairs: For each step, a number for the state and action of the step before.
        pairs: The same for the step itself.
        outcomes: A number for what it led to.
    """
    histories = _joint(previous_pairs, pairs)
    repeated = np.bincount(histories)[histories] > 1
    gains = (_agreement(histories, outcomes) - _agreement(pairs, outcomes))[repeated]
    # By chance alone, each history adds a variance of about 1 at most to the sum of the gains.
    deviation = math.sqrt(len(np.unique(histories[repeated][gains != 0])))
    return bool(gains.sum() > max(MIN_GAIN * len(pairs), MIN_DEVIATIONS * deviation))


def _agreement(groups: Ints, outcomes: Ints) -> Floats:
    """For each step, the share of the other steps in its group that had the same outcome."""
    alike = _joint(groups, outcomes)
    return (np.bincount(alike)[alike] - 1) / np.maximum(np.bincount(groups)[groups] - 1, 1)


def _joint(first: Ints, second: Ints) -> Ints:
    """Number the different combinations of two labels, from 0."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]
