"""Writes a fitted rule as a module: the user's function, what it refers to, and the values."""

import ast
import copy
import dis
import inspect
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from ..core import InputError
from ..envs.global_rng import seeded_global_rngs
from ..support.user_modules import file_origin
from .policies import FunctionPlayer, name_of
from .spaces import Spaces

PROBES = 50


def function_source(player: FunctionPlayer, spaces: Spaces) -> str:
    """The source of `act`, and of what it calls.

    Raises:
        InputError: if the function, or something that it refers to, cannot be written down.
    """
    own = name_of(player.function)
    name = own if own.isidentifier() and own != "act" else "rule"
    definitions: dict[str, str] = {}
    mask = ", action_mask=action_mask" * player.takes_mask
    values = "".join(f", {key}={value!r}" for key, value in player.parameters.items())
    call = f"{name}(observation{values}{mask})"
    call = f"int({call})" if type(spaces.action.space) is Discrete else call
    act = f"def act(observation{', action_mask' * player.takes_mask}):\n    return {call}\n"
    try:
        _define(name, player.function, definitions)
        ordered = sorted(
            definitions.values(), key=lambda text: not text.startswith(("import", "from"))
        )
        source = "\n\n\n".join([*ordered, act])
        _check(source, name, player, spaces)
    except InputError as error:
        raise InputError(
            f"Cannot export {own}: {error} In your own code, call {player.call}."
        ) from None
    return source


def _define(name: str, value: Any, definitions: dict[str, str]) -> None:
    """Add the statement that gives `name` this value, after those that it needs."""
    if name in definitions:
        return
    definitions[name] = ""
    home = sys.modules.get(getattr(value, "__module__", None) or "")
    if isinstance(value, types.ModuleType):
        text = f"import {value.__name__}" + f" as {name}" * (name != value.__name__)
    elif home and _is_library(home) and getattr(home, name_of(value), None) is value:
        text = f"from {home.__name__} import {name_of(value)} as {name}"
        text = text.removesuffix(f" as {name_of(value)}")
    elif isinstance(value, types.FunctionType):
        closure = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        used = {
            key: value.__globals__[key]
            for key in _global_names(value.__code__)
            if key in value.__globals__
        }
        for key, held in (used | {key: cell.cell_contents for key, cell in closure}).items():
            _define(key, held, definitions)
        text = _definition(name, value, definitions)
    else:
        text = f"{name} = {_literal(name, value, definitions)}"
    del definitions[name]
    definitions[name] = text


def _is_library(module: types.ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    return module.__name__ != "__main__" and (file is None or file_origin(file) != "user")


def _global_names(code: types.CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _global_names(constant)


def _literal(name: str, value: object, definitions: dict[str, str]) -> str:
    if isinstance(value, np.ndarray | np.generic):
        _define("numpy", np, definitions)
        array = f"numpy.array({_literal(name, value.tolist(), definitions)}, {value.dtype.str!r})"
        return array + "[()]" * isinstance(value, np.generic)
    if type(value) is float and not np.isfinite(value):
        return f"float('{value}')"
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        raise InputError(f"`{name}` is a {type(value).__name__}, which has no source.") from None
    return repr(value)


def _definition(name: str, function: types.FunctionType, definitions: dict[str, str]) -> str:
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

    def parsed(value: object) -> ast.expr:
        return ast.parse(_literal(f"a default of {name}", value, definitions), mode="eval").body

    by_keyword = function.__kwdefaults__ or {}
    arguments.defaults = [parsed(value) for value in function.__defaults__ or ()]
    arguments.kw_defaults = [
        parsed(by_keyword[a.arg]) if a.arg in by_keyword else None for a in arguments.kwonlyargs
    ]
    statements = body if isinstance(body, list) else [ast.Return(body)]
    lines = "\n".join(map(ast.unparse, statements)).replace("\n", "\n    ")
    return f"def {name}({ast.unparse(arguments)}):\n    {lines}"


def _check(source: str, name: str, player: FunctionPlayer, spaces: Spaces) -> None:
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
