"""Time limits: when an episode is cut short, and what is learned from one that was.

The actor stops at the limit that `StepLimit` gives, or where the environment says `truncated`. The
learner then asks the `TruncationRule` what stands for the rest of the episode.
"""

import attrs
import numpy as np

from ...core import Ints, Table, compilable
from .buffer import CAPPED, EpisodeBuffer

MAX_EPISODE_STEPS, MIN_STEP_LIMIT = 100_000, 1000
STEPS_TO_WAIT, LONGEST_LATELY = range(2)
WITH_VALUE, ALL = range(2)


def limit_when_circling(longest: int) -> int:
    """Where episodes can go on for ever, the limit, given the longest that ended by itself."""
    return max(MIN_STEP_LIMIT, 2 * longest)


@compilable(strict=True)
@attrs.frozen(eq=False)
class StepLimit:
    """The most steps of an episode. It is `most`, unless the task has no limit of its own.

    Then it `adapts`, since only playing tells a long episode from an endless one. Once an episode
    has circled for all of `most` steps, the next 2 x `most` steps are cut by `limit_when_circling`,
    and then episodes run whole again. Circling thus takes at most a third of a long job.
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


@compilable(strict=True)
@attrs.frozen(eq=False)
class TruncationRule:
    """What the agent's `truncation` setting means for an episode that was cut short.

    It `bootstraps` from the value of the state in which it was cut, or `discards` the episode. With
    neither, the cut counts as the episode's end.
    """

    bootstraps: bool
    discards: bool
    substitutes: bool
    """Whether one state's value may stand in for another's. In a game it may be the opponent's."""
    shrinks: bool
    """Whether the limit may prove to be the task's own end. Only whole episodes can show that."""
    cuts: Ints = attrs.Factory(lambda: np.zeros(2, np.int64))
    """How many episodes were cut in a state that had a value, and how many since the first such."""

    def stand_in(self, table: Table, buffer: EpisodeBuffer, t: int) -> tuple[int, float]:
        """The row of the buffer whose value stands for what was cut off, and the share that counts.

        That is row t, unless no action has ever been taken there. Such a state has no value, and
        reading it as 0 would teach the agent to seek or shun it. So the latest final state that
        had a value stands in, from the buffer's last row.

        If episodes keep ending in states without a value, the observations must show the time, and
        nothing follows the limit. So only the share of cuts that did find a value counts.
        """
        spare, tried = len(buffer.actions) - 1, False
        for a in range(buffer.masks.shape[1]):
            tried |= buffer.masks[t, a] and table.count(buffer.places[t], a) > 0
        if not (self.substitutes and (tried or self.cuts[WITH_VALUE])):
            return t, 1.0
        self.cuts[WITH_VALUE] += tried
        self.cuts[ALL] += 1
        if tried:
            buffer.copy_row(t, spare)
        share = self.cuts[WITH_VALUE] / self.cuts[ALL] if self.shrinks else 1.0
        return t if tried else spare, share
