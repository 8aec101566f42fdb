"""Reading users' files, and writing ours without ever leaving half of one."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from .array_files import stored_array
from .arrays import Floats
from .errors import InputError
from .sheets import Sheet
from .validation import numbers


def read_text(path: str | Path) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None


def read_array(path: str | Path, key: str, shared: bool = False) -> Any:
    """What a file holds for the option `key`: a `Sheet`, or what `stored_array` finds."""
    if Path(path).suffix.lower() in (".csv", ".tsv", ".txt"):
        return Sheet.of(read_text(path), str(path))
    return stored_array(Path(path), key, shared)


def array_option(name: str, value: Any) -> Floats:
    """An option that is an array of numbers, or the path of a file that holds one."""
    found: Any = read_array(value, name) if isinstance(value, str | Path) else value
    if isinstance(found, Sheet):
        return found.matrix()
    return numbers(name, found.toarray() if hasattr(found, "toarray") else found)


@contextlib.contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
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
