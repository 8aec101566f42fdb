"""The commands `log evaluate` and `log improve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from .console import progress_bar, say, say_result
from .options import flag, takes
from .runs import saved_agent

if TYPE_CHECKING:
    from ..offline import Estimate, Improvement, Log

ROLES = ("episode", "step", "action", "reward", "probability", "terminated", "truncated", "legal")
ROLES += ("next_prefix",)

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, JSON lines, Parquet or a Minari folder.")
]
READING = takes(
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
Policy = Annotated[
    Path, typer.Option(metavar="PATH", help="A run's folder, a saved agent or a CSV table.")
]


@takes(o.ENV, o.JSON, READING, ESTIMATING)
def evaluate(file: File, policy: Policy, picture: Path | None = None, **flags: Any) -> None:
    """Estimate a policy's mean return from a log, with a confidence interval."""
    from ..offline import evaluate_policy
    from ..support import outputs

    if picture:
        outputs.PICTURE.check(picture)
    with progress_bar("Evaluating") as update:
        log, env = _read_log(file, flags), flags.pop("env", None)
        is_agent = policy.is_dir() or policy.suffix == ".npz"
        judged = saved_agent(policy, env) if is_agent else policy
        estimate = evaluate_policy(log, judged, progress=update, **flags)
    _print_result(estimate, picture)


@flag("--seed", int, "S", "Fixes how the log is halved; 0 by default.")
@flag("--out", Path, "FILE", "Write the policy, if accepted, as a CSV table.")
@takes(o.JSON, READING, ESTIMATING)
def improve(file: File, out: Path | None = None, picture: Path | None = None, **flags: Any) -> None:
    """Look for a policy that is safely better than the logged behaviour."""
    from .. import offline
    from ..support import outputs

    if picture:
        outputs.PICTURE.check(picture)
    if out:
        outputs.POLICY_TABLE.check(out, file)
    with progress_bar("Improving") as update:
        log = _read_log(file, flags)
        result = offline.improve(log, progress=update, **flags)
    _print_result(result, picture)
    if out and result.policy:
        result.policy.export(out)
        say(f"The policy is in {out}")
    elif out:
        say(f"Nothing was written to {out}.")


def _read_log(file: Path, flags: dict[str, Any]) -> "Log":
    """The log, as the `READING` flags describe it. They are removed from `flags`."""
    from ..core import InputError, one_of
    from ..offline import read_log

    names = o.given(decimal=flags.pop("decimal", None))
    names["types"] = dict(text.rpartition("=")[::2] for text in flags.pop("type", ()))
    if actions := flags.pop("actions", None):
        names["actions"] = [
            int(it) if it.removeprefix("-").isdecimal() else it for it in actions.split(",")
        ]
    if "observation" in flags:
        names["observation"] = list(filter(None, ",".join(flags.pop("observation")).split(",")))
    for given in flags.pop("column", ()):
        role, equals, name = given.partition("=")
        one_of("role of a column", role, ROLES)
        if not equals or (not name and role in ("action", "reward")):
            raise InputError(f"--column needs the column's name, as in {role}=NAME.")
        names[role] = name.split(",") if role == "action" else name or None
    return read_log(file, **names)


def _print_result(result: "Estimate | Improvement", picture: Path | None) -> None:
    say_result(result.to_dict(), [result])
    if picture:
        from ..analysis.plots.canvas import save

        save(type(result).plot, result, picture)
        say(f"The picture is in {picture}")
