"""The numbers of a log, laid out so that one step of every episode is one slice."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import attrs
import numpy as np

from ..core import Bools, Floats, Ints
from ..core.returns import discounted_return


@attrs.frozen(eq=False, slots=False)
class PackedSteps:
    """The rows hold step 0 of each episode, then step 1 of each that has one, and so on.

    As in PyTorch's packed sequences, the longest episodes come first, so those that reach a step
    are always the first few. A recurrence over time then runs on all episodes at once.
    """

    lengths: Ints
    """The number of steps in each episode."""
    truncated: Bools
    """Whether each episode was cut short of its end."""
    contexts: Ints
    """The number of each row's context: its observation together with its legal actions."""
    actions: Ints
    rewards: Floats
    probabilities: Floats | None = None
    """The probability with which the behaviour policy took each row's action."""

    @classmethod
    def pack(
        cls, lengths: Ints, truncated: Bools, columns: Sequence[np.ndarray]
    ) -> tuple["PackedSteps", Ints]:
        """Packs contexts, actions, rewards and perhaps probabilities, given episode after episode.

        Returns the steps, and each episode's index among them.
        """
        by_length = np.argsort(-lengths, kind="stable")
        places = np.empty_like(by_length)
        places[by_length] = np.arange(len(lengths))
        starts = (lengths.cumsum() - lengths)[by_length]
        rows = np.concatenate([starts[:size] + t for t, size in enumerate(_batch_sizes(lengths))])
        packed = [column.take(rows) for column in columns]
        return cls(lengths[by_length], truncated[by_length], *packed), places

    @property
    def episodes(self) -> int:
        return len(self.lengths)

    @property
    def longest(self) -> int:
        """The steps of the longest episode."""
        return int(self.lengths[0])

    @cached_property
    def offsets(self) -> Ints:
        """The first row of each step, and then the number of rows."""
        return np.append(0, _batch_sizes(self.lengths).cumsum())

    @cached_property
    def batches(self) -> list[tuple[int, slice]]:
        """For each step, how many episodes reach it, and their rows."""
        return [
            (stop - start, slice(start, stop)) for start, stop in pairwise(self.offsets.tolist())
        ]

    def returns(self, gamma: float, ratios: Floats | None = None) -> Floats:
        """Each episode's return or, with an importance ratio for each row, its per-decision one."""
        g = np.zeros(self.episodes)
        for size, rows in reversed(self.batches):
            g[:size] = discounted_return(self.rewards[rows], gamma, g[:size])  # pyright: ignore
            if ratios is not None:
                g[:size] = np.where(ratios[rows] > 0, ratios[rows] * g[:size], 0)
        return g

    def select(self, kept: Bools) -> "PackedSteps":
        """Returns the steps of the episodes that are `kept`."""
        rows = np.concatenate([kept[:size] for size, _ in self.batches])
        columns = (self.contexts, self.actions, self.rewards, self.probabilities)
        selected: list[np.ndarray] = [column[rows] for column in columns if column is not None]
        return PackedSteps(self.lengths[kept], self.truncated[kept], *selected)


def _batch_sizes(lengths: Ints) -> Ints:
    """How many of the episodes reach each step."""
    return np.bincount(lengths)[:0:-1].cumsum()[::-1]
