"""Everything that an environment holds, with digests that are the same in any process."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import io
import logging
import marshal
import pickle
import types
from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import gymnasium
import numpy as np

from ...core.components import attributes
from .standins import FILES, is_window
from .wrappers import keep_quick, stateless

Path = tuple[str, ...]
"""The attributes, and positions in containers, that lead from a layer to something in it."""

SCALARS = {int, float, bool, str, type(None)}
HIDDEN = b"hidden"
SEQUENCES = (list, tuple, set, frozenset)
CONTAINERS = list | tuple | set | frozenset | dict | collections.deque
CODE = type | types.ModuleType | types.MethodType | logging.Logger
# How it is shown and how it was made have no bearing on its episodes.
ASIDE = {"spec", "metadata", "render_mode", "_cached_spec", "_metadata", "_saved_kwargs"}
ASIDE |= {"_ezpickle_args", "_ezpickle_kwargs", "stateless_attributes"}


@attrs.frozen
class Held:
    """Something in a layer. The digest of what has parts covers only its form.

    Code, and what cannot be seen into, such as a lock or a socket, has an empty digest.
    """

    value: Any
    digest: str
    size: int = 8
    """Roughly, in bytes."""
    plain: bool = False
    """Whether it is all numbers, text, arrays and Python's own containers."""
    parts: dict[str, Any] | None = None


def contents(layer: object) -> dict[Path, Held]:
    """Everything in one layer, each whole before its parts. The layer itself is at ()."""
    aside = {*ASIDE, *stateless(layer)}
    own = {name: value for name, value in attributes(layer).items() if name not in aside}
    found: dict[Path, Held] = {(): Held(layer, "", parts=own)}
    seen = {id(layer)}
    keep_quick(layer)
    queue = collections.deque[tuple[Path, Any]](((name,), value) for name, value in own.items())
    while queue:
        path, value = queue.popleft()
        found[path] = held = Held(value, "") if id(value) in seen else look_at(value)
        if held.parts is not None:
            seen.add(id(value))
            keep_quick(value)
            queue.extend(((*path, key), part) for key, part in held.parts.items())
    return found


def look_at(value: Any) -> Held:
    if type(value) in (int, float, bool):
        return Held(value, repr(value), plain=True)
    if isinstance(value, CODE | gymnasium.Env):
        return Held(value, "")
    if isinstance(value, gymnasium.Space):  # An environment may `sample` from it.
        own = attributes(value)
        return Held(value, "", parts={k: own[k] for k in ("_np_random", "spaces") if k in own})
    with contextlib.suppress(TypeError, RecursionError):
        data = None if is_window(value) else value
        return _held(value, _plain(_bare(data)), _bare(data) is value)
    if isinstance(value, list | tuple | collections.deque | dict):
        items = list(value.values() if isinstance(value, dict) else value)
        keys = [look_at(key).digest for key in value] if isinstance(value, dict) else len(items)
        parts = {str(i): item for i, item in enumerate(items)}
        return attrs.evolve(_held(value, [repr(keys).encode()]), parts=parts)
    if _is_open(type(value)):
        return attrs.evolve(_held(value, [type(value).__name__.encode()]), parts=attributes(value))
    return _held(value, [data]) if (data := _opaque(value)) else Held(value, "")


def _held(value: Any, pieces: Iterable[Any], plain: bool = False) -> Held:
    digest, size = hashlib.sha256(), 0
    for piece in pieces:
        digest.update(piece)
        size += len(piece)
    return Held(value, digest.hexdigest()[:16], size, plain)


def _bare(value: Any) -> Any:
    """A deque, a Counter or the like as the container that it is at heart."""
    if type(value) in (*SEQUENCES, dict) or not isinstance(value, CONTAINERS):
        return value
    return dict(value) if isinstance(value, dict) else list(value)


def _plain(value: Any) -> Iterator[Any]:
    """Bytes that equal values share in any process. A TypeError if it is not plain data."""
    kind = type(value)
    if kind in SCALARS or (kind in (list, tuple) and set(map(type, value)) <= SCALARS):
        yield marshal.dumps(value, 2)  # Later versions tell equal objects from identical ones.
    elif (kind is np.ndarray or issubclass(kind, np.generic)) and not value.dtype.hasobject:
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif kind in SEQUENCES or kind is dict:
        yield f"{kind.__name__}{len(value)}".encode()
        items = value.items() if kind is dict else value
        for item in sorted(items, key=repr) if kind in (set, frozenset) else items:
            yield from _plain(item)
    else:
        raise TypeError(kind)


@functools.lru_cache
def _is_open(kind: type) -> bool:
    """Whether an object's attributes are all that there is to it."""
    if attrs.has(kind) or dataclasses.is_dataclass(kind):
        return True
    own = {name for cls in kind.__mro__[:-1] for name in vars(cls)}
    closed = {"__new__", "__reduce__", "__reduce_ex__", "__getstate__", "__next__", "thisown"}
    return kind is types.SimpleNamespace or not own & closed


def _opaque(value: Any) -> bytes:
    """Bytes that change when it does, where there are such."""
    file = io.BytesIO()
    try:
        if isinstance(value, FILES):
            return b"" if value.closed or value.writable() else b"%d" % value.tell()
        if isinstance(value, types.FunctionType):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return repr([look_at(x).digest for x in cells if not callable(x)]).encode()
        pickler = pickle.Pickler(file)
        pickler.fast = True  # As with marshal.
        pickler.dump(sorted(map(repr, value)) if isinstance(value, set | frozenset) else value)
    except Exception:  # Libraries refuse with errors of every kind.
        return HIDDEN if isinstance(value, Iterator) else b""
    return file.getvalue()


def is_hidden(held: Held) -> bool:
    """Whether it moves on as it is used, with no way to see how far: a generator, a cursor."""
    return held.digest == _held(None, [HIDDEN]).digest
