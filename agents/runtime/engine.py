"""Chooses, a chunk at a time, whether the loop runs in CPython or compiled."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from ...core import CompileError, PluginWarning
from ...core.components import attributes, is_compilable, title
from ...core.kinds import PROTOCOLS, is_a
from ..control.loop import Loop
from .compiler import Kernel, kernel_for
from .keeper import Keeper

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

    def runner(self, loop: Loop, keeper: Keeper, episodes: int) -> Callable[[], None]:
        """What runs the next chunk of a job that has so many `episodes` left."""
        kernel = self._kernel(loop, keeper, episodes)
        self.compiled = kernel is not None
        return kernel or loop.run

    @property
    def budget(self) -> int:
        """The steps in a chunk. It never changes a result."""
        return self._budget if self.compiled else CHUNK_STEPS

    def count(self, episodes: int, steps: int, seconds: float) -> None:
        """Take note of a chunk that has been run."""
        self.steps += steps
        self.seconds += seconds
        if not self.compiled:
            self._work += steps + EPISODE_COST * episodes
        elif steps >= self._budget:
            self._budget = max(1, int(steps * min(4, CHUNK_SECONDS / seconds)))

    def _kernel(self, loop: Loop, keeper: Keeper, episodes: int) -> Kernel | None:
        if self.mode == "python" or self.obstacle:
            return None
        kernel = kernel_for(loop)
        if self.mode == "auto" and not self._worthwhile(kernel, keeper, episodes):
            return None
        started = time.perf_counter()
        try:
            kernel.compile()
        except CompileError as error:
            if self.mode == "compiled":
                raise CompileError(f"{error}\n{WAY_OUT}") from None
            self.obstacle = f"{error}\n{WAY_OUT}"
            warnings.warn(f"Running in CPython. {self.obstacle}", PluginWarning, stacklevel=6)
            return None
        finally:
            self.compile_seconds += time.perf_counter() - started
        return kernel

    def _worthwhile(self, kernel: Kernel, keeper: Keeper, episodes: int) -> bool:
        if self.compiled:
            return True
        work = self._work
        if kernel.shape.built_in:
            if kernel.ready:
                return True
            _shared_work[kernel.shape] += work
            work, self._work = _shared_work[kernel.shape], 0
        done = int(keeper.episodes[0])
        length = keeper.history.lengths[max(0, done - 100) : done].mean() if done else 1
        return work + episodes * (length + EPISODE_COST) >= WORTH_COMPILING
