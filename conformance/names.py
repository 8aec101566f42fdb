"""Checks the names of optional methods. They are found by name, so a misspelt one is ignored."""

import difflib
import inspect
from collections.abc import Iterator
from typing import Any

from ..core.capabilities import optional_members
from ..core.components import PROTOCOLS, attributes, is_a, kinds_of, signature
from ..envs.gymnasium.optional_methods import takes
from ..support.bytecode import names_in
from .checks import CheckFailed, Example, define_check, require
from .component import ComponentUnderTest

SIMILARITY = 0.82
OFTEN_MISPLACED = ("setup", "report", "begin_episode", "refine", "marginal")
"""Optional methods that are easily put on a component of the wrong kind."""


@define_check()
def check_names(tested: ComponentUnderTest, example: Example) -> None:
    """No name nearly matches an optional member, and each of those takes the right arguments."""
    component = tested.build()
    kinds = kinds_of(component)
    members = {name: x for kind in kinds for name, x in optional_members(kind).items()}
    methods = {name: declared for name, declared in members.items() if callable(declared)}
    for name, declared in methods.items():
        own, wanted = getattr(component, name, None), list(signature(declared).parameters)[1:]
        fits = own is None or takes(own, len(wanted))
        require(fits, f"`{name}` must be a method that takes ({', '.join(wanted)}).")
    optional_attributes = sorted(members.keys() - methods)
    required = [name for kind in kinds for name in PROTOCOLS[kind][1]]
    known = {*members, *required, "cells"}
    absent = {name for name in known if getattr(component, name, None) is None}
    owner = getattr(getattr(component, "adapted", None), "unwrapped", component)
    used = set(_names_used(type(owner)))
    for name in sorted({*dir(type(owner)), *attributes(owner)} - known):
        value = getattr(owner, name, None)
        if name.startswith("__") or (name in used and not is_a("improver", value)):
            continue
        if inspect.ismethod(value) and name in OFTEN_MISPLACED:
            raise CheckFailed(f"`{name}` is no ability of its kind, so nothing will ever call it.")
        candidates = [*methods, "converges_to"] if inspect.ismethod(value) else optional_attributes
        lacking = [each for each in candidates if each in absent]
        alike = [each for each in lacking if _is_reworded(name, value, each, methods.get(each))]
        for intended in difflib.get_close_matches(name.lower(), lacking, 1, SIMILARITY) + alike:
            if intended != "target" or is_a("improver", value):
                raise CheckFailed(f"Nothing will ever use its `{name}`. Did you mean `{intended}`?")
    if tested.kind not in ("environment", "schedule"):
        tested.set_up_for_example(example)  # Good names alone pass nothing that cannot be set up.


def _is_reworded(name: str, own: Any, optional: str, declared: Any) -> bool:
    """Whether it shares a word and its arguments with an optional method, like `start_episode`."""
    if name.startswith("_") or not (inspect.ismethod(own) and callable(declared)):
        return False
    has, wanted = list(signature(own).parameters), list(signature(declared).parameters)[1:]
    shares = any(word.rstrip("s") in name.lower() for word in optional.split("_") if len(word) > 2)
    return shares and len(has) == len(wanted) > 1 and has[-1] == wanted[-1]


def _names_used(cls: type) -> Iterator[str]:
    """A helper that the class's own methods use is no misspelling."""
    for name, member in inspect.getmembers_static(cls):
        function = getattr(member, "fget", member)
        if inspect.isfunction(function) and not name.startswith("__"):
            yield from names_in(function.__code__)
