"""Scans the objects that an environment holds, and digests them to detect later changes.

A *layer* is the base environment, one of its wrappers, or our adapter. A *digest* is a short hash.
"""

import collections
import contextlib
import dataclasses
import enum
import functools
import hashlib
import io
import itertools
import logging
import marshal
import pickle
import random
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import attrs
import gymnasium
import numpy as np
from gymnasium.utils import EzPickle

from ..core.components import attributes
from ..support.text import distinct
from .adapter import Adapter
from .copying import FILES, is_local, is_window
from .layers import keep_quick, layers, stateful, stateless

Address = tuple[str, ...]
"""A layer's name, then the attribute names and item positions that lead to a value."""

SCALARS = {int, float, bool, str, type(None)}
CONTAINERS = list | tuple | set | frozenset | dict | collections.deque
GENERATORS = np.random.Generator | np.random.RandomState | random.Random
MUTABLE = list | set | dict | collections.deque | np.ndarray | GENERATORS
UNSEEN = "unseen"
"""The placeholder digest of an iterator whose position cannot be read, such as a generator."""
# How an environment is shown and how it was made have no bearing on its episodes.
IGNORED = {"spec", "metadata", "render_mode", "_cached_spec", "_metadata", "_saved_kwargs"}
IGNORED |= {"_ezpickle_args", "_ezpickle_kwargs", "_np_random_seed", "checked_render"}
IGNORED |= {"stateless_attributes", "state_attributes", "close_called"}


@attrs.frozen
class Node:
    """One value that an environment holds."""

    value: Any
    digest: str
    """Equal in any process. Does not cover `parts`; empty if there is none, as for a lock."""
    parts: dict[str, Any] | None = None
    """The value's attributes or items. None for plain data and for opaque objects."""
    is_plain: bool = False
    """Whether the value consists only of numbers, text, arrays and built-in containers."""


Nodes = dict[Address, Node]


@attrs.define
class Baseline:
    """The contents of an environment at the time when the agent received it."""

    digests: dict[Address, str]
    texts: set[str]
    """All strings in the environment. Any of them may be a secret."""
    class_names: set[str]
    was_used: bool
    """Whether the environment had been reset, and so may differ from a newly constructed one."""
    known_state: set[Address] = attrs.Factory(set)
    """Addresses that count as state even while their digests match the baseline."""
    drawn_texts: set[str] = attrs.Factory(set)
    """Strings that differ between constructions, such as random ids. Moved here from `texts`."""
    is_examined: bool = False
    """Whether a save has already searched for more `known_state`."""

    @classmethod
    def of(cls, env: object) -> "Baseline":
        """Take the baseline of an `Environment`, as it is now."""
        nodes = scan(env)[0]
        was_used = any(
            attributes(layer).get("_np_random") or attributes(layer).get("_has_reset")
            for layer in named_layers(env).values()
        )
        return cls(
            {address: node.digest for address, node in nodes.items()},
            set(texts_in(node.value for node in nodes.values())),
            {class_name(cls) for cls in {type(node.value) for node in nodes.values()}},
            was_used,
        )


def is_adapter(env: object) -> bool:
    """Whether `env` adapts another library's environment, which it holds as `adapted`."""
    return isinstance(env, Adapter)


def named_layers(env: Any) -> dict[str, Any]:
    """The layers of an `Environment` by class name, innermost first. An adapter comes last.

    A name gets a prime for each layer further in that has it too.
    """
    stack = [*layers(env.adapted)[::-1], env] if is_adapter(env) else [env]
    names = distinct((type(layer).__name__ for layer in stack), suffix="'")
    return dict(zip(names, stack, strict=True))


def scan(
    env: object, is_state: Callable[[Address, Node], object] = lambda *_: False
) -> tuple[Nodes, Nodes]:
    """Visit every value that an `Environment` holds, breadth first within each layer.

    An object that is met a second time gets a digest of the address where it was first met.

    Args:
        env: The environment.
        is_state: Says whether a node is state. The parts of such a node are not scanned.

    Returns:
        (fixed, state): the nodes by address, split by `is_state`.
    """
    stack = named_layers(env)
    fixed: Nodes = {}
    state: Nodes = {}
    seen: dict[int, Address] = {id(layer): () for layer in stack.values()}
    for name, layer in stack.items():
        fixed[name,] = root = Node(layer, "", _layer_parts(layer))
        queue = collections.deque[tuple[Address, Node]]([((name,), root)])
        while queue:
            holder, whole = queue.popleft()
            for key, value in (whole.parts or {}).items():
                address, first = (*holder, key), seen.get(id(value))
                node = describe(value) if first is None else Node(value, digest(first))
                if is_state(address, node):
                    state[address] = node
                    continue
                fixed[address] = node
                queue.append((address, node))
                if isinstance(value, MUTABLE) or (node.parts is not None and not is_frozen(value)):
                    seen.setdefault(id(value), address)
            keep_quick(whole.value)
    return fixed, state


def describe(value: Any) -> Node:
    """A `Node` for any value, with its digest and its parts."""
    if type(value) in (int, float, bool):
        return Node(value, repr(value), is_plain=True)
    if isinstance(value, type):
        return Node(value, digest(value.__name__))
    if isinstance(value, types.ModuleType | logging.Logger):
        return Node(value, "")
    if isinstance(value, gymnasium.Space):  # An environment may `sample` from it.
        own = attributes(value)
        return Node(value, "", {k: own[k] for k in ("_np_random", "spaces") if own.get(k)})
    with contextlib.suppress(TypeError, RecursionError):
        return Node(value, _hash(_plain_bytes(_simplified(value))), is_plain=True)
    if (parts := items_of(value)) is not None:
        keys = [describe(key).digest for key in value] if isinstance(value, dict) else len(parts)
        return Node(value, digest(keys), parts)
    if isinstance(value, types.MethodType):
        return Node(value, digest(value.__name__), {"__self__": value.__self__})
    if isinstance(value, types.FunctionType):
        cells = value.__closure__ if is_local(value) else None
        return Node(value, digest(value.__name__), items_of(cells or ()))
    if isinstance(value, types.CellType):
        with contextlib.suppress(ValueError):  # A closure's variable may be unset.
            return Node(value, "", {"cell_contents": value.cell_contents})
    if is_transparent(type(value)):
        parts = _layer_parts(value) if isinstance(value, gymnasium.Env) else attributes(value)
        return Node(value, digest(type(value).__name__), dict(sorted(parts.items())))
    return Node(value, _opaque_digest(value))


def class_name(cls: type) -> str:
    """The name under which a checkpoint refers to a class."""
    return f"{cls.__module__}:{cls.__qualname__}"


def digest(value: object) -> str:
    """A short hash of plain data."""
    return _hash(_plain_bytes(value))


def items_of(value: object) -> dict[str, Any] | None:
    """The items of a sequence or the values of a dictionary, by position. None for the rest."""
    if not isinstance(value, list | tuple | collections.deque | dict):
        return None
    items = value.values() if isinstance(value, dict) else value
    return {str(position): item for position, item in enumerate(items)}


def is_frozen(value: object) -> bool:
    """Whether the value is immutable, so that replacing a part means rebuilding the value."""
    return isinstance(value, tuple | types.MethodType)


@functools.lru_cache
def is_transparent(cls: type) -> bool:
    """Whether an instance keeps all its state in its attributes."""
    if attrs.has(cls) or dataclasses.is_dataclass(cls) or issubclass(cls, gymnasium.Env | EzPickle):
        return True
    own = {name for base in cls.__mro__[:-1] for name in vars(base)}
    hiding = {"__new__", "__reduce__", "__reduce_ex__", "__getstate__", "__next__", "thisown"}
    return cls is types.SimpleNamespace or not own & hiding


def texts_in(values: Iterable[Any]) -> Iterator[str]:
    """Every string in the values, through containers, arrays and the constants of code."""
    stack, seen = list(values), {}
    while stack:
        if isinstance(value := stack.pop(), str | bytes):
            yield value if isinstance(value, str) else value.decode("latin-1")
        elif isinstance(value, types.CodeType):
            stack.extend(value.co_consts)
        elif isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
            stack.extend(value.ravel().tolist())
        elif isinstance(value, CONTAINERS) and id(value) not in seen:
            seen[id(value)] = value
            items = [*value, *value.values()] if isinstance(value, dict) else value
            stack.extend(() if types_in(value) <= {int, float, bool} else items)


def types_in(container: Any) -> set[type]:
    """The types of a container's items, or of a dictionary's keys and values."""
    values = container.values() if isinstance(container, dict) else ()
    return {*map(type, container), *map(type, values)}


def _layer_parts(layer: object) -> dict[str, Any]:
    """The attributes of a layer that can affect its episodes."""
    held = attributes(layer)
    if is_adapter(layer):
        return {name: held[name] for name in stateful(layer)}
    ignored = {*IGNORED, *stateless(layer), *([] if held.get("_np_random") else ["_np_random"])}
    return {name: held[name] for name in sorted(held.keys() - ignored)}


def _simplified(value: Any) -> Any:
    """A deque, Counter or the like as a built-in container, and a rendering window as None."""
    if type(value) in (list, tuple, set, frozenset, dict) or not isinstance(value, CONTAINERS):
        return None if is_window(value) else value
    if isinstance(value, dict):
        return dict(value)
    return [value.maxlen, *value] if isinstance(value, collections.deque) else list(value)


def _plain_bytes(value: Any) -> Iterator[Any]:
    """Bytes that are equal for equal values in any process. Raises TypeError unless plain data."""
    kind = type(value)
    if kind in SCALARS or (kind in (list, tuple) and set(map(type, value)) <= SCALARS):
        yield marshal.dumps(value, 2)  # Later versions tell equal objects from identical ones.
    elif (kind is np.ndarray or issubclass(kind, np.generic)) and not value.dtype.hasobject:
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif kind in (list, tuple, set, frozenset, dict):
        yield f"{kind.__name__}{len(value)}".encode()
        items = value.items() if kind is dict else value
        for item in sorted(items, key=repr) if kind in (set, frozenset) else items:
            yield from _plain_bytes(item)
    else:
        raise TypeError(kind)


class _GlobalRngSkippingPickler(pickle.Pickler):
    def reducer_override(self, obj: object) -> Any:
        # SciPy's distributions hold NumPy's global generator, which is no part of an environment.
        is_global = obj is getattr(np.random.random, "__self__", None)
        return (tuple, ()) if is_global else NotImplemented


def _opaque_digest(value: Any) -> str:
    """Digest an object that cannot be inspected. Failing that: "", or `UNSEEN` for an iterator."""
    try:
        if isinstance(value, FILES):
            return "" if value.closed or value.writable() else _hash([b"%d" % value.tell()])
        if isinstance(value, enum.Enum | itertools.count):  # Pickle may refuse these.
            return digest(repr(value))
        pickler = _GlobalRngSkippingPickler(file := io.BytesIO(), protocol=4)
        pickler.fast = True  # No memo, so equal and identical objects pickle alike.
        pickler.dump(sorted(map(repr, value)) if isinstance(value, set | frozenset) else value)
    except Exception:  # Libraries refuse with errors of every kind.
        return UNSEEN if isinstance(value, Iterator) else ""
    return _hash([file.getvalue()])


def _hash(pieces: Iterable[Any]) -> str:
    found = hashlib.sha256()
    for piece in pieces:
        found.update(piece)
    return found.hexdigest()[:16]


NONE = digest(None)
"""The digest of None."""
