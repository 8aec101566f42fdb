"""Reads users' text files, and writes files atomically."""

import contextlib
import csv
import gzip
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from ..core.errors import InputError

CHECKPOINT_NAME = "checkpoint.npz"
"""Of the agent's file in a run's folder."""
MALFORMED = ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError
"""What code raises when it is given JSON of another shape than it expects."""


@contextlib.contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """Opens a UTF-8 file, which may be gzipped and may have a byte order mark.

    Raises:
        InputError: the file cannot be read, or is not UTF-8.
    """
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except (OSError, EOFError, csv.Error, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None


def read_text(path: str | Path) -> str:
    """Returns all the text of a file, as `open_text` reads it."""
    with open_text(path) as file:
        return file.read()


@contextlib.contextmanager
def reading_record(path: Path, remedy: str = "Delete it to go on.") -> Iterator[Any]:
    """Yields the contents of a JSON file that montecontrol wrote, or None if there is no file.

    Raises:
        InputError: it is not JSON, or the `with` block fails on its shape. That names the `remedy`.
    """
    try:
        yield json.loads(read_text(path)) if path.exists() else None
    except MALFORMED:
        raise InputError(f"{path} is damaged. {remedy}") from None


@contextlib.contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of `path` only once it is whole and on disk.

    On Linux the file has no name until then, so a killed process leaves nothing behind. Elsewhere
    it may leave a hidden file for `remove_partial_files`. A replaced file's permissions are kept.

    Raises:
        OSError: the file cannot be written. The error names `path`.
    """
    path = Path(path).resolve()
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with _create_when_closed(partial) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(path, partial)
        partial.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Deletes what killed writers left in a folder. No other process may be writing there."""
    for partial in folder.glob(f".*.{'[0-9a-f]' * 8}.partial"):
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def _create_when_closed(path: Path) -> Iterator[BinaryIO]:
    """Yields a new file, which gets its name at the end if the system allows, or else at once."""
    try:
        os.stat("/proc/self/fd")
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
    except (AttributeError, OSError):
        descriptor = None
    with open(path, "x+b") if descriptor is None else open(descriptor, "r+b") as file:
        yield file
        if descriptor is not None:
            # Python follows the link in /proc only if it is given a folder's descriptor, which
            # an absolute path then makes irrelevant.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


def _sync_folder(folder: Path) -> None:
    """Puts a folder's new entry on disk too, where the system can: Windows opens no folders."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
