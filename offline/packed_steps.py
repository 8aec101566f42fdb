"""The numbers of a log, laid out so that one step of every episode is one slice."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from ..core import Bools, Floats, Ints
from ..core.returns import discounted_return

BLOCK = 4096
"""The number of episodes packed at a time, which keeps the work in the processor's cache."""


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
        cls, lengths: Ints, truncated: Bools, columns: Sequence[np.ndarray], order: Ints | None
    ) -> tuple["PackedSteps", Ints]:
        """Packs the contexts, actions, rewards and perhaps probabilities of a table's rows.

        `order` lists the rows episode after episode, or is None if they are already so ordered.
        Returns the steps, and each episode's index among them.
        """
        by_length = np.argsort(-lengths, kind="stable")
        places = np.empty_like(by_length)
        places[by_length] = np.arange(len(lengths))
        packed = [np.empty_like(column) for column in columns]
        steps, ends = cls(lengths[by_length], truncated[by_length], *packed), lengths.cumsum()
        for first in range(0, len(lengths), BLOCK):
            block = slice(first, first + BLOCK)
            counts, starts = lengths[block], ends[block] - lengths[block]
            rows = slice(starts[0], ends[block][-1])
            times = np.arange(rows.start, rows.stop) - starts.repeat(counts)
            targets = steps.offsets[times] + places[block].repeat(counts)
            for column, out in zip(columns, packed, strict=True):
                out[targets] = column[rows if order is None else order[rows]]
        return steps, places

    @property
    def episodes(self) -> int:
        return len(self.lengths)

    @property
    def longest(self) -> int:
        """The steps of the longest episode."""
        return int(self.lengths[0])

    @cached_property
    def batch_sizes(self) -> Ints:
        """How many episodes reach each step."""
        return np.bincount(self.lengths)[:0:-1].cumsum()[::-1]

    @cached_property
    def offsets(self) -> Ints:
        """The first row of each step."""
        return self.batch_sizes.cumsum() - self.batch_sizes

    @cached_property
    def batches(self) -> list[tuple[int, slice]]:
        """For each step, how many episodes reach it, and their rows."""
        pairs = zip(self.batch_sizes.tolist(), self.offsets.tolist(), strict=True)
        return [(size, slice(offset, offset + size)) for size, offset in pairs]

    @cached_property
    def inverse_probabilities(self) -> Floats:
        """One over each row's probability; 1 if there are none."""
        return np.ones(len(self.rewards)) if self.probabilities is None else 1 / self.probabilities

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
        rows = np.concatenate([kept[:size] for size in self.batch_sizes])
        columns = (self.contexts, self.actions, self.rewards, self.probabilities)
        selected: list[np.ndarray] = [column[rows] for column in columns if column is not None]
        return PackedSteps(self.lengths[kept], self.truncated[kept], *selected)
