"""An agent's life: its parts, what it has been through, and the loop that takes it further."""

import copy
import functools
import time
from typing import Any

import attrs
import numpy as np

from ...core import InputError, Model, Trajectory
from ...core.abilities import Closes, Freezes, HasModel, offers
from ...core.arrays import Bools, Floats
from ...envs.chance import global_chance
from ..control.loop import Loop
from . import faults
from .audit import Audit
from .caps import Cap
from .engine import Engine, nested
from .history import History
from .interrupts import between_updates
from .keeper import Keeper
from .parts import NO_ENVIRONMENT, Parts
from .queries import Queries
from .streams import EVALUATION, TRAINING, Streams
from .trajectories import Checked, trajectory_of
from .unsharing import unshare
from .wiring import wire

MOST_STATES_FOLLOWED = 20_000
"""With more, finding out whether the greedy policy circles takes longer than playing it."""


@attrs.define(eq=False, slots=False)
class Life:
    parts: Parts
    keeper: Keeper
    engine: Engine

    @classmethod
    def of(cls, parts: Parts) -> "Life":
        engine = Engine.of(parts.settings.engine, *parts.learners.values())
        model = _model_if_unlimited(parts)
        circles = model is not None and model.circles(_allowed(model, parts))
        return cls(parts, _keeper(parts, parts.task.seed, TRAINING, circles), engine)

    @functools.cached_property
    def loop(self) -> Loop:
        return wire(self.parts, self.parts.env, self.keeper)

    @functools.cached_property
    def audit(self) -> Audit | None:
        return Audit.of(self.parts)

    @functools.cached_property
    def queries(self) -> Queries:
        return Queries.of(self.parts, self.keeper.streams)

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)  # The rest is scratch.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        unshare(self.parts, self.keeper)

    @property
    def episodes(self) -> int:
        return int(self.keeper.episodes[0])

    def train(self, stop: int, goal: int) -> None:
        """One chunk, which ends at episode `stop` or before, of a job that ends at `goal`."""
        self._require_env()
        self._advance(self.loop, self.keeper, self.engine, stop, goal)

    def play(self) -> Trajectory:
        self._require_env()
        self._once(plays=True, learns=False, counts=False)
        return trajectory_of(self.loop.trace, self.parts)

    def learn(self, trajectory: Checked) -> None:
        trajectory.fill(self.loop.trace)
        self._once(plays=False, learns=True, counts=True)

    def evaluate(self, episodes: int, seed: int) -> History:
        self._require_env()
        keeper = _keeper(self.parts, seed, EVALUATION, self._greedy_circles())
        env, engine = copy.deepcopy(self.parts.env), copy.copy(self.engine)
        loop = wire(self.parts, env, keeper, greedy=True)
        if offers(env, Freezes):
            env.freeze()
        try:
            with global_chance(seed):
                while keeper.episodes[0] < episodes:
                    self._advance(loop, keeper, engine, episodes, episodes, learns=False)
        finally:
            if offers(env, Closes) and env is not self.parts.env:
                env.close()
        return keeper.finished

    def greedy_at(self, row: Floats, mask: Bools) -> int:
        parts = self.parts
        return parts.table.best(self.queries.cells(row), mask, parts.settings.untried == "zero")

    def close(self) -> None:
        if offers(self.parts.env, Closes):
            self.parts.env.close()

    def _require_env(self) -> None:
        if not self.parts.has_env:
            raise InputError(NO_ENVIRONMENT)

    def _greedy_circles(self) -> bool:
        """Whether it is known that the greedy policy can go on for ever."""
        model = _model_if_unlimited(self.parts)
        if model is None or model.states > MOST_STATES_FOLLOWED:
            return False
        if not model.circles(allowed := _allowed(model, self.parts)):
            return False
        chosen = np.zeros_like(allowed)
        for state in np.flatnonzero(model.live & allowed.any(axis=1)):
            chosen[state, self.greedy_at(model.observations[state], allowed[state])] = True
        return model.circles(chosen)

    def _once(self, **mode: bool) -> None:
        goal = self.episodes + 1
        self._advance(self.loop, self.keeper, self.engine, goal, goal, once=True, **mode)

    def _advance(
        self,
        loop: Loop,
        keeper: Keeper,
        engine: Engine,
        stop: int,
        goal: int,
        plays: bool = True,
        learns: bool = True,
        counts: bool = True,
        once: bool = False,
    ) -> None:
        first, audit = int(keeper.episodes[0]), self.audit if learns else None
        loop.plays, loop.learns, keeper.plays, keeper.counts = plays, learns, plays, counts
        keeper.goal[0] = min(stop, keeper.make_room(goal))
        run = engine.runner(loop, keeper, goal - first)
        budget = 1 if once else engine.budget
        if audit and not once:
            # In CPython a small table can be swept after each episode, which names the episode.
            budget = max(budget * engine.compiled, audit.steps(engine.compiled))
        keeper.budget[0], started, fault = budget, time.perf_counter(), None
        with between_updates(loop.trace, keeper), np.errstate(all="ignore"):
            try:
                if audit:
                    audit.begin()
                run()
            except Exception as error:
                fault = self._explain(error, loop, engine)
            finally:
                loop.learner.journal.undo()
                keeper.streams.rewind()
                if audit and (stray := audit.mend()):
                    fault = faults.explain(
                        stray, {}, f"Found after episode {keeper.episodes[0] - 1}."
                    )
        steps = budget - int(keeper.budget[0])
        engine.count(int(keeper.episodes[0]) - first, steps, time.perf_counter() - started)
        if fault:
            raise fault

    def _explain(self, error: Exception, loop: Loop, engine: Engine) -> Exception:
        if engine.compiled:
            faults.name_suspects(error, nested(self.parts.env, *self.parts.learners.values()))
        where = f"Stopped in episode {loop.trace.number[0]}, step {loop.trace.step[0]}."
        return faults.explain(error, faults.facts_of(self.parts, loop), where)


def _keeper(parts: Parts, seed: int, purpose: int, circles: bool) -> Keeper:
    cap = Cap.of(parts.task.max_steps, parts.settings.max_steps is None, circles)
    return Keeper(Streams.of(seed, purpose), cap)


def _model_if_unlimited(parts: Parts) -> Model | None:
    unlimited = parts.settings.max_steps is None
    return parts.env.model() if unlimited and offers(parts.env, HasModel) else None


def _allowed(model: Model, parts: Parts) -> Bools:
    if parts.settings.masks and model.legal is not None:
        return model.legal
    return np.ones((model.states, model.actions), bool)
