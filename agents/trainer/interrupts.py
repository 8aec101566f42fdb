"""Makes Ctrl-C wait for a point from which training can go on exactly."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType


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
