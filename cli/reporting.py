"""The command `report`."""

from pathlib import Path
from typing import Any

from . import options as o
from .console import say
from .options import flag, takes


@o.argument("folder", Path, "DIR", "A run's or study's folder, or a saved agent or rule.")
@takes(o.ENV, o.WRAPPER)
@flag("--out", Path, "FILE", "An .html file, or a folder. By default, in DIR.")
@flag("--rule-steps", int, "N", "The most steps for finding a small rule; 0 for no rule.")
def report(folder: Path, wrapper: list[str] | None = None, **flags: Any) -> None:
    """Write one HTML page, which works offline, about a run or a study."""
    from ..analysis.report import write_report

    say(write_report(folder, wrappers=wrapper, **flags))
