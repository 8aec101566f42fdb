"""The agent's policies at one observation at a time, for `act`, `explore` and their like.

Each kind of query is a small compilable object that reads its input from its arrays and leaves its
answer there. It runs in CPython at first, and as machine code once it has been asked often.
"""

import contextlib
import copy
import functools
import gc
import math
import operator
import threading
import time
from collections.abc import Hashable
from typing import Generic, TypeVar

import attrs
import numpy as np

from ...core import (
    Bools,
    CompileError,
    ComponentError,
    Floats,
    InputError,
    Ints,
    Mask,
    PolicyImprover,
    Table,
    compilable,
)
from ...core.components import display_name, is_compilable
from ...core.records import Element
from ..compiler import Kernel, is_switched_off, kernel_for
from ..compiler.kernels import Runnable
from ..control.buffer import EpisodeBuffer, copy_numbers, scalar
from ..control.policy import Locator, Policy
from ..observations import players_of, read_legal, read_seats
from . import error_messages
from .components import AgentComponents, may_write_anywhere
from .engine import Engine, nested
from .history import EpisodeRecorder
from .random_streams import RandomStreams
from .wiring import build_locator, build_policy, marginal_of

Query = TypeVar("Query", bound=Runnable)

NO_CELL = -2
"""In place of an action's number. `Table.best` gives -1 if no action is legal."""
WHOSE_TURN = "Say whose turn it is: player=."
FIRST_REVIEW = 128
"""The calls after which compiling is first considered. It is considered again at each doubling."""
WORTH_LOADING, WORTH_COMPILING = 0.02, 0.5
"""The seconds that a query must have spent in CPython."""


def locate(locator: Locator, row: Floats, mask: Bools, places: Ints, t: int) -> bool:
    """Fill `places[t]`, and say whether the row is finite and has its cells in the table."""
    for x in row:
        if not math.isfinite(x):
            return False
    return locator.locate(row, mask, places, t)


@compilable(strict=True)
@attrs.frozen(eq=False)
class GreedyQuery:
    """Finds the cells of `row`, each action's value there, and the best that `mask` allows."""

    locator: Locator
    table: Table
    untried_competes: bool
    row: Floats
    mask: Bools
    places: Ints
    values: Floats
    action: Ints = attrs.Factory(lambda: scalar(NO_CELL))

    def run(self) -> None:
        self.action[0] = NO_CELL
        if locate(self.locator, self.row, self.mask, self.places, 0):
            cells = self.places[0]
            self.table.action_values(cells, self.row, self.values)
            self.action[0] = self.table.best(cells, self.mask, self.untried_competes)


@compilable(strict=True)
@attrs.frozen(eq=False)
class BehaviourQuery:
    """Asks the improver about `row` and `mask` and, if it `draws`, draws an action.

    Draws follow each other as the steps of an episode do. Otherwise each query is a first step.
    """

    locator: Locator
    policy: Policy
    buffer: EpisodeBuffer
    streams: RandomStreams
    episodes: Ints
    """The agent's own count."""
    draws: bool
    row: Floats
    mask: Bools
    begins: Bools = attrs.Factory(lambda: scalar(True))
    """Whether the next draw begins an episode."""
    action: Ints = attrs.Factory(lambda: scalar(NO_CELL))

    def run(self) -> None:
        buffer, policy, number = self.buffer, self.policy, int(self.episodes[0])
        self.action[0] = NO_CELL
        full = buffer.length[0] == len(buffer.actions) - 2
        if self.draws and (self.begins[0] or full or buffer.number[0] != number):
            buffer.length[0], self.begins[0] = 0, False
            policy.begin(number)
            self.streams.mark()
        t = int(buffer.length[0])
        if not locate(self.locator, self.row, self.mask, buffer.places, t):
            return
        buffer.number[0], buffer.limit[0] = number, t
        copy_numbers(self.row, buffer.observations[t])
        copy_numbers(self.mask, buffer.masks[t])
        slot = policy.lookup_probabilities(buffer, t)
        self.action[0] = 0
        if self.draws:
            self.action[0], buffer.length[0] = policy.draw(slot), t + 1
            self.streams.mark()


class QueryRunner(Generic[Query]):
    """Runs a query in CPython until machine code is worth its wait, and then as that.

    The machine code is valid until a field of a component is replaced, which each call checks.
    `gc.get_referents` lists all those fields several times as quickly as reading them by name.
    """

    def __init__(self, query: Query, engine: Engine, *components: object) -> None:
        self.query, self.engine, self.components = query, engine, components
        self.kernel: Kernel | None = None
        self.owners: list[object] = []
        """The components and their dictionaries. Nothing else in a query is ever changed."""
        self.fields: list[object] = []
        """What those held when the kernel was made."""
        self.calls, self.seconds = 0, 0.0
        self.next_review = math.inf if engine.mode == "python" else FIRST_REVIEW

    def run(self) -> None:
        if (kernel := self.kernel) is not None:
            if all(map(operator.is_, gc.get_referents(*self.owners), self.fields)):
                return kernel.call()  # pyright: ignore[reportOptionalCall]
            self.kernel, self.next_review = None, self.calls + FIRST_REVIEW
        started = time.perf_counter()
        with np.errstate(all="ignore"):
            self.query.run()
        self.calls, self.seconds = self.calls + 1, self.seconds + time.perf_counter() - started
        if self.calls >= self.next_review:
            self.next_review = 2 * self.calls
            self._review()

    def _review(self) -> None:
        """Change over to machine code, if that is possible and worth it by now."""
        parts = list(nested(*self.components))
        if is_switched_off() or not all(map(is_compilable, parts)):
            return
        kernel = kernel_for(self.query)
        # A plugin may round differently when compiled, so for one the clock must not decide.
        if self.engine.compiled or (kernel.layout.strict and self._is_worthwhile(kernel)):
            with contextlib.suppress(CompileError):  # Training says why, and CPython will do here.
                kernel.compile()
                self.owners = parts + [vars(part) for part in parts if hasattr(part, "__dict__")]
                self.kernel, self.fields = kernel, gc.get_referents(*self.owners)

    def _is_worthwhile(self, kernel: Kernel) -> bool:
        loads = self.seconds >= WORTH_LOADING and kernel.cached
        return self.seconds >= WORTH_COMPILING or loads or kernel.ready


class Queries:
    """An agent's queries. They share one input, `row` and `mask`, which a lock guards."""

    def __init__(
        self, components: AgentComponents, recorder: EpisodeRecorder, engine: Engine
    ) -> None:
        self.components, self.recorder, self.engine = components, recorder, engine
        task, self.lock = components.task, threading.RLock()
        self.row, self.mask = np.zeros(len(task.axes)), np.ones(task.actions, bool)
        self.axes, self.players = task.axes, players_of(components.env)
        self.greedy = GreedyQuery(
            build_locator(components.discretizer, task),
            components.table,
            components.settings.untried != "first",
            self.row,
            self.mask,
            places=np.zeros((1, task.overlap), np.int64),
            values=np.zeros(task.actions),
        )
        self.greedy_runner = QueryRunner(self.greedy, engine, components.discretizer)

    def act(self, observation: Element, action_mask: Mask, player: Hashable) -> int:
        """The number of the greedy action. In a game the mover may be unknown, if both agree."""
        with self.lock:
            if player is None and not self.players:
                self.axes.write(observation, self.row)
                self._read_mask(observation, action_mask)
                return self._ask_greedy()
            rows = self._seats(observation, player)
            self._read_mask(observation, action_mask)
            actions = {self.greedy_at(row, self.mask) for row in rows}
            if len(actions) > 1:
                raise InputError(f"{list(self.players)} move differently here. {WHOSE_TURN}")
            return actions.pop()

    def explore(
        self, observation: Element, action_mask: Mask, first: bool, player: Hashable
    ) -> int:
        """The number of an action drawn from a policy that stays fixed until the values change."""
        with self.lock:
            self._read(observation, player)
            self._read_mask(observation, action_mask)
            if first:
                self._explorer.query.begins[0] = True
            return self._ask_behaviour(self._explorer)

    def probabilities(self, observation: Element, action_mask: Mask, player: Hashable) -> Floats:
        """The behaviour policy, on average over the improver's draws. Nothing changes."""
        with self.lock:
            self._read(observation, player)
            self._read_mask(observation, action_mask)
            self._ask_behaviour(runner := self._strict_marginal or self._copied_marginal())
            return runner.query.policy.probabilities[0].copy()

    def action_values(self, observation: Element, player: Hashable) -> Floats:
        """Each action's value."""
        with self.lock:
            self._read(observation, player)
            self.mask.fill(True)
            self._ask_greedy()
            return self.greedy.values.copy()

    def flatten(self, observation: Element, player: Hashable) -> Floats:
        """The observation as a row, with the seat in a game."""
        with self.lock:
            self._read(observation, player)
            return self.row.copy()

    def greedy_at(self, row: Floats, mask: Bools) -> int:
        """The number of the best legal action for a flattened observation."""
        with self.lock:
            self.row[...], self.mask[...] = row, mask
            return self._ask_greedy()

    def cells(self, row: Floats) -> Ints:
        """The cells of a flattened observation."""
        with self.lock:
            self.row[...], self.mask[...] = row, True
            self._ask_greedy()
            return self.greedy.places[0].copy()

    def values_at(self, row: Floats) -> tuple[Floats, Floats]:
        """Each action's value and mean count at a flattened observation."""
        with self.lock:
            counts = self.components.table.counts[self.cells(row)].mean(axis=0)
            return self.greedy.values.copy(), counts

    def clear_cache(self) -> None:
        """The values have changed, so `explore` must ask the improver again."""
        if "_explorer" in vars(self):
            self._explorer.query.policy.clear_cache()

    def _read_mask(self, observation: Element, action_mask: Mask) -> None:
        if action_mask is None and not isinstance(observation, dict):
            self.mask.fill(True)
        else:
            actions, masks = self.components.actions, self.components.settings.masks
            self.mask[...] = read_legal(actions, observation, action_mask, masks)

    def _read(self, observation: Element, player: Hashable) -> None:
        if player is None and not self.players:
            return self.axes.write(observation, self.row)
        rows = self._seats(observation, player)
        if len(rows) > 1:
            raise InputError(
                f"Both of {list(self.players)} have met this observation. {WHOSE_TURN}"
            )
        self.row[...] = rows[0]

    def _seats(self, observation: Element, player: Hashable) -> list[Floats]:
        """A game's observation as a row, with each seat that it may belong to."""
        rows = read_seats(self.axes, self.components.env, observation, player)
        if len(rows) == 1:
            return rows
        return [row for row in rows if self.values_at(row)[1].any()] or rows[:1]

    def _ask_greedy(self) -> int:
        self.greedy_runner.run()
        return self._action_of(self.greedy)

    def _ask_behaviour(self, runner: QueryRunner[BehaviourQuery]) -> int:
        query = runner.query
        try:
            runner.run()
        except Exception as error:
            query.policy.clear_cache()
            self.recorder.streams.mark()
            if isinstance(error, ComponentError):
                facts = {"asked": self.components.improver, "answer": query.policy.answer}
                cell = query.buffer.places[query.buffer.length[0], 0]
                error_messages.explain(error, facts, f"In cell {cell}.")
            raise
        return self._action_of(query)

    def _action_of(self, query: GreedyQuery | BehaviourQuery) -> int:
        if (action := query.action.item()) == NO_CELL:
            raise InputError(
                f"The discretizer {display_name(self.components.discretizer)} has no cell for "
                f"{self.row.tolist()}. An observation must be finite and lie in {self.axes.space}."
            )
        return action

    @functools.cached_property
    def _explorer(self) -> QueryRunner[BehaviourQuery]:
        return self._behaviour(self.components.improver, self.recorder.streams.policy, draws=True)

    @functools.cached_property
    def _strict_marginal(self) -> QueryRunner[BehaviourQuery] | None:
        """A strict improver's marginal neither draws nor changes it, so it needs no copy."""
        improver = self.components.improver
        if may_write_anywhere(improver):
            return None
        return self._behaviour(improver, np.random.default_rng(0), draws=False)

    def _copied_marginal(self) -> QueryRunner[BehaviourQuery]:
        """Of a copy of the improver, at the start of the next episode."""
        shared = {id(array): array for array in self.components.table.arrays.values()}
        copies = copy.deepcopy((self.components.improver, self.recorder.streams.policy), shared)
        runner = self._behaviour(*copies, draws=False)
        runner.query.policy.begin(int(self.recorder.episodes[0]))
        return runner

    def _behaviour(
        self, improver: PolicyImprover, rng: np.random.Generator, draws: bool
    ) -> QueryRunner[BehaviourQuery]:
        components, recorder = self.components, self.recorder
        task = components.task if draws else attrs.evolve(components.task, max_steps=0)
        policy = build_policy(components, improver, rng, cached=draws)
        ask = improver.probabilities if draws else marginal_of(improver)
        policy = attrs.evolve(policy, masked=True, ask_probabilities=ask)
        buffer, locator = EpisodeBuffer.of(task, masked=True), self.greedy.locator
        query = BehaviourQuery(
            locator, policy, buffer, recorder.streams, recorder.episodes, draws, self.row, self.mask
        )
        return QueryRunner(query, self.engine, components.discretizer, improver)
