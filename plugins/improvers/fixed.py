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
        cells, actions = task.cells, task.actions
        rows = np.full((1, actions), 1 / actions) if self.policy is None else np.array(self.policy)
        action_set = task.action_set or Actions.of(Discrete(actions))
        shaped = rows.shape == (cells, len(action_set.axes)) != (cells, actions)
        if rows.shape == (cells,) or shaped:
            distinct, which = np.unique(rows.reshape(cells, -1), axis=0, return_inverse=True)
            numbers = [
                action_set.number(action_set.axes.unflatten(row, exact=True)) for row in distinct
            ]
            rows = (np.array(numbers)[which.ravel(), None] == np.arange(actions)).astype(float)
        if rows.shape not in ((cells, actions), (1, actions)):
            raise InputError(
                f"A fixed policy needs {cells} actions, one for each cell, or probabilities "
                f"of shape ({cells}, {actions}) or (1, {actions}). It has shape {rows.shape}."
            )
        valid = are_distributions(rows)
        if not valid.all():
            raise InputError(f"Row {valid.argmin()} of the fixed policy is not a distribution.")
        self.rows = rows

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
