"""Reads a Minari data set's own files. Minari's loader would import a module that they name."""

import functools
import json
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
from gymnasium import spaces

from ..core import Actions, Axes, InputError, unknown_name_error
from ..support.tabular.reader import open_frame
from .actions import format_masks

Keys = tuple[str, ...]
"""Leads to an array within an episode, such as ("observations", "position")."""
Episode = dict[Keys, np.ndarray]
"""An episode's arrays. Those of observations and masks have a row more than it has steps."""
Names = Mapping[Keys, list[str]]
"""For each array, the names of the columns that it becomes."""
Wanted = Callable[[Keys], bool]
"""Says whether an array, or anything in a group of arrays, is to be loaded."""
PER_STEP = {"rewards": "reward", "terminations": "terminated", "truncations": "truncated"}
MASKS: tuple[Keys, ...] = (("infos", "action_mask"), ("observations", "action_mask"))


class MinariData:
    """A data set as a table with a row for each step, and what its spaces add to that.

    Args:
        data: the folder that holds metadata.json.
        chosen: the keys or columns of the observation to load; None for all of it.
        with_masks: whether to load the action masks, if there are any.

    Attributes:
        table: the steps.
        observation: the names of the chosen columns.
        axes: the axes of their space; None if single columns were chosen.
        actions: all the actions, if they are Discrete.
        action_keys: the keys of an action, if it is a Dict.
    """

    def __init__(self, data: Path, chosen: list[str] | None, with_masks: bool) -> None:
        metadata = json.loads((data / "metadata.json").read_text(encoding="utf-8"))
        observation_space = _parse_space(json.loads(metadata["observation_space"]))
        space = Axes.of(_parse_space(json.loads(metadata["action_space"]))).space
        observed = _name_columns(observation_space, "observation")
        self.observation, self.axes = _choose_columns(observation_space, observed, chosen)
        observed = {keys: it for keys, it in observed.items() if set(it) & set(self.observation)}
        per_step = _name_columns(space, "action") | {(k,): [name] for k, name in PER_STEP.items()}
        needed = [*observed, *per_step, *(MASKS if with_masks else ())]

        @functools.cache
        def wanted(keys: Keys) -> bool:
            return any(keys[: len(other)] == other[: len(keys)] for other in needed)

        form = metadata.get("data_format", "hdf5")
        episodes = _read_hdf5(data, wanted) if form == "hdf5" else _read_arrow(data, form, wanted)
        if not episodes or len(episodes) != metadata.get("total_episodes", len(episodes)):
            declared = metadata.get("total_episodes", "some")
            raise InputError(f"it should hold {declared} episodes, and has {len(episodes):,}.")
        frame = _as_frame(episodes, observed, per_step)
        if with_masks and any(map(_mask_parts, episodes.values())):
            frame["legal_actions"] = _read_masks(episodes, Actions.of(space))
        row_name = "{0[0]} of episode {0[1]}".format
        self.table = attrs.evolve(open_frame(str(data), frame), row_name=row_name)
        self.action_keys = tuple(sorted(space.spaces)) if isinstance(space, spaces.Dict) else ()
        self.actions = None
        if isinstance(space, spaces.Discrete):
            self.actions = range(int(space.start), int(space.start + space.n))


def read_minari(folder: Path, chosen: list[str] | None, with_masks: bool) -> MinariData:
    """Loads a data set, and turns whatever is wrong with it into an `InputError`."""
    data = folder if (folder / "metadata.json").is_file() else folder / "data"
    if not (data / "metadata.json").is_file():
        raise InputError(f"{folder} is no Minari data set: it has no data/metadata.json.")
    try:
        return MinariData(data, chosen, with_masks)
    except ImportError as error:
        raise InputError(f"{folder} needs {error.name}: install the minari extra.") from None
    except KeyError as error:
        raise InputError(f"The Minari data set {folder} lacks {error}.") from None
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read the Minari data set {folder}: {error}") from None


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
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = sorted(space.items()) if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            yield from _leaves(part, (*keys, str(key)))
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
    space: spaces.Space[Any], columns: Names, chosen: list[str] | None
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


def _read_hdf5(data: Path, wanted: Wanted) -> dict[int, Episode]:
    import h5py

    def arrays(group: Any, above: Keys = ()) -> Iterator[tuple[Keys, np.ndarray]]:
        for name in group:
            if wanted(keys := (*above, name.removeprefix("_index_"))):
                item = group[name]
                yield from (
                    arrays(item, keys) if isinstance(item, h5py.Group) else [(keys, item[()])]
                )

    with h5py.File(data / "main_data.hdf5", "r") as file:
        return {int(name.removeprefix("episode_")): dict(arrays(it)) for name, it in file.items()}


def _read_arrow(data: Path, form: str, wanted: Wanted) -> dict[int, Episode]:
    from pyarrow import dataset, types

    def arrays(struct: Any, above: Keys = ()) -> Iterator[tuple[Keys, np.ndarray]]:
        for field, array in zip(struct.type, struct.flatten(), strict=True):
            keys = (*above, field.name)
            if types.is_struct(field.type):
                yield from arrays(array, keys)
            elif wanted(keys):
                flat = array.flatten() if types.is_nested(field.type) else array
                shape = map(int, ((field.metadata or {}).get(b"shape") or b"-1").split(b","))
                rows = flat.to_numpy(zero_copy_only=False).reshape(len(array), *shape)
                # What has a row for each step is padded to the length of the observations.
                yield keys, rows[:-1] if keys[0] in ("actions", *PER_STEP) else rows

    def read(folder: Path) -> Episode:
        files = dataset.dataset(folder, format=form, ignore_prefixes=["_", ".", "metadata"])
        return dict(arrays(files.to_table(use_threads=False).to_struct_array().combine_chunks()))

    return {int(folder.name): read(folder) for folder in data.iterdir() if folder.name.isdigit()}


def _as_frame(episodes: dict[int, Episode], observed: Names, per_step: Names) -> pd.DataFrame:
    """Joins the episodes into one table, whose index is (step, episode)."""
    lengths = [len(episode["rewards",]) for episode in episodes.values()]
    for (number, episode), length in zip(episodes.items(), lengths, strict=True):
        for keys in [*per_step, *observed]:
            if len(episode[keys]) != length + (keys in observed):
                raise InputError(
                    f"episode {number} has {len(episode[keys])} {keys[0]}, {length} rewards. It "
                    "needs an action and a reward for each step, and one observation more."
                )

    def join(names: Names, rows: slice, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
        for keys, part in names.items():
            joined = np.concatenate([episode[keys][rows] for episode in episodes.values()])
            columns = joined.reshape(sum(lengths), len(part)).T
            yield from zip([prefix + name for name in part], columns, strict=True)

    table = {"episode": np.repeat(list(episodes), lengths)}
    table["step"] = np.concatenate([np.arange(length) for length in lengths])
    table.update(join(per_step, slice(None)))
    table.update(join(observed, slice(-1)))
    table.update(join(observed, slice(1, None), "next_"))
    return pd.DataFrame(table).set_index(["step", "episode"], drop=False)


def _mask_parts(episode: Episode) -> list[np.ndarray]:
    """An episode's masks: one array, an array for each part of an action, or none."""
    in_infos, observed = ([keys for keys in episode if keys[:2] == place] for place in MASKS)
    return [episode[keys] for keys in sorted(in_infos or observed, key=_numbers_in_order)]


def _numbers_in_order(keys: Keys) -> list[str]:
    """A sort key by which part 10 of a tuple comes after part 9."""
    return [key.zfill(9) if key.isdigit() else key for key in keys]


def _read_masks(episodes: dict[int, Episode], actions: Actions) -> np.ndarray:
    """Returns the entries of a column legal_actions."""
    legal = []
    try:
        for number, episode in episodes.items():
            parts, length = _mask_parts(episode), len(episode["rewards",])
            masks = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))
            if len(masks) != length + 1:
                raise InputError(f"episode {number} has {length} actions and {len(masks)} masks.")
            legal += map(actions.mask, masks[:-1])
    except InputError as error:
        raise InputError(f"{error} To do without the masks, give legal=None.") from None
    return format_masks(actions, legal)
