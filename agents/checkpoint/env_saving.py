"""Records an environment's state for a checkpoint.

The values that have changed since the agent received the environment are its *state*, and are
saved. The rest is its *configuration*, of which only digests are saved.
"""

import contextlib
import functools
import itertools
import logging
import warnings
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import attrs
from gymnasium.wrappers.utils import RunningMeanStd

from ...core.components import attributes
from ...envs.contents import (
    CONTAINERS,
    GENERATORS,
    NONE,
    UNSEEN,
    Address,
    Baseline,
    Node,
    Nodes,
    class_name,
    describe,
    digest,
    is_adapter,
    is_frozen,
    named_layers,
    scan,
    texts_in,
)
from ...envs.copying import FILES, uncopyable
from ...envs.layers import stateful, stateless
from ...support.randomness import seeded_global_rngs
from ...support.user_modules import MIN_SECRET, process_texts
from ..trainer.components import AgentComponents
from .archive import Json
from .classes import own_classes
from .encoding import Encoder
from .env_encoding import (
    EnvEncoder,
    addresses_of,
    array_owners,
    assign,
    owner_of,
)
from .env_probe import NOT_PLAYED, Probe, differences, remove
from .env_recipe import make_again

CONSTRUCTIONS = 3
"""How many more environments are made from an id, to see what its constructor draws at random."""
MIN_DATA = 256
"""A new attribute with fewer bytes, and no text, is not suspected of being a loaded data set."""


@attrs.frozen
class StateEntry:
    """One saved value of the environment's state."""

    address: Address = attrs.field(converter=tuple)
    began: str | None
    """The value's digest in the baseline. None if it was not there."""
    digest: str | None
    """The value's digest when saved. None if the digest does not cover all of the value."""
    data: Json | None
    """The encoded `value`, a file's `position`, or `absent`. None if the value cannot be saved."""


def save_state(components: AgentComponents, encoder: Encoder, in_episode: bool) -> Json:
    """Record the environment's state. An unsavable value is no error here; `load` may refuse it.

    Args:
        components: The agent's components. The first save adds to their `env_baseline`.
        encoder: Collects the arrays.
        in_episode: Whether an episode is under way.

    Returns:
        The record that `env_loading.restore_state` takes.
    """
    env, baseline = components.env, components.env_baseline
    stack = named_layers(env)
    declared = shared_attributes(stack)
    # Copies share what is declared stateless, so their episodes would disturb one under way.
    can_play = not (in_episode and declared)

    def play(prepare: Callable[[Any], object] = id) -> Probe:
        return Probe.play(components, prepare) if can_play else NOT_PLAYED

    if not baseline.is_examined:
        baseline.known_state |= find_random_draws(components)
        if baseline.was_used or baseline.known_state:  # The baseline may include state.
            baseline.known_state |= play().changed()
        baseline.is_examined = can_play
    fixed, state = _split(env, baseline)
    env_encoder = EnvEncoder(
        encoder,
        addresses_of(fixed),
        array_owners(fixed | state),
        baseline.class_names | {class_name(cls) for cls in own_classes([*stack.values()])},
        baseline.texts | process_texts(),
        baseline.drawn_texts,
    )
    for address in _read_by_reset(state, baseline, env_encoder, play):
        fixed[address] = state.pop(address)
        env_encoder.known_texts.update(texts_in([fixed[address].value]))
    env_encoder.addresses = addresses_of(fixed)
    deleted = {a for a in baseline.digests.keys() - fixed.keys() if a[:-1] in fixed}
    entries = [
        _entry(address, state.get(address), baseline, env_encoder, is_declared(address, stack))
        for address in sorted(state.keys() | deleted)
        if in_episode or not is_adapter(stack[address[0]])
    ]
    may_be_lost = any(entry.data is None for entry in entries)
    may_be_lost |= env_encoder.relies_on_new_env and baseline.was_used
    return {
        "layers": list(stack),
        "was_used": baseline.was_used,
        "configuration": [[*address, found] for address, found in configuration_of(fixed).items()],
        "state": [attrs.asdict(entry, recurse=False) for entry in entries],
        "trials": [play().digest for _ in range(2 * may_be_lost)],
        "unsaved": _uncopyable_names(env) if in_episode else [],
        "declared": declared,
    }


def find_random_draws(components: AgentComponents) -> set[Address]:
    """The addresses that differ between new environments made from the agent's id.

    Strings that differ are moved to the baseline's `drawn_texts`, so that they are never saved.
    """
    env, baseline = components.env, components.env_baseline
    if components.env_spec is None or not is_adapter(env) or _uncopyable_names(env):
        return set()
    if any(isinstance(node.value, FILES) for node in scan(env)[0].values()):
        return set()  # The constructor might empty a log file.
    scans, drawn = [], set()
    for seed in range(CONSTRUCTIONS):
        with (
            contextlib.suppress(Exception),
            warnings.catch_warnings(action="ignore"),
            seeded_global_rngs(seed),
            contextlib.closing(make_again(components)) as other,
        ):
            scans.append(scan(other)[0])
    for one, other in itertools.pairwise(scans):
        drawn |= differences(one, other, lambda value, _: isinstance(value, CONTAINERS))
    for nodes in scans if drawn else ():
        baseline.drawn_texts |= baseline.texts - {*texts_in(n.value for n in nodes.values())}
    baseline.texts -= baseline.drawn_texts
    return drawn


def configuration_of(fixed: Nodes) -> dict[Address, str]:
    """For each attribute of each layer, one digest of its parts that are not state."""
    found: dict[Address, str] = {}
    for address in sorted(address for address, node in fixed.items() if node.digest):
        found[address[:2]] = digest((found.get(address[:2]), *address[1:], fixed[address].digest))
    return found


def is_always_state(address: Address, node: Node, stack: dict[str, Any]) -> bool:
    """Whether the node counts as state even while it matches the baseline."""
    is_moving = isinstance(node.value, GENERATORS) or node.digest == UNSEEN
    return is_moving or address[1:] == ("_has_reset",) or is_declared(address, stack)


def is_declared(address: Address, stack: dict[str, Any]) -> bool:
    """Whether the attribute is in `state_attributes`, or holds a normalizer's statistics."""
    layer, name = stack[address[0]], address[1]
    return name in stateful(layer) or isinstance(attributes(layer).get(name), RunningMeanStd)


def shared_attributes(stack: dict[str, Any]) -> list[str]:
    """The names of the stateless attributes that may hold a simulator: all but names and logs."""
    exempt = str | PurePath | logging.Logger | FILES | None
    return [
        f"{name}.{key}"
        for name, layer in stack.items()
        for key in stateless(layer)
        if not isinstance(attributes(layer).get(key), exempt)
    ]


def _split(env: object, baseline: Baseline) -> tuple[Nodes, Nodes]:
    """The configuration and the state. A tuple that holds state is state, and so is a view."""
    stack, known = named_layers(env), set(baseline.known_state)

    def is_state(address: Address, node: Node) -> bool:
        has_changed = baseline.digests.get(address) != node.digest
        return has_changed or address in known or is_always_state(address, node, stack)

    while True:
        fixed, state = scan(env, is_state)
        owners = array_owners(fixed | state)
        # A generator is restored in place.
        replaced = (a for a, node in state.items() if not isinstance(node.value, GENERATORS))
        more = {address[:-1] for address in replaced if is_frozen(fixed[address[:-1]].value)}
        more |= {a for a, node in fixed.items() if owner_of(node.value, owners) is not node.value}
        if not more:
            return fixed, state
        known |= more


def _read_by_reset(
    state: Nodes, baseline: Baseline, encoder: EnvEncoder, play: Callable[..., Probe]
) -> set[Address]:
    """The new attributes that playing recreates if they are removed, such as a loaded data file."""

    def may_be_loaded_data(address: Address, node: Node) -> bool:
        is_new = len(address) == 2 and baseline.digests.get(address, NONE) == NONE
        if not is_new or node.parts is not None or isinstance(node.value, GENERATORS | FILES):
            return False
        scratch = attrs.evolve(encoder, plain=Encoder())
        data = scratch.attempt(node.value)
        size = len(repr(data)) + sum(array.nbytes for array in scratch.plain.arrays)
        is_worth_omitting = data is None or size >= MIN_DATA or scratch.clear_text >= MIN_SECRET
        return is_worth_omitting and node.digest not in ("", UNSEEN)

    def forget(addresses: set[Address], env: object) -> None:
        for address in addresses:
            remove(env, address)
            if address in baseline.digests:
                assign(named_layers(env)[address[0]], address[1], None)

    suspects, found = set(), {a for a, node in state.items() if may_be_loaded_data(a, node)}
    while found and found != suspects:  # A load will have all the rest when it plays.
        suspects, played = found, play(functools.partial(forget, found)).contents[-1]
        found = {
            a for a in found & played.keys() if describe(played[a].value).digest == state[a].digest
        }
    return found


def _entry(
    address: Address, node: Node | None, baseline: Baseline, encoder: EnvEncoder, declared: bool
) -> StateEntry:
    began = baseline.digests.get(address)
    if node is None:
        return StateEntry(address, began, None, {"absent": True})
    if isinstance(node.value, FILES):
        data = {"position": node.value.tell()} if node.digest else None
    else:
        data = encoder.attempt(node.value, declared)
    is_whole = node.parts is None and node.digest not in ("", UNSEEN)
    return StateEntry(address, began, node.digest if is_whole else None, data)


def _uncopyable_names(env: object) -> list[str]:
    return [name for name, _ in uncopyable(getattr(env, "adapted", env))]
