"""From an observation to an action: the `Locator` finds its cells, and the `Policy` chooses."""

import math
import sys
from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import (
    Bools,
    Choice,
    CompileTimeConstant,
    ComponentError,
    Floats,
    Ints,
    Scalar,
    Table,
    compilable,
)
from ...core.spaces.probabilities import TOLERANCE
from . import messages
from .buffer import EpisodeBuffer, scalar

LARGEST_FLOAT = sys.float_info.max


@compilable(strict=True)
@attrs.frozen
class Absent:
    """Stands in for the optional methods that a component lacks, so the loop never has to ask."""

    def exploration(self, choice: Choice) -> float:
        return math.nan

    def nothing(self, first: object, second: object) -> None:
        """For any method of two arguments that gives nothing."""


ABSENT = Absent()


@compilable(strict=True)
@attrs.frozen(eq=False)
class Locator:
    """Asks the discretizer for an observation's cells, and checks that they are in the table.

    A method that the discretizer lacks is None. The flags say which to call, and the compiler drops
    the branches that they rule out.
    """

    cell: Callable[..., int]
    cells_of: Callable[[Floats, Ints], None]
    admit: Callable[..., None]
    cells: int
    adds_cells: CompileTimeConstant[bool]
    overlaps: CompileTimeConstant[bool]
    takes_mask: CompileTimeConstant[bool]
    linear: CompileTimeConstant[bool]

    def locate(self, observation: Floats, mask: Bools, places: Ints, t: int) -> bool:
        """Fill `places[t]`, and say whether the discretizer's answer is in the table."""
        if self.overlaps:
            out, valid = places[t], True
            self.cells_of(observation, out)
            for cell in out:
                valid &= 0 <= cell < self.cells
            return valid
        if self.linear:
            found = 0
        elif self.takes_mask:
            found = self.cell(observation, mask)
        else:
            found = self.cell(observation)
        if not (0 <= found < self.cells and found == int(found)):
            return False
        places[t, 0] = found
        return True

    def add_cell(self, observation: Floats, mask: Bools) -> None:
        """Let the discretizer give a new observation a cell of its own."""
        if self.adds_cells and self.takes_mask:
            self.admit(observation, mask)
        elif self.adds_cells:
            self.admit(observation)


@compilable(strict=True)
@attrs.frozen(eq=False)
class Policy:
    """Asks the improver about a cell, checks its answer, and caches it until the values change."""

    ask_probabilities: Callable[[Choice, Floats], None]
    """The improver's `probabilities` or, for the mean over its own random draws, its `marginal`."""
    begin_episode: Callable[[int, np.random.Generator], None]
    exploration: Callable[[Choice], float]
    table: Table
    rng: np.random.Generator
    untried_rank: float
    """Whether untried actions stand just above the tried ones (1), below them (-1), or at their
    initial value (0)."""
    masked: CompileTimeConstant[bool]
    every_step: CompileTimeConstant[bool]
    """Whether to ask anew at every step, and cache nothing."""

    # The cache is a sparse set (Briggs & Torczon, 1993), so emptying it takes no time.
    slot_of_cell: NDArray[np.int32]
    """Right only if that slot is in use, and `cell_of_slot` agrees."""
    cell_of_slot: Ints
    probabilities: CompileTimeConstant[Floats]
    """By slot, the improver's answer."""
    cumulative: CompileTimeConstant[Floats]
    """Its running sum, scaled to end on exactly 1."""
    masks: CompileTimeConstant[Bools]
    """The mask that it was for."""

    # The arrays that the improver is handed.
    answer: CompileTimeConstant[Floats]
    values: CompileTimeConstant[Floats]
    counts: CompileTimeConstant[Floats]
    variances: CompileTimeConstant[Floats]
    mask: CompileTimeConstant[Bools]

    slots_used: Scalar[Ints] = attrs.Factory(lambda: scalar(0))
    answer_refused: Scalar[Bools] = attrs.Factory(lambda: scalar(False))
    """Whether `answer` was no distribution, so that the message can name this improver."""

    def begin(self, number: int) -> None:
        """Start an episode."""
        self.clear_cache()
        self.begin_episode(number, self.rng)

    def clear_cache(self) -> None:
        """Empty the cache, since the values have changed."""
        self.slots_used[0] = 0

    def lookup_probabilities(self, buffer: EpisodeBuffer, t: int) -> int:
        """The slot of `probabilities` that holds the distribution for step t."""
        slot = 0
        if not self.every_step:
            cell = buffer.places[t, 0]
            slot = int(self.slot_of_cell[cell])
            if self.cell_of_slot[slot] != cell or slot >= self.slots_used[0]:
                slot = int(self.slots_used[0])
                self.slot_of_cell[cell], self.cell_of_slot[slot] = slot, cell
                self.slots_used[0] = slot + 1
            elif not (self.masked and self.mask_differs(slot, buffer.masks[t])):
                return slot
        choice = self.build_choice(buffer, t)
        self.ask_improver(choice, slot, buffer.masks[t])
        if t == 0 and buffer.length[0] == 0:  # The actor is choosing the episode's first action.
            buffer.exploration[0] = self.exploration(choice)
        return slot

    def draw(self, slot: int) -> int:
        """An action from the distribution in that slot."""
        u, action = self.rng.random(), 0
        for a in range(len(self.mask) - 1):
            if u >= self.cumulative[slot, a]:
                action += 1
        return action

    def state_value(self, buffer: EpisodeBuffer, t: int, probabilities: Floats) -> float:
        """V at step t: the policy's mean over the tried actions. It fills `probabilities`."""
        slot, cells = self.lookup_probabilities(buffer, t), buffer.places[t]
        total = share = initial = 0.0
        self.table.action_values(cells, buffer.observations[t], self.values)
        for a in range(len(self.mask)):
            probabilities[a], value = self.probabilities[slot, a], self.values[a]
            if self.table.linear or self.table.count(cells, a) > 0:
                total += probabilities[a] * value
                share += probabilities[a]
            else:
                initial = value
        return total / share if share > 0 else initial

    def mask_differs(self, slot: int, mask: Bools) -> bool:
        differs = False
        for a in range(len(mask)):
            differs |= mask[a] != self.masks[slot, a]
        return differs

    def build_choice(self, buffer: EpisodeBuffer, t: int) -> Choice:
        """What the improver is told about step t."""
        table, cells, any_untried = self.table, buffer.places[t], False
        cell = int(cells[0])
        table.action_values(cells, buffer.observations[t], self.values)
        for a in range(len(self.mask)):
            self.counts[a] = table.counts[cell, a]
            self.variances[a] = table.variances[cell, a]
            self.mask[a] = buffer.masks[t, a]
        if len(cells) > 1:
            self.average_over_cells(cells)
        for count in self.counts:
            any_untried |= count == 0
        if not table.linear and any_untried and self.untried_rank:
            self.rank_untried(self.untried_rank)
        return Choice(
            cell,
            self.values,
            self.counts,
            self.mask,
            int(buffer.number[0]),
            int(table.visits[cell]),
            self.rng,
            self.variances,
            cells,
            buffer.observations[t],
            min(t, int(buffer.limit[0])),
        )

    def average_over_cells(self, cells: Ints) -> None:
        table = self.table
        for a in range(len(self.mask)):
            variance = 0.0
            for cell in cells:
                variance += table.variances[cell, a]
            self.counts[a], self.variances[a] = table.count(cells, a), variance / len(cells)

    def rank_untried(self, sign: float) -> None:
        """Put untried actions just above the best tried value or, with sign -1, below the worst."""
        edge = -math.inf
        for a in range(len(self.mask)):
            if self.mask[a] and self.counts[a] > 0:
                edge = max(edge, sign * self.values[a])
        for a in range(len(self.mask)):
            if self.counts[a] == 0 and edge > -math.inf:
                self.values[a] = sign * min(edge + abs(edge) * 1e-12 + 1e-300, LARGEST_FLOAT)

    def ask_improver(self, choice: Choice, slot: int, mask: Bools) -> None:
        """Cache its answer, which must be a distribution over the legal actions."""
        out, total, valid = self.answer, 0.0, True
        for a in range(len(out)):
            out[a] = 0.0
        self.ask_probabilities(choice, out)
        for a in range(len(out)):
            probability, legal = out[a], mask[a]
            valid &= (probability >= 0) & (legal | (probability == 0))
            total += probability
            self.probabilities[slot, a], self.cumulative[slot, a] = probability, total
            self.masks[slot, a] = legal
        if not (valid and abs(total - 1) <= TOLERANCE):
            self.answer_refused[0] = True
            raise ComponentError(messages.BAD_PROBABILITIES)
        if total != 1:
            for a in range(len(out)):
                self.cumulative[slot, a] /= total
