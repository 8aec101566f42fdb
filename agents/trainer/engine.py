"""Chooses, a chunk at a time, whether the loop runs in CPython or compiled."""

import builtins
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from ...core import CompileError, PluginWarning
from ...core.components import attributes, display_name, is_compilable
from ...core.kinds import PROTOCOLS, is_a
from ..compiler import Kernel, is_switched_off, kernel_for
from ..control.learner import WHOLE_EPISODES
from ..control.loop import Loop

# Work is reckoned in the seconds that CPython would need, but never read from a clock: a user's
# plugin may round differently in the two engines, so a run must always change over at one episode.
WORTH_LOADING, WORTH_COMPILING, WORTH_OPTIMISING = 0.1, 2.5, 100.0
STEP, CELL, PAIR = 10e-6, 12e-6, 1e-6
"""What a step costs: once, for each cell of its observation, and for each action in those."""
EPISODE = 2
"""What an episode costs beyond its steps, in steps."""
STEPWISE = 4
"""How many times as much a step costs with an estimator that learns during an episode."""
CHUNK_SECONDS = 0.05
WAY_OUT = "Rewrite that line, or remove @compilable to run it as plain Python."
NOTICE = "Compiling the loop, which takes a few seconds. Later runs will reuse it."


@attrs.define
class _Tally:
    """What this process has done with one shape of loop. Many small jobs add up to a large one."""

    calls_back: bool = False
    work: float = 0.0
    uncached: bool = False


_tallies: dict[object, _Tally] = {}


def nested(*components: Any) -> Iterator[Any]:
    """The components, and those that they hold, such as a schedule."""
    for component in components:
        yield component
        for held in attributes(component).values():
            if any(is_a(kind, held) for kind in PROTOCOLS) and held is not component:
                yield from nested(held) if is_compilable(component) else ()


@attrs.define(slots=False)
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
    _work: float = 0.0
    _step_cost: float = STEP
    _budget: int = 2000
    _kernels: dict[tuple[bool, bool], Kernel] = attrs.field(factory=dict, repr=False)
    _tally: _Tally = attrs.Factory(_Tally)

    @classmethod
    def of(cls, mode: str, *components: Any) -> "Engine":
        plain = [display_name(part) for part in nested(*components) if not is_compilable(part)]
        obstacle = f"{plain[0]} is not marked @compilable." if plain else None
        if obstacle and mode == "compiled":
            raise CompileError(
                f"The loop cannot be compiled: {obstacle} Make it an attrs class and mark it, "
                'or use the engine "auto".'
            )
        return cls(mode, obstacle)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kernels": {}, "_tally": _Tally()}

    def runner(self, loop: Loop, episodes: float, steps: float) -> Callable[[], None]:
        """What runs the next chunk of a job that has about so many `episodes` and `steps` left."""
        cells, actions = loop.buffer.places.shape[1], len(loop.actor.mask)
        self._step_cost = STEP + cells * (CELL + actions * PAIR)
        if loop.learns and loop.learner.update_every != WHOLE_EPISODES:
            self._step_cost *= STEPWISE
        kernel = self._kernel(loop, (steps + EPISODE * episodes) * self._step_cost)
        self.compiled = kernel is not None
        return kernel or loop.run

    @property
    def budget(self) -> int:
        """The steps in a chunk. It never changes a result."""
        return self._budget if self.compiled else 1 + int(CHUNK_SECONDS / self._step_cost)

    def count(self, episodes: int, steps: int, seconds: float) -> None:
        """Take note of a chunk that has been run."""
        self.steps += steps
        self.seconds += seconds
        work = (steps + EPISODE * episodes) * self._step_cost
        self._work += work
        self._tally.work += work
        if self.compiled and steps >= self._budget:
            self._budget = max(1, int(steps * min(4, CHUNK_SECONDS / seconds)))

    def _kernel(self, loop: Loop, ahead: float) -> Kernel | None:
        if self.mode == "python" or self.obstacle or is_switched_off():
            return None
        kernel = self._laid_out(loop)
        tally = self._tally
        automatic = self.mode == "auto"
        if automatic and not (self.compiled or self._worthwhile(kernel, ahead)):
            return None
        # Beside a step of a Python environment, even slow machine code takes little.
        draft = tally.calls_back and tally.work < WORTH_OPTIMISING and kernel.shape.built_in
        started = time.perf_counter()
        try:
            kernel.compile(draft and automatic, _announce)
        except CompileError as error:
            if not automatic:
                raise CompileError(f"{error}\n{WAY_OUT}") from None
            self.obstacle = f"{error}\n{WAY_OUT}"
            warnings.warn(f"Running in CPython. {self.obstacle}", PluginWarning, stacklevel=6)
            return None
        finally:
            self.compile_seconds += time.perf_counter() - started
        return kernel

    def _laid_out(self, loop: Loop) -> Kernel:
        """Playing and learning may take turns, an episode at a time, so each keeps its kernel."""
        job = loop.plays, loop.learns
        if job not in self._kernels or not self._kernels[job].fits(loop):
            kernel = self._kernels[job] = kernel_for(loop)
            self._tally = _tallies.setdefault(kernel.shape, _Tally(kernel.shape.calls_back))
        return self._kernels[job]

    def _worthwhile(self, kernel: Kernel, ahead: float) -> bool:
        tally = self._tally
        if not kernel.shape.built_in:
            return self._work + ahead >= WORTH_COMPILING
        # Built-ins give the same results either way, so what else has been run may count.
        if tally.work + ahead >= WORTH_COMPILING or kernel.ready:
            return True
        if tally.work + ahead >= WORTH_LOADING and not tally.uncached:
            tally.uncached = not kernel.cached
            return not tally.uncached
        return False


def _announce() -> None:
    """On a terminal or in a notebook. A study's workers would only repeat each other."""
    if os.isatty(2) or hasattr(builtins, "get_ipython"):
        from multiprocessing import parent_process

        from tqdm import tqdm

        if parent_process() is None:
            tqdm.write(NOTICE, sys.stderr)
