"""Runs the loop, a chunk at a time, in CPython or compiled."""

import time
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from ...core import CompileError, PluginWarning
from ...core.components import attributes, is_compilable, title
from ...core.kinds import PROTOCOLS, is_a
from ..control.loop import BUDGET, EPISODE, GOAL, STEP, Loop
from . import faults
from .compiler import Kernel, kernel_for
from .interrupts import between_updates

WORTH_COMPILING = 100_000
"""Steps that take CPython about as long as loading Numba and compiling."""
EPISODE_COST = 2
"""What an episode costs CPython beyond its steps, in steps."""
CHUNK_STEPS, CHUNK_SECONDS = 2000, 0.05
WAY_OUT = "Rewrite that line, or remove @compilable to run it as plain Python."

# Many small agents of built-ins add up to a large job. Their results are the same either way.
_shared_work: Counter[Any] = Counter()


def nested(*components: Any) -> Iterator[Any]:
    """The components, and those that they hold, such as a schedule."""
    for component in components:
        yield component
        for held in attributes(component).values():
            if any(is_a(kind, held) for kind in PROTOCOLS) and held is not component:
                yield from nested(held) if is_compilable(component) else ()


@attrs.define
class Engine:
    mode: str
    obstacle: str | None
    """Why the loop cannot be compiled."""
    compiled: bool = False
    """Whether the last chunk was."""
    steps: int = 0
    seconds: float = 0.0
    """Spent on those steps, in this process, without compiling."""
    compile_seconds: float = 0.0
    _work: int = 0
    _budget: int = CHUNK_STEPS

    @classmethod
    def of(cls, mode: str, *components: Any) -> "Engine":
        plain = [title(part) for part in nested(*components) if not is_compilable(part)]
        obstacle = f"{plain[0]} is not marked @compilable." if plain else None
        if obstacle and mode == "compiled":
            raise CompileError(
                f"The loop cannot be compiled: {obstacle} Make it an attrs class and mark it, "
                'or use the engine "auto".'
            )
        return cls(mode, obstacle)

    def advance(self, loop: Loop, env: Any, stop: int, goal: int) -> None:
        """Run one chunk, which ends at episode `stop` or before, of a job that ends at `goal`."""
        first = int(loop.clock[EPISODE])
        if first == len(loop.history):
            loop.history = loop.history.grown(first + max(first // 2, min(goal - first, 2**16)))
        kernel = self._kernel(loop, goal - first)
        self.compiled = kernel is not None
        budget = self._budget if kernel else CHUNK_STEPS
        loop.clock[GOAL], loop.clock[BUDGET] = min(stop, len(loop.history)), budget
        started = time.perf_counter()
        with between_updates(loop.clock), np.errstate(all="ignore"):
            try:
                (kernel or loop.run)()
            except Exception as error:
                explained = self._explain(error, loop, env)
                raise explained from error.__cause__
            finally:
                loop.recover()
                self.seconds += (elapsed := time.perf_counter() - started)
        steps = budget - int(loop.clock[BUDGET])
        self.steps += steps
        if not kernel:
            self._work += steps + EPISODE_COST * (int(loop.clock[EPISODE]) - first)
        elif steps >= budget:
            # The clock sets only the size of a chunk, which never changes a result.
            self._budget = max(1, int(steps * min(4, CHUNK_SECONDS / elapsed)))

    def _kernel(self, loop: Loop, episodes: int) -> Kernel | None:
        if self.mode == "python" or self.obstacle:
            return None
        kernel = kernel_for(loop)
        if self.mode == "auto" and not self._worthwhile(kernel, loop, episodes):
            return None
        started = time.perf_counter()
        try:
            kernel.compile()
        except CompileError as error:
            if self.mode == "compiled":
                raise CompileError(f"{error}\n{WAY_OUT}") from None
            self.obstacle = f"{error}\n{WAY_OUT}"
            warnings.warn(f"Running in CPython. {self.obstacle}", PluginWarning, stacklevel=4)
            return None
        finally:
            self.compile_seconds += time.perf_counter() - started
        return kernel

    def _worthwhile(self, kernel: Kernel, loop: Loop, episodes: int) -> bool:
        if self.compiled:
            return True
        work = self._work
        if kernel.shape.built_in:
            if kernel.ready:
                return True
            _shared_work[kernel.shape] += work
            work, self._work = _shared_work[kernel.shape], 0
        done = int(loop.clock[EPISODE])
        length = loop.history.lengths[max(0, done - 100) : done].mean() if done else 1
        return work + episodes * (length + EPISODE_COST) >= WORTH_COMPILING

    def _explain(self, error: Exception, loop: Loop, env: Any) -> Exception:
        t = loop.clock[STEP]
        cell = loop.trace.cells[t]
        improvers = loop.behaviour.improver, loop.target.improver
        facts = {
            "env": env,
            "discretizer": loop.discretizer,
            "estimator": loop.estimator,
            "improver": improvers[0],
            "target_improver": improvers[1],
            "observation": loop.observation,
            "reward": loop.trace.rewards[t],
            "last_cell": str(len(loop.table.visits) - 1),
            "behaviour": loop.behaviour.chances[cell],
            "target": loop.target.chances[cell],
        }
        where = f"Stopped in episode {loop.clock[EPISODE]}, step {t}."
        if self.compiled:
            parts = nested(env, loop.discretizer, loop.estimator, *improvers)
            faults.name_suspects(error, parts)
        return faults.explain(error, facts, where)
