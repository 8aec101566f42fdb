"""An agent's life: its parts, what it has been through, and the loop that takes it further."""

import copy
import functools
import time
from typing import Any

import attrs
import numpy as np

from ...core import InputError, Model, Trajectory
from ...core.arrays import Bools, Floats
from ...core.capabilities import Closes, Freezes, HasModel, implements
from ...envs.global_rng import seeded_global_rngs
from ..control.loop import Loop
from . import error_messages
from .components import NO_ENVIRONMENT, AgentComponents
from .engine import Engine, nested
from .history import History
from .interrupts import between_updates
from .queries import Queries
from .random_streams import EVALUATION, TRAINING, RandomStreams
from .recorder import EpisodeRecorder
from .step_limit import StepLimit
from .table_audit import Audit
from .trajectories import Checked, trajectory_of
from .unpickling import unshare
from .wiring import wire

MOST_STATES_FOLLOWED = 20_000
"""With more, finding out whether the greedy policy circles takes longer than playing it."""


@attrs.define(eq=False, slots=False)
class Trainer:
    components: AgentComponents
    recorder: EpisodeRecorder
    engine: Engine

    @classmethod
    def of(cls, components: AgentComponents) -> "Trainer":
        engine = Engine.of(components.settings.engine, *components.learners.values())
        model = _model_if_unlimited(components)
        circles = model is not None and model.circles(_allowed(model, components))
        return cls(components, _keeper(components, components.task.seed, TRAINING, circles), engine)

    @functools.cached_property
    def loop(self) -> Loop:
        return wire(self.components, self.components.env, self.recorder)

    @functools.cached_property
    def audit(self) -> Audit | None:
        return Audit.of(self.components)

    @functools.cached_property
    def queries(self) -> Queries:
        return Queries.of(self.components, self.recorder.streams)

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)  # The rest is scratch.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        unshare(self.components, self.recorder)

    @property
    def episodes(self) -> int:
        return int(self.recorder.episodes[0])

    def get_state(self) -> dict[str, Any]:
        """What a checkpoint keeps beside the components: numbers, arrays, lists and dictionaries."""
        recorder = self.recorder
        generators = recorder.streams.env, recorder.streams.policy
        return {
            "history": attrs.asdict(recorder.finished, recurse=False),
            "generators": [rng.bit_generator.state for rng in generators],
            "step_limit": recorder.cap.state.tolist(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Go on from what `get_state` gave."""
        recorder, streams = self.recorder, self.recorder.streams
        for rng, saved in zip((streams.env, streams.policy), state["generators"], strict=True):
            rng.bit_generator.state = saved
        streams.mark()
        recorder.history = History(**state["history"])
        recorder.episodes[0], recorder.cap.state[:] = len(recorder.history), state["step_limit"]

    def train(self, stop: int, goal: int) -> None:
        """One chunk, which ends at episode `stop` or before, of a job that ends at `goal`."""
        self._require_env()
        self._advance(self.loop, self.recorder, self.engine, stop, goal)

    def play(self) -> Trajectory:
        self._require_env()
        self._once(plays=True, learns=False, counts=False)
        return trajectory_of(self.loop.trace, self.components)

    def learn(self, trajectory: Checked) -> None:
        trajectory.fill(self.loop.trace)
        self._once(plays=False, learns=True, counts=True)

    def evaluate(self, episodes: int, seed: int) -> History:
        self._require_env()
        recorder = _keeper(self.components, seed, EVALUATION, self._greedy_circles())
        env, engine = copy.deepcopy(self.components.env), copy.copy(self.engine)
        loop = wire(self.components, env, recorder, greedy=True)
        if implements(env, Freezes):
            env.freeze()
        try:
            with seeded_global_rngs(seed):
                while recorder.episodes[0] < episodes:
                    self._advance(loop, recorder, engine, episodes, episodes, learns=False)
        finally:
            if implements(env, Closes) and env is not self.components.env:
                env.close()
        return recorder.finished

    def greedy_at(self, row: Floats, mask: Bools) -> int:
        components = self.components
        return components.table.best(
            self.queries.cells(row), mask, components.settings.untried == "zero"
        )

    def close(self) -> None:
        if implements(self.components.env, Closes):
            self.components.env.close()

    def _require_env(self) -> None:
        if not self.components.has_env:
            raise InputError(NO_ENVIRONMENT)

    def _greedy_circles(self) -> bool:
        """Whether it is known that the greedy policy can go on for ever."""
        model = _model_if_unlimited(self.components)
        if model is None or model.states > MOST_STATES_FOLLOWED:
            return False
        if not model.circles(allowed := _allowed(model, self.components)):
            return False
        chosen = np.zeros_like(allowed)
        for state in np.flatnonzero(model.live & allowed.any(axis=1)):
            chosen[state, self.greedy_at(model.observations[state], allowed[state])] = True
        return model.circles(chosen)

    def _once(self, **mode: bool) -> None:
        goal = self.episodes + 1
        self._advance(self.loop, self.recorder, self.engine, goal, goal, once=True, **mode)

    def _advance(
        self,
        loop: Loop,
        recorder: EpisodeRecorder,
        engine: Engine,
        stop: int,
        goal: int,
        plays: bool = True,
        learns: bool = True,
        counts: bool = True,
        once: bool = False,
    ) -> None:
        first, audit = int(recorder.episodes[0]), self.audit if learns else None
        loop.plays, loop.learns, recorder.plays, recorder.counts = plays, learns, plays, counts
        recorder.goal[0] = min(stop, recorder.make_room(goal))
        run = engine.runner(loop, recorder, goal - first)
        budget = 1 if once else engine.budget
        if audit and not once:
            # In CPython a small table can be swept after each episode, which names the episode.
            budget = max(budget * engine.compiled, audit.steps(engine.compiled))
        recorder.budget[0], started, fault = budget, time.perf_counter(), None
        with between_updates(loop.trace, recorder), np.errstate(all="ignore"):
            try:
                if audit:
                    audit.begin()
                run()
            except Exception as error:
                fault = self._explain(error, loop, engine)
            finally:
                loop.learner.journal.undo()
                recorder.streams.rewind()
                if audit and (stray := audit.mend()):
                    fault = error_messages.explain(
                        stray, {}, f"Found after episode {recorder.episodes[0] - 1}."
                    )
        steps = budget - int(recorder.budget[0])
        engine.count(int(recorder.episodes[0]) - first, steps, time.perf_counter() - started)
        if fault:
            raise fault

    def _explain(self, error: Exception, loop: Loop, engine: Engine) -> Exception:
        if engine.compiled:
            error_messages.name_suspects(
                error, nested(self.components.env, *self.components.learners.values())
            )
        where = f"Stopped in episode {loop.trace.number[0]}, step {loop.trace.step[0]}."
        return error_messages.explain(error, error_messages.facts_of(self.components, loop), where)


def _keeper(components: AgentComponents, seed: int, purpose: int, circles: bool) -> EpisodeRecorder:
    cap = StepLimit.of(components.task.max_steps, components.settings.max_steps is None, circles)
    return EpisodeRecorder(RandomStreams.of(seed, purpose), cap)


def _model_if_unlimited(components: AgentComponents) -> Model | None:
    unlimited = components.settings.max_steps is None
    return components.env.model() if unlimited and implements(components.env, HasModel) else None


def _allowed(model: Model, components: AgentComponents) -> Bools:
    if components.settings.masks and model.legal is not None:
        return model.legal
    return np.ones((model.states, model.actions), bool)
