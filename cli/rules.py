"""The commands `compare` and `rule`."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from . import options as o
from .console import progress_bar, say_result
from .options import flag, takes

if TYPE_CHECKING:
    from ..envs import EnvLike
    from ..rules.arguments import PolicyLike


POLICY = "A run's folder, a saved rule (.json), an exported policy (.py) or module:function."
ENVIRONMENT = o.argument("env", str, "ENV", "A registered environment or a Gymnasium id.")
PLAYING = takes(
    flag("--seed", int, "S", "Fixes every random draw; 0 by default."),
    flag("--workers", int, "N", "How many processes; by default, this one."),
    o.SCHEDULER,
)


@ENVIRONMENT
@o.argument("policy", str, "POLICY", POLICY)
@o.argument("baseline", str, "BASELINE", "Another, such as the rule in use today.")
@flag("--episodes", int, "N", "How many each plays; 200 by default.")
@flag("--plot", Path, "FILE", "Draw the gains into a PNG file.")
@takes(o.JSON, o.TASK, PLAYING)
def compare(env: str, policy: str, baseline: str, plot: Path | None = None, **flags: Any) -> None:
    """Play two policies on the same seeds, and say what the first gains, with a 95% interval."""
    import attrs

    from .. import rules
    from ..analysis.plots.canvas import save
    from ..support import outputs

    if plot:
        outputs.PICTURE.check(plot)
    with progress_bar("Comparing") as update:
        made, options = _simulation(env, **flags)
        policies = _policy(policy), _policy(baseline)
        result = rules.compare(made, *policies, progress=update, **options)
    result = attrs.evolve(result, names=(policy, baseline))
    say_result(result.as_dict(), [result])
    if plot:
        save(rules.Comparison.plot, result, plot)


@flag("--teacher", str, "POLICY", f"To imitate first. {POLICY}")
@flag("--fit", str, "MODULE:FUNCTION", "Tune this function instead.")
@flag("--range", list[str], "NAME=LOW:HIGH", "A parameter to fit. Repeat it.")
@flag("--out", list[Path], "FILE", "Save it (.json) or export it (.py). Repeat it.")
@flag("--leaves", int, "N", "The most it may have; 8 by default.")
@flag("--steps", int, "N", "The most to take in the environment.")
@takes(ENVIRONMENT, o.JSON, o.TASK, PLAYING)
def rule(env: str, teacher: str = "", fit: str = "", **flags: Any) -> None:
    """Find a small rule, or fit the numbers in your own. Ctrl-C keeps the best so far."""
    from .. import rules
    from ..core import InputError
    from ..support import outputs

    out, usage = flags.pop("out", []), "NAME=LOW:HIGH, such as level=0:40"
    ranges = dict(o.parse_range(text, ":", usage) for text in flags.pop("range", ()))
    if bool(fit) != bool(ranges) or (fit and (teacher or "leaves" in flags)):
        raise InputError("--fit needs a --range, and takes neither --teacher nor --leaves.")
    for file in out:
        if file.suffix not in (".json", ".py"):
            raise InputError(f"--out needs a name that ends in .json or .py, not {file}.")
        kind = outputs.MODULE if file.suffix == ".py" else outputs.RULE
        kind.check(file, *map(_file_of, filter(None, (teacher, fit))))
    with progress_bar("Searching") as update:
        made, options = _simulation(env, progress=update, **flags)
        if fit:
            found = rules.fit_rule(made, _function(fit), ranges, **options)
        else:
            found = rules.find_rule(made, _policy(teacher) if teacher else None, **options)
    say_result(found.as_dict(), [found])
    for file in out:
        found.export(file) if file.suffix == ".py" else found.save(file)
    if found.interrupted:
        raise typer.Exit(128 + signal.SIGINT)


def _simulation(env: str, wrapper: Any = None, **flags: Any) -> "tuple[EnvLike, dict[str, Any]]":
    """The environment and the keyword arguments for `compare`, `find_rule` or `fit_rule`."""
    from ..envs import make_env

    made = make_env(env, max_steps=flags.get("max_steps"), wrappers=wrapper) if wrapper else env
    workers = o.given(workers=flags.pop("scheduler", None))
    return made, flags | workers


def _policy(text: str) -> "PolicyLike":
    if text.endswith(".py"):
        return _function(f"{text}:act")
    return _function(text) if ":" in text and not Path(text).exists() else text


def _function(text: str) -> Any:
    """What `module:name` or `file.py:name` names."""
    from ..core import InputError
    from ..support.user_modules import import_user_module

    source, _, name = text.rpartition(":")
    function = getattr(import_user_module(source, may_be_file=True), name, None)
    if not callable(function):
        raise InputError(f"{source} has no function {name!r}.")
    return function


def _file_of(policy: str) -> str:
    """The file that holds a policy, which is a path, `module:name` or `file.py:name`."""
    source = policy.rpartition(":")[0]
    module = source if source.endswith(".py") else source.replace(".", "/") + ".py"
    return policy if Path(policy).exists() else module
