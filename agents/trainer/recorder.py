"""Decides when the loop stops, and records each episode that it finishes."""

import attrs

from ...core import compilable
from ...core.arrays import Ints
from ..control.buffer import EpisodeBuffer, scalar
from .history import History
from .random_streams import RandomStreams
from .step_limit import StepLimit

NO_GOAL = 2**60


@compilable(strict=True)
@attrs.define(eq=False)
class EpisodeRecorder:
    """The loop's `Recorder`. It stops the loop at `episode_goal`, `step_goal` or a chunk's end."""

    streams: RandomStreams
    step_limit: StepLimit
    history: History = attrs.Factory(lambda: History.zeros(0))
    """With room to spare."""
    episodes: Ints = attrs.Factory(lambda: scalar(0))
    steps: Ints = attrs.Factory(lambda: scalar(0))
    """Of the finished episodes."""
    unfinished_steps: Ints = attrs.Factory(lambda: scalar(0))
    """Of the episode under way."""
    episode_goal: Ints = attrs.Factory(lambda: scalar(0))
    step_goal: Ints = attrs.Factory(lambda: scalar(NO_GOAL))
    chunk_steps: Ints = attrs.Factory(lambda: scalar(0))
    """What is left of the chunk. Unlike `step_goal`, it never stops a segment half-way."""
    next_batch: Ints = attrs.Factory(lambda: scalar(NO_GOAL))
    """The loop also stops after the first update that reaches so many steps."""
    plays: bool = True
    """Whether the episodes are the actor's, and so tell how long an episode may be."""
    keeps_history: bool = True
    """False for an episode that is only played, for a user."""

    def should_continue(self, buffer: EpisodeBuffer) -> bool:
        buffer.number[0], buffer.limit[0] = self.episodes[0], self.step_limit.limit()
        more_episodes = self.episodes[0] < self.episode_goal[0]
        return more_episodes and self.chunk_steps[0] > 0 and self.steps_left() > 0

    def steps_left(self) -> int:
        return int(self.step_goal[0]) - self.total_steps()

    def total_steps(self) -> int:
        return int(self.steps[0] + self.unfinished_steps[0])

    def batch_is_due(self, buffer: EpisodeBuffer) -> bool:
        reached = self.total_steps() >= self.next_batch[0]
        return reached and (buffer.is_over() or buffer.learned[0] == buffer.length[0])

    def record(self, buffer: EpisodeBuffer) -> None:
        length = buffer.length[0]
        self.chunk_steps[0] -= length - self.unfinished_steps[0]
        self.unfinished_steps[0] = 0 if buffer.is_over() else length
        if buffer.is_over():
            self.record_episode(buffer)
        if self.batch_is_due(buffer):
            self.episode_goal[0] = 0

    def record_episode(self, buffer: EpisodeBuffer) -> None:
        history, number, length = self.history, self.episodes[0], buffer.length[0]
        if self.keeps_history:
            history.returns[number], history.lengths[number] = buffer.total[0], length
            history.endings[number] = buffer.ending[0]
            history.epsilon[number] = buffer.exploration[0]
            self.episodes[0] = number + 1
            self.steps[0] += length
        if self.plays:
            self.step_limit.note(length, buffer.ending[0])
        self.streams.mark()

    def make_room(self, goal: int) -> int:
        """Grow the history if it is full, and return how many episodes it now has room for."""
        if (done := int(self.episodes[0])) == len(self.history):
            self.history = self.history.grown(done + max(done // 2, min(goal - done, 2**20)))
        return len(self.history)

    @property
    def finished(self) -> History:
        """The history of the finished episodes."""
        return self.history[: self.episodes[0]]
