"""True copies of an environment, which `copy.deepcopy` and `pickle` do not always make.

They rebuild an `EzPickle` from its constructor's arguments, part a view from its array, leave a
lambda reading the original, and stop at a lock. A copy is for new episodes: reset it first.
"""

import copy
import functools
import io
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any, TypeVar

import cloudpickle
import gymnasium
from gymnasium.utils import EzPickle

from ..core.components import attributes
from .gymnasium.standins import (
    FILES,
    CopyError,
    Uncopied,
    cell,
    is_pygames,
    is_window,
    rebound,
    remade,
    window,
)
from .gymnasium.wrappers import keep_quick, layers, stateless

T = TypeVar("T")


def copy_env(env: T, *, successor: bool = False) -> T:
    """A copy of any environment object, as it is now, whose episodes leave the original alone.

    What cannot be copied, such as a socket, raises a `CopyError` that names it if the copy uses
    it. A `successor` is stepped in place of the original, so it takes such things over.
    """
    copier = _Copier(env, successor)
    made = _Reader(copier.packed(), copier.kept).load()
    for layer in layers(made):
        keep_quick(layer)
    return made


def pack_env(env: object) -> bytes:
    """The same for another process, where `pickle.loads` gives the copy."""
    return _Packer(env).packed()


def uncopyable(env: object) -> dict[tuple[int, str], list[object]]:
    """For each layer's number and attribute, what a copy would have to go without."""
    found = {
        (depth, name): _Trial(env).leftovers(value)
        for depth, layer in enumerate(layers(env))
        for name, value in attributes(layer).items()
    }
    return {place: things for place, things in found.items() if things}


def is_rebuilt(layer: object) -> bool:
    """Whether it says that its constructor makes anew whatever cannot be copied."""
    return getattr(type(layer), "__setstate__", None) is EzPickle.__setstate__


class _Packer(cloudpickle.Pickler):
    def __init__(self, env: object) -> None:
        self.env, self.file = env, io.BytesIO()
        super().__init__(self.file)

    def packed(self) -> bytes:
        try:
            self.dump(self.env)
        except pickle.PicklingError as error:
            raise CopyError(f"Cannot copy {type(layers(self.env)[-1]).__name__}: {error}") from None
        return self.file.getvalue()

    def reducer_override(self, obj: Any) -> Any:
        if is_rebuilt(obj):
            return self.rebuilt(obj)
        if isinstance(obj, type | types.FunctionType):
            return super().reducer_override(obj)
        if is_pygames(obj):
            return type(None), ()
        try:
            return remade(obj) or self.ordinary(obj)
        except Exception:  # Libraries refuse with errors of every kind.
            return self.left_out(obj)

    def ordinary(self, obj: Any) -> Any:
        reducer = self.dispatch_table.get(type(obj))
        return reducer(obj) if reducer else obj.__reduce_ex__(pickle.HIGHEST_PROTOCOL)

    def rebuilt(self, obj: Any) -> Any:
        state = {
            name: value
            for name, value in vars(obj).items()
            if all(isinstance(thing, Iterator) for thing in _Trial(obj).leftovers(value))
        }
        if len(state) == len(vars(obj)):
            return object.__new__, (type(obj),), state, None, None, _update
        make = functools.partial(type(obj), *obj._ezpickle_args, **obj._ezpickle_kwargs)
        return _call, (make,), state, None, None, _update

    def left_out(self, obj: object) -> Any:
        return Uncopied, (self.names.get(id(obj), "A part of the environment"), type(obj).__name__)

    @functools.cached_property
    def names(self) -> dict[int, str]:
        owners = [type(layer).__name__ for layer in layers(self.env)]
        found = uncopyable(self.env).items()
        return {id(x): f"{owners[depth]}.{name}" for (depth, name), xs in found for x in xs}


class _Copier(_Packer):
    """Within one process, code, windows and whatever is declared stateless can be shared."""

    def __init__(self, env: object, successor: bool = False) -> None:
        super().__init__(env)
        self.successor, self.kept, self.copies = successor, [], {}
        held = [getattr(layer, name, None) for layer in layers(env) for name in stateless(layer)]
        self.shared = {id(thing) for thing in (*held, sys.stdout, sys.stderr)}

    def reducer_override(self, obj: Any) -> Any:
        if obj is _kept:
            return NotImplemented
        if isinstance(obj, types.FunctionType):
            return rebound(obj) or self.keep(obj)
        if isinstance(obj, types.CellType):
            return cell(obj)
        fixed = isinstance(obj, type | types.ModuleType | types.CodeType) or type(obj) is object
        handed_over = self.successor and isinstance(obj, FILES) and (obj.closed or obj.writable())
        if fixed or handed_over or id(obj) in self.shared:
            return self.keep(obj)
        if is_window(obj):
            return self.keep(window(obj))
        return super().reducer_override(obj)

    def ordinary(self, obj: Any) -> Any:
        if hasattr(type(obj), "__deepcopy__"):
            return self.keep(copy.deepcopy(obj, self.copies))
        return super().ordinary(obj)

    def left_out(self, obj: object) -> Any:
        return self.keep(obj) if self.successor else super().left_out(obj)

    def keep(self, obj: object) -> Any:
        self.kept.append(obj)
        return _kept, (len(self.kept) - 1,)


class _Trial(_Copier):
    """Goes through one attribute, to find what cannot be copied."""

    def leftovers(self, value: object) -> list[object]:
        self.found: list[object] = []
        self.dump(value)
        return self.found

    def reducer_override(self, obj: Any) -> Any:
        if obj is self.env or isinstance(obj, gymnasium.Env):
            return self.keep(obj)
        return super().reducer_override(obj)

    def left_out(self, obj: object) -> Any:
        self.found.append(obj)
        return self.keep(obj)


class _Reader(pickle.Unpickler):
    def __init__(self, packed: bytes, kept: list[object]) -> None:
        super().__init__(io.BytesIO(packed))
        self.kept = kept

    def find_class(self, module: str, name: str, /) -> Any:
        if (module, name) == (__name__, _kept.__name__):
            return self.kept.__getitem__
        return super().find_class(module, name)


def _kept(number: int) -> None:
    """Stands, in the stream, for a look-up among the objects that were kept aside."""


def _call(make: Any) -> object:
    return make()


def _update(obj: object, state: dict[str, Any]) -> None:
    vars(obj).update(state)
