"""The one loop: Monte Carlo control (Sutton & Barto, chapter 5). Both engines run this code."""

import math
from typing import Any

import attrs

from ...core import ComponentError, Discretizer, Episode, ReturnEstimator, Table, compilable
from ...core.arrays import Baked, Bools, Floats, Ints
from ..recipes.settings import Rules
from ..runtime import faults
from ..runtime.streams import Streams
from .abilities import World
from .history import History
from .policy import Policy
from .trace import Trace

# The entries of `Loop.clock`. `run` stops at episode GOAL, or once it has taken BUDGET steps.
EPISODE, STEP, PHASE, GOAL, BUDGET = range(5)
# The phases. An episode can be dropped while PLAYING, and taken back while UPDATING.
PLAYING, UPDATING, CLOSING = range(3)


@compilable
@attrs.define(eq=False)
class Loop:
    world: World
    discretizer: Discretizer
    refine: Any
    estimator: ReturnEstimator
    behaviour: Policy
    target: Policy
    """The policy that is evaluated. On-policy, it is `behaviour`."""
    table: Table
    rules: Rules
    streams: Streams
    history: History
    trace: Trace
    observation: Baked[Floats]
    mask: Baked[Bools]
    asked_masks: Baked[Bools]
    """For each cell, the mask with which the policies were last asked."""
    clock: Ints

    def run(self) -> None:
        rules, clock = self.rules, self.clock
        while clock[EPISODE] < clock[GOAL] and clock[BUDGET] > 0:
            number = int(clock[EPISODE])
            length, total, truncated, epsilon = self.play(number)
            episode = self.trace.episode(number, rules.gamma, length)
            learns = rules.learning and not (truncated and rules.discard)
            if learns:
                self.learn(episode)
            clock[PHASE] = CLOSING
            self.history.write(number, total, length, truncated, epsilon)
            self.streams.mark()
            clock[EPISODE] += 1
            clock[BUDGET] -= length
            if learns:
                self.trace.count_visits(self.table)
                self.refine(self.table, episode)
            clock[PHASE] = PLAYING

    def play(self, number: int) -> tuple[int, float, bool, float]:
        """Generate an episode. Returns its length, its return, if it was cut short, and epsilon."""
        rules, trace = self.rules, self.trace
        t, total, epsilon, truncated = 0, 0.0, math.nan, False
        self.begin(number)
        while True:
            cell = self.locate(t, number)
            if truncated:
                trace.rewards[t - 1] += rules.gamma * self.target.value(cell)
                break
            if t == 0 and rules.learning:
                epsilon = self.behaviour.exploration(self.behaviour.choice(cell, self.mask, number))
            action = self.choose(t, cell, number)
            trace.actions[t] = action
            reward, terminated, cut = self.world.step(action, self.observation, self.streams.env)
            trace.rewards[t] = reward
            if not math.isfinite(trace.rewards[t]):
                raise ComponentError(faults.BAD_REWARD)
            total += trace.rewards[t]
            t += 1
            if not trace.observe(t, self.observation):
                raise ComponentError(faults.BAD_OBSERVATION)
            truncated = not terminated and (bool(cut) or t == rules.max_steps)
            if terminated or (truncated and not (rules.bootstrap and rules.learning)):
                break
        return t, total, truncated, epsilon

    def begin(self, number: int) -> None:
        rules, rng = self.rules, self.streams.env
        self.clock[STEP] = 0
        self.trace.clear()
        if number == 0 and rules.opening_action >= 0:
            for axis in range(len(self.observation)):
                self.observation[axis] = rules.opening_observation[axis]
            self.world.reset_to(self.observation, rng)
        elif rules.start_anywhere:
            self.world.reset_anywhere(self.observation, rng)
        else:
            self.world.reset(self.observation, rng)
        if not self.trace.observe(0, self.observation):
            raise ComponentError(faults.BAD_OBSERVATION)
        if rules.learning:
            self.behaviour.begin_episode(number, self.streams.policy)
            if rules.off_policy:
                self.target.begin_episode(number, self.streams.policy)

    def locate(self, t: int, number: int) -> int:
        """The cell of observation t, with the policies' probabilities there made ready."""
        self.clock[STEP] = t
        found = self.discretizer.cell(self.observation)
        if not (0 <= found < len(self.table.visits) and found == int(found)):
            raise ComponentError(faults.BAD_CELL)
        cell = int(found)
        new = self.trace.enter(t, cell)
        if self.rules.masks and self.read_mask(cell):
            new = True
        if new and self.rules.learning:
            if not self.behaviour.ask(cell, self.mask, number):
                raise ComponentError(faults.BAD_BEHAVIOUR)
            if self.rules.off_policy:
                if not self.target.ask(cell, self.mask, number):
                    raise ComponentError(faults.BAD_TARGET)
                if not self.behaviour.covers(self.target, cell):
                    raise ComponentError(faults.NO_COVERAGE)
        return cell

    def read_mask(self, cell: int) -> bool:
        """Whether the legal actions differ from those last seen in the cell."""
        mask, changed, possible = self.mask, False, False
        for a in range(len(mask)):
            mask[a] = True
        self.world.legal_actions(self.observation, mask)
        for a in range(len(mask)):
            changed, possible = changed or mask[a] != self.asked_masks[cell, a], possible or mask[a]
            self.asked_masks[cell, a] = mask[a]
        if not possible:
            raise ComponentError(faults.NO_ACTION)
        return changed

    def choose(self, t: int, cell: int, number: int) -> int:
        rules = self.rules
        if not rules.learning:
            return self.table.best_action(cell, self.mask, rules.untried_is_zero)
        if t == 0 and number == 0 and rules.opening_action >= 0:
            action, chance = rules.opening_action, 1.0
            if not self.mask[action]:
                raise ComponentError(faults.ILLEGAL_OPENING)
        elif t == 0 and rules.any_first_action:
            action, chance = self.any_action()
        else:
            action = self.behaviour.draw(cell)
            chance = self.behaviour.chances[cell, action]
        self.trace.behaviour[t] = chance
        self.trace.target[t] = self.target.chances[cell, action] if rules.off_policy else chance
        return action

    def any_action(self) -> tuple[int, float]:
        """A legal action drawn uniformly, and its probability."""
        action, legal = 0, 0
        for a in range(len(self.mask)):
            if self.mask[a]:
                legal += 1
                if self.streams.policy.random() * legal < 1:
                    action = a
        return action, 1 / legal

    def learn(self, episode: Episode) -> None:
        self.trace.find_first_pairs(len(episode.cells))
        self.trace.back_up(self.table)
        self.clock[PHASE] = UPDATING
        self.estimator.update(self.table, episode)
        t = self.trace.spoiled(self.table)
        if t >= 0:
            self.clock[STEP] = t
            raise ComponentError(faults.BAD_UPDATE)

    def recover(self) -> None:
        """After an exception: be as at the end of the last finished episode."""
        if self.clock[PHASE] == UPDATING:
            self.trace.restore(self.table)
        self.streams.rewind()
        self.clock[PHASE] = PLAYING
