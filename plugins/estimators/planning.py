"""Model-based control: count what followed each pair, and run value iteration on those counts."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import Axes, ComponentError, Episode, Table, Task, array_field, compilable
from ...core.arrays import Bools, CompileTimeConstant, Floats, Ints, Scalar
from ...core.returns import discounted_return
from ...core.table import MIN_VARIANCE
from ..spaces import is_categorical
from .exploration_bonus import BONUS_DISCOUNT, ExplorationBonus
from .transitions import LENGTH, MEAN_REWARD, REWARD_DEVIATIONS, START, TRIES, TransitionCounts

BACKUPS_PER_STEP, WORK_PER_STEP = 5, 400
"""A step pays for so many backups of a state, or for reading so many outcomes if that is less."""
LONG_RUN_DISCOUNT = 0.9999
"""As good as none, but it keeps values finite where the counts show no way between states."""
IDLE_DISCOUNT = 0.9995
MAX_REWARD = 1e50
TOO_LARGE = "The estimator {estimator} cannot plan with a reward of more than 1e50 in size."
VALUE, BONUS, VISITS = range(3)


@compilable
@attrs.define(eq=False)
class Planning:
    """Certainty-equivalent planning, which explores towards what it does not know.

    Every few steps it backs up the latest states, and then other known states in turn:

        Q(s, a) = the mean reward of (s, a) + gamma x the mean of V over the states that followed
        V(s) = the highest Q(s, a) of a tried action, less what it may owe to luck

    The table holds these plain values, for `act`. Beside them it backs up exploration bonuses, by
    which the improver `bonus` explores. In a task that never ends this is relative value iteration,
    and in a game it is minimax. It has no options, and the units of the reward do not matter.
    """

    model: TransitionCounts = array_field()
    """An outcome is twice the next cell, plus 1 if the turn passed. The cell `end` is terminal."""
    exploration: ExplorationBonus = array_field()
    bonuses: Floats = array_field()
    """The table's column "bonus"."""
    legal: Bools = array_field()
    """The actions that were legal in each cell at its latest visit."""
    states: CompileTimeConstant[Floats] = array_field()
    """By cell: its value, its bonus, and how many steps have been taken from it."""
    known: Ints = array_field()
    """The cells that steps have been taken from, in the order of discovery."""
    known_count: Scalar[Ints] = array_field()
    cursor: Scalar[Ints] = array_field()
    """Where the sweep through `known` stands."""
    credit: Scalar[Ints] = array_field()
    """The work that may still be done; negative after a large backup."""
    stand_in: Scalar[Ints] = array_field()
    """The cell whose value stands for one that has been seen only as a time limit struck."""
    value_sum: Scalar[Floats] = array_field()
    first_reward: Scalar[Floats] = array_field()
    """In a continuing task rewards are measured from this, so that a constant makes no odds."""
    end: int = attrs.field(init=False, repr=False, default=0)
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
        self.end, self.gamma, self.continuing = task.cells, task.gamma, task.continuing
        self.model = TransitionCounts.empty(task.cells, task.actions)
        self.exploration, self.bonuses = ExplorationBonus(), task.column("bonus")
        self.legal = np.zeros((task.cells, task.actions), bool)
        self.states, self.known = np.zeros((task.cells + 1, 3)), np.zeros(task.cells, np.int64)
        self.states[self.end, VISITS] = 1
        self.known_count, self.cursor, self.credit = (np.zeros(1, np.int64) for _ in range(3))
        self.stand_in = np.full(1, self.end)
        self.value_sum, self.first_reward = np.zeros(1), np.zeros(1)

    def reserve(self, steps: int) -> None:
        self.model.reserve(steps)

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
            self.set_value(cell, self.offset())
            self.known[known], self.known_count[0] = cell, known + 1
        self.states[cell, VISITS] += 1
        for a in range(self.legal.shape[1]):
            self.legal[cell, a] = episode.masks[t, a]

        final, next_cell = t + 1 == len(episode.actions), self.end
        if episode.bootstraps or not final:
            next_cell = int(episode.places[t + 1, 0])
            if final and (episode.last or self.continuing) and self.states[next_cell, VISITS] > 0:
                self.stand_in[0] = next_cell
        reward = float(episode.raw_rewards[t] - self.first_reward[0])
        self.exploration.note_step(reward, self.model.rewards[cell, action, TRIES] == 0)
        self.model.count(cell, action, reward, 2 * next_cell + int(episode.discounts[t] < 0))

    def next_in_sweep(self) -> int:
        """The known cells in turn, from the latest discovered, which tend to lie furthest on."""
        if self.cursor[0] == 0:
            self.cursor[0] = self.known_count[0]
            self.exploration.end_sweep()
        self.cursor[0] -= 1
        return int(self.known[self.cursor[0]])

    def back_up_state(self, table: Table, cell: int) -> None:
        """Back up each of its tried actions, and from those its value and its bonus."""
        exploration, offset = self.exploration, self.offset()
        log_visits = math.log(math.e + self.states[cell, VISITS])
        best, best_with_bonus, any_untried = -1, -math.inf, False
        for action in range(self.legal.shape[1]):
            tries = float(self.model.rewards[cell, action, TRIES])
            if tries > 0:
                q, variance, later_bonus = self.expected_update(cell, action)
                q -= offset
                bonus = exploration.of_tried(tries, variance, log_visits, later_bonus)
                table.assign(cell, action, q, tries, variance / tries + MIN_VARIANCE)
                self.bonuses[cell, action] = bonus
                if self.legal[cell, action]:
                    best = action if best < 0 or q > table.values[cell, best] else best
                    best_with_bonus = max(best_with_bonus, q + bonus)
            elif self.legal[cell, action]:
                any_untried = True
                table.remember(cell, action)  # It may have a value from `start_from`.
                self.bonuses[cell, action] = exploration.of_untried()
        value = self.state_value(table, cell, best) if best >= 0 else self.states[cell, VALUE]
        self.set_value(cell, value)
        self.states[cell, BONUS] = best_with_bonus - value
        if any_untried:
            self.states[cell, BONUS] = exploration.of_untried()
        exploration.note_value(value)

    def state_value(self, table: Table, cell: int, best: int) -> float:
        """The best action's value, averaged with those that are within noise of it.

        The highest of several noisy values is too high (Sutton & Barto, section 6.7), and planning
        would seek out such luck. An action counts half at a gap of half a standard error.
        """
        values, variances = table.values[cell], table.variances[cell]
        shortfall = weights = 0.0
        for action in range(len(values)):
            if self.legal[cell, action] and self.model.rewards[cell, action, TRIES] > 0:
                gap = float(values[best] - values[action])
                z_squared = 4 * gap * gap / float(variances[best] + variances[action])
                if z_squared < 30:
                    weight = 1 / (1 + z_squared * z_squared)
                    shortfall, weights = shortfall + weight * gap, weights + weight
        return float(values[best]) - shortfall / weights

    def expected_update(self, cell: int, action: int) -> tuple[float, float, float]:
        """Over the pair's outcomes: the mean and variance of R + gamma V, and the mean bonus."""
        model, states = self.model, self.states
        start, length = (
            int(model.lists[cell, action, START]),
            int(model.lists[cell, action, LENGTH]),
        )
        total = mean = square = bonus = 0.0
        for i in range(start, start + length):
            next_cell = int(model.outcomes[i]) >> 1
            if states[next_cell, VISITS] == 0:
                next_cell = int(self.stand_in[0])
            count, value = float(model.counts[i]), float(states[next_cell, VALUE])
            total += count
            mean += count * (-value if model.outcomes[i] & 1 else value)
            square += count * value * value
            bonus += count * states[next_cell, BONUS]
        self.credit[0] -= 4 + length
        rewards, mean = model.rewards[cell, action], mean / total
        reward = float(rewards[MEAN_REWARD])
        variance = (
            max(square / total - mean * mean, 0.0) + rewards[REWARD_DEVIATIONS] / rewards[TRIES]
        )
        q = discounted_return(reward, self.discount_after(reward), mean)
        return q, float(variance), BONUS_DISCOUNT * bonus / total

    def discount_after(self, reward: float) -> float:
        """Gamma. But where that is 1, a step that pays nothing is discounted a little.

        Otherwise a circle of such steps would keep for ever any value that luck once gave it. This
        discount fades with the model's error, since a short horizon suits a rough model (Jiang et
        al., The dependence of effective planning horizon on model accuracy, 2015).
        """
        if self.continuing:
            return LONG_RUN_DISCOUNT
        if self.gamma < 1 or reward != 0:
            return self.gamma
        return IDLE_DISCOUNT - 0.3 * min(float(self.exploration.model_error[0]), 0.1)

    def offset(self) -> float:
        """In a continuing task, the mean value, which converges to the best reward per step."""
        return self.value_sum[0] / max(self.known_count[0], 1) if self.continuing else 0.0

    def set_value(self, cell: int, value: float) -> None:
        self.value_sum[0] += value - self.states[cell, VALUE]
        self.states[cell, VALUE] = value

    def confidence(self, table: Table, cells: Ints) -> Floats:
        from .resampling import confidence_in_greedy_actions

        return confidence_in_greedy_actions(self, table, cells)

    def report(self, table: Table) -> list[str]:
        known = self.known[: self.known_count[0]]
        untried = (self.legal[known] & (self.model.rewards[known, :, TRIES] == 0)).sum()
        return [f"The model knows {len(known):,} states, which have {untried:,} untried actions."]
