"""The kinds of task: episodes, a task that never ends, and a game of two players.

All that differs between them is here: whether episodes end, the discount of each step, the score,
and the words for it. The loop, summaries, reports and messages ask `task.kind`.
"""

from typing import ClassVar

import attrs
import numpy as np

from ..components import compilable
from ..errors import InputError
from ..spaces.arrays import Floats


@compilable(strict=True)
@attrs.frozen
class TaskKind:
    """One player's episodes, scored by their return. Each other kind overrides what differs."""

    name: ClassVar[str] = "episodes"
    """What an estimator lists in `supports`, if it can learn this kind."""
    ends: ClassVar[bool] = True
    """Whether episodes end. If not, the steps are divided into periods with no reset between."""
    players: ClassVar[int] = 1
    default_gamma: ClassVar[float] = 0.99
    discount_varies: ClassVar[bool] = False
    """Whether `discount` must be asked about each step. Otherwise it is always gamma."""
    entry: ClassVar[str] = "episode"
    """The word for one entry of a history."""
    unit: ClassVar[str] = "episode"
    """What a score is the mean of, as in "earns 3 per episode"."""
    score_name: ClassVar[str] = "return"
    needs: ClassVar[str] = ""
    """What an estimator must do to learn this kind, for the message that refuses one."""

    @staticmethod
    def of(env: object = None, continuing: bool | None = False) -> "TaskKind":
        """Find the kind of a task.

        Args:
            env: The environment. It is a game if it has a `player_axis`.
            continuing: Whether the user has said that the task never ends.

        Returns:
            The kind.

        Raises:
            InputError: If a game is said never to end.
        """
        if (axis := getattr(env, "player_axis", None)) is None:
            return Continuing() if continuing else TaskKind()
        if continuing:
            raise InputError("A game ends, so it cannot be learned with continuing=True.")
        return Game(axis)

    def discount(self, gamma: float, observations: Floats, t: int) -> float:
        """The factor on all that follows step t, which led from row t to row t + 1."""
        return gamma

    def scores(self, returns: Floats, lengths: np.ndarray) -> Floats:
        """The score of each entry of a history, given its total reward and its steps."""
        return returns


@compilable(strict=True)
@attrs.frozen
class Continuing(TaskKind):
    """A task that never ends. There is no discount, and the aim is the most reward per step."""

    name: ClassVar[str] = "continuing"
    ends: ClassVar[bool] = False
    default_gamma: ClassVar[float] = 1.0
    entry: ClassVar[str] = "period"
    unit: ClassVar[str] = "step"
    score_name: ClassVar[str] = "reward per step"
    needs: ClassVar[str] = (
        "needs whole episodes, or a discount, and a task with continuing=True has neither. Use "
        "'planning', 'auto' or 'q-learning'; or, if it learns the reward per step"
    )

    def scores(self, returns: Floats, lengths: np.ndarray) -> Floats:
        return returns / lengths


@compilable(strict=True)
@attrs.frozen
class Game(TaskKind):
    """A zero-sum game of two players. A value is that of the player to move."""

    player_axis: int
    """The axis of an observation that says who is to move."""

    name: ClassVar[str] = "games"
    players: ClassVar[int] = 2
    default_gamma: ClassVar[float] = 1.0
    discount_varies: ClassVar[bool] = True
    entry: ClassVar[str] = "game"
    unit: ClassVar[str] = "game"
    score_name: ClassVar[str] = "outcome"
    needs: ClassVar[str] = (
        "cannot learn a game. Use the default, 'planning' or 'lambda-return'; or, if it discounts "
        "by episode.discounts[t] and not by episode.gamma"
    )

    def discount(self, gamma: float, observations: Floats, t: int) -> float:
        """Negative where the turn passes, since one player's gain is the other's loss."""
        passes = observations[t + 1, self.player_axis] != observations[t, self.player_axis]
        return -gamma if passes else gamma

    def scores(self, returns: Floats, lengths: np.ndarray) -> Floats:
        """1 for a win, 0 for a draw and -1 for a loss."""
        return np.sign(returns)
