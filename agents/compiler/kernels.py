"""Finds the machine code for an object: in this process, on disk, or else by compiling."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Protocol

import attrs

from ...core import CompileError, Ints
from .changes import ChangeDetector
from .dependencies import Dependencies
from .errors import UnsupportedCode
from .layout import Layout, lay_out

if TYPE_CHECKING:
    from .loader import ObjectCode

EntryPoint = Callable[[ctypes.c_void_p], None]
DRAFT = " draft"

_dependencies: dict[Layout, Dependencies] = {}
_builds: dict[str, Future[EntryPoint]] = {}
"""By the digest of their dependencies, with DRAFT after it if they are not optimised."""


class Runnable(Protocol):
    """A `@compilable` object. It takes its inputs from its arrays, and leaves its results there."""

    def run(self) -> None: ...


def is_switched_off() -> bool:
    """Whether the user has told Numba, with NUMBA_DISABLE_JIT, to leave all code to CPython."""
    if config := sys.modules.get("numba.core.config"):
        return bool(getattr(config, "DISABLE_JIT", False))
    setting = os.environ.get("NUMBA_DISABLE_JIT", "")
    return setting.isdecimal() and int(setting) > 0


@attrs.define(eq=False)
class Kernel:
    """`part.run()` as machine code. It is valid until a field of the part is replaced.

    A call checks nothing, and costs a fraction of a microsecond. `fits` notices a replaced field,
    and `compile` an edit to the code.
    """

    part: Runnable
    layout: Layout
    _block: Ints
    _field_changes: ChangeDetector
    _known_dependencies: Dependencies | None = None
    call: Callable[[], None] | None = None
    """After `compile`, the machine code itself. Keep the kernel for as long as you keep this."""
    is_draft: bool = False
    """Whether that code is not optimised."""

    def fits(self, part: object) -> bool:
        """Whether the kernel is still valid for `part`. This is quicker than making another."""
        return part is self.part and self._field_changes.unchanged()

    @property
    def ready(self) -> bool:
        """Whether this process holds machine code for the kernel, if only a draft."""
        return bool(_builds) and any(map(_is_built, _keys(self._dependencies(), draft=True)))

    @property
    def cached(self) -> bool:
        """Whether the disk has its machine code. Asking imports LLVM, the slow part of loading."""
        return _read_cache(self._dependencies(), draft=True) is not None

    def compile(self, draft: bool = False, announce: Callable[[], object] = lambda: None) -> None:
        """Make the kernel ready to call, as the code and constants now stand.

        Args:
            draft: Accept code that is not optimised, which is ready sooner.
            announce: Called first if there will be a wait for the compiler.

        Raises:
            CompileError: If Numba cannot compile some method. The message gives the line.
        """
        if is_switched_off():
            self.call = self.part.run
            return
        keys = _keys(dependencies := self._dependencies(), draft)
        key = next(filter(_is_built, keys), keys[-1])
        if key not in _builds or (_builds[key].done() and not _is_built(key)):
            key, code = _read_cache(dependencies, draft) or (key, None)
            if code is None:
                announce()
            _builds[key] = Future()
            # LLVM cannot be interrupted, so it works aside while this thread waits for Ctrl-C.
            job = (self.layout, dependencies, key, code, _builds[key])
            threading.Thread(target=_build, args=job, daemon=True).start()
        if isinstance(error := _builds[key].exception(), UnsupportedCode):
            # Dependencies do not track a name that was missing, which may be defined later.
            self._known_dependencies = None
            _dependencies.pop(self.layout, None)
            where = error.method or "the loop with what a component's method returns"
            raise CompileError(f"Numba cannot compile {where}. {error}") from None
        self.is_draft = key.endswith(DRAFT)
        address = ctypes.c_void_p(self._block.ctypes.data)
        self.call = functools.partial(_builds[key].result(), address)

    def __call__(self) -> None:
        """Run the kernel, after compiling if that has not been done."""
        if self.call is None:
            self.compile()
        self.call()  # pyright: ignore[reportOptionalCall]

    def _dependencies(self) -> Dependencies:
        if not (self._known_dependencies and self._known_dependencies.unchanged()):
            if not (self.layout in _dependencies and _dependencies[self.layout].unchanged()):
                _dependencies[self.layout] = Dependencies(self.layout)
            self._known_dependencies = _dependencies[self.layout]
        return self._known_dependencies


def kernel_for(part: Runnable) -> Kernel:
    """Prepare to run `part.run()` as machine code. Nothing is compiled yet.

    Args:
        part: A `@compilable` object.

    Returns:
        A kernel that works on the very arrays and generators in the part's fields.
    """
    return Kernel(part, *lay_out(part))


def _keys(dependencies: Dependencies, draft: bool) -> list[str]:
    """The keys of the code that is acceptable, the best first."""
    return [dependencies.digest, dependencies.digest + DRAFT] if draft else [dependencies.digest]


def _is_built(key: str) -> bool:
    return key in _builds and _builds[key].done() and not _builds[key].exception()


def _read_cache(dependencies: Dependencies, draft: bool) -> tuple[str, "ObjectCode"] | None:
    from . import cache

    keys = _keys(dependencies, draft) if dependencies.portable else ()
    return next(((key, code) for key in keys if (code := cache.read(key))), None)


def _build(
    layout: Layout,
    dependencies: Dependencies,
    key: str,
    code: "ObjectCode | None",
    result: Future[EntryPoint],
) -> None:
    """Load `code`, after compiling and caching it if it is None."""
    try:
        from . import cache, loader

        if code is None:
            from .build import build

            code, portable = build(layout, dependencies, draft=key.endswith(DRAFT))
            if not dependencies.unchanged():
                raise UnsupportedCode("Its code was edited while it compiled.")
            if portable and dependencies.portable:
                cache.write(key, code)
        function: Any = loader.load(code)
        function.dependencies = dependencies  # Its digest may hold ids, which must stay in use.
        result.set_result(function)
    except BaseException as error:
        result.set_exception(error)


# Only for speed, by about a tenth: CPython maps and unmaps memory whenever a call crosses the edge
# of a 16 kB chunk of frames, which Numba's deep recursion does all the time. A large frame gets a
# chunk with room for all the calls that follow.
_build.__code__ = _build.__code__.replace(co_stacksize=2**17)
