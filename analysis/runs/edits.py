"""Finds how a run that is about to go on differs from the record in its folder.

Each `*_differences` function yields a phrase for each difference, for use in an error message.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import gymnasium

from ...agents import Experiment, MonteCarloAgent
from ...core import Registry, display_name, is_compilable, is_spec, options, parse_spec
from ...envs import modules_named
from ...support.files import reading_record
from ...support.user_modules import file_digest, imported_modules
from .. import output
from ..folders import DATA, copy_path

COMPONENTS = ("discretizer", "estimator", "improver")
CODE = "code.json"
EDITABLE_KEYS = ("episodes", "steps", "engine", "study", "tune", "versions")
"""Keys that may be edited before resuming, since they do not change how any episode goes."""


def with_recorded_options(experiment: Experiment, env: Any, wrappers: Any) -> tuple[Any, Any]:
    """`env` and `wrappers`, with the recorded options where the user only named the module."""
    name, recorded_options = parse_spec(experiment.env)
    if isinstance(env, str) and env == parse_spec(env)[0] != name and _id(env) == _id(name):
        env = {"name": env, **recorded_options}  # The same id, from a module that was not named.
    bare = [(wrapper, {}) for wrapper, _ in _parsed(experiment.wrappers)]
    only_names = wrappers and all(wrapper in bare for wrapper in _parsed(wrappers))
    if only_names and modules_named(experiment.wrappers) <= modules_named(wrappers, env):
        wrappers = experiment.wrappers
    return env, wrappers


def argument_differences(experiment: Experiment, env: Any, wrappers: Any) -> Iterator[str]:
    """How the `env` and `wrappers` given for resuming differ from the recorded ones."""
    if env is not None and not _is_same_env(env, experiment.env):
        given = repr(env) if is_spec(env) else display_name(env)
        yield f"it ran on {experiment.env!r}, and {given} is not known to be that"
    if wrappers is not None and _parsed(wrappers) != _parsed(experiment.wrappers):
        yield f"it ran with the wrappers {experiment.wrappers or []}, not {wrappers}"


def record_differences(current: Experiment, recorded: Experiment) -> Iterator[str]:
    """How experiment.toml has been edited since it was written."""
    ours, theirs = current.table(), recorded.table()
    for key in sorted((ours | theirs).keys() - EDITABLE_KEYS):
        new, old = ours.get(key), theirs.get(key)
        if new != old and not (key in ("env", *COMPONENTS) and _parsed(new) == _parsed(old)):
            yield f"it ran with {key} = {old!r}, and its file says {new!r}"


def data_differences(experiment: Experiment, folder: Path, registry: Registry) -> Iterator[str]:
    """Which of the experiment's data files have been edited, or lie outside the folder."""
    folder = folder.resolve()
    for _, file in experiment.files(registry):
        if not file.is_relative_to(folder):  # The folder may be someone else's.
            yield f"its record names {file}, which is outside the folder"
        elif file.is_relative_to(folder / DATA) and file != folder / copy_path(file):
            yield f"{file} has been edited"


def checkpoint_differences(experiment: Experiment, agent: MonteCarloAgent) -> Iterator[str]:
    """How the record differs from the checkpoint. Format 1 kept no second copy of the record."""
    table, registry = experiment.table(), agent.registry
    files = {key.removeprefix("env.") for key, _ in experiment.files(registry)}

    def without_files(spec: Any) -> tuple[str, dict[str, Any]]:
        name, given = parse_spec(spec)
        return _id(name), {key: value for key, value in given.items() if key not in files}

    if without_files(experiment.env) != without_files(agent.env_spec or experiment.env):
        yield f"it ran on {agent.env_spec!r}, and its file says {experiment.env!r}"
        return
    with experiment.agent(registry, env=agent.env) as fresh:
        for key, value in attrs.asdict(agent.settings).items():
            if key not in EDITABLE_KEYS and key in table and getattr(fresh.settings, key) != value:
                yield f"it ran with {key} = {value!r}, and its file says {table[key]!r}"
        for kind in COMPONENTS:
            part, new = getattr(agent, kind), getattr(fresh, kind)
            # A component that is not compilable may change its own options as it learns.
            named = parse_spec(table[kind])[1] if kind in table and is_compilable(part) else {}
            held = [[type(x), *(repr(options(x).get(key)) for key in named)] for x in (part, new)]
            if held[0] != held[1]:
                yield f"it ran with another {kind} than {table.get(kind)!r}"


def record_code(folder: Path, episodes: int) -> None:
    """Record the digests of the user's modules, if they differ from those that trained so far."""
    files = {name: vars(module)["__file__"] for name, module in imported_modules("user").items()}
    modules = {name: file_digest(file) for name, file in files.items()}
    versions = [(start, digests) for start, digests in _code_versions(folder) if start < episodes]
    known = versions[-1][1] if versions else {}
    if modules.items() - known.items():
        versions.append((episodes, known | modules))
    output.write_json(folder / CODE, [{"from_episode": n, "modules": then} for n, then in versions])


def code_change_notes(folder: Path) -> Iterator[str]:
    """Sentences for the summary on edits to the user's modules, which do not stop a resume."""
    for (_, before), (episodes, after) in itertools.pairwise(_code_versions(folder)):
        if names := " and ".join(name for name in before if after.get(name) != before[name]):
            yield f"The code of {names} changed after {episodes:,} episodes."


def _code_versions(folder: Path) -> list[tuple[int, dict[str, Any]]]:
    """From which episode each version of the code trained, and its digest of each module."""
    with reading_record(folder / CODE) as saved:
        return [(int(each["from_episode"]), dict(each["modules"])) for each in saved or ()]


def _is_same_env(env: Any, recorded: Any) -> bool:
    name, recorded_options = parse_spec(recorded)
    if is_spec(env):
        given, given_options = parse_spec(env)
        return _id(given) == _id(name) and (env == name or given_options == recorded_options)
    made, registered = getattr(env, "spec", None), gymnasium.registry.get(_id(name))
    if not (made and registered and made.id == registered.id):
        return False
    facts = [(s.max_episode_steps, s.additional_wrappers) for s in (made, registered)]
    return facts[0] == facts[1] and repr(made.kwargs) == repr(registered.kwargs | recorded_options)


def _id(name: str) -> str:
    return name.rpartition(":")[2]


def _parsed(specs: Any) -> list[Any]:
    """Specs in one form, so that a string and the equivalent table compare equal."""
    several = specs if isinstance(specs, list | tuple) else [specs]
    return [parse_spec(spec) if is_spec(spec) else spec for spec in several if spec]
