"""What is reported about each episode."""

import math

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import compilable
from ...core.arrays import Bools, Floats
from ..control.buffer import CAPPED, TERMINATED

COLUMNS = ("returns", "lengths", "endings", "epsilon")


@compilable(strict=True)
@attrs.frozen(eq=False, repr=False)
class History:
    """One entry for each finished episode or, in a task that never ends, for each period."""

    returns: Floats
    """The sum of its rewards, with no discount and no bootstrap."""
    lengths: NDArray[np.int32]
    endings: NDArray[np.int8]
    epsilon: NDArray[np.float32]
    """The improver's `exploration` at its first step; NaN if it has none."""
    extra_steps: int = 0
    """What `steps` has beyond the sum of `lengths`, where training stopped inside an episode."""
    extra_reward: float = 0.0
    """The reward of those steps."""

    @classmethod
    def zeros(cls, episodes: int) -> "History":
        """Room for so many episodes."""
        returns, lengths = np.zeros(episodes), np.zeros(episodes, np.int32)
        return cls(returns, lengths, np.zeros(episodes, np.int8), np.zeros(episodes, np.float32))

    def grown(self, episodes: int) -> "History":
        """A copy with room for so many episodes."""
        longer = History.zeros(episodes)
        for name in COLUMNS:
            getattr(longer, name)[: len(self)] = getattr(self, name)
        return longer

    def since(self, earlier: "History") -> "History":
        """What has been added since the same agent's history was `earlier`."""
        return attrs.evolve(
            self[len(earlier) :],
            extra_steps=self.extra_steps - earlier.extra_steps,
            extra_reward=self.extra_reward - earlier.extra_reward,
        )

    def __getitem__(self, episodes: slice) -> "History":
        """A view of these episodes, which cannot be written to."""
        views = [getattr(self, name)[episodes] for name in COLUMNS]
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
        """How many steps were taken."""
        return int(self.lengths.sum(dtype=np.int64)) + self.extra_steps

    @property
    def mean(self) -> float:
        """The mean return of an episode; NaN if there is none."""
        return float(self.returns.mean()) if len(self) else math.nan

    @property
    def per_step(self) -> float:
        """The mean reward of a step, which is the score of a task that never ends."""
        steps = self.steps
        return (float(self.returns.sum()) + self.extra_reward) / steps if steps else math.nan

    @property
    def standard_error(self) -> float:
        """Of the mean. It is valid only if the policy did not change, as in an evaluation."""
        return float(self.returns.std(ddof=1)) / math.sqrt(len(self)) if len(self) > 1 else math.nan
