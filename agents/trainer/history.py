"""The history of an agent's episodes, and the recorder that writes it and stops the loop."""

import math

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import Bools, Floats, Ints, compilable
from ..control.buffer import CAPPED, TERMINATED, EpisodeBuffer, scalar
from ..control.time_limits import StepLimit
from .random_streams import RandomStreams

COLUMNS = ("returns", "lengths", "endings", "epsilon")
NO_GOAL = 2**60
MIN_ROWS = 256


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

    def part(self, episodes: slice, extra_steps: int = 0, extra_reward: float = 0.0) -> "History":
        """A view of these episodes, which cannot be written to."""
        returns, lengths = self.returns[episodes], self.lengths[episodes]
        endings, epsilon = self.endings[episodes], self.epsilon[episodes]
        for view in (returns, lengths, endings, epsilon):
            view.setflags(write=False)
        return History(returns, lengths, endings, epsilon, extra_steps, extra_reward)

    def __getitem__(self, episodes: slice) -> "History":
        return self.part(episodes)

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


@compilable(strict=True)
@attrs.define(eq=False)
class EpisodeRecorder:
    """The loop's `Recorder`. It stops the loop at `episode_goal`, `step_goal` or a chunk's end."""

    streams: RandomStreams
    step_limit: StepLimit
    history: History = attrs.Factory(lambda: History.zeros(0))
    """With room to spare."""
    first_row: Ints = attrs.Factory(lambda: scalar(0))
    """The rows before it are from before a `reset`, and a user may still hold a view of them."""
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
        history, row, length = self.history, self.first_row[0] + self.episodes[0], buffer.length[0]
        if self.keeps_history:
            history.returns[row], history.lengths[row] = buffer.total[0], length
            history.endings[row] = buffer.ending[0]
            history.epsilon[row] = buffer.exploration[0]
            self.episodes[0] += 1
            self.steps[0] += length
        if buffer.from_actor[0]:  # Only its episodes tell how long an episode may be.
            self.step_limit.note(length, buffer.ending[0])
        self.streams.mark()

    def make_room(self, goal: int) -> int:
        """Grow the history if it is full, and return how many episodes it now has room for."""
        done, rows = self.episodes.item(), len(self.history.returns)
        if self.first_row.item() + done == rows:
            more = max(done // 2, min(goal - done, 2**20), min(2 * rows, 2**16), MIN_ROWS)
            old, self.history = self.finished, History.zeros(done + more)
            self.first_row[0] = 0
            for name in COLUMNS:
                getattr(self.history, name)[:done] = getattr(old, name)
        return len(self.history.returns) - self.first_row.item()

    def since(self, episode: int, extra_steps: int = 0, extra_reward: float = 0.0) -> History:
        """The history of the finished episodes from that one on."""
        first = self.first_row.item()
        rows = slice(first + episode, first + self.episodes.item())
        return self.history.part(rows, extra_steps, extra_reward)

    @property
    def finished(self) -> History:
        return self.since(0)
