"""What a copy of an environment gets for the things that pickle mistakes or refuses.

A recipe is as `__reduce__` returns one.
"""

import io
import os
import sys
import threading
import types
from typing import Any, NoReturn

import gymnasium
import numpy as np

from ...core import InputError

FILES = io.TextIOWrapper | io.BufferedReader | io.BufferedWriter | io.FileIO
LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}


class CopyError(InputError):
    """A job needs a copy of the environment, and a part that it uses cannot be copied."""


class Uncopied:
    """Takes the place of what cannot be copied. All is well if `reset` replaces it unseen."""

    def __init__(self, name: str, kind: str) -> None:
        vars(self).update(_name=name, _kind=kind)

    def __reduce__(self) -> Any:
        return Uncopied, (self._name, self._kind)

    def __bool__(self) -> bool:
        return True

    def close(self) -> None:
        """A `reset` may close the last episode's before it opens another."""

    def refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise CopyError(
            f"{self._name} holds a {self._kind}, which cannot be copied, and this job runs on a "
            "copy so that it changes nothing. Keep that state in arrays, numbers or lists or, if "
            "it has no bearing on later episodes, name it in the class's `stateless_attributes`."
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self.refuse()

    __setattr__ = __call__ = __iter__ = __next__ = __len__ = refuse
    __getitem__ = __setitem__ = __enter__ = __exit__ = __index__ = __float__ = refuse


def is_window(obj: object) -> bool:
    """Whether it is only for drawing: pygame's, or a part of a Matplotlib figure."""
    artist = sys.modules.get("matplotlib.artist")
    return is_pygames(obj) or (bool(artist) and isinstance(obj, artist.Artist))


def is_pygames(obj: object) -> bool:
    """Whether it is a surface, a clock or a font, none of which can leave the process."""
    pygame = sys.modules.get("pygame")
    return bool(pygame) and isinstance(obj, (pygame.Surface, pygame.time.Clock, pygame.font.Font))


def window(obj: Any) -> object:
    """A copy shows itself in the same window, but has its own surfaces off the screen."""
    pygame = sys.modules.get("pygame")
    hidden = pygame and isinstance(obj, pygame.Surface) and obj is not pygame.display.get_surface()
    try:
        return obj.copy() if hidden else obj
    except RuntimeError:  # That of a window that has been closed.
        return obj


def remade(obj: Any) -> Any:
    """The recipe for a lock, a view or a file; None for anything else."""
    if type(obj) in LOCKS:
        return LOCKS[type(obj)], ()
    base = obj.base if type(obj) is np.ndarray and obj.size else None
    if type(base) is np.ndarray and base.flags.forc and not base.dtype.hasobject:
        offset = obj.ctypes.data - base.ctypes.data
        return np.ndarray, (obj.shape, obj.dtype, base, offset, obj.strides)
    if isinstance(obj, FILES):
        return _file(obj)
    if hasattr(type(obj), "thisown") and not hasattr(type(obj), "__setstate__"):
        raise TypeError("SWIG's proxies copy without complaint, but not the C++ behind them.")
    return None


def _file(file: Any) -> Any:
    """One that is read is opened again at the same place. What a copy writes is dropped."""
    text = isinstance(file, io.TextIOBase)
    if not (file.closed or file.seekable()):
        raise TypeError("Something may be listening to a pipe.")
    if file.closed or not file.readable():
        return (io.StringIO if text else io.BytesIO), ()
    if file.writable() or not os.path.samestat(os.fstat(file.fileno()), os.stat(str(file.name))):
        raise TypeError("Its name does not lead to what the original will read.")
    how = {"encoding": file.encoding, "errors": file.errors} if text else {"mode": "rb"}
    return _reopened, (os.path.abspath(file.name), how, file.tell())


def _reopened(path: str, how: dict[str, Any], position: int) -> Any:
    file = open(path, **how)  # noqa: SIM115 - The copy owns it.
    file.seek(position)
    return file


def rebound(function: types.FunctionType) -> Any:
    """The recipe for a function that closes over variables or reads a global environment."""
    code, outside = function.__code__, function.__globals__
    if outside is globals():
        return None
    envs = {n: outside[n] for n in _names(code) if isinstance(outside.get(n), gymnasium.Env)}
    local = "<" in function.__qualname__
    if not (envs or (local and (function.__closure__ or function.__defaults__))):
        return None
    state = envs, function.__defaults__, function.__kwdefaults__, vars(function)
    parts = _Shared(function), bool(envs), function.__closure__
    return _blank, parts, state, None, None, _fill


def _names(code: types.CodeType) -> set[str]:
    inner = [_names(part) for part in code.co_consts if isinstance(part, types.CodeType)]
    return set(code.co_names).union(*inner)


class _Shared:
    def __init__(self, function: types.FunctionType) -> None:
        self.function = function

    def __deepcopy__(self, memo: object) -> "_Shared":
        return self


def _blank(shared: _Shared, own_globals: bool, cells: Any) -> types.FunctionType:
    function = shared.function
    outside = dict(function.__globals__) if own_globals else function.__globals__
    return types.FunctionType(function.__code__, outside, function.__name__, None, cells)


def _fill(function: Any, state: Any) -> None:
    envs, function.__defaults__, function.__kwdefaults__, function.__dict__ = state
    function.__globals__.update(envs)


def cell(held: types.CellType) -> Any:
    """The recipe for a closure's variable, which may lead back to the closure."""
    try:
        return types.CellType, (), [held.cell_contents], None, None, _put
    except ValueError:
        return types.CellType, ()


def _put(held: types.CellType, contents: list[object]) -> None:
    [held.cell_contents] = contents
