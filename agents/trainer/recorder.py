"""Says when the loop stops, and records each episode that it finishes."""

import attrs
import numpy as np

from ...core import compilable
from ...core.arrays import Ints
from ..control.buffer import EpisodeBuffer
from .history import History
from .random_streams import RandomStreams
from .step_limit import StepLimit


def _counter() -> Ints:
    return np.zeros(1, np.int64)


@compilable
@attrs.define(eq=False)
class EpisodeRecorder:
    streams: RandomStreams
    cap: StepLimit
    history: History = attrs.Factory(lambda: History.zeros(0))
    """With room to spare."""
    episodes: Ints = attrs.Factory(_counter)
    goal: Ints = attrs.Factory(_counter)
    budget: Ints = attrs.Factory(_counter)
    """The loop stops at `goal` episodes, or once this many steps are spent."""
    plays: bool = True
    counts: bool = True
    """Whether episodes enter the history. One that is only played, for a user, does not."""

    def goes_on(self, trace: EpisodeBuffer) -> bool:
        trace.number[0], trace.limit[0] = self.episodes[0], self.cap.limit()
        return self.episodes[0] < self.goal[0] and self.budget[0] > 0

    def record(self, trace: EpisodeBuffer) -> None:
        history, number, length = self.history, self.episodes[0], trace.length[0]
        if self.counts:
            history.returns[number], history.lengths[number] = trace.total[0], length
            history.endings[number], history.epsilon[number] = trace.ending[0], trace.exploration[0]
            self.episodes[0] = number + 1
        if self.plays:
            self.cap.note(length, trace.ending[0])
        self.budget[0] -= length
        self.streams.mark()

    def make_room(self, goal: int) -> int:
        """Grow the history if it is full, and return how far it now reaches."""
        if (done := int(self.episodes[0])) == len(self.history):
            self.history = self.history.grown(done + max(done // 2, min(goal - done, 2**20)))
        return len(self.history)

    @property
    def finished(self) -> History:
        return self.history[: self.episodes[0]]
