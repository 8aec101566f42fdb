"""The commands `log evaluate` and `log improve`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from .console import progress_bar, say, say_result
from .options import flag, takes
from .runs import saved_agent

if TYPE_CHECKING:
    from ..offline import Log

ROLES = ("episode", "step", "action", "reward", "probability", "terminated", "truncated", "legal")
ROLES += ("next_prefix",)

READING = takes(
    o.argument("file", Path, "FILE", "CSV, JSON lines, Parquet or a Minari folder."),
    flag("--observation", list[str], "COLUMNS", "What decisions were based on, such as stock,day."),
    flag(
        "--column",
        list[str],
        "ROLE=NAME",
        "The column for a role, such as reward=takings. With no NAME, the role is left unread. "
        f"May be repeated. Roles: {', '.join(ROLES)}.",
    ),
    flag("--type", list[str], "COLUMN=TYPE", "Read a column as number, text or vector."),
    flag("--decimal", str, "MARK", "The decimal mark: . or ,"),
    flag("--actions", str, "ACTIONS", "Every possible action, such as 1,2,3; else those logged."),
)
ESTIMATING = takes(
    flag("--gamma", float, "G", "The discount, from 0 to 1; 1 by default."),
    flag("--bounds", tuple[float, float], "LOW HIGH", "The least and greatest possible return."),
    flag("--confidence", float, "C", "The interval's confidence level; 0.95 by default."),
    o.DISCRETIZER,
    flag("--truncation", str, "T", "An episode cut short is over (terminal) or not (bootstrap)."),
    flag("--unconfounded", bool, "", "Vouch that actions depended only on the observation."),
    flag("--picture", Path, "FILE", "Draw the result in this PNG file."),
)
Policy = Annotated[Path, typer.Option(metavar="PATH", help="A run, a saved agent or a CSV table.")]


@takes(o.ENV, o.JSON, READING, ESTIMATING)
def evaluate(file: Path, policy: Policy, env: str | None = None, **flags: Any) -> None:
    """Estimate a policy's mean return from a log, with a confidence interval."""
    from ..offline import evaluate_policy

    judged = saved_agent(policy, env) if policy.is_dir() or policy.suffix == ".npz" else policy
    _work_on_log(lambda log, **options: evaluate_policy(log, judged, **options), file, **flags)


@flag("--seed", int, "S", "Fixes how the log is halved; 0 by default.")
@flag("--out", Path, "FILE", "Write the policy, if accepted, as a CSV table.")
@takes(o.JSON, READING, ESTIMATING)
def improve(file: Path, out: Path | None = None, **flags: Any) -> None:
    """Look for a policy that is safely better than the logged behaviour."""
    from .. import offline
    from ..support import outputs

    if out:
        outputs.POLICY_TABLE.check(out, file)
    result = _work_on_log(offline.improve, file, **flags)
    if out and result.policy:
        result.policy.export(out)
        say(f"The policy is in {out}")
    elif out:
        say(f"Nothing was written to {out}.")


def _work_on_log(work: Callable[..., Any], file: Path, **flags: Any) -> Any:
    """Read a log, call `work` with it and the other flags, and print and draw the result."""
    from ..support import outputs

    if picture := flags.pop("picture", None):
        outputs.PICTURE.check(picture)
    with progress_bar("Estimating") as update:
        log = _read_log(file, flags)
        result = work(log, progress=update, **flags)
    say_result(result.to_dict(), [result])
    if picture:
        from ..analysis.plots.canvas import save

        save(type(result).plot, result, picture)
        say(f"The picture is in {picture}")
    return result


def _read_log(file: Path, flags: dict[str, Any]) -> "Log":
    """The log, as the `READING` flags describe it. They are removed from `flags`."""
    from ..core import InputError, one_of
    from ..offline import read_log

    names = o.given(decimal=flags.pop("decimal", None))
    names["types"] = dict(text.rpartition("=")[::2] for text in flags.pop("type", ()))
    if actions := flags.pop("actions", None):
        listed = actions.split(",")
        names["actions"] = [int(x) if x.removeprefix("-").isdecimal() else x for x in listed]
    if "observation" in flags:
        names["observation"] = list(filter(None, ",".join(flags.pop("observation")).split(",")))
    for given in flags.pop("column", ()):
        role, equals, name = given.partition("=")
        one_of("role of a column", role, ROLES)
        if not equals or (not name and role in ("action", "reward")):
            raise InputError(f"--column needs the column's name, as in {role}=NAME.")
        names[role] = name.split(",") if role == "action" else name or None
    return read_log(file, **names)
