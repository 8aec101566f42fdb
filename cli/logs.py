"""The commands `log evaluate` and `log improve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from .console import guarded, progress_bar, quiet, say, say_json
from .runs import saved_agent

if TYPE_CHECKING:
    from ..offline import Estimate, Improvement, Log

app = typer.Typer()
log_app = typer.Typer(help="Learn from a log of past decisions.", no_args_is_help=True)
app.add_typer(log_app, name="log")

ROLES = ("episode", "step", "action", "reward", "probability", "terminated", "truncated", "legal")
ROLES += ("next_prefix",)

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, JSON lines, Parquet or a Minari folder.")
]
READING: o.Flags = {
    "--observation": (list[str], "COLUMNS", "What decisions were based on, such as stock,day."),
    "--column": (
        list[str],
        "ROLE=NAME",
        "The column for a role, such as reward=takings. With no NAME, the role is left unread. "
        f"May be repeated. Roles: {', '.join(ROLES)}.",
    ),
    "--type": (list[str], "COLUMN=TYPE", "Read a column as number, text or vector."),
    "--decimal": (str, "MARK", "The decimal mark: . or ,"),
    "--actions": (str, "ACTIONS", "Every possible action, such as 1,2,3; else those logged."),
}
ESTIMATING: o.Flags = {
    "--gamma": (float, "G", "The discount, from 0 to 1; 1 by default."),
    "--bounds": (tuple[float, float], "LOW HIGH", "The least and the greatest possible return."),
    "--confidence": (float, "C", "The interval's confidence level; 0.95 by default."),
    "--discretizer": o.AGENT["--discretizer"],
    "--truncation": (str, "T", "An episode cut short is over (terminal) or not (bootstrap)."),
    "--unconfounded": (bool, "", "Vouch that actions depended only on the observation."),
}
Picture = Annotated[Path | None, o.flag("--picture", "FILE", "Draw the result in this PNG file.")]


@log_app.command()
@guarded
@o.takes(READING, ESTIMATING)
def evaluate(
    file: File,
    policy: Annotated[
        Path, o.flag("--policy", "PATH", "A run's folder, a saved agent or a CSV table.")
    ],
    env: o.Env = None,
    picture: Picture = None,
    as_json: o.Json = False,
    **flags: Any,
) -> None:
    """Estimate a policy's mean return from a log, with a confidence interval."""
    from ..offline import evaluate_policy
    from ..support import outputs

    if picture:
        outputs.PICTURE.check(picture)
    with quiet(as_json), progress_bar("Evaluating") as update:
        log, options = _read_log(file, flags)
        is_agent = policy.is_dir() or policy.suffix == ".npz"
        judged = saved_agent(policy, env) if is_agent else policy
        estimate = evaluate_policy(log, judged, progress=update, **options)
    _print_result(estimate, picture, as_json)


@log_app.command()
@guarded
@o.takes(READING, ESTIMATING)
def improve(
    file: File,
    seed: Annotated[int, typer.Option(metavar="S", help="Fixes how the log is halved.")] = 0,
    out: Annotated[
        Path | None, o.flag("--out", "FILE", "Write the policy, if accepted, as a CSV table.")
    ] = None,
    picture: Picture = None,
    as_json: o.Json = False,
    **flags: Any,
) -> None:
    """Look for a policy that is safely better than the logged behaviour."""
    from .. import offline
    from ..support import outputs

    if picture:
        outputs.PICTURE.check(picture)
    if out:
        outputs.POLICY_TABLE.check(out, file)
    with quiet(as_json), progress_bar("Improving") as update:
        log, options = _read_log(file, flags)
        result = offline.improve(log, seed=seed, progress=update, **options)
    _print_result(result, picture, as_json)
    if out and result.policy:
        result.policy.export(out)
        say(f"The policy is in {out}", err=as_json)
    elif out:
        say(f"Nothing was written to {out}.", err=as_json)


def _read_log(file: Path, flags: dict[str, Any]) -> "tuple[Log, dict[str, Any]]":
    """The log, as the `READING` flags describe it, and the other flags."""
    from ..core import InputError, one_of
    from ..offline import read_log

    names = o.given(decimal=flags.get("decimal"))
    names["types"] = dict(text.rpartition("=")[::2] for text in flags.get("type", ()))
    if actions := flags.get("actions"):
        names["actions"] = [
            int(it) if it.removeprefix("-").isdecimal() else it for it in actions.split(",")
        ]
    if "observation" in flags:
        names["observation"] = list(filter(None, ",".join(flags["observation"]).split(",")))
    for given in flags.get("column", ()):
        role, equals, name = given.partition("=")
        one_of("role of a column", role, ROLES)
        if not equals or (not name and role in ("action", "reward")):
            raise InputError(f"--column needs the column's name, as in {role}=NAME.")
        names[role] = name.split(",") if role == "action" else name or None
    others = {key: value for key, value in flags.items() if f"--{key}" not in READING}
    return read_log(file, **names), others


def _print_result(result: "Estimate | Improvement", picture: Path | None, as_json: bool) -> None:
    if as_json:
        say_json(result.to_dict())
    else:
        say(result)
    if picture:
        from ..analysis.plots.canvas import save

        save(type(result).plot, result, picture)
        say(f"The picture is in {picture}", err=as_json)
