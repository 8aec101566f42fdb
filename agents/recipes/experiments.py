"""An experiment: an agent's arguments and a number of episodes, as data."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import attrs
import cattrs

from ...core import (
    CheckpointError,
    InputError,
    Registry,
    default_registry,
    integer,
    one_of,
    validated_field,
)
from ...core.registry.specs import is_spec, parse_spec
from ...envs.making import require_known
from ...support.files import CHECKPOINT_NAME, read_text
from .defaults import defaults_for
from .settings import Settings

COMPONENTS = {
    "env": "environment",
    "discretizer": "discretizer",
    "estimator": "estimator",
    "improver": "improver",
}
NOT_KEYS = {"folder", "recipe"}
EPISODES = 10_000
CONTINUING_STEPS = 200_000
"""How long a task that never ends is trained for, unless the experiment says."""
TABLES = ("study", "tune", "versions")

_converter = cattrs.Converter(prefer_attrib_converters=True, detailed_validation=False)


@attrs.frozen(kw_only=True)
class Recipe(Settings):
    """The keys of a recipe or TOML file. Components are specs or, in code, objects too."""

    env: Any
    discretizer: Any = None
    estimator: Any = None
    improver: Any = None
    start_from: Any = None
    """An agent, or the path of a run's folder or of a checkpoint."""
    episodes: int = validated_field(EPISODES, integer, 1, 2**53)
    steps: int | None = validated_field(None, integer, 1, 2**53)
    """How long to train, in place of `episodes`."""
    study: Any = None
    """What `montecontrol study` varies."""
    tune: Any = None
    """What `montecontrol tune` searches."""
    versions: Any = None
    """What a run's folder records about the software. It has no effect."""
    folder: Path = attrs.field(default=Path(), eq=False)
    """Where the files that it names are looked for. It is not a key."""
    recipe: str | None = attrs.field(default=None, eq=False)
    """The name of the recipe that it came from. It is not a key."""

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> Self:
        keys = attrs.fields_dict(cls).keys() - NOT_KEYS
        for key, value in table.items():
            one_of("key", key, keys)
            # A line that is added at the end of a file falls into its last table.
            if key in TABLES and isinstance(value, Mapping) and (stray := keys & value.keys()):
                raise InputError(f"{min(stray)} is under [{key}]. Move it above the first table.")
        if "env" not in table:
            raise InputError('The key env is required, as in env = "CartPole-v1".')
        if table.get("continuing") and not {"episodes", "steps"} & table.keys():
            table = {**table, "steps": CONTINUING_STEPS}
        return _converter.structure(table, cls)

    @classmethod
    def read(cls, path: str | Path, registry: Registry | None = None) -> Self:
        """From a TOML file. The files that it names are found from its own folder."""
        text = read_text(path)
        try:
            experiment = cls.of(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.{_hint(text, error)}") from None
        except InputError as error:
            raise InputError(f"In {path}: {error}") from None
        return attrs.evolve(experiment, folder=Path(path).resolve().parent).located(registry)

    @classmethod
    def find(cls, target: Any, registry: Registry | None = None) -> Self:
        """From a TOML file's path, a recipe's name, or anything that names an environment.

        A name that ends in a colon is an environment's, even if a recipe has it too.
        """
        registry = registry or default_registry()
        if isinstance(target, cls):
            return target
        if isinstance(target, Path) or str(target).lower().endswith(".toml"):
            return cls.read(target, registry)
        if isinstance(target, str) and registry.has("recipe", target):
            return attrs.evolve(cls.of(registry.find("recipe", target).item), recipe=target)
        target = target.removesuffix(":") if isinstance(target, str) else target
        if isinstance(target, str) and ":" not in target:
            require_known("recipe or environment", target, ["recipe", "environment"], registry)
        return cls(env=target)

    def table(self) -> dict[str, Any]:
        """The keys that are set."""
        given = attrs.asdict(self, recurse=False)
        return {k: value for k, value in given.items() if value is not None and k not in NOT_KEYS}

    def changed(self, changes: Mapping[str, Any], registry: Registry | None = None) -> Self:
        """A copy with other values. A key such as "improver.epsilon" changes one option."""
        table = self.table()
        if "episodes" in changes:
            table.pop("steps", None)
        elif changes.get("continuing") and self.episodes == EPISODES:
            del table["episodes"]
        for key in sorted(changes, key=lambda key: key.count(".")):
            head, *path = key.split(".")
            if path and one_of("component", head, [*COMPONENTS, "reset_options"]) not in table:
                table[head] = self._defaults(table, registry)[head] if head in COMPONENTS else {}
            table[head] = _with_option(table.get(head), path, changes[key])
        return attrs.evolve(self.of(table), folder=self.folder, recipe=self.recipe)

    def alone(self) -> Self:
        """Without the tables that are for other commands."""
        return attrs.evolve(self, study=None, tune=None, versions=None)

    def located(self, registry: Registry | None) -> Self:
        """A copy that names its files by their full paths."""
        return self.changed({key: str(file) for key, file in self.files(registry)})

    def arguments(self, load: Callable[..., Any] | None = None) -> dict[str, Any]:
        """Those of its keys that the agent takes. `load` reads a saved agent for `start_from`."""
        taken = {k: v for k, v in self.table().items() if k not in ("episodes", "steps", *TABLES)}
        if load and (saved := self._saved_start()):
            try:
                taken["start_from"] = load(saved)
            except CheckpointError:  # It may not be able to make its own environment.
                made = {"wrappers": self.wrappers, "reset_options": self.reset_options}
                taken["start_from"] = load(saved, self.env, **made, env_state=False)
        return taken

    def files(self, registry: Registry | None) -> Iterator[tuple[str, Path]]:
        """Each key that names a file, with that file: `start_from`, and options typed `Path`."""
        registry = registry or default_registry()
        for key, kind in COMPONENTS.items():
            if is_spec(spec := getattr(self, key)):
                for option, value in registry.path_options(kind, spec):
                    if os.path.isfile(file := self.folder / value):
                        yield f"{key}.{option}", file.resolve()
        if (saved := self._saved_start()) and os.path.isfile(saved):
            yield "start_from", saved.resolve()

    def _saved_start(self) -> Path | None:
        if not isinstance(self.start_from, str | Path):
            return None
        path = self.folder / self.start_from
        return path / CHECKPOINT_NAME if os.path.isdir(path) else path

    def _defaults(self, table: dict[str, Any], registry: Registry | None) -> dict[str, Any]:
        return defaults_for(table, registry)


def _hint(text: str, error: Exception) -> str:
    """The faulty line, with anything invisible in it spelt out."""
    if not (found := re.search(r"at line (\d+)", str(error))):
        return ""
    line = text.split("\n")[int(found[1]) - 1]
    paths = " Write paths with / or in 'single quotes'." if "\\" in line else ""
    return f" The line is {line[:200]!r}.{paths}"


def _with_option(spec: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    if not is_spec(spec):
        raise InputError(f"Cannot set the option {path[0]!r} of {spec!r}, which is not a spec.")
    if isinstance(spec, str):
        name, options = parse_spec(spec)
        spec = {"name": name, **options}
    return {**spec, path[0]: _with_option(spec.get(path[0]), path[1:], value)}
