"""Arrays in the files of NumPy, SciPy and MATLAB, or in CSV. No file is allowed to run code."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, numbers
from ..core.spaces.arrays import Floats

TOOLBOX_NAMES = {"transitions": ("p", "t", "transition"), "rewards": ("r", "reward")}
"""What MDP toolboxes call their arrays."""
OPTION_NAMES = {"policy", "legal", "terminal", "start"}.union(
    TOOLBOX_NAMES, *TOOLBOX_NAMES.values()
)
"""An array with one of these names serves no other option."""


def array_option(name: str, value: object) -> Floats:
    """Converts the option `name`: an array of numbers, or the path of a file that holds one.

    Raises:
        InputError: the value or the file holds no such array.
    """
    found: Any = read_array(Path(value), name) if isinstance(value, str | Path) else value
    return numbers(name, found.toarray() if hasattr(found, "toarray") else found)


def is_csv(path: Path) -> bool:
    """Whether the file's name says that it is text with separated cells."""
    return path.suffix.lower() in (".csv", ".tsv", ".txt")


def read_array(path: Path, key: str, shared: bool = False) -> Any:
    """Reads the array called `key` or else the file's only one.

    Args:
        path: a .npy, .npz, .mat or CSV file.
        key: the option that the array is for.
        shared: whether another option reads the same file, so that the array must have a name.

    Returns:
        A dense or sparse array, or a list of sparse matrices.

    Raises:
        InputError: the file cannot be read, or has no such array.
    """
    if is_csv(path):
        from .tabular.matrices import read_matrix

        return read_matrix(path)
    try:
        arrays = _load_matlab(path) if path.suffix.lower() == ".mat" else _load_numpy(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    alike = [name for name in arrays if name.lower() in (key, *TOOLBOX_NAMES.get(key, ()))]
    if key in arrays or len(alike) == 1:
        return arrays[key if key in arrays else alike[0]]
    if len(arrays) == 1 and not shared and next(iter(arrays)).lower() not in OPTION_NAMES:
        return next(iter(arrays.values()))
    held = ", ".join(repr(name) if name else "one with no name" for name in arrays) or "none"
    raise InputError(
        f"{path} has no array called {key!r}; it has {held}. Save one under that name, as with "
        f"numpy.savez(file, {key}=...), or give {key} another way."
    )


def _load_numpy(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return {"": loaded}
            if not {"format", "shape", "data"} <= set(loaded):
                return _without_pickles(loaded)
        from scipy import sparse

        return {"": sparse.load_npz(path)}
    except (ValueError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path} is not a whole file of numbers as numpy.save or numpy.savez writes it."
        ) from None


def _without_pickles(archive: Any) -> dict[str, Any]:
    """An archive may keep notes as pickles beside its arrays. Those are left unread."""
    arrays = {}
    for name in archive:
        try:
            arrays[name] = archive[name]
        except ValueError:
            if name.lower() in OPTION_NAMES or len(archive) == 1:
                raise
    return arrays


def _load_matlab(path: Path) -> dict[str, Any]:
    from scipy import io

    with path.open("rb") as file:
        try:
            loaded = io.loadmat(file)
        except Exception as error:  # SciPy raises a different kind for each way to be damaged.
            raise InputError(
                f"{path} is not a whole MATLAB file of version 7 or below ({error}). Save it with "
                "save(file, '-v7')."
            ) from None
    return {
        name: _from_matlab(value) for name, value in loaded.items() if not name.startswith("__")
    }


def _from_matlab(value: Any) -> Any:
    """Returns a cell array as a list, and a column as a vector."""
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype == object:
        return value.ravel().tolist()
    return value[:, 0] if value.shape[1:] == (1,) else value
