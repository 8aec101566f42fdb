"""Finds what there is to report on, and writes its page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...agents import MonteCarloAgent
from ...core import InputError, Trajectory
from .. import output
from ..runs.folder import EXPERIMENT, Run
from ..studies import StudyResults
from ..studies.writing import RECORD

REPORT = "report.html"

Subject = Run | MonteCarloAgent | StudyResults


def write_report(
    source: Subject | str | Path,
    out: str | Path | None = None,
    *,
    env: Any = None,
    wrappers: Sequence[Any] | None = None,
    episode: Trajectory | None = None,
) -> Path:
    """Write one HTML file that needs no network, and return its path. `source` is not changed.

    Args:
        source: an agent, a run or a study's results; or the file or folder that keeps one.
        out: a name that ends in .html, or a folder for report.html. By default the page goes
            beside what it reports on, or else into the working directory.
        env, wrappers: for a saved run or agent, as for `MonteCarloAgent.load`.
        episode: the one to step through, in place of one that a copy of the agent plays.
    """
    from .run import run_page  # The pages' modules would slow the start of every other command.
    from .study import study_page

    if isinstance(source, str | Path):
        home, subject = Path(source), _opened(Path(source), env=env, wrappers=wrappers)
    elif isinstance(source, Subject):
        home, subject = source.folder if isinstance(source, Run) else None, source
    else:
        raise InputError(f"A report is of an agent, a run or a study's results, not {source!r}.")
    if out is None:
        out = home.with_suffix(".html") if home and home.is_file() else home or Path()
    path = Path(out) if Path(out).suffix.lower() in (".html", ".htm") else Path(out, REPORT)
    if path.parent.is_file():
        raise InputError(f"{path.parent} is a file. Give a folder, or a name that ends in .html.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(subject, StudyResults):
        page = run_page(subject, home.resolve().name if home else None, episode)
    elif episode is None:
        page = study_page(subject, home)
    else:
        raise InputError("A study has no one agent that could learn from `episode`.")
    output.write_text(path, page)
    return path


def _opened(path: Path, **needs: Any) -> Subject:
    if path.is_file():
        return MonteCarloAgent.load(path, **needs)
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if (path / EXPERIMENT).is_file():
        return Run.open(path, **needs)
    if (path / RECORD).is_file():
        return StudyResults.read(path)
    raise InputError(
        f"{path} holds no run and no finished study: it has neither {EXPERIMENT} nor {RECORD}."
    )
