"""Model-based control: count what followed each pair, and run value iteration on those counts."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import (
    Axes,
    Bools,
    ComponentError,
    Episode,
    Floats,
    Ints,
    Scalar,
    Table,
    Task,
    array_field,
    compilable,
)
from ...core.returns import discounted_return
from ...core.table import MIN_VARIANCE
from ..spaces import is_categorical
from .exploration_bonus import BONUS_DISCOUNT, ExplorationBonus
from .model_states import BONUS, NEXT, VALUE, VISITS, ModelStates
from .transitions import LENGTH, MEAN_REWARD, REWARD_DEVIATIONS, START, TRIES

BACKUPS_PER_STEP, WORK_PER_STEP = 5, 400
"""A step pays for so many backups of a state, or for reading so many outcomes if that is less."""
LONG_RUN_DISCOUNT = 0.9999
"""As good as none, but it keeps values finite where the counts show no way between states."""
MAX_REWARD = 1e50
TOO_LARGE = "The estimator {estimator} cannot plan with a reward of more than 1e50 in size."
STEPS, PLANNED, LONGEST = range(3)


@compilable(strict=True)
@attrs.define(eq=False)
class Planning(ModelStates):
    """Certainty-equivalent planning, which explores towards what it does not know.

    Every few steps it backs up the latest states, and then other known states in turn:

        Q(s, a) = the mean reward of (s, a) + gamma x the mean of V over the states that followed
        V(s) = the highest Q(s, a) of a legal, tried action, less what it may owe to luck

    A state of the model is a cell together with its mask. So an action that is legal only at
    times, or only after some other action, counts just as often as it is on offer.

    The table holds these plain values, for `act`. Beside them it backs up exploration bonuses, by
    which the improver `bonus` explores. In a task that never ends this is relative value iteration,
    and in a game it is minimax. It has no options, and the units of the reward do not matter.
    """

    exploration: ExplorationBonus = array_field()
    bonuses: Floats = array_field()
    """The table's column "bonus"."""
    policy_values: Floats = array_field()
    """The column of that name, if it is to evaluate a given policy; or no rows."""
    candidates: Bools = array_field()
    """The actions among which the state that is being backed up may choose."""
    action_durations: Floats = array_field()
    """The same as `durations`, for each action of the cell that is being backed up."""
    clock: Floats = array_field()
    """The steps of this episode, the duration planned at its start, and the longest episode."""
    cursor: Scalar[Ints] = array_field()
    """Where the sweep through `known` stands."""
    credit: Scalar[Ints] = array_field()
    """The work that may still be done; negative after a large backup."""
    value_sum: Scalar[Floats] = array_field()
    first_reward: Scalar[Floats] = array_field()
    """In a continuing task rewards are measured from this, so that a constant makes no odds."""
    gamma: float = attrs.field(init=False, repr=False, default=1.0)
    continuing: bool = attrs.field(init=False, repr=False, default=False)

    update_every: ClassVar[int] = 5
    lookback: ClassVar[int] = 1
    supports: ClassVar[tuple[str, ...]] = ("continuing", "games")
    bootstraps: ClassVar[bool] = True
    converges_to: ClassVar[str] = "optimum"

    def defaults(self, axes: Axes) -> dict[str, str]:
        return {"improver": "bonus"} | ({} if is_categorical(axes) else {"discretizer": "seen"})

    def setup(self, task: Task) -> None:
        super().setup(task)
        self.gamma, self.continuing = task.gamma, task.continuing
        self.exploration, self.bonuses = ExplorationBonus(), task.column("bonus")
        self.policy_values = np.zeros((0, task.actions))
        if task.evaluates_policy:
            self.policy_values = task.column("policy_values")
        self.candidates = np.zeros(task.actions, bool)
        self.action_durations, self.clock = np.zeros(task.actions), np.zeros(3)
        self.cursor, self.credit = np.zeros(1, np.int64), np.zeros(1, np.int64)
        self.value_sum, self.first_reward = np.zeros(1), np.zeros(1)

    def update(self, table: Table, episode: Episode) -> None:
        length = len(episode.actions)
        self.model.require_room(length)  # The counts cannot be taken back, so first what can fail.
        for reward in episode.raw_rewards:
            if abs(reward) > MAX_REWARD:
                raise ComponentError(TOO_LARGE)
        for t in range(episode.start, length):
            self.observe(episode, t)

        new_steps = length - episode.start
        self.credit[0] = min(self.credit[0], 0) + WORK_PER_STEP * new_steps
        for k in range(1 + BACKUPS_PER_STEP * new_steps):
            # The latest states come first, but must leave the sweep its share of the work.
            latest = k < length and self.credit[0] > WORK_PER_STEP * new_steps // 2
            cell = int(episode.cells[length - 1 - k]) if latest else self.next_in_sweep()
            self.back_up_state(table, cell)
            if self.credit[0] <= 0:
                break

    def observe(self, episode: Episode, t: int) -> None:
        """Add step t to the model."""
        cell, action, known = int(episode.cells[t]), int(episode.actions[t]), self.known_count[0]
        if self.states[cell, VISITS] == 0:
            if self.continuing and known == 0:
                self.first_reward[0] = episode.raw_rewards[t]
            self.states[cell, VALUE] = self.offset()
            self.value_sum[0] += self.states[cell, VALUE]
            self.known[known], self.known_count[0] = cell, known + 1
        self.states[cell, VISITS] += 1
        if t == 0:
            first = self.state_of(cell, episode.masks[0])
            self.clock[STEPS], self.clock[PLANNED] = 0, self.durations[first]
        self.clock[STEPS] += 1
        self.clock[LONGEST] = max(self.clock[LONGEST], self.clock[STEPS])

        final, after = t + 1 == len(episode.actions), self.end
        if episode.bootstraps or not final or self.is_cut_by_exploration(episode):
            after = self.state_of(int(episode.places[t + 1, 0]), episode.masks[t + 1])
            cut = final and episode.bootstraps and (episode.last or self.continuing)
            if cut and self.states[after, VISITS] > 0:
                self.stand_in[0] = after
        reward = float(episode.raw_rewards[t] - self.first_reward[0])
        self.exploration.note_step(reward, self.model.rewards[cell, action, TRIES] == 0)
        self.model.count(cell, action, reward, 2 * after + int(episode.discounts[t] < 0))

    def is_cut_by_exploration(self, episode: Episode) -> bool:
        """Whether a time limit ended the episode, although the plan would have kept within it.

        If such a cut counted as an end, it would discount every step on which it might fall. An
        episode that is truncated before others were has some other cause, and is a real end.
        """
        t, clock = len(episode.actions), self.clock
        needless = self.gamma == 1 and clock[PLANNED] < clock[STEPS] == clock[LONGEST]
        return needless and episode.places[t, 0] >= 0 and bool(episode.masks[t].any())

    def next_in_sweep(self) -> int:
        """The known cells in turn, from the latest discovered, which tend to lie furthest on."""
        if self.cursor[0] == 0:
            self.cursor[0] = self.known_count[0]
            self.exploration.end_sweep()
        self.cursor[0] -= 1
        return int(self.known[self.cursor[0]])

    def back_up_state(self, table: Table, cell: int) -> None:
        """Back up each of the cell's actions, and from those each of its states."""
        exploration, offset = self.exploration, self.offset()
        log_visits = math.log(math.e + self.states[cell, VISITS])
        longest, state = float(self.durations[cell]), int(self.links[cell, NEXT])
        while state:
            longest, state = max(longest, self.durations[state]), int(self.links[state, NEXT])
        for action in range(self.legal.shape[1]):
            tries = float(self.model.rewards[cell, action, TRIES])
            if tries > 0:
                q, variance, later_bonus = self.expected_update(cell, action, longest)
                bonus = exploration.of_tried(tries, variance, log_visits, later_bonus)
                table.assign(cell, action, q - offset, tries, variance / tries + MIN_VARIANCE)
                self.bonuses[cell, action] = bonus
        before, state = float(self.states[cell, VALUE]), cell
        while True:
            self.choose(table, cell, state)
            state = int(self.links[state, NEXT])
            if state == 0:
                break
            self.credit[0] -= self.legal.shape[1]
        self.value_sum[0] += self.states[cell, VALUE] - before

    def choose(self, table: Table, cell: int, state: int) -> None:
        """Give a state the value, the duration and the bonus of its best legal actions."""
        best, best_with_bonus, any_untried = -1, -math.inf, False
        legal = self.legal[state]
        if len(self.policy_values):
            self.follow_policy(cell, legal)
            legal = self.candidates
        for action in range(len(legal)):
            if legal[action] and self.model.rewards[cell, action, TRIES] > 0:
                q = float(table.values[cell, action])
                best = action if best < 0 or q > table.values[cell, best] else best
                best_with_bonus = max(best_with_bonus, q + self.bonuses[cell, action])
            elif legal[action]:
                any_untried = True
                table.remember(cell, action)  # It may have a value from `start_from`.
                self.bonuses[cell, action] = self.exploration.of_untried()
        value = float(self.states[cell, VALUE])
        if best >= 0:
            value = self.state_value(table, cell, legal, best)
            self.durations[state] = self.action_durations[best]
        self.states[state, VALUE], self.states[state, VISITS] = value, self.states[cell, VISITS]
        bonus = self.exploration.of_untried() if any_untried else best_with_bonus - value
        self.states[state, BONUS] = bonus
        self.exploration.note_value(value)

    def follow_policy(self, cell: int, legal: Bools) -> None:
        """Make the given policy's action the only one of the `candidates`."""
        values, best = self.policy_values[cell], -1
        for action in range(len(legal)):
            if legal[action] and (best < 0 or values[action] > values[best]):
                best = action
        for action in range(len(legal)):
            self.candidates[action] = action == best

    def state_value(self, table: Table, cell: int, mask: Bools, best: int) -> float:
        """The best action's value, averaged with those that are within noise of it.

        The highest of several noisy values is too high (Sutton & Barto, section 6.7), and planning
        would seek out such luck. An action counts half at a gap of half a standard error.
        """
        values, variances = table.values[cell], table.variances[cell]
        shortfall = weights = 0.0
        for action in range(len(values)):
            if mask[action] and self.model.rewards[cell, action, TRIES] > 0:
                gap = float(values[best] - values[action])
                z_squared = 4 * gap * gap / float(variances[best] + variances[action])
                if z_squared < 30:
                    weight = 1 / (1 + z_squared * z_squared)
                    shortfall, weights = shortfall + weight * gap, weights + weight
        return float(values[best]) - shortfall / weights

    def expected_update(self, cell: int, action: int, planned: float) -> tuple[float, float, float]:
        """Over the pair's outcomes: the mean and variance of R + gamma V, and the mean bonus.

        `planned` is the duration of the present plan from that cell.
        """
        model, states = self.model, self.states
        start = int(model.lists[cell, action, START])
        length = int(model.lists[cell, action, LENGTH])
        undiscounted = self.gamma == 1 and not self.continuing
        total = mean = square = bonus = duration = 0.0
        for i in range(start, start + length):
            after = int(model.outcomes[i]) >> 1
            if states[after, VISITS] == 0:
                after = int(self.stand_in[0])
            count, value = float(model.counts[i]), float(states[after, VALUE])
            total += count
            mean += count * (-value if model.outcomes[i] & 1 else value)
            square += count * value * value
            bonus += count * states[after, BONUS]
            if undiscounted:
                duration += count * self.durations[after]
        self.credit[0] -= 4 + length
        rewards, mean = model.rewards[cell, action], mean / total
        reward = float(rewards[MEAN_REWARD])
        variance = (
            max(square / total - mean * mean, 0.0) + rewards[REWARD_DEVIATIONS] / rewards[TRIES]
        )
        q = discounted_return(reward, LONG_RUN_DISCOUNT if self.continuing else self.gamma, mean)
        if undiscounted:
            self.action_durations[action] = duration = 1 + duration / total
            q -= self.cost_of_delay(duration - planned, reward, mean)
        return q, float(variance), BONUS_DISCOUNT * bonus / total

    def cost_of_delay(self, delay: float, reward: float, next_value: float) -> float:
        """What keeps an undiscounted plan from dawdling.

        An action that would take `delay` more steps than its state's present plan loses a small
        share of its value, and so must be better by that margin. Once it is part of the plan it
        delays nothing, so a long way to a reward keeps its whole value. But a circle takes longer
        at every backup. So it loses any value that luck once gave it, until it is worth 0.
        """
        share = min(max(delay, 0.0), 1.0) * self.exploration.margin()
        return share * (next_value if reward == 0 else abs(next_value))

    def offset(self) -> float:
        """In a continuing task, the mean value, which converges to the best reward per step."""
        return self.value_sum[0] / max(self.known_count[0], 1) if self.continuing else 0.0

    def confidence(self, table: Table, cells: Ints) -> Floats:
        from .resampling import confidence_in_greedy_actions

        return confidence_in_greedy_actions(self, self.exploration, self.gamma, table)[cells]

    def report(self, table: Table) -> list[str]:
        states, cells = self.known_states()
        untried = (self.legal[states] & (self.model.rewards[cells, :, TRIES] == 0)).sum()
        return [f"The model knows {len(states):,} states, which have {untried:,} untried actions."]
