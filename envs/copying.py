"""Independent copies of an environment, which `copy.deepcopy` and `pickle` do not always make.

Those two rebuild an `EzPickle` from its constructor's arguments, detach a view from its array,
leave a lambda reading the original, and fail on a lock. The picklers here handle these cases. A
*reduction* is what `__reduce__` returns: instructions for rebuilding an object.
"""

import ast
import copy
import functools
import io
import itertools
import operator
import os
import pickle
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any, NoReturn, TypeVar

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.utils import EzPickle

from ..core import InputError
from ..core.components import attributes
from ..support.bytecode import names_in
from .layers import keep_quick, layers, stateless

T = TypeVar("T")
Reduction = tuple[Any, ...]

FILES = io.TextIOWrapper | io.BufferedReader | io.BufferedWriter | io.FileIO
LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}


class CopyError(InputError):
    """A job needs a copy of the environment, and a part that it uses cannot be copied."""


def copy_env(env: T, *, successor: bool = False) -> T:
    """Copy an environment as it is now, so that the copy's episodes leave the original alone.

    Args:
        env: Any environment object, with its wrappers.
        successor: Whether the copy takes the original's place. It then takes over what cannot be
            copied, such as a socket. Any other copy raises `CopyError` if it uses such a thing.

    Returns:
        The copy. Reset it before you step it.

    Raises:
        CopyError: If the environment's class cannot be copied at all.
    """
    pickler = _LocalPickler(env, successor)
    made = _LocalUnpickler(pickler.dumps(), pickler.shared).load()
    for layer in layers(made):
        keep_quick(layer)
    return made


def pack_env(env: object) -> bytes:
    """Copy an environment for another process, as `copy_env` does for this one.

    Args:
        env: A Gymnasium environment or a PettingZoo game, with its wrappers.

    Returns:
        Bytes from which `pickle.loads` makes the copy.
    """
    return _EnvPickler(env).dumps()


def uncopyable(env: object) -> Iterator[tuple[str, list[object]]]:
    """Each "Layer.attribute" that holds objects which cannot be copied, with those objects."""
    for layer in layers(env):
        for name, value in attributes(layer).items():
            if things := _UncopyableFinder(env).uncopyable_in(value):
                yield f"{type(layer).__name__}.{name}", things


def is_rebuilt(layer: object) -> bool:
    """Whether the layer is an `EzPickle`, whose constructor can remake its uncopyable parts."""
    return getattr(type(layer), "__setstate__", None) is EzPickle.__setstate__


def is_local(function: types.FunctionType) -> bool:
    """Whether the function is a lambda or nested, and so is copied with its closure."""
    return "<" in function.__qualname__


def is_view(obj: object) -> bool:
    """Whether it is a view of another array, from which it can be made again by an offset."""
    base = obj.base if type(obj) is np.ndarray and obj.size else None
    return type(base) is np.ndarray and base.flags.forc and not base.dtype.hasobject


def count_arguments(count: "itertools.count[Any]") -> str:
    """The text of the arguments that would make such a counter. Only its `repr` shows them."""
    return repr(count).removeprefix("count(").removesuffix(")")


def is_window(obj: object) -> bool:
    """Whether the object is only for rendering: pygame's, or part of a Matplotlib figure."""
    artist = sys.modules.get("matplotlib.artist")
    return _is_pygame_object(obj) or (bool(artist) and isinstance(obj, artist.Artist))


class Placeholder:
    """Replaces an uncopyable object in a copy. It raises `CopyError` only if it is used."""

    def __init__(self, name: str, kind: str) -> None:
        vars(self).update(_name=name, _kind=kind)

    def __reduce__(self) -> Reduction:
        return Placeholder, (self._name, self._kind)

    def __bool__(self) -> bool:
        return True

    def close(self) -> None:
        """Do nothing, since a `reset` may close the old object before it opens a new one."""

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise CopyError(
            f"{self._name} holds a {self._kind}, which cannot be copied, and this job runs on a "
            "copy so that it changes nothing. Keep that state in arrays, numbers or lists or, if "
            "it has no bearing on later episodes, name it in the class's `stateless_attributes`."
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self._refuse()

    __setattr__ = __call__ = __iter__ = __next__ = __len__ = _refuse
    __getitem__ = __setitem__ = __enter__ = __exit__ = __index__ = __float__ = _refuse


class _EnvPickler(cloudpickle.Pickler):
    """Pickles an environment for any process."""

    def __init__(self, env: object) -> None:
        self.env, self.file = env, io.BytesIO()
        super().__init__(self.file)

    def dumps(self) -> bytes:
        try:
            self.dump(self.env)
        except pickle.PicklingError as error:
            raise CopyError(f"Cannot copy {type(layers(self.env)[-1]).__name__}: {error}") from None
        return self.file.getvalue()

    def reducer_override(self, obj: Any) -> Any:
        if is_rebuilt(obj):
            return _reduce_ezpickle(obj)
        if isinstance(obj, type | types.FunctionType):
            return super().reducer_override(obj)
        if _is_pygame_object(obj):
            return type(None), ()
        try:
            return self.reduce(obj)
        except Exception:  # Libraries refuse with errors of every kind.
            return self.reduce_uncopyable(obj)

    def reduce(self, obj: Any) -> Reduction | str:
        if type(obj) in LOCKS:
            return LOCKS[type(obj)], ()
        if type(obj) is itertools.count:  # Python 3.14 no longer pickles it.
            return itertools.count, ast.literal_eval(f"({count_arguments(obj)},)")
        if is_view(obj):
            offset = obj.ctypes.data - obj.base.ctypes.data
            return np.ndarray, (obj.shape, obj.dtype, obj.base, offset, obj.strides)
        if isinstance(obj, FILES):
            return _reduce_file(obj)
        if hasattr(type(obj), "thisown") and not hasattr(type(obj), "__setstate__"):
            raise TypeError("SWIG's proxies copy without complaint, but not the C++ behind them.")
        reducer = self.dispatch_table.get(type(obj))
        return reducer(obj) if reducer else obj.__reduce_ex__(pickle.HIGHEST_PROTOCOL)

    def reduce_uncopyable(self, obj: object) -> Reduction:
        name = self.names.get(id(obj), "A part of the environment")
        return Placeholder, (name, type(obj).__name__)

    @functools.cached_property
    def names(self) -> dict[int, str]:
        """By `id`, the "Layer.attribute" that holds each uncopyable object."""
        return {id(thing): name for name, things in uncopyable(self.env) for thing in things}


class _LocalPickler(_EnvPickler):
    """Pickles for this process: the copy shares code, windows and `stateless_attributes`."""

    def __init__(self, env: object, successor: bool = False) -> None:
        super().__init__(env)
        self.successor, self.shared, self.deepcopies = successor, [], {}
        held = [getattr(layer, name, None) for layer in layers(env) for name in stateless(layer)]
        self.declared = {id(thing) for thing in (*held, sys.stdout, sys.stderr)}

    def reducer_override(self, obj: Any) -> Any:
        if obj is _shared:
            return NotImplemented
        if isinstance(obj, types.FunctionType):
            return self.reduce_function(obj)
        if isinstance(obj, types.CellType):
            return _reduce_cell(obj)
        is_code = isinstance(obj, type | types.ModuleType | types.CodeType) or type(obj) is object
        handed_over = self.successor and isinstance(obj, FILES) and (obj.closed or obj.writable())
        if is_code or handed_over or id(obj) in self.declared:
            return self.share(obj)
        if is_window(obj):
            return self.share(_copy_if_offscreen(obj))
        return super().reducer_override(obj)

    def reduce(self, obj: Any) -> Reduction:
        if hasattr(type(obj), "__deepcopy__") and not is_view(obj):
            return self.share(copy.deepcopy(obj, self.deepcopies))
        reduction = super().reduce(obj)
        return self.share(obj) if isinstance(reduction, str) else reduction  # A global, by name.

    def reduce_uncopyable(self, obj: object) -> Reduction:
        return self.share(obj) if self.successor else super().reduce_uncopyable(obj)

    def reduce_function(self, function: types.FunctionType) -> Reduction:
        """Share a function, unless it has local state or reads a global environment."""
        code, outside = function.__code__, function.__globals__
        envs = {n: outside[n] for n in names_in(code) if isinstance(outside.get(n), gymnasium.Env)}
        if not (envs or (is_local(function) and (function.__closure__ or function.__defaults__))):
            return self.share(function)
        blank = functools.partial(
            types.FunctionType, code, dict(outside) if envs else outside, function.__name__, None
        )
        self.declared.add(id(blank))
        state = envs, function.__defaults__, function.__kwdefaults__, vars(function)
        return blank, (function.__closure__,), state, None, None, _fill_function

    def share(self, obj: object) -> Reduction:
        self.shared.append(obj)
        return _shared, (len(self.shared) - 1,)


class _UncopyableFinder(_LocalPickler):
    """Pickles one attribute, only to find the uncopyable objects in it."""

    def uncopyable_in(self, value: object) -> list[object]:
        self.found: list[object] = []
        self.declared |= {id(layer) for layer in layers(self.env)}
        self.dump(value)
        return self.found

    def reducer_override(self, obj: Any) -> Any:
        is_numbers = isinstance(obj, np.ndarray) and not obj.dtype.hasobject
        if is_numbers or is_rebuilt(obj):
            return self.share(obj)
        return super().reducer_override(obj)

    def reduce_uncopyable(self, obj: object) -> Reduction:
        self.found.append(obj)
        return self.share(obj)


class _LocalUnpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, shared: list[object]) -> None:
        super().__init__(io.BytesIO(pickled))
        self.shared = shared

    def find_class(self, module: str, name: str, /) -> Any:
        if (module, name) == (__name__, _shared.__name__):
            return self.shared.__getitem__
        return super().find_class(module, name)


def _shared(number: int) -> None:
    """Stands, in the pickle, for a look-up among the shared objects."""


def _reduce_ezpickle(obj: Any) -> Reduction:
    """Keep an `EzPickle`'s current attributes, and let its constructor remake uncopyable ones."""
    state = {
        name: value
        for name, value in vars(obj).items()
        if all(isinstance(thing, Iterator) for thing in _UncopyableFinder(obj).uncopyable_in(value))
    }
    if len(state) == len(vars(obj)):
        return object.__new__, (type(obj),), state, None, None, _fill_object
    make = functools.partial(type(obj), *obj._ezpickle_args, **obj._ezpickle_kwargs)
    return operator.call, (make,), state, None, None, _fill_object


def _fill_object(obj: object, state: dict[str, Any]) -> None:
    vars(obj).update(state)


def _reduce_file(file: Any) -> Reduction:
    """Reopen an input file at the same position. Replace an output file with a buffer."""
    text = isinstance(file, io.TextIOBase)
    if not (file.closed or file.seekable()):
        raise TypeError("Something may be listening to a pipe.")
    if file.closed or not file.readable():
        return (io.StringIO if text else io.BytesIO), ()
    if file.writable() or not os.path.samestat(os.fstat(file.fileno()), os.stat(str(file.name))):
        raise TypeError("Its name does not lead to what the original will read.")
    how = {"encoding": file.encoding, "errors": file.errors} if text else {"mode": "rb"}
    return _reopen, (os.path.abspath(file.name), how, file.tell())


def _reopen(path: str, how: dict[str, Any], position: int) -> io.IOBase:
    file = open(path, **how)  # noqa: SIM115 - The copy owns it.
    file.seek(position)
    return file


def _fill_function(function: types.FunctionType, state: tuple[Any, ...]) -> None:
    envs, function.__defaults__, function.__kwdefaults__, function.__dict__ = state
    function.__globals__.update(envs)


def _reduce_cell(cell: types.CellType) -> Reduction:
    """A closure's variable is set afterwards, as a slot, since it may lead back to the closure."""
    try:
        return types.CellType, (), (None, {"cell_contents": cell.cell_contents})
    except ValueError:
        return types.CellType, ()


def _is_pygame_object(obj: object) -> bool:
    """Whether the object is a pygame surface, clock or font, none of which can be pickled."""
    pygame = sys.modules.get("pygame")
    return bool(pygame) and isinstance(obj, (pygame.Surface, pygame.time.Clock, pygame.font.Font))


def _copy_if_offscreen(obj: Any) -> object:
    """A copy of an off-screen pygame surface. The display and other objects are returned as is."""
    pygame = sys.modules.get("pygame")
    hidden = pygame and isinstance(obj, pygame.Surface) and obj is not pygame.display.get_surface()
    try:
        return obj.copy() if hidden else obj
    except RuntimeError:  # The surface's window has been closed.
        return obj
