"""Records how the environment was made, and makes it again on loading."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from ...core import InputError
from ...core.components import display_name
from ...core.registry.specs import Spec, is_spec, parse_spec
from ...envs.contents import describe, is_adapter
from ...envs.gymnasium.wrappers import listed, modules_named
from ...envs.making import is_registered, make_env
from ..trainer.components import AgentComponents
from .archive import Json
from .components import Rebuilder, recipe_of
from .encoding import Encoder

ENV_SETTINGS = ("wrappers", "reset_options")
"""The agent's settings that are saved with the environment, since they may not be plain data."""


def env_recipe(components: AgentComponents, encoder: Encoder) -> dict[str, Json]:
    """How to make the environment again, as far as data can say it."""
    env, spec, settings = components.env, components.env_spec, components.settings
    recipe = {"class": type(env).__name__, "name": None}
    if components.registry.entry_of(env):
        recipe = recipe_of(env, components.registry, encoder)
        spec = spec and _without_folders(spec)
    recipe |= {
        "title": display_name(env),
        "spec": encoder.encode(spec, "env") if describe(spec).is_plain else None,
    }
    asked = {"wrappers": listed(settings.wrappers), "reset_options": settings.reset_options}
    for key in ENV_SETTINGS:
        value = (asked[key] or getattr(env, key, None)) if is_adapter(env) else None
        is_plain = describe(value).is_plain
        recipe[key] = {"value": encoder.encode(value or None, key)} if is_plain else {}
    return recipe


def env_arguments(recipe: Json, given: Mapping[str, Any], rebuilder: Rebuilder) -> dict[str, Any]:
    """The agent's `env`, `wrappers` and `reset_options`: as `given` to `load`, or else as saved.

    Raises:
        InputError: If the file cannot make one of them, and it was not given.
    """
    made = {key: given[key] for key in ENV_SETTINGS}
    for key in ENV_SETTINGS:
        if made[key] is None and recipe.get(key) == {} and not is_adapter(given["env"]):
            raise InputError(f"Its {key} were not plain data. Pass them as {key}=.")
        if made[key] is None and recipe.get(key):
            made[key] = rebuilder.decoder.decode(recipe[key]["value"])
    trusted = modules_named(given["wrappers"], given["env"])
    if modules := modules_named(made["wrappers"]) - trusted:
        raise InputError(
            f"Its wrappers, {made['wrappers']}, come from {' and '.join(sorted(modules))}, and a "
            "checkpoint imports nothing. Pass wrappers=, or --wrapper on the command line."
        )
    spec = rebuilder.decoder.decode(recipe["spec"])
    name = spec and parse_spec(spec)[0]
    if given["env"] is not None:
        return made | {"env": spec if is_as_saved(given["env"], spec) else given["env"]}
    # A `module:Id` is never registered, so nothing that the file names is imported.
    if is_registered(name) and (any(made.values()) or not recipe["name"]):
        return made | {"env": spec}
    if recipe["name"]:
        return made | {"env": rebuilder.rebuild("environment", recipe)}
    raise InputError(
        f"It was trained on {name or recipe['title']}, which cannot be made from a checkpoint. "
        "Pass it as env=, or with --env on the command line."
    )


def is_as_saved(given: object, spec: Spec | None) -> bool:
    """Whether the user gave no environment, or only repeats its name, as a `module:Id` needs."""
    if not (spec and is_spec(given)):
        return given is None
    (name, options), (saved_name, saved_options) = parse_spec(given), parse_spec(spec)
    is_same = describe(options).digest == describe(saved_options).digest
    return name == saved_name and (given == name or is_same)


def make_again(components: AgentComponents) -> Any:
    """Another environment from the id that the agent was given. No wrapper is imported anew."""
    spec, asked = components.env_spec or "", components.settings
    is_imported = modules_named(asked.wrappers) <= sys.modules.keys()
    wrappers = asked.wrappers if is_imported else None
    return make_env(spec, components.registry, None, asked.reset_options, wrappers)


def _without_folders(spec: Spec) -> Spec:
    """The spec with absolute paths cut to file names. A native environment saves their contents."""
    name, options = parse_spec(spec)
    files = {
        key: os.path.basename(value)
        for key, value in options.items()
        if isinstance(value, str | os.PathLike) and os.path.isabs(value)
    }
    return {"name": name, **options, **files} if files else spec
