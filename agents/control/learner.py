"""The learner: it hands the buffer's steps to the estimator, whoever played them."""

from collections.abc import Callable

import attrs
import numpy as np

from ...core import ComponentError, Episode, ReturnEstimator, Table, TaskKind, compilable
from ...core.arrays import Bools, CompileTimeConstant, Floats, Ints, Scalar
from ...core.returns import discounted_return, is_first_visit
from . import messages
from .actor import any_legal
from .buffer import TERMINATED, EpisodeBuffer, scalar
from .locator import Locator
from .policy import Policy

WHOLE_EPISODES = 2**62
"""The `update_every` of an estimator that learns only at an episode's end."""
VALUED, ALL = range(2)


@compilable(strict=True)
@attrs.frozen(eq=False)
class Learner:
    """Prepares an `Episode` from the buffer, lets the estimator update the table, and checks it."""

    table: Table
    estimator: ReturnEstimator
    rng: np.random.Generator
    """The estimator's generator."""
    update_every: int
    lookback: int
    """How many earlier steps the estimator wants to see again before each segment."""
    locator: Locator
    admit: Callable[[Floats], None]
    refine: Callable[[Table, Episode], None]
    behaviour: Policy
    """The agent's own policy, on average over its random draws."""
    target: Policy
    """The policy that is evaluated. On-policy, it is `behaviour`."""
    gamma: float
    age: int
    """The episodes that values inherited through `start_from` count for."""
    kind: TaskKind
    admits: CompileTimeConstant[bool]
    off_policy: CompileTimeConstant[bool]
    writes_arrays: CompileTimeConstant[bool]
    """Whether it learns in segments, and may write straight into arrays, unseen by the table."""
    bootstraps_at_limit: bool
    discards_at_limit: bool

    rewards: Floats
    discounts: Floats
    target_probabilities: Floats
    first_pair: Bools
    first_cell: Bools
    # Where this episode has been: as flags, and as a list of `visit_count` pairs.
    visited_pairs: CompileTimeConstant[Bools]
    visited_cells: Bools
    visit_list: CompileTimeConstant[Ints]
    visit_count: Scalar[Ints]
    # Of the final observation.
    final_probabilities: CompileTimeConstant[Floats]
    final_value: Scalar[Floats] = attrs.Factory(lambda: scalar(0.0))
    bootstraps: Scalar[Bools] = attrs.Factory(lambda: scalar(False))
    cuts: Ints = attrs.Factory(lambda: np.zeros(2, np.int64))
    """How many episodes were cut short in a state with a value, and how many since the first."""

    def steps_until_update(self, buffer: EpisodeBuffer) -> int:
        waiting = 0 if buffer.is_over() else buffer.length[0] - buffer.learned[0]
        return self.update_every - int(waiting)

    def update_is_due(self, buffer: EpisodeBuffer) -> bool:
        waiting = buffer.length[0] - buffer.learned[0]
        if not buffer.is_over():
            return waiting >= self.update_every
        return waiting > 0 and (buffer.ending[0] == TERMINATED or not self.discards_at_limit)

    def learn(self, buffer: EpisodeBuffer) -> None:
        """Update the table from the next segment. If that fails, `table.undo` takes it back."""
        start = int(buffer.learned[0])
        stop = start + min(self.update_every, int(buffer.length[0]) - start)
        self.table.undo_log.open()

        if self.admits or not buffer.from_actor[0]:
            self.locate_steps(buffer, start, stop)
        self.find_first_visits(buffer, start, stop)
        self.copy_rewards_and_discounts(buffer, start, stop)
        self.behaviour.clear_cache()
        if self.off_policy:
            self.compute_target_probabilities(buffer, start, stop)
        self.compute_bootstrap(buffer, start, stop)

        episode = self.build_episode(buffer, max(0, start - self.lookback), start, stop)
        if self.writes_arrays:
            self.remember_steps(episode)
        self.estimator.update(self.table, episode)

        if not self.table.changes_are_valid():
            raise ComponentError(messages.BAD_UPDATE)
        self.table.undo_log.close()
        buffer.learned[0] = stop

    def finish_episode(self, buffer: EpisodeBuffer) -> None:
        """Count the episode's visit to each of its cells, and let the discretizer refine them."""
        for i in range(self.visit_count[0]):
            cell, action = self.visit_list[i, 0], self.visit_list[i, 1]
            self.table.visits[cell] += self.visited_cells[cell]
            self.visited_cells[cell] = self.visited_pairs[cell, action] = False
        self.visit_count[0], length = 0, int(buffer.learned[0])
        if length > 0:
            self.refine(self.table, self.build_episode(buffer, 0, 0, length))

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
            self.first_pair[first:stop],
            self.first_cell[first:stop],
            buffer.behaviour[first:stop],
            self.target_probabilities[first:stop],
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

    def locate_steps(self, buffer: EpisodeBuffer, start: int, stop: int) -> None:
        for t in range(start, stop):
            buffer.step[0] = t
            self.admit(buffer.observations[t])
            if not self.locator.locate(buffer.observations[t], buffer.places, t):
                raise ComponentError(messages.BAD_CELL)

    def find_first_visits(self, buffer: EpisodeBuffer, start: int, stop: int) -> None:
        """Fill `first_pair` and `first_cell`, and list and log each pair that is new."""
        count = int(self.visit_count[0])
        for t in range(start, stop):
            action, first_pair, first_cell = buffer.actions[t], False, False
            # Of several cells the first decides, so it goes last.
            for k in range(buffer.places.shape[1] - 1, -1, -1):
                cell, first_cell = buffer.places[t, k], False
                first_pair = is_first_visit(self.visited_pairs, cell, action)
                if first_pair:
                    first_cell, self.visited_cells[cell] = not self.visited_cells[cell], True
                    self.visit_list[count, 0], self.visit_list[count, 1] = cell, action
                    self.visit_count[0] = count = count + 1
                    self.table.remember(cell, action)
            self.first_pair[t], self.first_cell[t] = first_pair, first_cell

    def remember_steps(self, episode: Episode) -> None:
        """Log the pairs of a segment, which earlier segments may have visited first."""
        for t in range(len(episode.actions)):
            for cell in episode.places[t]:
                self.table.remember(cell, episode.actions[t])

    def copy_rewards_and_discounts(self, buffer: EpisodeBuffer, start: int, stop: int) -> None:
        first = max(0, start - 1)  # From the step that held the last bootstrap.
        paid, rewards = buffer.rewards[first:stop], self.rewards[first:stop]
        discounts = self.discounts[first:stop]
        for i in range(min(len(paid), len(rewards), len(discounts))):  # So it needs no checks.
            rewards[i] = paid[i]
            discounts[i] = self.kind.discount(self.gamma, buffer.observations, first + i)

    def compute_target_probabilities(self, buffer: EpisodeBuffer, start: int, stop: int) -> None:
        """The target's probability of each action taken. The behaviour must cover the target."""
        behaviour, target = self.behaviour, self.target
        target.clear_cache()
        if start == 0:
            target.begin(int(buffer.number[0]))
        for t in range(start, stop):
            buffer.step[0] = t
            wanted = target.probabilities[target.lookup_probabilities(buffer, t)]
            self.target_probabilities[t] = wanted[buffer.actions[t]]
            if buffer.from_own_policy[0]:
                offered = behaviour.probabilities[behaviour.lookup_probabilities(buffer, t)]
                for a in range(len(wanted)):
                    if wanted[a] > 0 and offered[a] == 0:
                        raise ComponentError(messages.NO_COVERAGE)

    def compute_bootstrap(self, buffer: EpisodeBuffer, start: int, stop: int) -> None:
        """Value the final observation, if that counts, and add it to the last reward."""
        last = buffer.is_over() and stop == buffer.length[0]
        self.bootstraps[0], self.final_value[0] = self.locate_final(buffer, stop, last), 0.0
        if self.bootstraps[0]:
            row = self.row_to_bootstrap_from(buffer, stop) if last else stop
            value = self.target.state_value(buffer, row, self.final_probabilities)
            reward, discount = buffer.rewards[stop - 1], self.discounts[stop - 1]
            self.final_value[0] = value
            self.rewards[stop - 1] = discounted_return(reward, discount, value)

    def locate_final(self, buffer: EpisodeBuffer, t: int, last: bool) -> bool:
        """Find the final observation's cells, and say whether its value counts."""
        if not (last and buffer.ending[0] == TERMINATED):
            counts = self.bootstraps_at_limit or not last
            if counts and self.update_every != WHOLE_EPISODES:
                self.admit(buffer.observations[t])  # So that a model can tell where the step led.
            if self.locator.locate(buffer.observations[t], buffer.places, t):
                return counts and any_legal(buffer.masks[t])
            if counts:
                buffer.step[0] = t
                raise ComponentError(messages.BAD_CELL)
        for k in range(buffer.places.shape[1]):
            buffer.places[t, k] = -1
        return False

    def row_to_bootstrap_from(self, buffer: EpisodeBuffer, t: int) -> int:
        """The row of the buffer whose value stands for what a time limit has cut off.

        That is row t, unless no action has ever been taken there. Such a state has no value, and
        reading it as 0 would teach the agent to seek or shun it. So the latest final state that
        had a value stands in, from the buffer's last row.

        Where that keeps happening, the observations show the time, and the limit is the task's own
        end. So a whole episode's last discount shrinks by the share of such cuts.
        """
        spare, tried = len(buffer.actions) - 1, False
        for a in range(len(self.final_probabilities)):
            tried |= buffer.masks[t, a] and self.table.count(buffer.places[t], a) > 0
        if self.kind.players > 1 or not (tried or self.cuts[VALUED]):
            return t
        self.cuts[VALUED] += tried
        self.cuts[ALL] += 1
        if self.update_every == WHOLE_EPISODES and self.kind.ends:
            self.discounts[t - 1] *= self.cuts[VALUED] / self.cuts[ALL]
        if not tried:
            return spare
        for axis in range(buffer.observations.shape[1]):
            buffer.observations[spare, axis] = buffer.observations[t, axis]
        for k in range(buffer.places.shape[1]):
            buffer.places[spare, k] = buffer.places[t, k]
        for a in range(len(self.final_probabilities)):
            buffer.masks[spare, a] = buffer.masks[t, a]
        return t
