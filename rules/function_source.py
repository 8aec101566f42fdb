"""Writes a fitted rule as a module: the user's function, what it refers to, and the values.

The module is made to be handed on, so it holds only the parts of a value that the source reads.
"""

import ast
import copy
import inspect
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from ..agents.rollouts import FunctionPolicy
from ..core import InputError
from ..support.bytecode import globals_in
from ..support.randomness import seeded_global_rngs
from ..support.user_modules import MIN_SECRET, module_origin, process_texts
from .spaces import Spaces

PROBES = 50
Definitions = dict[str, object]
"""By name: the statement that imports or defines it, as an `ast.Module`, or else its value."""
Keys = list[object]
"""The constant keys that lead from a name to the part that is read, as in `CONFIG["a"][0]`."""


def function_source(player: FunctionPolicy, spaces: Spaces) -> str:
    """The source of `act`, and of what it calls.

    Raises:
        InputError: if the function, or something that it refers to, cannot be written down.
    """
    own = player.name
    name = own if own.isidentifier() and own != "act" else "rule"
    definitions: Definitions = {}
    mask = ", action_mask=action_mask" * player.takes_mask
    values = "".join(f", {key}={value!r}" for key, value in player.parameters.items())
    call = f"{name}(observation{values}{mask})"
    call = f"int({call})" if type(spaces.action.space) is Discrete else call
    act = f"def act(observation{', action_mask' * player.takes_mask}):\n    return {call}\n"
    try:
        _define(name, player.function, definitions)
        source = "\n\n\n".join([*_statements(definitions), act])
        _check(source, name, player, spaces)
    except InputError as error:
        raise InputError(
            f"Cannot export {own}: {error} In your own code, call {player.call}."
        ) from None
    return source


def _define(name: str, value: Any, definitions: Definitions) -> None:
    """Add what gives `name` this value, and whatever a function refers to."""
    if name in definitions:
        return
    definitions[name] = value
    home = sys.modules.get(getattr(value, "__module__", None) or "")
    if isinstance(value, types.ModuleType):
        text = f"import {value.__name__}" + f" as {name}" * (name != value.__name__)
    elif home and _is_library(home) and getattr(home, FunctionPolicy(value).name, None) is value:
        text = f"from {home.__name__} import {FunctionPolicy(value).name} as {name}"
        text = text.removesuffix(f" as {FunctionPolicy(value).name}")
    elif isinstance(value, types.FunctionType):
        outside = value.__globals__
        used = {key: outside[key] for key in globals_in(value.__code__) if key in outside}
        for key, held in {**used, **inspect.getclosurevars(value).nonlocals}.items():
            _define(key, held, definitions)
        text = _definition(name, value)
    else:
        return
    definitions[name] = ast.parse(text)


def _statements(definitions: Definitions) -> list[str]:
    """The imports, then the values, then the functions."""
    code = [tree.body[0] for tree in definitions.values() if isinstance(tree, ast.Module)]
    whole = ast.Module(code, [])
    values = [
        f"{name} = {_literal(name, value, whole)}"
        for name, value in definitions.items()
        if not isinstance(value, ast.Module)
    ]
    imports = [ast.unparse(each) for each in code if not isinstance(each, ast.FunctionDef)]
    functions = [ast.unparse(each) for each in code if isinstance(each, ast.FunctionDef)]
    has_arrays = any("numpy.array(" in text for text in values + functions)
    return [*sorted({*imports, *["import numpy"] * has_arrays}), *values, *functions]


def _is_library(module: types.ModuleType) -> bool:
    return module.__name__ != "__main__" and module_origin(module) != "user"


def _literal(name: str, value: object, source: ast.AST) -> str:
    """An expression for as much of the value as `source` reads under this name."""
    named = {node.value for node in ast.walk(source) if isinstance(node, ast.Constant)}

    def written(value: Any, reads: list[Keys], unnamed: object = None) -> str:
        def part(key: object, item: object) -> str:
            below = [keys[1:] for keys in reads if not keys or keys[0] == key]
            is_unnamed = isinstance(key, str) and key not in named
            return written(item, below, key if is_unnamed else unnamed)

        if not reads:
            return "None"
        if type(value) is dict:
            kept = [key for key in value if any(not keys or keys[0] == key for keys in reads)]
            return "{" + ", ".join(f"{written(k, [[]])}: {part(k, value[k])}" for k in kept) + "}"
        if type(value) in (list, tuple):
            items = ", ".join(map(part, range(len(value)), value))
            return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
        if isinstance(value, np.ndarray | np.generic):
            array = f"numpy.array({written(value.tolist(), [[]], unnamed)}, {value.dtype.str!r})"
            return array + "[()]" * isinstance(value, np.generic)
        if isinstance(value, str | bytes) and value not in named:
            _refuse_secret(name, str(value), unnamed)
        return _plain_literal(name, value)

    return written(value, list(_reads(name, source)))


def _reads(name: str, source: ast.AST) -> Iterator[Keys]:
    """For each use of a name, the keys of the part that it reads. With none, it reads all."""
    parents = {child: node for node in ast.walk(source) for child in ast.iter_child_nodes(node)}

    def keys_after(node: ast.AST) -> Keys:
        match parent := parents[node], parents.get(parent):
            case ast.Subscript(slice=ast.Constant(key)), _:
                return [key, *keys_after(parent)]
            case ast.Attribute(attr="get"), ast.Call(args=[ast.Constant(key), *_]) as call:
                return [key, *keys_after(call)]
        return []

    return (keys_after(n) for n in parents if isinstance(n, ast.Name) and n.id == name)


def _refuse_secret(name: str, text: str, unnamed: object) -> None:
    """Refuse text from the process's environment, or under a key that the source never names."""
    if len(text) >= MIN_SECRET and any(secret in text for secret in process_texts()):
        raise InputError(f"`{name}` holds the value of an environment variable.")
    if unnamed is not None:
        raise InputError(
            f"it uses `{name}` as a whole, which holds text under {unnamed!r} that it may not "
            f'need. Read each entry by its key, as in {name}["key"], or keep the text elsewhere.'
        )


def _plain_literal(name: str, value: object) -> str:
    if type(value) is float and not np.isfinite(value):
        return f"float('{value}')"
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        raise InputError(f"`{name}` is a {type(value).__name__}, which has no source.") from None
    return repr(value)


def _definition(name: str, function: types.FunctionType) -> str:
    """The function's `def`, without annotations, and with its defaults as values."""
    code = function.__code__
    try:
        file = ast.parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        raise InputError(f"Python has not kept the source of `{name}`.") from None
    found = [
        node
        for node in ast.walk(file)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        == code.co_firstlineno
        and [a.arg for a in (*node.args.posonlyargs, *node.args.args)]
        == list(code.co_varnames[: code.co_argcount])
    ]
    if len(found) != 1:
        raise InputError(f"the source of `{name}` cannot be told from its file.")
    arguments, body = found[0].args, found[0].body
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None

    def parsed(argument: ast.arg, value: object) -> ast.expr:
        return ast.parse(_literal(argument.arg, value, found[0]), mode="eval").body

    by_place, by_keyword = function.__defaults__ or (), function.__kwdefaults__ or {}
    last = [*arguments.posonlyargs, *arguments.args][code.co_argcount - len(by_place) :]
    arguments.defaults = list(map(parsed, last, by_place))
    arguments.kw_defaults = [
        parsed(a, by_keyword[a.arg]) if a.arg in by_keyword else None for a in arguments.kwonlyargs
    ]
    statements = body if isinstance(body, list) else [ast.Return(body)]
    lines = "\n".join(map(ast.unparse, statements)).replace("\n", "\n    ")
    return f"def {name}({ast.unparse(arguments)}):\n    {lines}"


def _check(source: str, name: str, player: FunctionPolicy, spaces: Spaces) -> None:
    """A module that acts otherwise is worse than none, as when its file was edited meanwhile."""
    scope: dict[str, Any] = {}
    exec(source, scope)
    space, given = copy.deepcopy(spaces.observation.space), dict[str, object](player.parameters)
    if player.takes_mask:
        given["action_mask"] = spaces.as_mask(None)
    space.seed(0)

    def answer(function: Callable[..., object], observation: object) -> str:
        try:
            with seeded_global_rngs(0), np.errstate(all="ignore"):
                return repr(function(copy.deepcopy(observation), **given))
        except Exception as error:
            return type(error).__name__

    near_zero = [
        spaces.observation.unflatten(np.clip(x, spaces.observation.low, spaces.observation.high))
        for x in range(10)
    ]
    for observation in [*near_zero, *(space.sample() for _ in range(PROBES))]:
        if answer(scope[name], observation) != answer(player.function, observation):
            raise InputError(f"its source acts otherwise than it does, at {observation!r}.")
