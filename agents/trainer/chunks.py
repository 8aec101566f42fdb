"""Runs the loop for one chunk: a stretch of about 50 ms, between which Python has control."""

import contextlib
import functools
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import NamedTuple

import attrs
import numpy as np

from ...core import ComponentError
from ...core.components import is_compilable
from ..control.buffer import TERMINATED
from ..control.learner import WHOLE_EPISODES
from ..control.loop import Loop
from . import error_messages
from .components import AgentComponents
from .engine import Engine, nested
from .history import NO_GOAL, EpisodeRecorder
from .table_audit import TableAudit


class Goal(NamedTuple):
    """Where to stop: at so many episodes or steps of the agent's life, whichever comes first."""

    episodes: int = NO_GOAL
    steps: int = NO_GOAL


@attrs.frozen(eq=False)
class ChunkRunner:
    """A loop, with the engine that runs it. If a chunk fails, the table is left sound."""

    components: AgentComponents
    loop: Loop
    recorder: EpisodeRecorder
    engine: Engine
    audit: TableAudit | None

    @functools.cached_property
    def _learns_natively(self) -> bool:
        """Whether the compiled loop learns with no call to Python, so no signal can stop it."""
        return all(map(is_compilable, nested(*self.components.learners.values())))

    def run(self, stop: Goal, job: Goal, learns: bool = True) -> None:
        """Play one chunk.

        Args:
            stop: the chunk ends here, or before.
            job: where the whole job ends, from which the engine judges whether to compile.
            learns: whether the learner learns.
        """
        engine = self.engine
        room = self._reserve_memory(engine.budget) if learns else NO_GOAL
        self.loop.plays, self.loop.learns, self.recorder.keeps_history = True, learns, True
        run, budget = self._prepare(stop, job), engine.budget
        if self.audit:
            # In CPython a small table can be swept after each episode, which names the episode.
            budget = max(budget * engine.compiled, self.audit.steps(engine.compiled))
        self._run(run, min(budget, room))

    def run_once(self, plays: bool) -> None:
        """Either play one episode, or learn from the steps that are in the buffer."""
        if not plays:
            self._reserve_memory(0)
        self.loop.plays, self.loop.learns, self.recorder.keeps_history = plays, not plays, not plays
        goal = Goal(self.recorder.episodes.item() + 1)
        self._run(self._prepare(goal, goal), 1)

    def drop_episode(self) -> None:
        """Forget the episode in the buffer. What has been learned from it stays."""
        buffer = self.loop.buffer
        buffer.ending[0] = TERMINATED
        buffer.length[0] = buffer.learned[0] = self.recorder.unfinished_steps[0] = 0
        self.loop.learner.first_visits.forget()

    def abandon_episode(self) -> None:
        """Drop the episode under way, and let the next begin with a reset."""
        self.drop_episode()
        self.loop.actor.needs_reset[0] = True

    def _prepare(self, stop: Goal, job: Goal) -> Callable[[], None]:
        """Tell the recorder where to stop, and ask the engine what is to run the loop."""
        recorder, engine = self.recorder, self.engine
        recorder.episode_goal[0] = min(stop.episodes, recorder.make_room(job.episodes))
        recorder.step_goal[0] = stop.steps
        return engine.runner(self.loop, *((0, 0) if engine.compiled else self._work_ahead(job)))

    def _run(self, run: Callable[[], None], steps: int) -> None:
        """Go round the loop until it has taken about so many steps, or reached its goal."""
        recorder, engine = self.recorder, self.engine
        recorder.chunk_steps[0] = steps
        first, started = recorder.episodes.item(), time.perf_counter()
        try:
            if engine.compiled and not self.loop.plays and self._learns_natively:
                self._run_safely(run)
            else:
                with holding_interrupts(self._finishes_segment), np.errstate(all="ignore"):
                    self._run_safely(run)
        finally:
            taken = steps - recorder.chunk_steps.item()
            engine.count(recorder.episodes.item() - first, taken, time.perf_counter() - started)

    def _run_safely(self, run: Callable[[], None]) -> None:
        """If the loop fails, or leaves an invalid number in the table, take that back and raise."""
        audit = self.audit if self.loop.learns else None
        try:
            if audit:
                audit.begin()
            run()
        except BaseException as error:
            if isinstance(error, Exception):
                if self.engine.compiled:
                    error_messages.name_compiled_plugins(error, self.components)
                error_messages.explain_loop_error(error, self.components, self.loop)
            self.components.table.undo()
            self.recorder.streams.rewind()
            self.abandon_episode()
            raise
        finally:
            if audit and (stray := audit.repair()):
                raise ComponentError(
                    f"{stray} Found after episode {self.recorder.episodes[0] - 1}."
                )

    def _reserve_memory(self, steps: int) -> int:
        """Let an estimator that grows make room, and return how many steps the chunk may have."""
        estimator, buffer = self.components.estimator, self.loop.buffer
        if (reserve := getattr(estimator, "reserve", None)) is None:
            return NO_GOAL
        segment = min(self.loop.learner.update_every, self.components.task.max_steps)
        reserve(steps + segment + int(buffer.length[0] - buffer.learned[0]))
        return steps

    def _work_ahead(self, job: Goal) -> tuple[float, float]:
        """About how many episodes and steps the job still has."""
        recorder = self.recorder
        done, task = int(recorder.episodes[0]), self.components.task
        if job.episodes == NO_GOAL:
            return 0, job.steps - int(recorder.steps[0])
        end = done + int(recorder.first_row[0])
        recent = recorder.history.lengths[end - min(done, 100) : end]
        length = sum(recent.tolist()) / max(1, len(recent)) if task.kind.ends else task.max_steps
        return job.episodes - done, (job.episodes - done) * length

    def _finishes_segment(self) -> bool:
        """At Ctrl-C: whether the loop is first to learn its segment, and then to stop.

        An episode that nothing has been learned from yet is simply dropped, so there is no wait.
        """
        loop = self.loop
        if loop.plays:
            self.recorder.episode_goal[0] = 0
        stepwise = not loop.actor.kind.ends or loop.learner.update_every != WHOLE_EPISODES
        return loop.buffer.is_over() or (stepwise and loop.learns)


@contextlib.contextmanager
def holding_interrupts(must_wait: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """Hold SIGINT and SIGTERM back until the block ends. A second one is not held back.

    Args:
        must_wait: Asked when the first one comes. If it says no, that takes effect at once.
    """
    handlers, held = {}, []

    def hold(number: int, frame: FrameType | None) -> None:
        if held or not must_wait():
            held.clear()
            handlers[number](number, frame)
        else:
            held.append(number)

    try:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(number)):
                    handlers[number] = handler
                    signal.signal(number, hold)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in held:
            handlers[number](number, None)
