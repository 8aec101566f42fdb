"""Reads a Minari data set's own files. Minari's loader would import a module that they name."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces

from ..core import Axes, InputError
from ..core.arrays import Floats
from .entries import whole_if_so

Episode = dict[str, Any]
"""Arrays by Minari's names; for a Tuple or a Dict, a dictionary of them."""
PER_STEP = {"rewards": "reward", "terminations": "terminated", "truncations": "truncated"}


def read_minari(folder: Path) -> tuple[pd.DataFrame, Axes, list[int] | None]:
    """The steps as a table, the axes of the observations and, if they are Discrete, the actions."""
    data = folder if (folder / "metadata.json").is_file() else folder / "data"
    if not (data / "metadata.json").is_file():
        raise InputError(f"{folder} is no Minari data set: it has no data/metadata.json.")
    try:
        facts = json.loads((data / "metadata.json").read_text(encoding="utf-8"))
        seen, done = (_space(json.loads(facts[f"{it}_space"])) for it in ("observation", "action"))
        axes, form = Axes.of(seen), facts.get("data_format", "hdf5")
        found = _hdf5(data) if form == "hdf5" else _arrow(data, form)
        tables = [_table(number, episode, seen, done) for number, episode in found]
    except ImportError as error:
        raise InputError(
            f"Reading {folder} needs {error.name}: install the minari extra."
        ) from None
    except KeyError as error:
        raise InputError(f"The Minari data set {folder} lacks {error}.") from None
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read the Minari data set {folder}: {error}") from None
    if not tables or len(tables) != facts.get("total_episodes", len(tables)):
        declared = facts.get("total_episodes", "some")
        raise InputError(f"{folder} should hold {declared} episodes, and has {len(tables):,}.")
    frame = pd.DataFrame({name: np.concatenate([t[name] for t in tables]) for name in tables[0]})
    frame.index = pd.Index(frame.step.astype(str) + " of episode " + frame.episode.astype(str))
    if not isinstance(done, spaces.Discrete):
        return frame, axes, None
    return frame, axes, list(range(int(done.start), int(done.start + done.n)))


def _space(form: dict[str, Any]) -> spaces.Space[Any]:
    match form["type"]:
        case "Discrete":
            return spaces.Discrete(form["n"], start=form.get("start", 0))
        case "Box":
            low, high = (np.array(form[end], form["dtype"]) for end in ("low", "high"))
            return spaces.Box(low, high, tuple(form["shape"]), low.dtype.type)
        case "MultiDiscrete":
            return spaces.MultiDiscrete(form["nvec"], start=form.get("start"))
        case "MultiBinary":
            return spaces.MultiBinary(form["n"])
        case "Tuple":
            return spaces.Tuple([_space(part) for part in form["subspaces"]])
        case "Dict":
            return spaces.Dict({name: _space(part) for name, part in form["subspaces"].items()})
        case other:
            raise InputError(f"a {other} space is not supported.")


def _hdf5(data: Path) -> Iterator[tuple[int, Episode]]:
    import h5py

    def load(item: Any) -> Any:
        if isinstance(item, h5py.Dataset):
            return item[()]
        return {name.removeprefix("_index_"): load(part) for name, part in item.items()}

    with h5py.File(data / "main_data.hdf5", "r") as file:
        for name, group in file.items():
            parts = {part: load(group[part]) for part in ("observations", "actions", *PER_STEP)}
            yield int(name.removeprefix("episode_")), parts


def _arrow(data: Path, form: str) -> Iterator[tuple[int, Episode]]:
    import pyarrow as pa
    from pyarrow import dataset

    def load(array: Any) -> Any:
        if pa.types.is_struct(array.type):
            return {field.name: load(array.field(field.name)) for field in array.type}
        flat = array.flatten() if pa.types.is_nested(array.type) else array
        return flat.to_numpy(zero_copy_only=False).reshape(len(array), -1)

    for folder in data.iterdir():
        if folder.name.isdigit():
            files = dataset.dataset(folder, format=form, ignore_prefixes=["_", ".", "metadata"])
            table = files.to_table(use_threads=False)
            # All but the observations end with a row of padding.
            parts = {part: table[part][:-1] for part in ("actions", *PER_STEP)}
            parts["observations"] = table["observations"]
            yield int(folder.name), {k: load(part.combine_chunks()) for k, part in parts.items()}


def _flat(space: spaces.Space[Any], arrays: Any) -> Floats:
    """A row for each step, with the axes in the order that `Axes` gives them."""
    if isinstance(space, spaces.Dict):
        return np.hstack([_flat(space[name], arrays[name]) for name in sorted(space.spaces)])
    if isinstance(space, spaces.Tuple):
        return np.hstack([_flat(part, arrays[str(i)]) for i, part in enumerate(space.spaces)])
    return np.asarray(arrays, float).reshape(len(arrays), -1)


def _table(
    number: int, episode: Episode, seen: spaces.Space[Any], done: spaces.Space[Any]
) -> dict[str, np.ndarray]:
    observations, actions = _flat(seen, episode["observations"]), _flat(done, episode["actions"])
    table = {ours: np.ravel(episode[theirs]) for theirs, ours in PER_STEP.items()}
    if {len(observations) - 1, *map(len, table.values())} != {len(actions)}:
        raise InputError(
            f"episode {number} has {len(actions)} actions, {len(table['reward'])} rewards and "
            f"{len(observations)} observations. It needs one observation more than of the others."
        )
    table |= {"episode": np.full(len(actions), number), "step": np.arange(len(actions))}
    for axis, column in enumerate(observations.T):
        table |= {f"observation_{axis}": column[:-1], f"next_observation_{axis}": column[1:]}
    return table | {f"action_{axis}": whole_if_so(column) for axis, column in enumerate(actions.T)}
