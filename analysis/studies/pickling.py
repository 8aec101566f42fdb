"""Objects as bytes for another process, and as a digest that tells whether they have changed."""

import functools
import hashlib
import io
import pickle
import types
import uuid
from typing import Any

import cloudpickle
import gymnasium

from ...core import InputError
from ...envs import pack_env


def dumps(value: object) -> bytes:
    """Like `cloudpickle.dumps`, with a true copy of any environment object."""
    try:
        return _dumps_with(_JobPickler, value)
    except Exception as error:
        raise InputError(
            f"The environment or a component cannot be copied for each run: {error}. Name it by a "
            "spec or a Gymnasium id, so that each run makes its own."
        ) from None


def loads(pickled: bytes) -> Any:
    """A new copy of what `dumps` was given."""
    return _JobUnpickler(io.BytesIO(pickled)).load()


def digest(value: object) -> str:
    """A digest that is equal only for equal values. Importable code counts only by its name."""
    try:
        return hashlib.sha256(_dumps_with(_JobDigestPickler, value)).hexdigest()[:16]
    except Exception:
        return uuid.uuid4().hex  # What cannot be pickled always counts as changed.


class _JobPickler(cloudpickle.Pickler):
    def persistent_id(self, obj: object) -> bytes | None:
        """A compilable class is unpickled only once, or each run would compile it again."""
        compilable = isinstance(obj, type) and "__compilable__" in vars(obj)
        return cloudpickle.dumps(obj) if compilable else None

    def reducer_override(self, obj: object) -> Any:
        if _is_environment(obj):
            return pickle.loads, (pack_env(obj),)
        return super().reducer_override(obj)


class _JobUnpickler(pickle.Unpickler):
    persistent_load = staticmethod(functools.cache(pickle.loads))  # pyright: ignore


class _JobDigestPickler(cloudpickle.Pickler):
    """Leaves out what differs between processes: addresses, file names and the order of sets."""

    def persistent_id(self, obj: object) -> bytes | None:
        if isinstance(obj, str):
            return obj.encode(errors="backslashreplace")
        if isinstance(obj, set | frozenset):
            return "".join(sorted(map(digest, obj))).encode()
        return None

    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, types.CodeType):
            if obj.co_filename.startswith("<attrs generated"):
                return tuple, ()  # The fields determine this code, but for a random constant.
            names = obj.co_names, obj.co_varnames, obj.co_freevars
            return tuple, ((obj.co_code, obj.co_consts, obj.co_exceptiontable, names),)
        if _is_environment(obj):  # An EzPickle would tell only how it was constructed.
            return tuple, ((type(obj),),), vars(obj)
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and reduced is not NotImplemented and len(reduced) > 2:
            return tuple, ((obj.__qualname__, obj.__bases__),), *reduced[2:]
        return reduced


def _is_environment(obj: object) -> bool:
    """Whether an object is a Gymnasium environment or a PettingZoo game."""
    return isinstance(obj, gymnasium.Env) or hasattr(type(obj), "agent_iter")


def _dumps_with(pickler: type[cloudpickle.Pickler], value: object) -> bytes:
    pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()
