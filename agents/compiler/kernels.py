"""Finds the machine code of a shape: in this process, on disk, or else by compiling."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import attrs

from ...core import CompileError
from ...core.arrays import Ints
from .diagnosis import Refusal
from .layout import Shape, lay_out
from .sources import Sources
from .watch import Watch

if TYPE_CHECKING:
    from .machine import Code

Entry = Callable[[int], None]
DRAFT = " draft"

_sources: dict[Shape, Sources] = {}
_builds: dict[str, Future[Entry]] = {}
"""By the digest of their sources, with DRAFT after it if they are not optimised."""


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
    words: Ints
    _fields: Watch
    _sources: Sources | None = None
    _entry: Entry | None = None

    def fits(self, part: object) -> bool:
        """Whether it is still good for this part. Asking is much quicker than making another."""
        return part is self.part and self._fields.sees_no_change()

    @property
    def sources(self) -> Sources:
        if not (self._sources and self._sources.are_current()):
            if not (self.shape in _sources and _sources[self.shape].are_current()):
                _sources[self.shape] = Sources(self.shape)
            self._sources = _sources[self.shape]
        return self._sources

    @property
    def ready(self) -> bool:
        """Whether this process holds machine code for it, if only a draft."""
        return bool(_builds) and any(_is_built(key) for key in _keys(self.sources, draft=True))

    @property
    def cached(self) -> bool:
        """Whether the disk does. Asking loads LLVM, which is most of the work of loading it."""
        return _stored(self.sources, draft=True) is not None

    def compile(self, draft: bool = False, announce: Callable[[], object] = lambda: None) -> None:
        """Make it ready to call, as the code and constants now stand.

        With `draft`, slower code will do. `announce` is called if there is to be a wait.
        """
        if is_switched_off():
            self._entry = lambda address: self.part.run()
            return
        keys = _keys(sources := self.sources, draft)
        key = next(filter(_is_built, keys), keys[-1])
        if key not in _builds or (_builds[key].done() and not _is_built(key)):
            key, code = _stored(sources, draft) or (key, None)
            if code is None:
                announce()
            build = _builds[key] = Future()
            # LLVM cannot be interrupted, so it works aside while this thread waits for Ctrl-C.
            job = (self.shape, sources, key, code, build)
            threading.Thread(target=_build, args=job, daemon=True).start()
        if isinstance(refusal := _builds[key].exception(), Refusal):
            # The sources do not watch for what was missing.
            self._sources = None
            _sources.pop(self.shape, None)
            where = refusal.method or "the loop with what a component's method returns"
            raise CompileError(f"Numba cannot compile {where}. {refusal}") from None
        self._entry = _builds[key].result()

    def __call__(self) -> None:
        if self._entry is None:
            self.compile()
        self._entry(self.words.ctypes.data)  # pyright: ignore[reportOptionalCall]


def kernel_for(part: object) -> Kernel:
    return Kernel(part, *lay_out(part))


def _keys(sources: Sources, draft: bool) -> list[str]:
    """Of the code that will do, the best first."""
    return [sources.digest, sources.digest + DRAFT] if draft else [sources.digest]


def _is_built(key: str) -> bool:
    return key in _builds and _builds[key].done() and not _builds[key].exception()


def _stored(sources: Sources, draft: bool) -> tuple[str, "Code"] | None:
    from . import cache

    keys = _keys(sources, draft) if sources.portable else ()
    return next(((key, code) for key in keys if (code := cache.read(key))), None)


def _build(
    shape: Shape, sources: Sources, key: str, code: "Code | None", build: Future[Entry]
) -> None:
    try:
        from . import cache, machine

        if code is None:
            from . import entry

            code, portable = entry.build(shape, sources, draft=key.endswith(DRAFT))
            if not sources.are_current():
                raise Refusal("Its code was edited while it compiled.")
            if portable and sources.portable:
                cache.write(key, code)
        function: Any = machine.load(code)
        function.sources = sources  # Its digest may hold ids, which must stay in use.
        build.set_result(function)
    except BaseException as error:
        build.set_exception(error)


# CPython keeps frames in chunks of 16 kB, and maps and unmaps one whenever a call crosses an edge.
# Numba's deep recursion would spend a fifth of its time so. A large frame gets a chunk twice its
# size, which leaves room for all the calls that follow.
_build.__code__ = _build.__code__.replace(co_stacksize=2**17)
