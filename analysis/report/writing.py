"""`write_report`: opens a saved agent, run, study or rule if need be, and writes its page."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...agents import MonteCarloAgent
from ...core import InputError, Trajectory, integer
from ...envs import EnvLike
from ...support import outputs
from ..folders import RUN, STUDY
from ..runs import Run
from ..studies import StudyResults

if TYPE_CHECKING:
    from ...rules import Comparison, Rule


def write_report(
    source: "MonteCarloAgent | Run | StudyResults | Rule | Comparison | str | Path",
    out: str | Path | None = None,
    *,
    env: EnvLike | None = None,
    wrappers: Sequence[Any] | None = None,
    episode: Trajectory | None = None,
    rule_steps: int | None = None,
) -> Path:
    """Write one HTML file that needs no network. `source` is not changed.

    Args:
        source: an agent, a run, a study's results, a rule or a comparison; or the file or folder
            in which one is saved.
        out: a name that ends in .html, or a folder for report.html. By default the page goes
            beside what it reports on, or else into the working directory.
        env, wrappers: for a saved run or agent, as for `MonteCarloAgent.load`.
        episode: an episode for the page to step through. By default a copy of the agent plays one.
        rule_steps: the most steps in the environment for finding a small rule that imitates the
            agent; 0 for no rule. By default a rule is sought only for a policy too large to read,
            with training's steps clipped to 50,000 to 300,000, and at most ten times training's.

    Returns:
        The path of the page. An earlier page there is replaced.

    Raises:
        InputError: if `source` is nothing to report on, or `out` names a file that is no report.
    """
    # The pages' modules would slow the start of every other command.
    from ...rules import Comparison, Rule
    from .rules import comparison_page, rule_page
    from .run import run_page
    from .study import study_page

    rule_steps = None if rule_steps is None else integer("rule_steps", rule_steps)
    origin = source.folder if isinstance(source, Run) else None
    if isinstance(source, str | Path):
        origin, source = Path(source), _open(Path(source), env, wrappers)
    if episode is not None and not isinstance(source, Run | MonteCarloAgent):
        raise InputError("Only an agent or a run can learn from `episode`.")
    path, name = _page_path(out, origin), origin.resolve().name if origin else ""
    match source:
        case Run() | MonteCarloAgent():
            page = run_page(source, name, episode, rule_steps)
        case StudyResults():
            page = study_page(source, origin)
        case Rule():
            page = rule_page(source, name)
        case Comparison():
            page = comparison_page(source)
        case _:
            raise InputError(f"A report needs an agent, a run, results or a rule, not {source!r}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    outputs.PAGE.write_text(path, page)
    return path


def _page_path(out: str | Path | None, origin: Path | None) -> Path:
    """Where the page goes, given the file or folder that its subject was read from, if any."""
    if out is None and origin and origin.is_file():
        return origin.with_suffix(".html")
    path = Path(out or origin or ".")
    path = path if path.suffix.lower() in outputs.PAGE.suffixes else path / "report.html"
    if path.parent.is_file():
        raise InputError(f"{path.parent} is a file. Give a folder, or a name that ends in .html.")
    return path


def _open(path: Path, env: EnvLike | None, wrappers: Sequence[Any] | None) -> Any:
    """The rule, agent, run or study's results that are saved at a path."""
    from ...rules import Rule

    if path.is_file():
        is_rule = path.suffix.lower() == ".json"
        return Rule.load(path) if is_rule else MonteCarloAgent.load(path, env, wrappers=wrappers)
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if (path / RUN.record).is_file():
        return Run.open(path, env, wrappers=wrappers)
    if (path / STUDY.record).is_file():
        return StudyResults.read(path)
    raise InputError(f"{path} holds no run ({RUN.record}) and no finished study ({STUDY.record}).")
