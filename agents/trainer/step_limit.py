"""How long an episode may run in an environment that declares no limit."""

import attrs
import numpy as np

from ...core import compilable
from ...core.arrays import Ints
from ..control.buffer import CAPPED

MAX_EPISODE_STEPS, MIN_STEP_LIMIT = 100_000, 1000
STEPS_TO_WAIT, LONGEST_LATELY = range(2)


def limit_when_circling(longest: int) -> int:
    """Where episodes can go on for ever, the limit, given the longest that ended by itself."""
    return max(MIN_STEP_LIMIT, 2 * longest)


@compilable(strict=True)
@attrs.frozen(eq=False)
class StepLimit:
    """Episodes are played whole, up to `most` steps, until one is seen to circle for that long.

    Nothing tells a long episode from an endless one but playing it. So if the limit `adapts`, the
    next 2 x `most` steps are cut by `limit_when_circling`, and then episodes run whole again.
    Circling thus takes at most a third of a long job.
    """

    most: int
    adapts: bool
    state: Ints

    @classmethod
    def of(cls, most: int, adapts: bool = False, circles: bool = False) -> "StepLimit":
        """If it is known that an episode `circles`, none need run to the end to show it."""
        return cls(most, adapts, np.array([2 * most * circles, 0], np.int64))

    def limit(self) -> int:
        """Of the next episode."""
        if self.adapts and self.state[STEPS_TO_WAIT] > 0:
            return min(self.most, limit_when_circling(self.state[LONGEST_LATELY]))
        return self.most

    def note(self, length: int, ending: int) -> None:
        """Take a finished episode into account."""
        if self.adapts:
            state, capped = self.state, ending == CAPPED
            circled = capped and length == self.most
            state[STEPS_TO_WAIT] = (
                2 * self.most if circled else max(0, state[STEPS_TO_WAIT] - length)
            )
            state[LONGEST_LATELY] = max(state[LONGEST_LATELY] * 15 // 16, 0 if capped else length)
