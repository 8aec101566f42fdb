"""A given policy, as an improver."""

from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from ...core import (
    Actions,
    Choice,
    ComponentError,
    Floats,
    InputError,
    Task,
    compilable,
    flag,
    validated_field,
)
from ...core.spaces.probabilities import are_distributions
from ...support.array_files import array_option
from .epsilon import epsilon_greedy
from .softmax import normalize

ILLEGAL = (
    "The policy gives a chance to an action that is illegal at {observation}. Give it none there, "
    "or pass masks=False."
)


def as_probabilities(policy: Floats, count: int, actions: Actions, places: str) -> Floats:
    """Read a policy that is given as an array.

    Args:
        policy: For each place, a flattened action or a row of probabilities; or one row for all.
        count: How many places there are.
        actions: The numbered actions.
        places: What messages call them: "cells" or "states".

    Returns:
        The probability of each action, in a row for each place or in one row for all.

    Raises:
        InputError: If it has another shape, an unknown action, or a row that is no distribution.
    """
    axes = actions.axes
    if policy.shape in ((count, actions.count), (1, actions.count)):
        valid = are_distributions(policy)
        if not valid.all():
            raise InputError(f"Row {valid.argmin()} of the policy is not a distribution.")
        return policy
    if policy.shape[:1] != (count,) or policy.size != count * len(axes):
        raise InputError(
            f"The policy needs, for each of {count} {places}, an action from {axes.space} or a row "
            f"of {actions.count} probabilities; or one row for all. It has shape {policy.shape}."
        )
    distinct, which = np.unique(policy.reshape(count, -1), axis=0, return_inverse=True)
    numbers = np.array([actions.number(axes.unflatten(row, exact=True)) for row in distinct])
    return (numbers[which.ravel(), None] == np.arange(actions.count)).astype(float)


@compilable(strict=True)
@attrs.define(eq=False)
class Fixed:
    """A policy that never changes, for prediction or as a behaviour policy.

    Args:
        policy: An action for each cell, a row of probabilities for each cell, or one row for all
            cells; or a file that holds one of those. By default, uniformly random.
        strict: Whether probability on an illegal action stops the run. Otherwise it goes to the
            legal actions.
    """

    policy: ArrayLike | Path | None = validated_field(None, array_option)
    strict: bool = validated_field(False, flag)
    rows: Floats = attrs.field(init=False, repr=False, factory=lambda: np.zeros((0, 0)))

    unchanging: ClassVar[bool] = True

    def setup(self, task: Task) -> None:
        uniform = np.full((1, task.actions), 1 / task.actions)
        policy = uniform if self.policy is None else np.array(self.policy)
        actions = task.action_set or Actions.of(Discrete(task.actions))
        self.rows = as_probabilities(policy, task.cells, actions, "cells")

    def probabilities(self, choice: Choice, out: Floats) -> None:
        row, possible = choice.cell if len(self.rows) > 1 else 0, False
        for a in range(len(out)):
            if choice.mask[a] and self.rows[row, a] > 0:
                out[a], possible = self.rows[row, a], True
            elif self.strict and self.rows[row, a] > 0:
                raise ComponentError(ILLEGAL)
        if possible:
            normalize(out)
        else:
            epsilon_greedy(out, choice.mask, 1.0, out)
