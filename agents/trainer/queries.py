"""The agent's policies at one observation at a time, for a user's own loop."""

import copy

import attrs
import numpy as np

from ...core import ComponentError, InputError, PolicyImprover
from ...core.arrays import Bools, Floats, Ints
from ...core.components import display_name
from ..control.buffer import EpisodeBuffer
from ..control.locator import Locator, locator_of
from ..control.policy import Policy
from . import error_messages
from .components import AgentComponents
from .random_streams import RandomStreams


@attrs.define(eq=False)
class Queries:
    components: AgentComponents
    streams: RandomStreams
    locator: Locator
    _explorer: tuple[Policy, EpisodeBuffer] | None = None
    _step: int = 0

    @classmethod
    def of(cls, components: AgentComponents, streams: RandomStreams) -> "Queries":
        return cls(components, streams, locator_of(components.discretizer, components.task))

    def cells(self, row: Floats) -> Ints:
        task = self.components.task
        places = np.empty((1, task.overlap), np.int64)
        if not (np.isfinite(row).all() and self.locator.locate(row, places, 0)):
            raise InputError(
                f"The discretizer {display_name(self.components.discretizer)} has no cell for {row.tolist()}. "
                f"An observation must be finite and lie in {task.axes.space}."
            )
        return places[0]

    def probabilities(self, row: Floats, mask: Bools, number: int) -> Floats:
        """On average over the improver's draws. It works on a copy, so that nothing changes."""
        columns = {id(array): array for array in self.components.table.arrays.values()}
        improver, rng = copy.deepcopy((self.components.improver, self.streams.policy), columns)
        policy, buffer = self._policy(improver, rng, 0, averaged=True)
        policy.begin(number)
        return policy.probabilities[self._consult(policy, buffer, 0, row, mask, number)].copy()

    def explore(self, row: Floats, mask: Bools, number: int, first: bool) -> int:
        """A draw from a policy that stays fixed until the next episode, as in training."""
        steps = self.components.task.max_steps
        if self._explorer is None:
            self._explorer, first = (
                self._policy(self.components.improver, self.streams.policy, steps),
                True,
            )
        policy, buffer = self._explorer
        try:
            if first or buffer.number[0] != number or self._step == steps:
                self._step, buffer.number[0] = 0, number
                policy.begin(number)
            action = policy.draw(self._consult(policy, buffer, self._step, row, mask, number))
        finally:
            self.streams.mark()
        self._step += 1
        return action

    def forget(self) -> None:
        """The values have changed, so `explore` must ask the improver again."""
        if self._explorer:
            self._explorer[0].forget()

    def _policy(
        self, improver: PolicyImprover, rng: np.random.Generator, steps: int, averaged: bool = False
    ) -> tuple[Policy, EpisodeBuffer]:
        components = self.components
        task, untried = attrs.evolve(components.task, max_steps=steps), components.settings.untried
        policy = Policy.of(improver, task, components.table, rng, untried, True, averaged)
        return policy, EpisodeBuffer.of(task, masked=True)

    def _consult(
        self, policy: Policy, buffer: EpisodeBuffer, t: int, row: Floats, mask: Bools, number: int
    ) -> int:
        buffer.observations[t], buffer.masks[t], buffer.places[t] = row, mask, self.cells(row)
        buffer.number[0], buffer.limit[0] = number, t
        try:
            with np.errstate(all="ignore"):
                return policy.lookup_probabilities(buffer, t)
        except Exception as error:
            policy.forget()
            if not isinstance(error, ComponentError):
                raise
            facts = {"asked": self.components.improver, "answer": policy.answer}
            raise error_messages.explain(error, facts, f"In cell {buffer.places[t, 0]}.") from None
