"""The commands `log evaluate` and `log improve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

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

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, Parquet or a Minari folder.")]
Observation = Annotated[
    list[str] | None,
    o.flag(
        "--observation", "COLUMNS", "The columns that decisions were based on, such as stock,day."
    ),
]
Columns = Annotated[
    list[str] | None,
    o.flag(
        "--column",
        "ROLE=NAME",
        "The column for a role, such as reward=takings. With no NAME, the role is left unread. "
        f"May be repeated. Roles: {', '.join(ROLES)}.",
    ),
]
Types = Annotated[
    list[str] | None,
    o.flag("--type", "COLUMN=TYPE", "Read an observation or action column as number or text."),
]
Decimal = Annotated[str | None, o.flag("--decimal", "MARK", "The decimal mark: . or ,")]
Actions = Annotated[
    str | None,
    o.flag(
        "--actions", "ACTIONS", "Every possible action, such as 1,2,3. By default, those logged."
    ),
]
Gamma = Annotated[float, typer.Option("--gamma", metavar="G", help="The discount, from 0 to 1.")]
Bounds = Annotated[
    tuple[float, float] | None,
    o.flag("--bounds", "LOW HIGH", "The least and the greatest return that an episode could have."),
]
Confidence = Annotated[
    float,
    typer.Option("--confidence", metavar="C", help="The interval's confidence level, below 1."),
]
Truncation = Annotated[
    str | None,
    o.flag(
        "--truncation",
        "T",
        "Count an episode cut short as over (terminal) or unfinished (bootstrap).",
    ),
]
Unconfounded = Annotated[
    bool,
    typer.Option(
        "--unconfounded",
        help="With no logged probabilities: vouch that actions depended only on the observation.",
    ),
]
Picture = Annotated[Path | None, o.flag("--picture", "FILE", "Draw the result in this PNG file.")]


@log_app.command()
@guarded
def evaluate(
    file: File,
    policy: Annotated[
        Path, o.flag("--policy", "PATH", "A run's folder, a saved agent or a CSV table.")
    ],
    observation: Observation = None,
    column: Columns = None,
    types: Types = None,
    decimal: Decimal = None,
    actions: Actions = None,
    gamma: Gamma = 1.0,
    bounds: Bounds = None,
    confidence: Confidence = 0.95,
    discretizer: o.Discretizer = None,
    truncation: Truncation = None,
    unconfounded: Unconfounded = False,
    env: o.Env = None,
    picture: Picture = None,
    as_json: o.Json = False,
) -> None:
    """Estimate a policy's mean return from a log, with a confidence interval."""
    from ..offline import evaluate_policy
    from ..support import outputs

    if picture:
        outputs.PICTURE.check(picture)
    with quiet(as_json), progress_bar("Evaluating") as update:
        log = _read_log(file, observation, column, types, decimal, actions)
        estimate = evaluate_policy(
            log,
            saved_agent(policy, env) if policy.is_dir() or policy.suffix == ".npz" else policy,
            gamma,
            bounds,
            confidence=confidence,
            discretizer=discretizer,
            truncation=cast(Any, truncation),
            unconfounded=unconfounded,
            progress=update,
        )
    _print_result(estimate, picture, as_json)


@log_app.command()
@guarded
def improve(
    file: File,
    observation: Observation = None,
    column: Columns = None,
    types: Types = None,
    decimal: Decimal = None,
    actions: Actions = None,
    gamma: Gamma = 1.0,
    bounds: Bounds = None,
    confidence: Confidence = 0.95,
    discretizer: o.Discretizer = None,
    truncation: Truncation = None,
    unconfounded: Unconfounded = False,
    seed: Annotated[
        int,
        typer.Option(
            "--seed", metavar="S", help="Seeds the split of the log into halves to fit and to test."
        ),
    ] = 0,
    out: Annotated[
        Path | None, o.flag("--out", "FILE", "Write the policy, if accepted, as a CSV table.")
    ] = None,
    picture: Picture = None,
    as_json: o.Json = False,
) -> None:
    """Look for a policy that is safely better than the logged behaviour."""
    from .. import offline
    from ..support import outputs

    if picture:
        outputs.PICTURE.check(picture)
    if out:
        outputs.POLICY_TABLE.check(out, file)
    with quiet(as_json), progress_bar("Improving") as update:
        result = offline.improve(
            _read_log(file, observation, column, types, decimal, actions),
            gamma,
            bounds,
            confidence=confidence,
            discretizer=discretizer,
            truncation=cast(Any, truncation),
            unconfounded=unconfounded,
            seed=seed,
            progress=update,
        )
    _print_result(result, picture, as_json)
    if out and result.policy:
        result.policy.export(out)
        say(f"The policy is in {out}", err=as_json)
    elif out:
        say(f"Nothing was written to {out}.", err=as_json)


def _read_log(
    file: Path,
    observation: list[str] | None,
    columns: list[str] | None,
    types: list[str] | None,
    decimal: str | None,
    actions: str | None,
) -> "Log":
    """Calls `read_log` with the command's options."""
    from ..core.errors import InputError, unknown_name_error
    from ..offline import read_log

    names: dict[str, Any] = {
        "types": {name: kind for name, _, kind in (it.rpartition("=") for it in types or ())},
        "decimal": decimal,
        "actions": [
            int(it) if it.removeprefix("-").isdecimal() else it for it in actions.split(",")
        ]
        if actions
        else None,
    }
    for given in columns or ():
        role, equals, name = given.partition("=")
        if role not in ROLES:
            raise unknown_name_error("role of a column", role, ROLES)
        if not equals or (not name and role in ("action", "reward")):
            raise InputError(f"--column needs the column's name, as in {role}=NAME.")
        names[role] = name.split(",") if role == "action" else name or None
    parts = [name for given in observation or () for name in given.split(",") if name]
    return read_log(file, parts if observation else None, **names)


def _print_result(result: "Estimate | Improvement", picture: Path | None, as_json: bool) -> None:
    if as_json:
        say_json(result.to_dict())
    else:
        say(result)
    if picture:
        from ..analysis.plots.canvas import save

        save(type(result).plot, result, picture)
        say(f"The picture is in {picture}", err=as_json)
