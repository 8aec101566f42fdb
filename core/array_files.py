"""Arrays in the files of NumPy, SciPy and MATLAB. None of them is allowed to run code."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError

NAMES = {"transitions": ("p", "t", "transition"), "rewards": ("r", "reward")}
"""What MDP toolboxes call their arrays."""
OPTIONS = {"policy", "legal", "terminal", "start", *NAMES, *sum(NAMES.values(), ())}


def stored_array(path: Path, key: str, shared: bool) -> Any:
    """The array called `key` or else, unless the file is `shared` with another option, the only
    one. It may be sparse, or a list of sparse matrices."""
    try:
        arrays = _matlab(path) if path.suffix.lower() == ".mat" else _numpy(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    alike = [name for name in arrays if name.lower() in (key, *NAMES.get(key, ()))]
    if key in arrays or len(alike) == 1:
        return arrays[key if key in arrays else alike[0]]
    if len(arrays) == 1 and not shared and next(iter(arrays)).lower() not in OPTIONS:
        return next(iter(arrays.values()))
    held = ", ".join(repr(name) if name else "one with no name" for name in arrays) or "none"
    raise InputError(
        f"{path} has no array called {key!r}; it has {held}. Save one under that name, as with "
        f"numpy.savez(file, {key}=...), or give {key} another way."
    )


def _numpy(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return {"": loaded}
            if not {"format", "shape", "data"} <= set(loaded):
                return _readable(loaded)
        from scipy import sparse

        return {"": sparse.load_npz(path)}
    except (ValueError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path} is not a whole file of numbers as numpy.save or numpy.savez writes it."
        ) from None


def _readable(archive: Any) -> dict[str, Any]:
    """An archive may keep notes as pickles beside its arrays. Those are left unread."""
    arrays = {}
    for name in archive:
        try:
            arrays[name] = archive[name]
        except ValueError:
            if name.lower() in OPTIONS or len(archive) == 1:
                raise
    return arrays


def _matlab(path: Path) -> dict[str, Any]:
    from scipy import io

    with path.open("rb") as file:
        try:
            loaded = io.loadmat(file)
        except Exception as error:  # SciPy raises a different kind for each way to be damaged.
            raise InputError(
                f"{path} is not a whole MATLAB file of version 7 or below ({error}). Save it with "
                "save(file, '-v7')."
            ) from None
    return {name: _unwrapped(value) for name, value in loaded.items() if not name.startswith("__")}


def _unwrapped(value: Any) -> Any:
    """A cell array as a list, and a column as a vector."""
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype == object:
        return value.ravel().tolist()
    return value[:, 0] if value.shape[1:] == (1,) else value
