"""The commands `compare` and `rule`."""

import importlib
import runpy
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from .console import guarded, progress_bar, quiet, say, say_json

if TYPE_CHECKING:
    from ..envs.making import EnvLike
    from ..rules.comparing import PolicyLike

app = typer.Typer()

POLICY = "A run's folder, a saved rule (.json), an exported policy (.py) or module:function."
Environment = Annotated[
    str, typer.Argument(metavar="ENV", help="A registered environment or a Gymnasium id.")
]
Seed = Annotated[int, typer.Option("--seed", metavar="S", help="Fixes every random draw.")]
Continuing = Annotated[
    bool | None, o.flag("--continuing/--episodic", "", "Whether the task never ends.")
]
Workers = Annotated[
    int | None, o.flag("--workers", "N", "How many processes; by default, this one.")
]


@app.command()
@guarded
def compare(
    env: Environment,
    policy: Annotated[str, typer.Argument(help=POLICY)],
    baseline: Annotated[str, typer.Argument(help="Another, such as the rule in use today.")],
    episodes: Annotated[int, typer.Option(metavar="N", help="How many each plays.")] = 200,
    seed: Seed = 0,
    continuing: Continuing = None,
    max_steps: o.MaxSteps = None,
    masks: o.Masks = None,
    wrapper: o.Wrappers = None,
    workers: Workers = None,
    scheduler: o.Scheduler = None,
    plot: Annotated[
        Path | None, o.flag("--plot", "FILE", "Draw the gains into a PNG file.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Play two policies on the same seeds, and say what the first gains, with a 95% interval."""
    import attrs

    from .. import rules
    from ..analysis.plots.canvas import save
    from ..support import outputs

    if plot:
        outputs.PICTURE.check(plot)
    with quiet(as_json), progress_bar("Comparing") as update:
        result = rules.compare(
            _wrapped(env, wrapper, max_steps),
            _policy(policy),
            _policy(baseline),
            episodes,
            seed,
            continuing=continuing,
            max_steps=max_steps,
            masks=masks,
            workers=scheduler or workers,
            progress=update,
        )
    result = attrs.evolve(result, names=(policy, baseline))
    say_json(result.as_dict()) if as_json else say(result)
    if plot:
        save(rules.Comparison.plot, result, plot)


@app.command()
@guarded
def rule(
    env: Environment,
    teacher: Annotated[
        str | None, o.flag("--teacher", "POLICY", f"To imitate first. {POLICY}")
    ] = None,
    leaves: Annotated[
        int | None, o.flag("--leaves", "N", "The most it may have; 8 by default.")
    ] = None,
    fit: Annotated[
        str | None, o.flag("--fit", "MODULE:FUNCTION", "Tune this function instead.")
    ] = None,
    ranges: Annotated[
        list[str] | None, o.flag("--range", "NAME=LOW:HIGH", "A parameter to fit. Repeat it.")
    ] = None,
    steps: Annotated[
        int | None, o.flag("--steps", "N", "The most to take in the environment.")
    ] = None,
    seed: Seed = 0,
    continuing: Continuing = None,
    max_steps: o.MaxSteps = None,
    masks: o.Masks = None,
    wrapper: o.Wrappers = None,
    workers: Workers = None,
    scheduler: o.Scheduler = None,
    out: Annotated[
        list[Path] | None, o.flag("--out", "FILE", "Save it (.json) or export it (.py). Repeat it.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Find a small rule, or fit the numbers in your own. Ctrl-C keeps the best so far."""
    from .. import rules
    from ..core import InputError
    from ..support import outputs

    if bool(fit) != bool(ranges) or (fit and (teacher or leaves)):
        raise InputError("--fit needs a --range, and takes neither --teacher nor --leaves.")
    for file in out or ():
        if file.suffix not in (".json", ".py"):
            raise InputError(f"--out needs a name that ends in .json or .py, not {file}.")
        kind = outputs.MODULE if file.suffix == ".py" else outputs.RULE
        kind.check(file, *map(_file_of, filter(None, (teacher, fit))))
    shared = o.given(steps=steps, continuing=continuing, max_steps=max_steps, masks=masks)
    with quiet(as_json), progress_bar("Searching") as update:
        shared |= {"seed": seed, "workers": scheduler or workers, "progress": update}
        made = _wrapped(env, wrapper, max_steps)
        if fit:
            found = rules.fit_rule(made, _function(fit), dict(map(_range, ranges or ())), **shared)
        else:
            found = rules.find_rule(
                made, teacher and _policy(teacher), **o.given(leaves=leaves), **shared
            )
    say_json(found.as_dict()) if as_json else say(found)
    for file in out or ():
        found.export(file) if file.suffix == ".py" else found.save(file)
    if found.interrupted:
        raise typer.Exit(128 + signal.SIGINT)


def _wrapped(env: str, wrappers: list[str] | None, max_steps: int | None) -> "EnvLike":
    from ..envs import make_env

    return make_env(env, max_steps=max_steps, wrappers=wrappers) if wrappers else env


def _policy(text: str) -> "PolicyLike":
    if text.endswith(".py"):
        return _function(f"{text}:act")
    return _function(text) if ":" in text and not Path(text).exists() else text


def _function(text: str) -> Any:
    """What `module:name` or `file.py:name` names."""
    from ..core import InputError
    from ..envs.gymnasium.wrappers import allow_local_modules

    source, _, name = text.rpartition(":")
    allow_local_modules()
    try:
        names = (
            runpy.run_path(source)
            if source.endswith(".py")
            else vars(importlib.import_module(source))
        )
    except Exception as error:
        raise InputError(f"Cannot import {text}: {type(error).__name__}: {error}") from error
    if not callable(names.get(name)):
        raise InputError(f"{source} has no function {name!r}.")
    return names[name]


def _file_of(policy: str) -> str:
    """The file that holds a policy, which is a path, `module:name` or `file.py:name`."""
    source = policy.rpartition(":")[0]
    module = source if source.endswith(".py") else source.replace(".", "/") + ".py"
    return policy if Path(policy).exists() else module


def _range(text: str) -> tuple[str, tuple[float, float]]:
    from ..core import InputError

    name, _, ends = text.partition("=")
    try:
        low, high = (
            int(end) if end.lstrip("-").isdecimal() else float(end) for end in ends.split(":")
        )
    except ValueError:
        raise InputError(
            f"--range needs NAME=LOW:HIGH, such as level=0:40, not {text!r}."
        ) from None
    return name, (low, high)
