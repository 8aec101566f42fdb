"""An improver at work on a table."""

import math
import sys
from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import Choice, ComponentError, PolicyImprover, Table, Task, compilable
from ...core.arrays import Bools, CompileTimeConstant, Floats, Ints
from ...core.capabilities import (
    BeginsEpisodes,
    HasMarginal,
    TellsExploration,
    asks_every_step,
    implements,
)
from ...core.model import TOLERANCE
from . import guards
from .buffer import EpisodeBuffer

LARGEST = sys.float_info.max
SIDES = {"first": 1.0, "zero": 0.0, "last": -1.0}


def nothing(first: object, second: object) -> None:
    """Stands in for an ability that a component lacks, so that the loop never has to ask."""


def unreported(choice: Choice) -> float:
    return math.nan


@compilable
@attrs.frozen(eq=False)
class Policy:
    """Asks the improver about a cell, checks its answer, and keeps it for the episode."""

    probabilities: Callable[[Choice, Floats], None]
    marginal: Callable[[Choice, Floats], None]
    begin_episode: Callable[[int, np.random.Generator], None]
    exploration: Callable[[Choice], float]
    table: Table
    rng: np.random.Generator
    averaged: bool
    """Whether to ask for the probabilities before the improver's own draws."""
    untried_side: float
    """Whether untried actions stand just above the tried ones (1), below them (-1), or at 0."""
    masked: CompileTimeConstant[bool]
    every_step: CompileTimeConstant[bool]

    slots: NDArray[np.int32]
    """For each cell, its slot, if that slot is in use and holds it (Briggs & Torczon, 1993). So
    the answers take room by the episode, and nothing of the table's size is ever cleared."""
    held: Ints
    """For each slot, its cell."""
    used: Ints
    chances: CompileTimeConstant[Floats]
    """For each slot, the last answer."""
    thresholds: CompileTimeConstant[Floats]
    """Its running sum, scaled to end on exactly 1."""
    masks: CompileTimeConstant[Bools]
    """The mask that it was for."""
    answer: CompileTimeConstant[Floats]
    values: CompileTimeConstant[Floats]
    counts: CompileTimeConstant[Floats]
    variances: CompileTimeConstant[Floats]
    mask: CompileTimeConstant[Bools]
    explored: Floats
    """The improver's `exploration` at the episode's first step."""
    refused: Bools
    """Whether `answer` was no distribution, so that the message can name this improver."""

    @classmethod
    def of(
        cls,
        improver: PolicyImprover,
        task: Task,
        table: Table,
        rng: np.random.Generator,
        untried: str,
        masked: bool,
        averaged: bool = False,
    ) -> "Policy":
        every_step = asks_every_step(improver) or task.overlap > 1
        cells = 1 if every_step else task.cells
        shape = min(cells, task.max_steps + 1), task.actions
        return cls(
            improver.probabilities,
            improver.marginal if implements(improver, HasMarginal) else improver.probabilities,
            improver.begin_episode if implements(improver, BeginsEpisodes) else nothing,
            improver.exploration if implements(improver, TellsExploration) else unreported,
            table,
            rng,
            averaged,
            SIDES[untried],
            masked,
            every_step,
            slots=np.zeros(cells, np.int32),
            held=np.zeros(shape[0], np.int64),
            used=np.zeros(1, np.int64),
            chances=np.zeros(shape),
            thresholds=np.zeros(shape),
            masks=np.zeros(shape, bool),
            answer=np.zeros(task.actions),
            values=np.zeros(task.actions),
            counts=np.zeros(task.actions),
            variances=np.zeros(task.actions),
            mask=np.zeros(task.actions, bool),
            explored=np.zeros(1),
            refused=np.zeros(1, bool),
        )

    def begin(self, number: int) -> None:
        self.forget()
        self.begin_episode(number, self.rng)

    def forget(self) -> None:
        self.used[0] = 0

    def consult(self, trace: EpisodeBuffer, t: int) -> int:
        """The slot that holds the probabilities for step t. The policy is fixed for the episode."""
        slot = 0
        if not self.every_step:
            cell = trace.cells[t]
            slot = int(self.slots[cell])
            if self.held[slot] != cell or slot >= self.used[0]:
                slot = int(self.used[0])
                self.slots[cell], self.held[slot], self.used[0] = slot, cell, slot + 1
            elif not (self.masked and self.differs(slot, trace.masks[t])):
                return slot
        choice = self.choice(trace, t)
        self.ask(choice, slot, trace.masks[t])
        if t == 0:
            self.explored[0] = self.exploration(choice)
        return slot

    def differs(self, slot: int, mask: Bools) -> bool:
        changed = False
        for a in range(len(mask)):
            changed |= mask[a] != self.masks[slot, a]
        return changed

    def choice(self, trace: EpisodeBuffer, t: int) -> Choice:
        table, cells, untried = self.table, trace.places[t], False
        cell = int(cells[0])
        for a in range(len(self.mask)):
            self.values[a] = table.values[cell, a]
            self.counts[a] = table.counts[cell, a]
            self.variances[a] = table.variances[cell, a]
            self.mask[a] = trace.masks[t, a]
        if len(cells) > 1:
            self.average(cells)
        for count in self.counts:
            untried |= count == 0
        if untried and self.untried_side:
            self.place_untried(self.untried_side)
        return Choice(
            cell,
            self.values,
            self.counts,
            self.mask,
            int(trace.number[0]),
            int(table.visits[cell]),
            self.rng,
            self.variances,
            cells,
            trace.observations[t],
            t,
        )

    def average(self, cells: Ints) -> None:
        table = self.table
        for a in range(len(self.mask)):
            variance = 0.0
            for cell in cells:
                variance += table.variances[cell, a]
            self.values[a], self.counts[a] = table.read(cells, a), table.count(cells, a)
            self.variances[a] = variance / len(cells)

    def place_untried(self, side: float) -> None:
        edge = -math.inf
        for a in range(len(self.mask)):
            if self.mask[a] and self.counts[a] > 0:
                edge = max(edge, side * self.values[a])
        for a in range(len(self.mask)):
            if self.counts[a] == 0 and edge > -math.inf:
                self.values[a] = side * min(edge + abs(edge) * 1e-12 + 1e-300, LARGEST)

    def ask(self, choice: Choice, slot: int, mask: Bools) -> None:
        out, total, valid = self.answer, 0.0, True
        for a in range(len(out)):
            out[a] = 0.0
        if self.averaged:
            self.marginal(choice, out)
        else:
            self.probabilities(choice, out)
        for a in range(len(out)):
            chance, legal = out[a], mask[a]
            valid &= (chance >= 0) & (legal | (chance == 0))
            total += chance
            self.chances[slot, a], self.thresholds[slot, a] = chance, total
            self.masks[slot, a] = legal
        if not (valid and abs(total - 1) <= TOLERANCE):
            self.refused[0] = True
            raise ComponentError(guards.BAD_PROBABILITIES)
        if total != 1:
            for a in range(len(out)):
                self.thresholds[slot, a] /= total

    def draw(self, slot: int) -> int:
        u, action = self.rng.random(), 0
        for a in range(len(self.mask) - 1):
            if u >= self.thresholds[slot, a]:
                action += 1
        return action

    def value(self, trace: EpisodeBuffer, t: int) -> float:
        """The mean value of the tried actions at step t under this policy, or 0."""
        slot, cells, total, share = self.consult(trace, t), trace.places[t], 0.0, 0.0
        for a in range(len(self.mask)):
            if self.table.count(cells, a) > 0:
                total += self.chances[slot, a] * self.table.read(cells, a)
                share += self.chances[slot, a]
        return total / share if share > 0 else 0.0
