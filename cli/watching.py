"""`train --watch`: a grid's policy, redrawn while it learns."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .console import plain, say

if TYPE_CHECKING:
    from ..agents import MonteCarloAgent
    from ..analysis.runs.lengths import RunLength

LIVE_FRAMES, PRINTED_FRAMES, PAUSE_SECONDS = 100, 10, 0.06


def require_grid(agent: "MonteCarloAgent") -> None:
    from ..analysis.runs.summary import format_policy
    from ..core import InputError

    if format_policy(agent) is None:
        raise InputError("--watch needs an environment that can print its policy, such as a grid.")


def _frame(agent: "MonteCarloAgent") -> str:
    from ..analysis.runs.summary import format_policy
    from ..core.capabilities import has

    notes = agent.improver.report(agent.table) if has(agent.improver, "report") else []
    return " ".join([f"Episode {agent.episodes:,}.", *notes]) + f"\n{format_policy(agent)}\n"


@contextlib.contextmanager
def policy_view(length: "RunLength") -> Iterator[dict[str, Any]]:
    """Yield arguments for `agent.train` that redraw the policy; off a terminal, print it."""
    from rich.live import Live
    from rich.text import Text

    is_live = sys.stdout.isatty()
    due = gap = max(1, length.total // (LIVE_FRAMES if is_live else PRINTED_FRAMES))
    live = Live(auto_refresh=False, transient=True)

    def draw_if_due(agent: "MonteCarloAgent") -> None:
        nonlocal due
        if (done := length.done(agent)) < due:
            return
        due = done + gap - done % gap
        if is_live:
            live.update(Text(plain(_frame(agent))), refresh=True)
            time.sleep(PAUSE_SECONDS)
        else:
            say(_frame(agent))

    with live if is_live else contextlib.nullcontext():
        yield {"callback": draw_if_due, "every": gap if length.unit == "episodes" else 1}
