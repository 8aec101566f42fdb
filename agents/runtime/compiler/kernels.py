"""Keeps the machine code of each shape for the life of the process."""

import threading
from concurrent.futures import Future
from typing import Any

import attrs

from ....core import CompileError
from .diagnosis import Refusal
from .layout import Shape, lay_out

_builds: dict[Shape, Future[Any]] = {}


@attrs.frozen(eq=False)
class Kernel:
    """`part.run()`, as machine code. It is good until a field of the part is replaced."""

    part: object
    shape: Shape
    words: Any

    @property
    def ready(self) -> bool:
        """Whether running it needs no compilation."""
        build = _builds.get(self.shape)
        if build is None or not build.done() or build.exception():
            return False
        return self.shape.built_in or build.result()[1].is_current()

    def compile(self) -> None:
        if self.ready:
            return
        if (build := _builds.get(self.shape)) is None or build.done():
            # LLVM cannot be interrupted, so it works aside while this thread waits for Ctrl-C.
            build = _builds[self.shape] = Future()
            threading.Thread(target=_build, args=(self.shape, build), daemon=True).start()
        if isinstance(refusal := build.exception(), Refusal):
            where = refusal.method or "the loop with what a component's method returns"
            raise CompileError(f"Numba cannot compile {where}. {refusal}") from None
        build.result()

    def __call__(self) -> None:
        _builds[self.shape].result()[0](self.words)


def kernel_for(part: object) -> Kernel:
    return Kernel(part, *lay_out(part))


def _build(shape: Shape, build: Future[Any]) -> None:
    try:
        from . import entry

        build.set_result(entry.build(shape))
    except BaseException as error:
        build.set_exception(error)
