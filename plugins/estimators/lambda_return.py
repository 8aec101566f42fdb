"""Estimators that replace the far part of a return by what the table already expects.

Both go backwards through a finished episode, so each step uses the values just updated.
"""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from ...core import Axes, Episode, Table, Task, array_field, compilable
from ...core.arrays import Floats, Ints
from ...core.validation import number, one_of, validated_field
from ..improvers.regional import FADING
from ..spaces import is_categorical

STEPS = ("mean", "root", "kesten")
LEAST_STEP = 0.02
SIGN, TURNS = range(2)
DISCRETE: dict[str, Any] = {
    "improver": {
        "name": "optimistic",
        "epsilon": "decay:scale=10,power=0.4,per_cell=true",
        "optimism": 1.0,
    },
}
CONTINUOUS: dict[str, Any] = {"discretizer": "forest", "improver": FADING}


@attrs.define(eq=False)
class _Bootstrapped:
    steps: str | None = validated_field(None, one_of, STEPS)
    """The step size of a pair's nth return. By default "kesten" for discrete observations, and
    "root" for continuous ones.

    - "mean": 1 / n, the plain mean.
    - "root": 1 / sqrt(n), and never below 0.02, since the targets keep moving.
    - "kesten": (1 + how often the pair's error has changed sign) ** -0.7. It stays 1 while a value
      only falls or only rises, as in a maze (Kesten, Accelerated stochastic approximation, 1958).
    """

    power: float = attrs.field(init=False, repr=False, default=1.0)
    least: float = attrs.field(init=False, repr=False, default=0.0)
    signs: Floats = array_field()
    """By pair, for "kesten": the sign of the last error, and how often it has turned."""

    def defaults(self, axes: Axes) -> dict[str, Any]:
        return DISCRETE if is_categorical(axes) else CONTINUOUS

    def setup(self, task: Task) -> None:
        steps = self.steps or ("kesten" if is_categorical(task.axes) else "root")
        self.power, self.least = (0.5, LEAST_STEP) if steps == "root" else (1.0, 0.0)
        self.signs = task.column("signs", 2) if steps == "kesten" else np.zeros((0, 0, 2))

    def write(self, table: Table, cells: Ints, action: int, g: float) -> None:
        step = 0.0
        if len(self.signs) and table.count(cells, action) > 0:
            step = math.pow(1 + self.turns(cells, action, g - table.read(cells, action)), -0.7)
        table.write(cells, action, g, 1.0, self.power, max(step, self.least))

    def turns(self, cells: Ints, action: int, error: float) -> float:
        total = 0.0
        for cell in cells:
            signs = self.signs[cell, action]
            if error * signs[SIGN] < 0:
                signs[TURNS] += 1
            if error != 0:
                signs[SIGN] = 1.0 if error > 0 else -1.0
            total += signs[TURNS]
        return total / len(cells)


@compilable
@attrs.define(eq=False)
class LambdaReturn(_Bootstrapped):
    """Blends each return with the best value of the next observation. It needs few episodes.

        G(t) = rewards[t] + gamma ((1 - k) V(t + 1) + k G(t + 1)),    G(T) = V(T) = 0 at the end

    V is the highest value of a legal action, an untried one counting as 0. k is `lam` if the
    action at t + 1 has that value, or is within the share `slack` of a positive one; otherwise it
    is `lam` (1 - `cut`). So `cut=1,slack=0` is Watkins's Q(lambda) (Sutton & Barto, section 12.10),
    and `cut=0` is Peng and Williams's. Where an episode was cut short, G(T) is the agent's own
    bootstrap, and no action counts as the best.

    By default `lam`, `cut` and `slack` are 0.6, 1 and 0.05 for discrete observations, and 0.91,
    0.16 and 0 for continuous ones, whose values are less to be trusted. The slack lets returns
    through where values differ only by noise. Costs get none, since their values start too high,
    which is what drives exploration.

    With `lam=1,cut=0,steps=mean` it is exactly `every-visit`.
    """

    lam: float | None = validated_field(None, number, 0, 1)
    cut: float | None = validated_field(None, number, 0, 1)
    slack: float | None = validated_field(None, number, 0, 1)

    lam_greedy: float = attrs.field(init=False, repr=False, default=0.0)
    lam_astray: float = attrs.field(init=False, repr=False, default=0.0)
    near: float = attrs.field(init=False, repr=False, default=1.0)

    several_cells: ClassVar[bool] = True
    tunable: ClassVar[dict[str, Any]] = {
        "lam": {"low": 0.3, "high": 1.0},
        "cut": {"low": 0.03, "high": 1.0},
    }

    @property
    def bootstraps(self) -> bool:
        return (self.lam, self.cut) != (1, 0)

    @property
    def converges_to(self) -> str:
        """Unless it is Watkins's, the optimum only as the policy turns greedy."""
        return "optimum" if self.bootstraps else "policy"

    def setup(self, task: Task) -> None:
        super().setup(task)
        lam, cut, slack = (0.6, 1.0, 0.05) if is_categorical(task.axes) else (0.91, 0.16, 0.0)
        self.lam_greedy = lam if self.lam is None else self.lam
        self.lam_astray = self.lam_greedy * (1 - (cut if self.cut is None else self.cut))
        self.near = 1 - (slack if self.slack is None else self.slack)

    def update(self, table: Table, episode: Episode) -> None:
        length, g = len(episode.cells), 0.0
        for t in range(length - 1, -1, -1):
            sampled = episode.rewards[t] + episode.gamma * g
            if t + 1 < length or episode.bootstraps:
                best, k = self.look_ahead(table, episode, t + 1)
                g = (1 - k) * (episode.raw_rewards[t] + episode.gamma * best) + k * sampled
            else:
                g = sampled
            self.write(table, episode.places[t], episode.actions[t], g)

    def look_ahead(self, table: Table, episode: Episode, t: int) -> tuple[float, float]:
        """V(t), and the k that goes with it."""
        action = episode.actions[t] if t < len(episode.actions) else -1
        best, taken = -math.inf, -math.inf
        for a in range(table.values.shape[1]):
            if episode.masks[t, a]:
                value = table.read(episode.places[t], a)
                best, taken = max(best, value), value if a == action else taken
        return best, self.lam_greedy if taken >= min(best, self.near * best) else self.lam_astray
