"""Reads a Minari data set's own files. Minari's loader would import a module that they name."""

import functools
import json
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
from gymnasium import spaces

from ..core import Actions, Axes, Bools, InputError, unknown_name_error
from ..support.tabular.reader import TableReader, open_frame
from .actions import format_masks

Keys = tuple[str, ...]
"""Leads to an array within an episode, such as ("observations", "position")."""
Load = Callable[[Keys], Any]
"""Returns an episode's array, a dictionary of them for a Tuple or a Dict, or else None."""
PER_STEP = {"rewards": "reward", "terminations": "terminated", "truncations": "truncated"}
MASKS: tuple[Keys, ...] = (("infos", "action_mask"), ("observations", "action_mask"))


class MinariTable(NamedTuple):
    """A data set as a table with a row for each step, and what its spaces add to that."""

    table: TableReader
    observation: list[str]
    """The columns that were chosen."""
    axes: Axes | None
    """The axes of the chosen columns' space; None if single columns were chosen."""
    actions: range | None
    """All the actions, if they are Discrete."""
    action_keys: tuple[str, ...]


def read_minari(folder: Path, chosen: list[str] | None, with_masks: bool) -> MinariTable:
    """Loads the steps, with the `chosen` keys or columns of the observation, or all of it."""
    data = folder if (folder / "metadata.json").is_file() else folder / "data"
    if not (data / "metadata.json").is_file():
        raise InputError(f"{folder} is no Minari data set: it has no data/metadata.json.")
    try:
        metadata = json.loads((data / "metadata.json").read_text(encoding="utf-8"))
        observation_space = _parse_space(json.loads(metadata["observation_space"]))
        action_space = _parse_space(json.loads(metadata["action_space"]))
        Axes.of(action_space)
        observed = _name_columns(observation_space, "observation")
        acted = _name_columns(action_space, "action")
        names, axes = _choose_columns(observation_space, observed, chosen)
        observed = {keys: it for keys, it in observed.items() if not set(it).isdisjoint(names)}
        data_format = metadata.get("data_format", "hdf5")
        stored = (
            _hdf5_episodes(data) if data_format == "hdf5" else _arrow_episodes(data, data_format)
        )
        numbering = functools.cache(lambda: Actions.of(action_space))
        tables = []
        for number, load in stored:
            tables.append(episode := _episode_table(number, load, observed, acted))
            if with_masks and (masks := [it for it in map(load, MASKS) if it is not None]):
                episode["legal_actions"] = _read_masks(masks[0], numbering(), len(episode["step"]))
        fullest = max(tables, key=len, default=())
        columns = {name: np.concatenate([it[name] for it in tables]) for name in fullest}
    except ImportError as error:
        raise InputError(
            f"Reading {folder} needs {error.name}: install the minari extra."
        ) from None
    except KeyError as error:
        raise InputError(f"The Minari data set {folder} lacks {error}.") from None
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read the Minari data set {folder}: {error}") from None
    if not tables or len(tables) != metadata.get("total_episodes", len(tables)):
        declared = metadata.get("total_episodes", "some")
        raise InputError(f"{folder} should hold {declared} episodes, and has {len(tables):,}.")
    if "legal_actions" in columns:
        columns["legal_actions"] = format_masks(numbering(), list(columns["legal_actions"]))
    frame = pd.DataFrame(columns).set_index(["step", "episode"], drop=False)
    table = attrs.evolve(open_frame(str(folder), frame), row_name="{0[0]} of episode {0[1]}".format)
    actions = None
    if isinstance(action_space, spaces.Discrete):
        actions = range(int(action_space.start), int(action_space.start + action_space.n))
    keys = tuple(sorted(action_space.spaces)) if isinstance(action_space, spaces.Dict) else ()
    return MinariTable(table, names, axes, actions, keys)


def _parse_space(stored: dict[str, Any]) -> spaces.Space[Any]:
    dtype = np.dtype(stored.get("dtype", "int64")).type
    match stored["type"]:
        case "Discrete":
            return spaces.Discrete(stored["n"], start=stored.get("start", 0), dtype=dtype)
        case "Box":
            low, high = (np.array(stored[end], dtype) for end in ("low", "high"))
            return spaces.Box(low, high, tuple(stored["shape"]), dtype)
        case "MultiDiscrete":
            return spaces.MultiDiscrete(stored["nvec"], dtype, start=stored.get("start"))
        case "MultiBinary":
            return spaces.MultiBinary(stored["n"])
        case "Tuple":
            return spaces.Tuple([_parse_space(part) for part in stored["subspaces"]])
        case "Dict":
            return spaces.Dict({key: _parse_space(it) for key, it in stored["subspaces"].items()})
        case "Text":  # No log holds it, but the rest of an observation can be chosen.
            return spaces.Text(stored["max_length"])
        case other:
            raise InputError(f"a {other} space is not supported.")


def _leaves(space: spaces.Space[Any], keys: Keys) -> Iterator[tuple[Keys, int]]:
    """Yields each array of numbers with its size, in the order that `Axes` gives them."""
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces):
            yield from _leaves(space[key], (*keys, key))
    elif isinstance(space, spaces.Tuple):
        for place, part in enumerate(space.spaces):
            yield from _leaves(part, (*keys, str(place)))
    elif space.shape is not None:
        yield keys, math.prod(space.shape)


def _name_columns(space: spaces.Space[Any], stem: str) -> dict[Keys, list[str]]:
    """Returns the names of each array's columns: stem_0, stem_1 and so on through all of them."""
    names, first = {}, 0
    for keys, size in _leaves(space, (f"{stem}s",)):
        names[keys] = [f"{stem}_{axis}" for axis in range(first, first + size)]
        first += size
    return names


def _choose_columns(
    space: spaces.Space[Any], columns: Mapping[Keys, list[str]], chosen: list[str] | None
) -> tuple[list[str], Axes | None]:
    """Returns the names of the chosen columns and, if they make a whole space, its axes."""
    names = [name for part in columns.values() for name in part]
    parts = space.spaces if isinstance(space, spaces.Dict) else {}
    if chosen and set(chosen) <= set(parts):
        names = [name for keys, part in columns.items() if keys[1] in chosen for name in part]
        space = spaces.Dict({key: parts[key] for key in chosen})
    elif chosen is not None:
        if unknown := [name for name in chosen if name not in names]:
            raise unknown_name_error("part of the observation", unknown[0], [*parts, *names[:50]])
        return chosen, None
    try:
        return names, Axes.of(space)
    except InputError as error:
        choices = [*parts] or names[:50]
        raise InputError(f"{error} Or choose from {choices} with observation=.") from None


def _hdf5_episodes(data: Path) -> Iterator[tuple[int, Load]]:
    import h5py

    def load(item: Any, keys: Keys = ()) -> Any:
        if isinstance(item, h5py.Dataset):
            return None if keys else item[()]
        parts = {name.removeprefix("_index_"): name for name in item}
        if keys:
            return load(item[parts[keys[0]]], keys[1:]) if keys[0] in parts else None
        return {key: load(item[name]) for key, name in parts.items()}

    with h5py.File(data / "main_data.hdf5", "r") as file:
        for name, group in file.items():
            yield int(name.removeprefix("episode_")), lambda keys, it=group: load(it, keys)


def _arrow_episodes(data: Path, data_format: str) -> Iterator[tuple[int, Load]]:
    import pyarrow as pa
    from pyarrow import dataset

    def load(array: Any, keys: Keys = (), field: Any = None) -> Any:
        if pa.types.is_struct(array.type):
            fields = {it.name: it for it in array.type}
            if not keys:
                return {name: load(array.field(name), (), it) for name, it in fields.items()}
            part = array.field(keys[0]) if keys[0] in fields else None
            if field is None and part is not None and keys[0] in ("actions", *PER_STEP):
                part = part[:-1]  # These end with a row of padding.
            return None if part is None else load(part, keys[1:], fields[keys[0]])
        if keys:
            return None
        flat = array.flatten() if pa.types.is_nested(array.type) else array
        shape = (field.metadata or {}).get(b"shape") or b"-1"
        return flat.to_numpy(zero_copy_only=False).reshape(len(array), *map(int, shape.split(b",")))

    for folder in data.iterdir():
        if folder.name.isdigit():
            files = dataset.dataset(
                folder, format=data_format, ignore_prefixes=["_", ".", "metadata"]
            )
            rows = files.to_table(use_threads=False).to_struct_array().combine_chunks()
            yield int(folder.name), lambda keys, it=rows: load(it, keys)


def _episode_table(
    number: int,
    load: Load,
    observed: Mapping[Keys, list[str]],
    acted: Mapping[Keys, list[str]],
) -> dict[str, np.ndarray]:
    """Returns the columns of one episode."""

    def read(names: Mapping[Keys, list[str]]) -> dict[str, np.ndarray]:
        columns = {}
        for keys, part in names.items():
            if (array := load(keys)) is None:
                raise KeyError("/".join(keys))
            columns |= zip(part, np.reshape(array, (len(array), len(part))).T, strict=True)
        return columns

    observations, actions = read(observed), read(acted)
    table = actions | read({(theirs,): [ours] for theirs, ours in PER_STEP.items()})
    length, lengths = len(table["action_0"]), {len(it) for it in observations.values()}
    if set(map(len, table.values())) != {length} or lengths - {length + 1}:
        raise InputError(
            f"episode {number} has {length} actions, {len(table['reward'])} rewards and "
            f"{max(lengths, default=0)} observations. It needs one observation more than of the "
            "others."
        )
    table |= {"episode": np.full(length, number), "step": np.arange(length)}
    for name, column in observations.items():
        table |= {name: column[:-1], f"next_{name}": column[1:]}
    return table


def _read_masks(stored: Any, actions: Actions, length: int) -> Bools:
    """Returns the legal actions at each of an episode's steps."""
    try:
        if len(masks := _by_step(stored)) != length + 1:
            raise InputError(f"an episode has {length} actions and {len(masks)} action masks.")
        return np.array(list(map(actions.mask, masks[:-1])), bool).reshape(length, actions.count)
    except InputError as error:
        raise InputError(f"{error} To do without the masks, give legal=None.") from None


def _by_step(masks: Any) -> list[Any]:
    """Turns an array of masks, or a dictionary of such arrays, into a mask for each step."""
    if not isinstance(masks, dict):
        return list(masks)
    keys = sorted(masks, key=lambda key: key.zfill(9) if key.isdigit() else key)
    return list(zip(*(_by_step(masks[key]) for key in keys), strict=True))
