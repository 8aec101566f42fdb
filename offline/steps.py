"""The numbers of a log, laid out so that one step of every episode is one slice."""

from functools import cached_property

import attrs
import numpy as np

from ..core.arrays import Bools, Floats, Ints

BLOCK = 4096
"""Episodes are moved so many at a time, which keeps the work in the processor's cache."""


@attrs.frozen(eq=False, slots=False)
class Steps:
    """The rows hold step 0 of each episode, then step 1 of each that has one, and so on.

    Episodes are kept longest first, so those that reach a step are always the first few.
    """

    lengths: Ints
    """Of each episode."""
    truncated: Bools
    """Whether each episode was cut short of its end."""
    situations: Ints
    """The number of each row's observation, together with its legal actions."""
    actions: Ints
    rewards: Floats
    probabilities: Floats | None

    @classmethod
    def lay_out(
        cls,
        lengths: Ints,
        truncated: Bools,
        situations: Ints,
        actions: Ints,
        rewards: Floats,
        probabilities: Floats | None,
    ) -> tuple["Steps", Ints]:
        """From rows that stand episode after episode. Also gives each episode's new place."""
        order = np.argsort(-lengths, kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        given = [situations, actions, rewards, probabilities]
        laid = [np.empty_like(column) for column in given if column is not None]
        widths, ends = _widths(lengths), lengths.cumsum()
        offsets = widths.cumsum() - widths
        for first in range(0, len(lengths), BLOCK):
            some = slice(first, first + BLOCK)
            counts, starts = lengths[some], ends[some] - lengths[some]
            rows = slice(starts[0], ends[some][-1])
            times = np.arange(rows.start, rows.stop) - starts.repeat(counts)
            targets = offsets[times] + places[some].repeat(counts)
            for column, out in zip(given, laid, strict=False):
                out[targets] = column[rows]
        chances = None if probabilities is None else laid[3]
        return cls(lengths[order], truncated[order], laid[0], laid[1], laid[2], chances), places

    @property
    def episodes(self) -> int:
        return len(self.lengths)

    @cached_property
    def widths(self) -> Ints:
        """How many episodes reach each step."""
        return _widths(self.lengths)

    @cached_property
    def offsets(self) -> Ints:
        """The first row of each step."""
        return self.widths.cumsum() - self.widths

    @cached_property
    def inverses(self) -> Floats:
        """One over each row's probability; 1 if there are none."""
        return np.ones(len(self.rewards)) if self.probabilities is None else 1 / self.probabilities

    def slices(self, backwards: bool = False) -> list[tuple[int, slice]]:
        """For each step, how many episodes reach it, and their rows."""
        pairs = zip(self.widths.tolist(), self.offsets.tolist(), strict=True)
        slices = [(width, slice(offset, offset + width)) for width, offset in pairs]
        return slices[::-1] if backwards else slices

    def returns(self, gamma: float) -> Floats:
        returns = np.zeros(self.episodes)
        for t, (width, rows) in enumerate(self.slices()):
            returns[:width] += gamma**t * self.rewards[rows]
        return returns

    def part(self, kept: Bools) -> "Steps":
        """Of some of the episodes."""
        rows = np.concatenate([kept[:width] for width in self.widths])
        return Steps(
            self.lengths[kept],
            self.truncated[kept],
            self.situations[rows],
            self.actions[rows],
            self.rewards[rows],
            None if self.probabilities is None else self.probabilities[rows],
        )


def _widths(lengths: Ints) -> Ints:
    return np.bincount(lengths)[:0:-1].cumsum()[::-1]
