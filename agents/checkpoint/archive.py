"""The checkpoint file: an uncompressed zip of a JSON manifest and .npy arrays, with a checksum."""

import hashlib
import json
import math
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ...core import CheckpointError
from ...support import outputs

Json = Any
"""What `json.loads` can give."""

FORMAT, VERSION = "montecontrol-checkpoint", 4
MANIFEST = "manifest.json"
MAX_BYTES, MAX_MANIFEST_BYTES = 2**33, 2**28
CHECKSUM_BYTES = 64  # The file ends with the hexadecimal SHA-256 of everything before.
MIN_SPARSE_BYTES = 2**16
"""An array as large as this is stored without its zeros, if that at least halves it."""


def write(path: str | Path, manifest: dict[str, Json], arrays: list[np.ndarray]) -> None:
    """Write a checkpoint file atomically.

    Raises:
        CheckpointError: If the file would be too large to read.
    """
    size, stored, sparse = sum(array.nbytes + 512 for array in arrays), list(arrays), {}
    for number, array in enumerate(arrays):
        if array.nbytes >= MIN_SPARSE_BYTES and array.flags.c_contiguous:
            is_set = nonzero_bits(array)
            if 2 * np.count_nonzero(is_set) * (8 + array.itemsize) <= array.nbytes:
                sparse[number] = {"shape": array.shape, "positions": len(stored)}
                stored.append(positions := np.flatnonzero(is_set))
                stored[number] = array.reshape(-1)[positions]
    header = {"format": FORMAT, "version": VERSION, "sparse": sparse}
    text = json.dumps(header | manifest).encode()
    if len(text) > MAX_MANIFEST_BYTES or size + len(text) > MAX_BYTES:
        raise CheckpointError(f"The agent is too large to save. {_LIMITS}")
    with outputs.CHECKPOINT.write(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = bytes(CHECKSUM_BYTES)
            archive.writestr(zipfile.ZipInfo(MANIFEST), text)
            for number, array in enumerate(stored):
                with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
        file.write(_checksum(file))


def read(path: str | Path) -> tuple[dict[str, Json], list[np.ndarray]]:
    """Read a checkpoint file, and return its manifest and its arrays.

    Raises:
        CheckpointError: If the file is missing, damaged, oversized or of a newer format.
    """
    try:
        with open(path, "rb") as file:
            return _read(file)
    except CheckpointError as error:
        raise CheckpointError(f"{path} {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise CheckpointError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception as error:
        raise CheckpointError(
            f"{path} is not a checkpoint, or is truncated or damaged ({error})."
        ) from None


def nonzero_bits(array: np.ndarray) -> np.ndarray:
    """For each element, whether it may have a bit set. -0.0 has one."""
    if array.dtype.kind in "biuf" and array.itemsize <= 8:
        return array.view(f"u{array.itemsize}") != 0
    return np.ones(array.shape, bool)


_LIMITS = f"The limit is {MAX_BYTES >> 30} GiB, of which {MAX_MANIFEST_BYTES >> 20} MiB of JSON."


def _read(file: BinaryIO) -> tuple[dict[str, Json], list[np.ndarray]]:
    if (size := file.seek(0, 2)) > MAX_BYTES:
        raise CheckpointError(f"is too large to be a checkpoint. {_LIMITS}")
    with zipfile.ZipFile(file) as archive:
        if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
            raise CheckpointError(f"is too large to be a checkpoint. {_LIMITS}")
        with archive.open(MANIFEST) as member:
            manifest = json.loads(member.read(MAX_MANIFEST_BYTES))
        if manifest["format"] != FORMAT:
            raise CheckpointError("is not a montecontrol checkpoint.")
        if manifest["version"] not in range(1, VERSION + 1):
            raise CheckpointError(
                f"has format version {manifest['version']!r}, and this montecontrol reads up to "
                f"version {VERSION}. It was saved by a newer release: upgrade montecontrol."
            )
        members = archive.infolist()
        if sum(member.file_size for member in members) > size:
            raise CheckpointError("is oversized: it would unpack to more than its own length.")
        if _checksum(file) != file.read():
            raise CheckpointError("has been altered or damaged: its checksum does not match.")
        arrays = [_array(archive, f"{n}.npy") for n in range(len(members) - 1)]
    for key, sparse in manifest.get("sparse", {}).items():
        values = arrays[int(key)]
        if (size := size + math.prod(sparse["shape"]) * values.itemsize) > 2 * MAX_BYTES:
            raise CheckpointError(f"is too large to be a checkpoint. {_LIMITS}")
        arrays[int(key)] = dense = np.zeros(sparse["shape"], values.dtype)
        dense.reshape(-1)[arrays[sparse["positions"]]] = values
    return manifest, arrays


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise CheckpointError(f"is oversized: {name} claims more numbers than it holds.")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _checksum(file: BinaryIO) -> bytes:
    """The SHA-256 of all but the stored checksum. Leaves the file positioned at that checksum."""
    left, digest = file.seek(-CHECKSUM_BYTES, 2), hashlib.sha256()
    file.seek(0)
    while left and (block := file.read(min(left, 2**20))):
        digest.update(block)
        left -= len(block)
    return digest.hexdigest().encode()
