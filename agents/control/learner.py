"""The learner: it hands the buffer's steps to the estimator, whoever played them."""

from collections.abc import Callable

import attrs
import numpy as np

from ...core import (
    Bools,
    CompileTimeConstant,
    ComponentError,
    Episode,
    Floats,
    Ints,
    ReturnEstimator,
    Scalar,
    Table,
    Task,
    TaskKind,
    compilable,
)
from ...core.returns import discounted_return, is_first_visit
from . import messages
from .actor import any_legal
from .buffer import TERMINATED, EpisodeBuffer, scalar
from .policy import Locator
from .target import Target
from .time_limits import TruncationRule

WHOLE_EPISODES = 2**62
"""The `update_every` of an estimator that learns only at an episode's end."""


@compilable(strict=True)
@attrs.frozen(eq=False)
class FirstVisits:
    """Knows where the episode has been, and so which of its steps are first visits."""

    first_pair: Bools
    """By step, whether it is the first to take its action in its cell."""
    first_cell: Bools
    visited_pairs: CompileTimeConstant[Bools]
    visited_cells: Bools
    pairs: CompileTimeConstant[Ints]
    """The visited pairs as a list, so that clearing the flags takes no longer than setting them."""
    count: Scalar[Ints] = attrs.Factory(lambda: scalar(0))

    @classmethod
    def of(cls, task: Task, steps: int) -> "FirstVisits":
        """With room for an episode of so many steps."""
        by_step = np.zeros(steps, bool), np.zeros(steps, bool)
        visited = np.zeros((task.cells, task.actions), bool), np.zeros(task.cells, bool)
        most = min(steps * task.overlap, task.cells * task.actions)
        return cls(*by_step, *visited, np.zeros((most, 2), np.int64))

    def mark(self, table: Table, buffer: EpisodeBuffer, start: int, stop: int) -> None:
        """Go through these steps. Each new pair goes into the table's undo log too."""
        count = int(self.count[0])
        for t in range(start, stop):
            action, first_pair, first_cell = buffer.actions[t], False, False
            # Of several cells the first decides, so it goes last.
            for k in range(buffer.places.shape[1] - 1, -1, -1):
                cell, first_cell = buffer.places[t, k], False
                first_pair = is_first_visit(self.visited_pairs, cell, action)
                if first_pair:
                    first_cell, self.visited_cells[cell] = not self.visited_cells[cell], True
                    self.pairs[count, 0], self.pairs[count, 1] = cell, action
                    self.count[0] = count = count + 1
                    table.remember(cell, action)
            self.first_pair[t], self.first_cell[t] = first_pair, first_cell

    def count_visits(self, table: Table) -> None:
        """Give each of the episode's cells one more visit, and make ready for the next episode."""
        for i in range(self.count[0]):
            cell, action = self.pairs[i, 0], self.pairs[i, 1]
            table.visits[cell] += self.visited_cells[cell]
            self.visited_cells[cell] = self.visited_pairs[cell, action] = False
        self.count[0] = 0

    def forget(self) -> None:
        """Drop an episode that was abandoned, wherever it stopped. This is never compiled."""
        self.visited_pairs[...] = self.visited_cells[...] = self.count[0] = False


@compilable(strict=True)
@attrs.frozen(eq=False)
class Learner:
    """Prepares an `Episode` from the buffer, lets the estimator update the table, and checks it."""

    table: Table
    kind: TaskKind
    gamma: float
    age: int
    """The episodes that values inherited through `start_from` count for."""

    estimator: ReturnEstimator
    rng: np.random.Generator
    """The estimator's generator."""
    update_every: int
    lookback: int
    """How many earlier steps the estimator wants to see again before each segment."""
    writes_arrays: CompileTimeConstant[bool]
    """Whether it learns in segments, and may write straight into arrays, unseen by the table."""

    locator: Locator
    refine: Callable[[Table, Episode], None]
    """The discretizer's."""
    first_visits: FirstVisits
    target: Target
    truncation: TruncationRule

    # What an `Episode` has beyond the buffer's arrays.
    rewards: Floats
    discounts: Floats
    final_probabilities: CompileTimeConstant[Floats]
    final_value: Scalar[Floats] = attrs.Factory(lambda: scalar(0.0))
    bootstraps: Scalar[Bools] = attrs.Factory(lambda: scalar(False))

    def learn(self, buffer: EpisodeBuffer) -> None:
        """Update the table from the next segment. If that fails, `table.undo` takes it back."""
        start = int(buffer.learned[0])
        stop = start + min(self.update_every, int(buffer.length[0]) - start)
        self.table.undo_log.open()

        if self.locator.adds_cells or not buffer.from_actor[0]:
            self.locate_steps(buffer, start, stop)
        self.first_visits.mark(self.table, buffer, start, stop)
        self.copy_rewards_and_discounts(buffer, start, stop)
        if self.target.is_off_policy:
            self.target.find_probabilities(buffer, start, stop)
        self.bootstrap(buffer, stop)
        self.update_table(self.build_episode(buffer, max(0, start - self.lookback), start, stop))

        self.table.undo_log.close()
        buffer.learned[0] = stop

    def finish_episode(self, buffer: EpisodeBuffer) -> None:
        """Count the episode's visit to each of its cells, and let the discretizer refine them."""
        self.first_visits.count_visits(self.table)
        if buffer.learned[0] > 0:
            self.refine(self.table, self.build_episode(buffer, 0, 0, int(buffer.learned[0])))

    def steps_until_update(self, buffer: EpisodeBuffer) -> int:
        waiting = 0 if buffer.is_over() else buffer.length[0] - buffer.learned[0]
        return self.update_every - int(waiting)

    def update_is_due(self, buffer: EpisodeBuffer) -> bool:
        waiting = buffer.length[0] - buffer.learned[0]
        if not buffer.is_over():
            return waiting >= self.update_every
        return waiting > 0 and (buffer.ending[0] == TERMINATED or not self.truncation.discards)

    def locate_steps(self, buffer: EpisodeBuffer, start: int, stop: int) -> None:
        """Find the cells of these steps, after the discretizer has had its chance to add some."""
        for t in range(start, stop):
            buffer.step[0] = t
            self.locator.add_cell(buffer.observations[t], buffer.masks[t])
            if not self.locator.locate(buffer.observations[t], buffer.masks[t], buffer.places, t):
                raise ComponentError(messages.BAD_CELL)

    def copy_rewards_and_discounts(self, buffer: EpisodeBuffer, start: int, stop: int) -> None:
        first = max(0, start - 1)  # From the step that held the last bootstrap.
        paid, rewards = buffer.rewards[first:stop], self.rewards[first:stop]
        discounts = self.discounts[first:stop]
        for i in range(min(len(paid), len(rewards), len(discounts))):  # So it needs no checks.
            rewards[i], discounts[i] = paid[i], self.gamma
        if self.kind.discount_varies:
            for t in range(first, stop):
                self.discounts[t] = self.kind.discount(self.gamma, buffer.observations, t)

    def bootstrap(self, buffer: EpisodeBuffer, t: int) -> None:
        """Value the final observation, in row t, if that counts, and add it to the last reward."""
        last = buffer.is_over() and t == buffer.length[0]
        self.bootstraps[0], self.final_value[0] = self.locate_final(buffer, t, last), 0.0
        if self.bootstraps[0]:
            row, reward = t, buffer.rewards[t - 1]
            if last:
                row, share = self.truncation.stand_in(self.table, buffer, t)
                self.discounts[t - 1] *= share
            value = self.target.policy.state_value(buffer, row, self.final_probabilities)
            self.rewards[t - 1] = discounted_return(reward, self.discounts[t - 1], value)
            self.final_value[0] = value

    def locate_final(self, buffer: EpisodeBuffer, t: int, last: bool) -> bool:
        """Find the final observation's cells, and say whether its value counts."""
        if not (last and buffer.ending[0] == TERMINATED):
            counts = self.truncation.bootstraps or not last
            if counts and self.update_every != WHOLE_EPISODES:
                # So that a model can tell where the step led.
                self.locator.add_cell(buffer.observations[t], buffer.masks[t])
            if self.locator.locate(buffer.observations[t], buffer.masks[t], buffer.places, t):
                return counts and any_legal(buffer.masks[t])
            if counts:
                buffer.step[0] = t
                raise ComponentError(messages.BAD_CELL)
        for k in range(buffer.places.shape[1]):
            buffer.places[t, k] = -1
        return False

    def update_table(self, episode: Episode) -> None:
        """Run the estimator, and check all that it has changed."""
        if self.writes_arrays:  # An earlier segment may have had the first visit, and logged it.
            for t in range(len(episode.actions)):
                for cell in episode.places[t]:
                    self.table.remember(cell, episode.actions[t])
        self.estimator.update(self.table, episode)
        if not self.table.changes_are_valid():
            raise ComponentError(messages.BAD_UPDATE)

    def build_episode(self, buffer: EpisodeBuffer, first: int, start: int, stop: int) -> Episode:
        """The steps from `first` to `stop`, of which those from `start` are new."""
        last = buffer.is_over() and stop == buffer.length[0]
        return Episode(
            int(buffer.number[0]) + self.age,
            self.gamma,
            buffer.observations[first:stop],
            buffer.cells[first:stop],
            buffer.actions[first:stop],
            self.rewards[first:stop],
            self.first_visits.first_pair[first:stop],
            self.first_visits.first_cell[first:stop],
            buffer.behaviour[first:stop],
            self.target.probabilities[first:stop],
            buffer.places[first : stop + 1],
            buffer.masks[first : stop + 1],
            buffer.rewards[first:stop],
            buffer.observations[stop],
            bool(last and buffer.ending[0] == TERMINATED),
            bool(self.bootstraps[0]),
            self.discounts[first:stop],
            self.rng,
            float(self.final_value[0]),
            self.final_probabilities,
            bool(last),
            start - first,
        )
