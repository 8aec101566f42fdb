"""Keeps Ctrl-C from landing in the middle of an update."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

from ..control.buffer import EpisodeBuffer
from .recorder import EpisodeRecorder


@contextlib.contextmanager
def between_updates(trace: EpisodeBuffer, recorder: EpisodeRecorder) -> Iterator[None]:
    """Hold SIGINT and SIGTERM back until the episode is learned. A second one is not held back."""
    handlers: dict[int, Any] = {}
    held: list[int] = []

    def hold(number: int, frame: FrameType | None) -> None:
        if trace.length[0] == 0 or held:
            held.clear()
            handlers[number](number, frame)
        else:
            held.append(number)
            recorder.goal[0] = 0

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
