"""The states of a planner's model, each of which is a cell together with a mask."""

from typing import Self

import attrs
import numpy as np

from ...core import Bools, CompileTimeConstant, Floats, Ints, Scalar, Task, array_field
from .transitions import TransitionCounts, grown

MAX_MASKS = 256
"""Of one cell. A further mask counts as the one of these that is most like it."""
VALUE, BONUS, VISITS = range(3)
CELL, NEXT = range(2)
BY_STATE = ("legal", "states", "durations", "links")
"""The arrays that have a row for each state."""


@attrs.define(eq=False)
class ModelStates:
    """The base of `Planning`: it numbers the states, and holds what is known about each."""

    model: TransitionCounts = array_field()
    """An outcome is twice the next state, plus 1 if the turn passed."""
    # By state. A cell with the first mask that it showed has the cell's own number. The state
    # `end` comes next and is terminal, and then come the cells with their other masks.
    legal: Bools = array_field()
    states: CompileTimeConstant[Floats] = array_field()
    """Its value, its bonus, and how many steps have been taken from its cell."""
    durations: Floats = array_field()
    """At gamma 1, how many steps the plan expects to take from there."""
    links: CompileTimeConstant[Ints] = array_field()
    """Its cell, if that is not its own number, and the cell's next state or 0."""
    state_count: Scalar[Ints] = array_field()
    known: Ints = array_field()
    """The cells that steps have been taken from, in the order of discovery."""
    known_count: Scalar[Ints] = array_field()
    stand_in: Scalar[Ints] = array_field()
    """The state whose value stands for one that has been seen only as a time limit struck."""
    end: int = attrs.field(init=False, repr=False, default=0)

    def setup(self, task: Task) -> None:
        self.end, rows = task.cells, task.cells + 1
        self.model = TransitionCounts.empty(task.cells, task.actions)
        self.legal, self.states = np.zeros((rows, task.actions), bool), np.zeros((rows, 3))
        self.durations, self.links = np.zeros(rows), np.zeros((rows, 2), np.int64)
        self.known, self.known_count = np.zeros(task.cells, np.int64), np.zeros(1, np.int64)
        self.state_count, self.stand_in = np.full(1, rows), np.full(1, self.end)
        self.states[self.end, VISITS] = 1

    def enlarge_from(self, smaller: Self) -> None:
        """The new cells go before the state `end`, so that it and all later states move up."""
        end, added = smaller.end, self.end - smaller.end
        for name in BY_STATE:
            setattr(self, name, np.insert(getattr(smaller, name), [end] * added, 0, axis=0))
        self.links[self.links[:, NEXT] > 0, NEXT] += added
        outcomes = smaller.model.outcomes
        self.model.outcomes = np.where(outcomes < 2 * end, outcomes, outcomes + 2 * added)
        self.stand_in = smaller.stand_in + added * (smaller.stand_in >= end)
        self.state_count = smaller.state_count + added

    def reserve(self, steps: int) -> None:
        self.model.reserve(steps)
        most = 1 + self.end * min(MAX_MASKS, 2 ** self.legal.shape[1])
        used = int(self.state_count[0])
        if len(self.legal) < min(used + 2 * steps, most):  # A step has a state at either end.
            rows = min(used + used // 8 + 4 * steps, most)
            for name in BY_STATE:
                setattr(self, name, grown(getattr(self, name), used, rows))

    def state_of(self, cell: int, mask: Bools) -> int:
        """The number of the cell's state with this mask, which is added if it is new."""
        state, nearest, fewest = cell, cell, len(mask) + 1
        for number in range(1, MAX_MASKS + 1):
            differences = offered = 0
            for a in range(len(mask)):
                differences += int(mask[a] != self.legal[state, a])
                offered += int(self.legal[state, a])
            if differences == 0 or offered == 0:
                for a in range(len(mask)):
                    self.legal[state, a] = mask[a]
                return state
            if differences < fewest:
                nearest, fewest = state, differences
            if self.links[state, NEXT] == 0 and number < MAX_MASKS:
                new = self.links[state, NEXT] = int(self.state_count[0])
                self.state_count[0], self.links[new, CELL] = new + 1, cell
                for column in range(self.states.shape[1]):  # Until its first backup.
                    self.states[new, column] = self.states[cell, column]
            state = int(self.links[state, NEXT])
        return nearest

    def known_states(self) -> tuple[Ints, Ints]:
        """The states of the `known` cells, starting with those cells' own, and the cell of each."""
        known = self.known[: self.known_count[0]]
        others = np.arange(self.end + 1, self.state_count[0])
        others = others[np.isin(self.links[others, CELL], known)]
        return np.append(known, others), np.append(known, self.links[others, CELL])
