"""Chooses, a chunk at a time, whether the loop runs in CPython or compiled."""

import builtins
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator

import attrs
import numpy as np

from ...core import CompileError, PluginWarning
from ...core.components import PROTOCOLS, attributes, display_name, is_a, is_compilable
from ..compiler import Kernel, is_switched_off, kernel_for
from ..control.learner import WHOLE_EPISODES
from ..control.loop import Loop

# Work is estimated in the seconds that CPython would need, and never read from a clock: a
# plugin may round differently in the two engines, so a run must always change over at one episode.
WORTH_LOADING, WORTH_COMPILING, WORTH_OPTIMISING = 0.1, 2.5, 10.0
STEP_SECONDS, CELL_SECONDS, PAIR_SECONDS = 10e-6, 12e-6, 1e-6
"""What a step costs: once, for each cell of its observation, and for each action in those."""
STEPS_PER_RESET = 2
"""What an episode costs beyond its steps."""
ONE_STEP_FACTOR, SEGMENT_FACTOR = 4, 12
"""How many times as much a step costs with an estimator that learns after every step, and with one
that learns every few steps, which usually plans as well."""
CHUNK_SECONDS = 0.05
DATA = (np.ndarray, int, float, str, type(None))
ADVICE = "Rewrite that line, or remove @compilable to run it as plain Python."
NOTICE = "Compiling the loop, which takes a few seconds. Later runs will reuse it."


@attrs.define
class _Usage:
    """What this process has done with loops of one layout. Small jobs add up to a large one."""

    calls_back: bool = False
    work: float = 0.0
    not_on_disk: bool = False
    is_loaded: bool = False


_usages: dict[object, _Usage] = {}


def nested(*components: object) -> Iterator[object]:
    """The components, and those that compilable ones hold, such as a schedule."""
    for component in components:
        yield component
        for held in attributes(component).values() if is_compilable(component) else ():
            if isinstance(held, DATA) or held is component:
                continue
            if any(is_a(kind, held) for kind in PROTOCOLS):
                yield from nested(held)


@attrs.define(slots=False)
class Engine:
    """Runs an agent's loop, and tells how.

    Attributes:
        mode: "auto", "python" or "compiled".
        obstacle: Why the loop runs in CPython, if compiling it has failed.
        compiled: Whether the last chunk ran as machine code.
        steps: The steps that it has run in this process.
        seconds: The time that they took, without compiling.
        compile_seconds: The time spent compiling, or loading machine code.
    """

    mode: str
    obstacle: str | None = None
    compiled: bool = False
    steps: int = 0
    seconds: float = 0.0
    compile_seconds: float = 0.0
    _work: float = 0.0
    _step_cost: float = STEP_SECONDS
    _compiled_budget: int = 2000
    _kernels: dict[tuple[bool, bool], Kernel] = attrs.field(factory=dict, repr=False)
    _usage: _Usage = attrs.Factory(_Usage)

    @classmethod
    def of(cls, mode: str, *components: object) -> "Engine":
        """An engine for these components. "compiled" refuses any that is not `@compilable`."""
        plain = [part for part in nested(*components) if not is_compilable(part)]
        if plain and mode == "compiled":
            raise CompileError(
                f"The loop cannot be compiled: {display_name(plain[0])} is not marked @compilable. "
                'Make it an attrs class and mark it, or use the engine "auto".'
            )
        return cls(mode)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_kernels": {}, "_usage": _Usage()}

    def restart(self) -> None:
        """Count as a new agent's engine would, but keep the machine code."""
        kept = {"_kernels": self._kernels, "_usage": self._usage, "obstacle": self.obstacle}
        vars(self).update(vars(Engine(self.mode)) | kept)

    def runner(self, loop: Loop, episodes: float, steps: float) -> Callable[[], None]:
        """What runs the next chunk of a job that has about so many `episodes` and `steps` left."""
        cells, actions = loop.buffer.places.shape[1], len(loop.actor.mask)
        self._step_cost = STEP_SECONDS + cells * (CELL_SECONDS + actions * PAIR_SECONDS)
        if loop.learns and (interval := loop.learner.update_every) != WHOLE_EPISODES:
            self._step_cost *= ONE_STEP_FACTOR if interval == 1 else SEGMENT_FACTOR
        kernel = self._compiled_kernel(loop, self._estimate_work(episodes, steps))
        self.compiled = kernel is not None
        return kernel or loop.run

    @property
    def budget(self) -> int:
        """The steps in a chunk. It never changes a result."""
        return self._compiled_budget if self.compiled else 1 + int(CHUNK_SECONDS / self._step_cost)

    def count(self, episodes: int, steps: int, seconds: float) -> None:
        """Add a chunk that has been run to the totals, and size the next by its speed."""
        self.steps += steps
        self.seconds += seconds
        self._work += (work := self._estimate_work(episodes, steps))
        self._usage.work += work
        if self.compiled and steps >= self._compiled_budget:
            self._compiled_budget = max(1, int(steps * min(4, CHUNK_SECONDS / seconds)))

    def _estimate_work(self, episodes: float, steps: float) -> float:
        return (steps + STEPS_PER_RESET * episodes) * self._step_cost

    def _compiled_kernel(self, loop: Loop, work_ahead: float) -> Kernel | None:
        """The loop's machine code, or None if the next chunk is to run in CPython."""
        if self.mode == "python" or self.obstacle:
            return None
        job, automatic = (loop.plays, loop.learns), self.mode == "auto"
        kernel = self._kernels.get(job) or self._new_kernel(loop)
        if automatic and not (self.compiled or self._is_worthwhile(kernel, work_ahead)):
            return None
        if not kernel.call and is_switched_off():
            return None
        kernel = kernel if kernel.fits(loop) else self._new_kernel(loop)
        # Beside calls to Python a draft will do for a short job, unless it learns at every step.
        usage = self._usage
        draft = usage.calls_back and usage.work < WORTH_OPTIMISING and kernel.layout.strict
        draft &= automatic and loop.learner.update_every == WHOLE_EPISODES
        if kernel.call and kernel.layout.strict and (draft or not kernel.is_draft):
            return kernel  # Other code may have been edited since.
        started = time.perf_counter()
        try:
            kernel.compile(draft, _announce)
        except CompileError as error:
            if not automatic:
                raise CompileError(f"{error}\n{ADVICE}") from None
            self.obstacle = f"{error}\n{ADVICE}"
            warnings.warn(f"Running in CPython. {self.obstacle}", PluginWarning, stacklevel=6)
            return None
        finally:
            self.compile_seconds += time.perf_counter() - started
        usage.is_loaded = True
        return kernel

    def _new_kernel(self, loop: Loop) -> Kernel:
        """Playing and learning may take turns, an episode at a time, so each keeps its kernel."""
        kernel = self._kernels[loop.plays, loop.learns] = kernel_for(loop)
        if (usage := _usages.get(kernel.layout)) is None:
            usage = _usages[kernel.layout] = _Usage(kernel.layout.calls_back)
        self._usage = usage
        return kernel

    def _is_worthwhile(self, kernel: Kernel, work_ahead: float) -> bool:
        if not kernel.layout.strict:
            return self._work + work_ahead >= WORTH_COMPILING
        # Strict components give the same results either way, so other agents' work may count.
        usage = self._usage
        if usage.is_loaded or usage.work + work_ahead >= WORTH_COMPILING:
            return True
        if usage.work + work_ahead >= WORTH_LOADING and not usage.not_on_disk:
            usage.not_on_disk = not kernel.cached
            return not usage.not_on_disk
        return False


def _announce() -> None:
    """Tell a terminal or a notebook of the wait. A study's workers would only repeat each other."""
    if os.isatty(2) or hasattr(builtins, "get_ipython"):
        from multiprocessing import parent_process

        from tqdm import tqdm

        if parent_process() is None:
            tqdm.write(NOTICE, sys.stderr)
