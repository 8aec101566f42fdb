"""The one way to write a file that the user named.

A file is replaced only if montecontrol wrote it, and wrote the same kind of thing. Each kind is
known by a mark in its contents, so a file is still recognised after it was moved or copied.
"""

import contextlib
import mmap
import re
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from ..core.errors import InputError
from .files import atomic_write
from .tabular.parsing import escape_text

if TYPE_CHECKING:
    from pandas import DataFrame


class FileKind(NamedTuple):
    """A kind of file that montecontrol writes.

    Attributes:
        name: What messages call it.
        suffixes: The endings that its name may have. If there are none, any name will do.
        mark: A regular expression that matches such a file from its first byte, and no other.
    """

    name: str
    suffixes: tuple[str, ...]
    mark: bytes

    def check(self, path: str | Path, *inputs: str | Path) -> None:
        """Refuse a path that may not be written. A command calls this before it does any work.

        Args:
            path: The file to be written.
            inputs: The files that the same command or call reads.

        Raises:
            InputError: If the suffix is another, or an input or a foreign file would be replaced.
            FileNotFoundError: If its folder does not exist.
        """
        path = Path(path)
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            endings = " or in ".join(self.suffixes)
            raise InputError(f"Cannot write {self.name} to {path}: end its name in {endings}.")
        if not path.parent.is_dir():
            raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not path.exists():
            return
        if any(Path(each).exists() and path.samefile(each) for each in inputs):
            raise InputError(f"Cannot write {path}: it is a file that this command reads.")
        if not (path.is_file() and self._is_replaceable(path)):
            raise InputError(
                f"Cannot write {path}: it exists, and is not {self.name} that montecontrol wrote. "
                "Choose another name, or delete it first."
            )

    def write(
        self, path: str | Path, *inputs: str | Path
    ) -> contextlib.AbstractContextManager[BinaryIO]:
        """`check` the path, and then open it with `atomic_write`."""
        self.check(path, *inputs)
        return atomic_write(path)

    def write_text(self, path: str | Path, text: str, *inputs: str | Path) -> None:
        """`write` a text, as UTF-8."""
        with self.write(path, *inputs) as file:
            file.write(text.encode())

    def _is_replaceable(self, path: Path) -> bool:
        if not path.stat().st_size:  # Such as a temporary file that was made to be filled.
            return True
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return bool(re.match(self.mark, data, re.DOTALL))


def write_marked_csv(frame: "DataFrame", file: BinaryIO, heading: str) -> None:
    """Write a table, and mark it as ours by quotes around one `heading` that needs none.

    A user's own table or log may have the very same columns as ours. Readers ignore the quotes,
    and a spreadsheet drops them when the user edits the file.
    """
    headings = frame[:0].rename(columns=escape_text).to_csv(index=False, lineterminator="\n")
    file.write(f',"{heading}"'.join(headings.rsplit(f",{heading}", 1)).encode())
    frame.to_csv(file, header=False, index=False, lineterminator="\n")


CHECKPOINT = FileKind("a checkpoint", (), rb'PK.{0,99}\{"format": "montecontrol-checkpoint"')
RULE = FileKind("a saved rule", (), rb'\{"kind": "montecontrol rule"')
MODULE = FileKind(
    "a policy's module", (".py",), rb'"""[^\n]*(exported by|A rule from) montecontrol'
)
POLICY_TABLE = FileKind(
    "a policy's table",
    (".csv",),
    rb'.{0,99999}(,gap,\w+,verdict(,ranking)?(,all_actions)?|action,"probability")\r?\n',
)
LOG = FileKind(
    "a log", (".csv", ".parquet"), rb'episode,.{0,99999},reward,"terminated"|PAR1.*montecontrol log'
)
PAGE = FileKind("a report", (".html", ".htm"), rb"<!doctype html>.*>Drawn by montecontrol ")
GIF = FileKind("a GIF", (".gif",), rb"GIF.{0,999}montecontrol")
PICTURE = FileKind(
    "a picture",
    (".png",),
    # The run folders of formats 1 to 3 have unmarked pictures, of 640 by 420 pixels.
    rb"\x89PNG.{12}(.{0,99}montecontrol|\0\0\x02\x80\0\0\x01\xa4.{0,99}Software\0Matplotlib)",
)
