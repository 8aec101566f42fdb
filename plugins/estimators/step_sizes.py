"""What `lambda-return` and `n-step` share: their step sizes, and their default components."""

import math

import attrs
import numpy as np

from ...core import (
    Axes,
    Episode,
    Floats,
    InputError,
    Ints,
    Schedule,
    Table,
    Task,
    array_field,
    one_of,
    validated_field,
)
from ...core.registry.specs import Spec
from ..improvers.regional import FADING
from ..schedules import StepSize, step_size_field
from ..spaces import is_categorical

STEPS = ("mean", "root", "kesten")
MIN_ROOT_STEP = 0.02
SIGN, SIGN_CHANGES = range(2)
DISCRETE: dict[str, Spec] = {
    "improver": {
        "name": "optimistic",
        "epsilon": "decay:scale=10,power=0.4,per_cell=true",
        "optimism": 0.7,
        "power": 1.0,
    },
}
CONTINUOUS: dict[str, Spec] = {"discretizer": "forest", "improver": FADING}


def is_tabular(task: Task) -> bool:
    """Whether each observation has values of its own, which no other shares."""
    return task.overlap == 1 and is_categorical(task.axes)


@attrs.define(eq=False)
class DecreasingStepSizes(StepSize):
    """A base for estimators whose targets move, so that a plain mean would lag behind them.

    Args:
        steps: The step size of a pair's nth return. By default "kesten" for discrete observations,
            and "root" for continuous ones. "mean" is 1 / n. "root" is 1 / sqrt(n), and at least
            0.02. "kesten" is (1 + how often the error has changed sign) ** -0.7, which stays 1
            while a value only falls or only rises, as in a maze (Kesten, 1958).
        alpha: In place of `steps`, the book's constant step size, or a schedule of them.

    Raises:
        InputError: If both are given.
    """

    steps: str | None = validated_field(None, one_of, STEPS)
    alpha: float | Schedule = step_size_field(0.0, kw_only=True)

    power: float = attrs.field(init=False, repr=False, default=1.0)
    least: float = attrs.field(init=False, repr=False, default=0.0)
    signs: Floats = array_field()
    """By pair, for "kesten": the sign of the last error, and how often it has changed."""

    def __attrs_post_init__(self) -> None:
        if self.alpha and self.steps:
            raise InputError("alpha and steps are two ways to give the step size. Give one.")

    def defaults(self, axes: Axes) -> dict[str, Spec]:
        return DISCRETE if is_categorical(axes) else CONTINUOUS

    def setup(self, task: Task) -> None:
        steps = self.steps or ("kesten" if is_tabular(task) and not self.alpha else "root")
        self.power, self.least = (0.5, MIN_ROOT_STEP) if steps == "root" else (1.0, 0.0)
        self.signs = task.column("signs", 2) if steps == "kesten" else np.zeros((0, 0, 2))

    def write(self, table: Table, episode: Episode, t: int, g: float) -> None:
        """Move Q(S(t), A(t)) towards the return `g`."""
        if self.has_alpha():
            self.move(table, episode, t, g)
            return
        cells, action, step = episode.places[t], episode.actions[t], 0.0
        if len(self.signs) and table.count(cells, action) > 0:
            changes = self.count_sign_changes(cells, action, g - table.read(cells, action))
            step = math.pow(1 + changes, -0.7)
        table.write(cells, action, g, 1.0, self.power, max(step, self.least))

    def count_sign_changes(self, cells: Ints, action: int, error: float) -> float:
        """Record the error's sign, and give the pair's changes so far, as a mean over `cells`."""
        total = 0.0
        for cell in cells:
            signs = self.signs[cell, action]
            if error * signs[SIGN] < 0:
                signs[SIGN_CHANGES] += 1
            if error != 0:
                signs[SIGN] = 1.0 if error > 0 else -1.0
            total += signs[SIGN_CHANGES]
        return total / len(cells)
