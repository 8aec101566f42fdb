"""An ability is found by its name, so a misspelt one would never be used, and never complain."""

import difflib
import inspect
from collections.abc import Iterator
from typing import Any

from ..agents.compiler.dependencies import names_in
from ..core.capabilities import ATTRIBUTES, CAPABILITIES, members
from ..core.components import attributes, signature
from ..core.kinds import PROTOCOLS, is_a, kinds_of
from .promises import Broken, Example, promise
from .subject import Subject

CLOSE = 0.82
LEARNING = ("setup", "report", "begin_episode", "refine", "marginal")
"""Abilities that are easily put on a component of the wrong kind."""


@promise()
def check_names(subject: Subject, example: Example) -> None:
    """No name nearly matches an ability, and each ability takes the arguments that it is given."""
    component = subject.build()
    kinds = kinds_of(component)
    methods = {
        name: vars(ability)[name]
        for kind in kinds
        for ability in CAPABILITIES[kind]
        for name in members(ability)
    }
    for name, declared in methods.items():
        if callable(declared) and (own := getattr(component, name, None)) is not None:
            _check_arguments(name, own, declared)
    plain = [name for kind in kinds for name in ATTRIBUTES[kind]]
    known = {*methods, *plain, *(name for kind in kinds for name in PROTOCOLS[kind][1]), "cells"}
    owner = getattr(getattr(component, "adapted", None), "unwrapped", component)
    used = set(_names_used(type(owner)))
    for name in sorted({*dir(type(owner)), *attributes(owner)} - known):
        value = getattr(owner, name, None)
        if name.startswith("__") or (name in used and not is_a("improver", value)):
            continue
        if inspect.ismethod(value) and name in LEARNING:
            raise Broken(f"`{name}` is no ability of its kind, so nothing will ever call it.")
        rivals = [*methods, "converges_to"] if inspect.ismethod(value) else plain
        lacking = [r for r in rivals if r in known and getattr(component, r, None) is None]
        alike = [r for r in lacking if _stands_for(name, value, r, methods.get(r))]
        for meant in difflib.get_close_matches(name.lower(), lacking, 1, CLOSE) + alike:
            if meant != "target" or is_a("improver", value):
                raise Broken(f"Nothing will ever use its `{name}`. Did you mean `{meant}`?")
    if subject.kind not in ("environment", "schedule"):
        subject.ready(example)  # Good names alone pass nothing that cannot be set up.


def _stands_for(name: str, own: Any, ability: str, declared: Any) -> bool:
    """It shares a word and its arguments with the ability, as `start_episode(number, rng)` does."""
    if name.startswith("_") or not (inspect.ismethod(own) and callable(declared)):
        return False
    has, wanted = (
        list(signature(own).parameters),
        list(signature(declared).parameters)[1:],
    )
    shares = any(word.rstrip("s") in name.lower() for word in ability.split("_") if len(word) > 2)
    return shares and len(has) == len(wanted) > 1 and has[-1] == wanted[-1]


def _check_arguments(name: str, own: Any, declared: Any) -> None:
    wanted = list(signature(declared).parameters)[1:]
    try:
        signature(own).bind(*wanted)
    except TypeError:
        raise Broken(f"`{name}` must be a method that takes ({', '.join(wanted)}).") from None


def _names_used(cls: type) -> Iterator[str]:
    """A helper that the class's own methods use is no misspelling."""
    for name, member in inspect.getmembers_static(cls):
        function = getattr(member, "fget", member)
        if inspect.isfunction(function) and not name.startswith("__"):
            yield from names_in(function.__code__)
