"""Reading users' files, and writing ours without ever leaving half of one."""

import contextlib
import os
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .arrays import Floats
from .errors import InputError
from .validation import numbers


def read_text(path: str | Path) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None


def read_array(path: str | Path, key: str) -> Any:
    """The array in a .npy file; of a .npz file, the one called `key`, or else its only one."""
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            if key in loaded or len(loaded) == 1:
                return loaded[key if key in loaded else loaded.files[0]]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile):
        raise InputError(
            f"{path} is not a whole file of numbers as numpy.save or numpy.savez writes it."
        ) from None
    raise InputError(
        f"{path} has no array called {key!r}, only {loaded.files}. Save it with "
        f"numpy.savez(file, {key}=...)."
    )


def array_option(name: str, value: Any) -> Floats:
    """An option that is an array of numbers, or the path of a file that holds one."""
    return numbers(name, read_array(value, name) if isinstance(value, str | Path) else value)


@contextlib.contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    path = Path(path).resolve()
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        _sync(path.parent)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def _sync(folder: Path) -> None:
    """Put a folder's new name on disk too, where the system can: Windows opens no folders."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
