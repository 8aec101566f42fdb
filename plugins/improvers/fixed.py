"""A given policy, as an improver."""

from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from ...core import Actions, Choice, ComponentError, InputError, Task, compilable
from ...core.arrays import Floats
from ...core.files import array_option
from ...core.probabilities import are_distributions
from ...core.validation import flag, validated_field
from .shares import epsilon_greedy, normalize

ILLEGAL = (
    "The policy gives a chance to an action that is illegal at {observation}. Give it none there, "
    "or pass masks=False."
)


@compilable
@attrs.define(eq=False)
class Fixed:
    """A policy that never changes, for prediction; uniformly random if none is given.

    `policy` holds an action for each cell, or a row of probabilities for each cell, or one row
    for all of them. What it gives to an illegal action goes to the legal ones or, if it is
    `strict`, stops the run.
    """

    policy: ArrayLike | Path | None = validated_field(None, array_option)
    strict: bool = validated_field(False, flag)
    rows: Floats = attrs.field(init=False, repr=False, factory=lambda: np.zeros((0, 0)))

    unchanging: ClassVar[bool] = True

    def setup(self, task: Task) -> None:
        cells, actions = task.cells, task.actions
        rows = np.full((1, actions), 1 / actions) if self.policy is None else np.array(self.policy)
        known = task.action_set or Actions.of(Discrete(actions))
        shaped = rows.shape == (cells, len(known.axes)) != (cells, actions)
        if rows.shape == (cells,) or shaped:
            distinct, which = np.unique(rows.reshape(cells, -1), axis=0, return_inverse=True)
            numbers = [known.number(known.axes.unflatten(row, exact=True)) for row in distinct]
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
