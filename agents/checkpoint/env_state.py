"""What an environment remembers, into a checkpoint and back.

What has changed since the agent got it is its *state*, and is saved. The rest is its
*configuration*, of which only digests are saved. A layer gets its state back only if it has the
same configuration, so what the user passes to `load` is never overwritten. Where that could change
the episodes, a `Trial` tells, and the load is refused.
"""

import contextlib
import functools
import itertools
import logging
import warnings
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any

import attrs
from gymnasium.wrappers.utils import RunningMeanStd

from ...core import InputError
from ...core.components import attributes
from ...envs.contents import (
    CONTAINERS,
    GENERATORS,
    UNSEEN,
    Address,
    Baseline,
    Node,
    Nodes,
    describe,
    digest,
    is_frozen,
    named_layers,
    scan,
    texts_in,
)
from ...envs.copying import FILES, uncopyable
from ...envs.global_rng import seeded_global_rngs
from ...envs.layers import layers, stateful, stateless
from ..trainer.components import AgentComponents
from .archive import Json
from .encoding import Decoder, Encoder
from .env_encoding import (
    MIN_SECRET,
    EnvDecoder,
    EnvEncoder,
    addresses_of,
    array_owners,
    assign,
    own_classes,
    owner_of,
    process_texts,
)
from .environment import make_again
from .trial import NOT_PLAYED, Trial, differences, remove

CONSTRUCTIONS = 3
"""How many more environments are made from an id, to see what its constructor draws at random."""
MIN_DATA = 256
"""Bytes. A new attribute that is smaller, and has no text, is not suspected of being a data set."""
NONE = describe(None).digest


@attrs.frozen
class Entry:
    """One part of the state."""

    address: Address = attrs.field(converter=tuple)
    began: str | None
    """Its digest in the baseline. None if it was not there."""
    digest: str | None
    """Its digest when it was saved, if that covers all of it."""
    data: Json | None
    """Its `value`, the `position` in a file, or that it is `absent`. None if it cannot be saved."""


def save_state(components: AgentComponents, encoder: Encoder, in_episode: bool) -> Json:
    """The record of the environment's state. Whatever it holds, only a load can be refused."""
    env, baseline = components.env, components.env_origin
    stack = named_layers(env)
    declared = [f"{name}.{key}" for name, layer in stack.items() for key in _declared_names(layer)]
    # Copies share what is declared stateless, so their episodes would disturb one under way.
    can_play = not (in_episode and declared)

    def play(prepare: Callable[[Any], object] = id) -> Trial:
        return Trial.play(components, prepare) if can_play else NOT_PLAYED

    if not baseline.is_examined:
        baseline.known_state |= find_random_draws(components)
        if baseline.was_used or baseline.known_state:  # It may have come with leftovers.
            baseline.known_state |= play().changed()
        baseline.is_examined = can_play
    fixed, state = _split(env, baseline)
    env_encoder = EnvEncoder(
        encoder,
        addresses_of(fixed),
        array_owners(fixed | state),
        own_classes(fixed),
        baseline.class_names,
        baseline.texts | process_texts(),
        baseline.drawn_texts,
    )
    for address in _read_by_reset(state, baseline, env_encoder, play):
        fixed[address] = state.pop(address)
        env_encoder.known_texts.update(texts_in([fixed[address].value]))
    env_encoder.addresses = addresses_of(fixed)
    deleted = {a for a in baseline.digests.keys() - fixed.keys() if a[:-1] in fixed}
    entries = [
        _entry(address, state.get(address), baseline, env_encoder, _is_declared(address, stack))
        for address in sorted(state.keys() | deleted)
        if in_episode or address[0] != _adapter_name(env)
    ]
    may_be_lost = any(entry.data is None for entry in entries)
    may_be_lost |= env_encoder.relies_on_new_env and baseline.was_used
    return {
        "layers": list(stack),
        "was_used": baseline.was_used,
        "configuration": [[*address, found] for address, found in _configuration(fixed).items()],
        "state": [attrs.asdict(entry, recurse=False) for entry in entries],
        "trials": [play().digest for _ in range(2 * may_be_lost)],
        "unsaved": _uncopyable_names(env) if in_episode else [],
        "declared": declared,
    }


def restore_state(
    record: Json, components: AgentComponents, decoder: Decoder, is_remade: bool
) -> list[str]:
    """Give a new agent's environment the saved state, or as much of it as fits.

    Args:
        record: From `save_state`.
        components: The new agent's.
        decoder: Holds the arrays.
        is_remade: Whether the environment was made as the checkpoint says, not chosen by the user.

    Returns:
        The names of whatever keeps an episode that was under way from going on.

    Raises:
        InputError: If later episodes depend on state that does not fit or cannot be restored.
    """
    env, baseline, stack = components.env, components.env_origin, named_layers(components.env)
    saved = [Entry(**entry) for entry in record["state"]]
    restorer = _Restorer(components, decoder, saved)
    present = restorer.scan(env)[1]
    entries = [e for e in saved if e.address[0] in stack and not _is_stateless(e.address, stack)]

    differing = other_configuration(record, env)
    differing -= restorer.rebuild(differing, entries, record)
    transient = {a for a in differing if _is_made_by_reset(a, components, record["was_used"])}
    entries = [entry for entry in entries if entry.address[:2] not in transient]
    others = differing - transient
    if others and is_remade:
        _warn(
            f"The environment was made again with another {_listed(others)} than it was saved with."
        )

    undeclared = [entry for entry in entries if not _is_declared(entry.address, stack)]
    withheld = [e for e in undeclared if e.address[0] in {address[0] for address in others}]
    if not (is_remade or record["was_used"] or baseline.was_used):
        # The user's object may start its state from another value.
        chosen = [e for e in undeclared if e not in withheld and _starts_elsewhere(e, present)]
        if chosen and restorer.lasting_effect(chosen, entries, {e.address for e in chosen}):
            withheld += chosen
    if others:
        restorer.lasting_effect(
            [e for e in withheld if not _is_chance(e, present)], entries, others
        )
    given = [entry for entry in entries if entry not in withheld]

    due = [e for e in given if e.address[0] != _adapter_name(env) and not _is_in(e, present)]
    # What lies deeper than an attribute may be shared, as a module's constant is.
    alters_others = components.env_spec is None or any(len(e.address) > 2 for e in due)
    if due and alters_others and hasattr(env, "detach"):
        env.detach()
    lost = restorer.put(given, env)
    baseline.known_state |= {entry.address for entry in given}
    is_same = not withheld and not others and record["layers"] == list(stack)
    if lost:
        _check_lost(lost, record["trials"] if is_same else None, components)

    # A task with no later episodes can declare only what has no bearing at all.
    now = {f"{name}.{key}" for name, layer in stack.items() for key in _declared_names(layer)}
    return [
        *record["unsaved"],
        *sorted(
            {*record["declared"]}
            - (now if getattr(components.settings, "continuing", False) else set())
        ),
        *sorted({*record["layers"]} ^ stack.keys()),
        *map(_name, sorted({*lost, *(differing or (e.address for e in withheld))})),
    ]


def other_configuration(record: Json, env: object) -> set[Address]:
    """The attributes in which the environment's configuration is not the saved one."""
    stack, state = named_layers(env), {tuple(entry["address"]) for entry in record["state"]}
    fixed = scan(env, lambda a, node: a in state or _is_always_state(a, node, stack))[0]
    then = {(layer, name): found for layer, name, found in record["configuration"]}
    return {
        address
        for address, _ in then.items() ^ _configuration(fixed).items()
        if address[0] in stack and address[0] in record["layers"]
        if not (_is_stateless(address, stack) or _is_declared(address, stack))
        if address in then or not record.get("partly_compared")
    }


@attrs.frozen
class _Restorer:
    """Puts saved entries into the new environment, or into copies of it that are tried."""

    components: AgentComponents
    decoder: Decoder
    entries: list[Entry]
    """All of them, since one may refer to an object that an earlier one holds."""
    rebuilt: dict[Address, object] = attrs.Factory(dict)
    """Attributes that were not saved, because an episode makes them again."""

    def scan(self, env: object) -> tuple[Nodes, Nodes]:
        addresses = {entry.address for entry in self.entries}
        return scan(env, lambda address, _: address in addresses)

    def put(self, given: Iterable[Entry], env: object) -> list[Address]:
        """Returns the addresses of those that could not be put back."""
        for (layer, name), value in self.rebuilt.items():
            assign(named_layers(env)[layer], name, value)
        fixed, present = self.scan(env)
        decoder, wanted = EnvDecoder(self.decoder, present | fixed), {e.address for e in given}
        lost = []
        for entry in self.entries:
            address, data = entry.address, entry.data or {}
            old = present[address].value if address in wanted and address in present else None
            try:
                new = decoder.decode(data["value"], old) if "value" in data else None
                if address not in wanted:
                    continue
                holder = fixed[address[:-1]].value
                if "value" in data:
                    assign(holder, address[-1], new)
                elif "position" in data:
                    present[address].value.seek(data["position"])
                elif "absent" in data and address in present:
                    object.__delattr__(holder, address[-1])
                elif not data:
                    lost.append(entry)
            except (LookupError, AttributeError, TypeError, ValueError, InputError):
                lost += [entry] if address in wanted else []
        now = self.scan(env)[1] if lost else {}
        return [entry.address for entry in lost if not _is_in(entry, now)]

    def rebuild(self, wanted: set[Address], entries: list[Entry], record: Json) -> set[Address]:
        """Find those of the wanted attributes that a few episodes make as they were saved."""
        played = self._play(entries).contents[-1] if wanted else {}
        for layer, name, found in record["configuration"]:
            if (address := (layer, name)) in wanted and address in played:
                node = describe(played[address].value)
                if _configuration({address: node}).get(address) == found:
                    self.rebuilt[address] = node.value
        return set(self.rebuilt)

    def lasting_effect(
        self, withheld: list[Entry], entries: list[Entry], causes: set[Address]
    ) -> bool:
        """Whether the withheld state would outlast a few episodes. If so, the user is warned.

        Raises:
            InputError: If it would change those episodes.
        """
        rest = [entry for entry in entries if entry not in withheld]
        if not any(entry.data for entry in withheld):
            return False
        without, including = self._play(rest), self._play(entries)
        left = differences(without.contents[-1], including.contents[-1])
        names = {e.address[:2] for e in withheld if e.data}
        lasting = names & {address[:2] for address in left} if without.digest else names
        fact = f"{min(causes)[0]} has another {_listed(causes)} than it was saved with"
        advice = (
            "If that state still holds, name what differs in the class's `stateless_attributes` "
            "or, if it is state itself, in its `state_attributes`. To do without it, load with "
            "env_state=False."
        )
        if including.digest != without.digest == self._play(rest).digest is not None:
            raise InputError(
                f"{fact}, and its episodes depend on saved state ({_listed(names)}). {advice}"
            )
        if lasting:
            _warn(f"{fact}, so it goes on without its saved {_listed(lasting)}. {advice}")
        return bool(lasting)

    def _play(self, entries: list[Entry]) -> Trial:
        return Trial.play(self.components, functools.partial(self.put, entries))


def _split(env: object, baseline: Baseline) -> tuple[Nodes, Nodes]:
    """The configuration and the state."""
    stack, known = named_layers(env), set(baseline.known_state)

    def is_state(address: Address, node: Node) -> bool:
        has_changed = baseline.digests.get(address) != node.digest
        return has_changed or address in known or _is_always_state(address, node, stack)

    while True:
        fixed, state = scan(env, is_state)
        owners = array_owners(fixed | state)
        more = {address[:-1] for address in state if is_frozen(fixed[address[:-1]].value)}
        more |= {a for a, node in fixed.items() if owner_of(node.value, owners) is not node.value}
        if not more:
            return fixed, state
        known |= more


def _is_always_state(address: Address, node: Node, stack: dict[str, Any]) -> bool:
    is_moving = isinstance(node.value, GENERATORS) or node.digest == UNSEEN
    return is_moving or address[1:] == ("_has_reset",) or _is_declared(address, stack)


def _is_declared(address: Address, stack: dict[str, Any]) -> bool:
    """Running statistics count too: the table's cells are in their units, even if frozen."""
    layer, name = stack[address[0]], address[1]
    return name in stateful(layer) or isinstance(attributes(layer).get(name), RunningMeanStd)


def _is_stateless(address: Address, stack: dict[str, Any]) -> bool:
    return address[1] in stateless(stack[address[0]])


def find_random_draws(components: AgentComponents) -> set[Address]:
    """What differs between new environments of the agent's id. Text that differs is kept hidden."""
    env, baseline = components.env, components.env_origin
    if components.env_spec is None or not hasattr(env, "adapted") or _uncopyable_names(env):
        return set()
    if any(isinstance(node.value, FILES) for node in scan(env)[0].values()):
        return set()  # The constructor might empty a log file.
    scans, drawn = [], set()
    for seed in range(CONSTRUCTIONS):
        with (
            contextlib.suppress(Exception),
            seeded_global_rngs(seed),
            contextlib.closing(make_again(components)) as other,
        ):
            scans.append(scan(other)[0])
    for one, other in itertools.pairwise(scans):
        for address in differences(one, other):
            holders = (address[:end] for end in range(2, len(address)))
            containers = (h for h in holders if h in one and isinstance(one[h].value, CONTAINERS))
            drawn.add(next(containers, address))
    for nodes in scans if drawn else ():
        baseline.drawn_texts |= baseline.texts - {*texts_in(n.value for n in nodes.values())}
    baseline.texts -= baseline.drawn_texts
    return drawn


def _read_by_reset(
    state: Nodes, baseline: Baseline, encoder: EnvEncoder, play: Callable[..., Trial]
) -> set[Address]:
    """The new attributes that a copy without them gets again, as one that reads a file would."""

    def is_suspect(address: Address, node: Node) -> bool:
        is_new = len(address) == 2 and baseline.digests.get(address, NONE) == NONE
        if not is_new or node.parts is not None or isinstance(node.value, GENERATORS | FILES):
            return False
        scratch = attrs.evolve(encoder, encoder=Encoder(), numbers={})
        data = scratch.attempt(node.value)
        size = len(repr(data)) + sum(array.nbytes for array in scratch.encoder.arrays)
        is_telling = data is None or size >= MIN_DATA or scratch.clear_text >= MIN_SECRET
        return is_telling and node.digest not in ("", UNSEEN)

    def forget(addresses: set[Address], env: object) -> None:
        for address in addresses:
            remove(env, address)
            if address in baseline.digests:
                assign(named_layers(env)[address[0]], address[1], None)

    suspects, found = set(), {a for a, node in state.items() if is_suspect(a, node)}
    while found and found != suspects:  # A load will have all the rest when it plays.
        suspects, played = found, play(functools.partial(forget, found)).contents[-1]
        found = {
            a for a in found & played.keys() if describe(played[a].value).digest == state[a].digest
        }
    return found


def _entry(
    address: Address, node: Node | None, baseline: Baseline, encoder: EnvEncoder, declared: bool
) -> Entry:
    began = baseline.digests.get(address)
    if node is None:
        return Entry(address, began, None, {"absent": True})
    if isinstance(node.value, FILES):
        data = {"position": node.value.tell()} if node.digest else None
    else:
        data = encoder.attempt(node.value, declared)
    is_whole = node.parts is None and node.digest not in ("", UNSEEN)
    return Entry(address, began, node.digest if is_whole else None, data)


def _configuration(fixed: Nodes) -> dict[Address, str]:
    """For each attribute, one digest of all that is not state in it."""
    found: dict[Address, str] = {}
    for address in sorted(address for address, node in fixed.items() if node.digest):
        found[address[:2]] = digest((found.get(address[:2]), *address[1:], fixed[address].digest))
    return found


def _is_made_by_reset(address: Address, components: AgentComponents, was_used: bool) -> bool:
    """Whether `reset` makes it anew. One that was never there may be read once, and then kept."""
    if not was_used and components.env_origin.digests.get(address, NONE) == NONE:
        return False
    return address in Trial.play(components, lambda env: remove(env, address)).contents[1]


def _is_in(entry: Entry, present: Nodes) -> bool:
    return entry.address in present and present[entry.address].digest == entry.digest


def _is_chance(entry: Entry, present: Nodes) -> bool:
    """Another generator gives other episodes, but of the same task."""
    node = present.get(entry.address)
    return entry.address[-1] == "_np_random" or bool(node and isinstance(node.value, GENERATORS))


def _starts_elsewhere(entry: Entry, present: Nodes) -> bool:
    node = present.get(entry.address)
    is_other = node is not None and node.digest not in (entry.began, entry.digest)
    return is_other and entry.began != UNSEEN and not _is_chance(entry, present)


def _check_lost(
    lost: list[Address], trials: list[str | None] | None, components: AgentComponents
) -> None:
    """`reset` may well replace what was lost. Where episodes repeat at all, they tell."""
    fact = f"had state in {', '.join(map(_name, lost[:5]))}, which cannot be restored"
    if trials is None or len(set(trials)) > 1:
        _warn(f"The environment {fact}, and goes on without it.")
    elif not any(trials) or Trial.play(components).digest != trials[0]:
        raise InputError(
            f"Its environment {fact}. Keep that in arrays, numbers, lists or dictionaries, and "
            "name text that is drawn at random in the environment's `state_attributes`. To go on "
            "without it, name the attribute in its `stateless_attributes`."
        )


def _declared_names(layer: object) -> list[str]:
    """The stateless attributes that hold something, other than a name or a log."""
    held = attributes(layer)
    exempt = str | PurePath | logging.Logger | FILES | None
    return [name for name in stateless(layer) if not isinstance(held.get(name), exempt)]


def _uncopyable_names(env: object) -> list[str]:
    stack = layers(inner := getattr(env, "adapted", env))
    return [f"{type(stack[depth]).__name__}.{name}" for depth, name in uncopyable(inner)]


def _adapter_name(env: object) -> str | None:
    return list(named_layers(env))[-1] if hasattr(env, "adapted") else None


def _name(address: Address) -> str:
    return ".".join(address)


def _listed(addresses: Iterable[Address]) -> str:
    return ", ".join(sorted({address[1] for address in addresses})[:5])


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
