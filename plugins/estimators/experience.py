"""The store of past steps, for an estimator that learns in batches."""

from collections.abc import Iterator

import attrs
import numpy as np

from ...core import Bools, Episode, Floats, Ints, Scalar, StoredEpisode, compilable
from .transitions import grown

GOES_ON, TERMINATED, TRUNCATED, FINAL = range(4)


@compilable(strict=True)
@attrs.define(eq=False)
class Experience:
    """An agent's episodes, end to end. Each has a row more, for its final observation.

    Make one in `setup`, `add` to it in `update`, and read it in `learn_batch`. The step in row i
    led to the observation in row i + 1. A checkpoint saves it with its estimator.
    """

    observations: Floats
    masks: Bools
    actions: Ints
    rewards: Floats
    discounts: Floats
    """The factor on the value of the next row. It is 0 where nothing follows."""
    kinds: Ints
    """By row, how its step ended: `GOES_ON`, `TERMINATED` or `TRUNCATED`. Else `FINAL`."""
    size: Scalar[Ints]
    """The rows in use. The latest observation of an episode under way is in the next one."""
    full: Scalar[Bools]

    @classmethod
    def empty(cls, rows: int, axes: int, actions: int) -> "Experience":
        """Room for so many rows."""
        steps = np.zeros(rows, np.int64), np.zeros(rows), np.zeros(rows), np.zeros(rows, np.int64)
        observations, masks = np.zeros((rows, axes)), np.zeros((rows, actions), bool)
        return cls(observations, masks, *steps, np.zeros(1, np.int64), np.zeros(1, bool))

    def add(self, episode: Episode) -> None:
        """Keep the new steps of an episode or a segment, if they fit."""
        length, row = len(episode.actions), int(self.size[0])
        if self.was_abandoned(episode.observations[episode.start]):
            self.kinds[row - 1] = TRUNCATED
            self.size[0] = row = row + 1
        self.full[0] |= row + length + 1 >= len(self.actions)
        if self.full[0]:
            return
        ending = TERMINATED if episode.terminated else TRUNCATED if episode.last else GOES_ON
        for t in range(episode.start, length + 1):
            shown = episode.observations[t] if t < length else episode.final_observation
            for axis in range(len(shown)):
                self.observations[row, axis] = shown[axis]
            for a in range(self.masks.shape[1]):
                self.masks[row, a] = episode.masks[t, a]
            self.kinds[row] = FINAL if t == length else ending if t == length - 1 else GOES_ON
            if t < length:
                self.actions[row], self.rewards[row] = episode.actions[t], episode.raw_rewards[t]
                self.discounts[row] = episode.discounts[t] * (t < length - 1 or episode.bootstraps)
            row += 1
        self.size[0] = row if episode.last else row - 1  # The next segment starts on the final row.

    def was_abandoned(self, observation: Floats) -> bool:
        """Whether an episode is under way, and yet the next step starts somewhere else."""
        row, elsewhere = int(self.size[0]), False
        if row > 0 and self.kinds[row - 1] == GOES_ON and not self.full[0]:
            for axis in range(len(observation)):
                elsewhere |= self.observations[row, axis] != observation[axis]
        return elsewhere

    def reserve(self, steps: int) -> None:
        """Grow, if so many more steps might not fit. This is never compiled."""
        if (needed := int(self.size[0]) + 2 * steps + 4) > len(self.actions):
            self._move(0, needed * 5 // 4)

    def keep_latest(self, rows: int) -> None:
        """Forget all but the latest rows. This is never compiled."""
        if self.size[0] > rows:
            self._move(int(self.size[0]) - rows, len(self.actions))

    def _move(self, first: int, room: int) -> None:
        self.size[0] -= first
        for name in ("observations", "masks", "actions", "rewards", "discounts", "kinds"):
            setattr(self, name, grown(getattr(self, name)[first:], int(self.size[0]) + 1, room))

    def episodes(self) -> Iterator[StoredEpisode]:
        """The whole episodes, in order."""
        first = 0
        for last in np.flatnonzero(self.kinds[: self.size[0]] == FINAL):
            rows, steps = slice(first, last + 1), slice(first, last)
            ended = bool(self.kinds[last - 1] == TERMINATED)
            shown, masks = self.observations[rows], self.masks[rows]
            yield StoredEpisode(shown, self.actions[steps], self.rewards[steps], masks, ended)
            first = last + 1

    def visited(self) -> Floats:
        """The observations in which an action was taken."""
        return self.observations[: self.size[0]][self.kinds[: self.size[0]] != FINAL]
