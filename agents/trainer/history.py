"""What is reported about each episode."""

import math

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import compilable
from ...core.arrays import Bools, Floats
from ..control.buffer import CAPPED, TERMINATED


@compilable
@attrs.frozen(eq=False, repr=False)
class History:
    """One entry for each episode."""

    returns: Floats
    """The sum of its rewards, with no discount and no bootstrap."""
    lengths: NDArray[np.int32]
    endings: NDArray[np.int8]
    epsilon: NDArray[np.float32]
    """The improver's `exploration` at its first step; NaN if it has none."""

    @classmethod
    def zeros(cls, episodes: int) -> "History":
        return cls(*(np.zeros(episodes, kind) for kind in (float, np.int32, np.int8, np.float32)))

    def grown(self, episodes: int) -> "History":
        longer = History.zeros(episodes)
        for new, old in zip(longer._columns(), self._columns(), strict=True):
            new[: len(old)] = old
        return longer

    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.returns, self.lengths, self.endings, self.epsilon

    def __getitem__(self, episodes: slice) -> "History":
        """A view that cannot be written to."""
        views = [column[episodes] for column in self._columns()]
        for view in views:
            view.flags.writeable = False
        return History(*views)

    def __len__(self) -> int:
        return len(self.returns)

    def __repr__(self) -> str:
        capped = f", capped={count}" if (count := self.capped.sum()) else ""
        return f"History(episodes={len(self)}, steps={self.steps}, mean={self.mean:.6g}{capped})"

    @property
    def truncated(self) -> Bools:
        """Whether it was cut short, by a time limit or by the agent's cap."""
        return self.endings != TERMINATED

    @property
    def capped(self) -> Bools:
        """Whether the agent cut it short, in an environment with no limit of its own."""
        return self.endings == CAPPED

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
