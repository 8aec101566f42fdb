"""How long an episode may run in an environment that declares no limit."""

import attrs
import numpy as np

from ...core import compilable
from ...core.arrays import Ints
from ..control.buffer import CAPPED

MAX_EPISODE_STEPS, MIN_STEP_LIMIT = 100_000, 1000
WAIT, LONGEST = range(2)


@compilable
@attrs.frozen(eq=False)
class StepLimit:
    """Episodes are played whole, up to `most` steps, until one is seen to circle for that long.

    Nothing tells a long episode from an endless one but playing it. So for the next 2 x `most`
    steps they are cut at twice the longest that ended lately, and then they run whole again.
    Circling thus takes at most a third of a long job.
    """

    most: int
    adapts: bool
    state: Ints

    @classmethod
    def of(cls, most: int, adapts: bool, circles: bool) -> "StepLimit":
        """If it is known that episodes can circle, none need run to the end to show it."""
        return cls(most, adapts, np.array([2 * most * circles, 0], np.int64))

    def limit(self) -> int:
        if self.adapts and self.state[WAIT] > 0:
            return min(self.most, max(MIN_STEP_LIMIT, 2 * self.state[LONGEST]))
        return self.most

    def note(self, length: int, ending: int) -> None:
        if self.adapts:
            state, capped = self.state, ending == CAPPED
            circled = capped and length == self.most
            state[WAIT] = 2 * self.most if circled else max(0, state[WAIT] - length)
            state[LONGEST] = max(state[LONGEST] * 15 // 16, 0 if capped else length)
