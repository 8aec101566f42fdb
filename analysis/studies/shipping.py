"""Objects as bytes for another process, and as a digest that tells whether they have changed.

A class from a script or a notebook goes whole, with its code and the globals that it reads. Nothing
is ever unpacked in the caller's process, where it would replace that class's methods with copies.
"""

import contextlib
import functools
import hashlib
import io
import pickle
import sys
import types
import uuid
from collections.abc import Iterator
from typing import Any

import cloudpickle
import gymnasium

from ...core import InputError
from ...envs.copying import pack_env


class _Sender(cloudpickle.Pickler):
    def persistent_id(self, obj: Any) -> bytes | None:
        """A compilable class is unpacked only once, or each run would compile it again."""
        compilable = isinstance(obj, type) and "__compilable__" in vars(obj)
        return cloudpickle.dumps(obj) if compilable else None

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, gymnasium.Env):
            return pickle.loads, (pack_env(obj),)
        return super().reducer_override(obj)


class _Receiver(pickle.Unpickler):
    persistent_load = staticmethod(functools.cache(pickle.loads))  # pyright: ignore


class _Describer(cloudpickle.Pickler):
    """Leaves out what differs between processes: addresses, file names and the order of sets."""

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, str):
            return obj.encode(errors="backslashreplace")
        if isinstance(obj, set | frozenset):
            return "".join(sorted(map(digest, obj))).encode()
        return None

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, types.CodeType):
            if obj.co_filename.startswith("<attrs generated"):
                return tuple, ()  # It follows from the fields, but for a random constant.
            names = obj.co_names, obj.co_varnames, obj.co_freevars
            return tuple, ((obj.co_code, obj.co_consts, obj.co_exceptiontable, names),)
        if isinstance(obj, gymnasium.Env):  # An EzPickle would tell only how it was constructed.
            return tuple, ((type(obj),),), vars(obj)
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and reduced is not NotImplemented and len(reduced) > 2:
            return tuple, ((obj.__qualname__, obj.__bases__),), *reduced[2:]
        return reduced


def pack(value: Any) -> bytes:
    try:
        return _dumped(_Sender, value)
    except Exception as error:
        raise InputError(
            f"The environment or a component cannot be copied for each run: {error}. Name it by a "
            "spec or a Gymnasium id, so that each run makes its own."
        ) from None


def unpack(packed: bytes) -> Any:
    """A new copy each time."""
    return _Receiver(io.BytesIO(packed)).load()


def digest(value: Any) -> str:
    """Equal only for equal values. Of code that a module holds, it covers only the name."""
    try:
        return hashlib.sha256(_dumped(_Describer, value)).hexdigest()[:16]
    except Exception:
        return uuid.uuid4().hex  # Nothing tells whether it is as before.


@contextlib.contextmanager
def whole_modules(names: list[str]) -> Iterator[None]:
    """Meanwhile, what these modules hold goes whole, like a script's."""
    added = [sys.modules[n] for n in set(names) - cloudpickle.list_registry_pickle_by_value()]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


def _dumped(pickler: type[cloudpickle.Pickler], value: Any) -> bytes:
    pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()
