"""`train --watch`: a grid's policy, redrawn while it learns."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from .console import plain, say

FRAMES, PAUSE, SNAPSHOTS = 100, 0.06, 10


def require_grid(agent: Any) -> None:
    from ..analysis.runs.summary import format_policy
    from ..core import InputError

    if format_policy(agent) is None:
        raise InputError("--watch needs an environment that can print its policy, such as a grid.")


def _frame(agent: Any) -> str:
    from ..analysis.runs.summary import format_policy
    from ..core.capabilities import Reports, implements

    notes = agent.improver.report(agent.table) if implements(agent.improver, Reports) else []
    return " ".join([f"Episode {agent.episodes:,}.", *notes]) + f"\n{format_policy(agent)}\n"


@contextlib.contextmanager
def policy_view(total: int) -> Iterator[dict[str, Any]]:
    """Yields arguments for `agent.train`. Off a terminal, it prints a few snapshots."""
    if not sys.stdout.isatty():
        yield {"callback": lambda agent: say(_frame(agent)), "every": max(1, total // SNAPSHOTS)}
        return
    from rich.live import Live
    from rich.text import Text

    with Live(auto_refresh=False, transient=True) as live:

        def redraw(agent: Any) -> None:
            live.update(Text(plain(_frame(agent))), refresh=True)
            time.sleep(PAUSE)

        yield {"callback": redraw, "every": max(1, total // FRAMES)}
