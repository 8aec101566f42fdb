"""What is reported about each episode."""

import math
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import compilable
from ...core.arrays import Bools, Floats


@compilable
@attrs.frozen(eq=False, repr=False)
class History:
    """One entry for each episode."""

    returns: Floats
    """The sum of its rewards, with no discount and no bootstrap."""
    lengths: NDArray[np.int32]
    truncated: Bools
    """Whether it hit the time limit."""
    epsilon: NDArray[np.float32]
    """The improver's `exploration` at its first step; NaN if it has none."""

    @classmethod
    def zeros(cls, episodes: int) -> "History":
        return cls(*(np.zeros(episodes, kind) for kind in (float, np.int32, bool, np.float32)))

    def write(
        self, number: int, total: float, length: int, truncated: bool, epsilon: float
    ) -> None:
        self.returns[number] = total
        self.lengths[number] = length
        self.truncated[number] = truncated
        self.epsilon[number] = epsilon

    def grown(self, episodes: int) -> "History":
        longer = History.zeros(episodes)
        for new, old in zip(longer._columns(), self._columns(), strict=True):
            new[: len(old)] = old
        return longer

    def _columns(self) -> tuple[Any, ...]:
        return self.returns, self.lengths, self.truncated, self.epsilon

    def __getitem__(self, episodes: slice) -> "History":
        """A view that cannot be written to."""
        views = [column[episodes] for column in self._columns()]
        for view in views:
            view.flags.writeable = False
        return History(*views)

    def __len__(self) -> int:
        return len(self.returns)

    def __repr__(self) -> str:
        return f"History(episodes={len(self)}, steps={self.steps}, mean={self.mean:.6g})"

    @property
    def steps(self) -> int:
        return int(self.lengths.sum(dtype=np.int64))

    @property
    def mean(self) -> float:
        return float(self.returns.mean()) if len(self) else math.nan

    @property
    def standard_error(self) -> float:
        """Of the mean. It is valid only if the policy did not change, as in an evaluation."""
        return float(self.returns.std(ddof=1)) / math.sqrt(len(self)) if len(self) > 1 else math.nan
