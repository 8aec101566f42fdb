"""Keeps machine code on disk. A file that cannot be read or written only costs a compilation."""

import contextlib
import functools
import hashlib
import importlib.metadata
import os
import sys
from pathlib import Path

from ...support.files import atomic_write
from .loader import ObjectCode, processor

MAX_FILES = 1000
"""How many kernels, of some 50 kB each. The least recently used go first."""
CHECKSUM_SIZE = hashlib.sha256().digest_size


def _folder() -> Path:
    places = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA")
    root = next(filter(None, map(os.environ.get, places)), None) or Path.home() / ".cache"
    return Path(root, "montecontrol-kernels")


@functools.cache
def _toolchain() -> str:
    """A hash of everything beside a kernel's own dependencies that shapes its machine code."""
    versions = [importlib.metadata.version(name) for name in ("numba", "llvmlite", "numpy")]
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    settings = [item for item in settings if not item[0].endswith(("_DIR", "_THREADS"))]
    compiler = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    facts = sys.version, sys.flags.optimize, processor(), versions, settings, compiler
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _file(digest: str) -> Path:
    name = hashlib.sha256(f"{_toolchain()} {digest}".encode()).hexdigest()[:40]
    return _folder() / f"{name}.kernel"


def _checksum(file: Path, content: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + content).digest()


def read(digest: str) -> ObjectCode | None:
    """The code stored under `digest`, unless it is missing or fails its checksum."""
    with contextlib.suppress(OSError, RuntimeError):
        file = _file(digest)
        stored = file.read_bytes()
        if stored[:CHECKSUM_SIZE] == _checksum(file, content := stored[CHECKSUM_SIZE:]):
            with contextlib.suppress(OSError):
                os.utime(file)
            imports, _, binary = content.partition(b"\n")
            return ObjectCode(binary, imports.decode().split())
    return None


def write(digest: str, code: ObjectCode) -> None:
    """Store the code, and delete the least recently used files beyond `MAX_FILES`."""
    content = " ".join(code.imports).encode() + b"\n" + code.binary
    with contextlib.suppress(OSError, RuntimeError):
        file = _file(digest)
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        with atomic_write(file) as out:
            out.write(_checksum(file, content) + content)
        for old in sorted(file.parent.glob("*.kernel*"), key=os.path.getmtime)[:-MAX_FILES]:
            old.unlink()
