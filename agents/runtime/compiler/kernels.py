"""Finds the machine code of a shape: in this process, on disk, or else by compiling."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import attrs

from ....core import CompileError
from .diagnosis import Refusal
from .layout import Shape, lay_out
from .sources import Sources

Entry = Callable[[int], None]

_sources: dict[Shape, Sources] = {}
_builds: dict[str, Future[Entry]] = {}
"""By the digest of their sources."""


def is_switched_off() -> bool:
    """Whether the user has told Numba, with NUMBA_DISABLE_JIT, to leave all code to CPython."""
    if config := sys.modules.get("numba.core.config"):
        return bool(getattr(config, "DISABLE_JIT", False))
    setting = os.environ.get("NUMBA_DISABLE_JIT", "")
    return setting.isdecimal() and int(setting) > 0


@attrs.define(eq=False)
class Kernel:
    """`part.run()`, as machine code. It is good until a field of the part is replaced."""

    part: Any
    shape: Shape
    words: Any
    _entry: Entry | None = None

    @property
    def sources(self) -> Sources:
        known = _sources.get(self.shape)
        if known is None or not known.are_current():
            known = _sources[self.shape] = Sources(self.shape)
        return known

    @property
    def ready(self) -> bool:
        """Whether this process holds its machine code."""
        return bool(_builds) and _is_built(_builds.get(self.sources.digest))

    @property
    def cached(self) -> bool:
        """Whether the disk does. Asking loads LLVM, which is most of the work of loading it."""
        from . import cache

        return (sources := self.sources).portable and cache.read(sources.digest) is not None

    def compile(self) -> None:
        """Make it ready to call, as the code and constants now stand."""
        if is_switched_off():
            self._entry = lambda address: self.part.run()
            return
        sources = self.sources
        build = _builds.get(sources.digest)
        if build is None or (build.done() and not _is_built(build)):
            # LLVM cannot be interrupted, so it works aside while this thread waits for Ctrl-C.
            build = _builds[sources.digest] = Future()
            threading.Thread(target=_build, args=(self.shape, sources, build), daemon=True).start()
        if isinstance(refusal := build.exception(), Refusal):
            where = refusal.method or "the loop with what a component's method returns"
            raise CompileError(f"Numba cannot compile {where}. {refusal}") from None
        self._entry = build.result()

    def __call__(self) -> None:
        if self._entry is None:
            self.compile()
        self._entry(self.words.ctypes.data)  # pyright: ignore[reportOptionalCall]


def kernel_for(part: object) -> Kernel:
    return Kernel(part, *lay_out(part))


def _is_built(build: Future[Entry] | None) -> bool:
    return build is not None and build.done() and not build.exception()


def _build(shape: Shape, sources: Sources, build: Future[Entry]) -> None:
    try:
        from . import cache, machine

        if not (code := sources.portable and cache.read(sources.digest)):
            from . import entry

            code, portable = entry.build(shape, sources)
            if not sources.are_current():
                raise Refusal("Its code was edited while it compiled.")
            if portable and sources.portable:
                cache.write(sources.digest, code)
        function: Any = machine.load(code)
        function.sources = sources  # Its digest may hold ids, which must stay in use.
        build.set_result(function)
    except BaseException as error:
        build.set_exception(error)
