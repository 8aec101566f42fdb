"""The agent's policies at one observation at a time, for a user's own loop."""

import copy

import attrs
import numpy as np

from ...core import ComponentError, InputError, PolicyImprover
from ...core.arrays import Bools, Floats, Ints
from ...core.components import display_name
from ..control.buffer import EpisodeBuffer
from ..control.cells import Locator, locator_of
from ..control.policy import Policy
from . import error_messages
from .components import AgentComponents
from .random_streams import RandomStreams


@attrs.define(eq=False)
class Queries:
    parts: AgentComponents
    streams: RandomStreams
    locator: Locator
    _explorer: tuple[Policy, EpisodeBuffer] | None = None
    _step: int = 0

    @classmethod
    def of(cls, parts: AgentComponents, streams: RandomStreams) -> "Queries":
        return cls(parts, streams, locator_of(parts.discretizer, parts.task))

    def cells(self, row: Floats) -> Ints:
        task = self.parts.task
        places = np.empty((1, task.overlap), np.int64)
        if not (np.isfinite(row).all() and self.locator.locate(row, places, 0)):
            raise InputError(
                f"The discretizer {display_name(self.parts.discretizer)} has no cell for {row.tolist()}. "
                f"An observation must be finite and lie in {task.axes.space}."
            )
        return places[0]

    def probabilities(self, row: Floats, mask: Bools, number: int) -> Floats:
        """On average over the improver's draws. It works on a copy, so that nothing changes."""
        columns = {id(array): array for array in self.parts.table.arrays.values()}
        improver, rng = copy.deepcopy((self.parts.improver, self.streams.policy), columns)
        policy, trace = self._policy(improver, rng, 0, averaged=True)
        policy.begin(number)
        return policy.chances[self._consult(policy, trace, 0, row, mask, number)].copy()

    def explore(self, row: Floats, mask: Bools, number: int, first: bool) -> int:
        """A draw from a policy that stays fixed until the next episode, as in training."""
        steps = self.parts.task.max_steps
        if self._explorer is None:
            self._explorer, first = (
                self._policy(self.parts.improver, self.streams.policy, steps),
                True,
            )
        policy, trace = self._explorer
        try:
            if first or trace.number[0] != number or self._step == steps:
                self._step, trace.number[0] = 0, number
                policy.begin(number)
            action = policy.draw(self._consult(policy, trace, self._step, row, mask, number))
        finally:
            self.streams.mark()
        self._step += 1
        return action

    def _policy(
        self, improver: PolicyImprover, rng: np.random.Generator, steps: int, averaged: bool = False
    ) -> tuple[Policy, EpisodeBuffer]:
        parts = self.parts
        task, untried = attrs.evolve(parts.task, max_steps=steps), parts.settings.untried
        policy = Policy.of(improver, task, parts.table, rng, untried, True, averaged)
        return policy, EpisodeBuffer.of(task, masked=True)

    def _consult(
        self, policy: Policy, trace: EpisodeBuffer, t: int, row: Floats, mask: Bools, number: int
    ) -> int:
        trace.observations[t], trace.masks[t], trace.places[t] = row, mask, self.cells(row)
        trace.number[0] = number
        try:
            with np.errstate(all="ignore"):
                return policy.consult(trace, t)
        except Exception as error:
            policy.forget()
            if not isinstance(error, ComponentError):
                raise
            facts = {"asked": self.parts.improver, "answer": policy.answer}
            raise error_messages.explain(error, facts, f"In cell {trace.places[t, 0]}.") from None
