"""Gives a new environment the state that `env_saving` recorded.

A layer gets its state only if it has the saved configuration, so what the user passes to `load` is
never overwritten. If a `Probe` shows that omitted state would change the episodes, loading fails.
"""

import copy
import functools
import warnings
from collections.abc import Iterable
from typing import Any

import attrs

from ...core import InputError
from ...envs.contents import (
    GENERATORS,
    NONE,
    Address,
    Nodes,
    describe,
    is_adapter,
    named_layers,
    scan,
)
from ...envs.layers import stateless
from ..trainer.components import AgentComponents
from .archive import Json
from .decoding import Decoder
from .env_encoding import EnvDecoder, assign
from .env_probe import STEPS, Probe, differences, remove
from .env_saving import (
    StateEntry,
    configuration_of,
    is_always_state,
    is_declared,
    shared_attributes,
)


def restore_state(
    record: Json, components: AgentComponents, decoder: Decoder, is_remade: bool
) -> list[str]:
    """Give a new agent's environment the saved state, or as much of it as fits.

    Args:
        record: From `save_state`.
        components: The new agent's components.
        decoder: Holds the arrays.
        is_remade: Whether the environment was made as the checkpoint says, not chosen by the user.

    Returns:
        The names of the attributes and layers that prevent resuming an unfinished episode.

    Raises:
        InputError: If later episodes depend on state that does not fit or cannot be restored.
    """
    env, stack = components.env, named_layers(components.env)
    restorer = _Restorer(record, components, decoder, [StateEntry(**e) for e in record["state"]])
    entries = [e for e in restorer.entries if _is_restorable(e.address, stack)]

    differing = other_configuration(record, env)
    differing -= restorer.find_rebuilt(differing, entries)
    leftovers = set(filter(restorer.is_made_by_reset, differing))
    entries = [entry for entry in entries if entry.address[:2] not in leftovers]
    if (others := differing - leftovers) and is_remade:
        _warn(f"The environment was made again with another {_name_list(others)} than it had.")
    withheld = restorer.entries_to_withhold(entries, others, is_remade)

    lost = restorer.restore([entry for entry in entries if entry not in withheld])
    if lost:
        is_same = not withheld and not others and record["layers"] == list(stack)
        _check_lost(lost, record["trials"] if is_same else None, components)

    # A continuing task has no later episodes, so its stateless attributes affect nothing at all.
    harmless = shared_attributes(stack) if components.settings.continuing else ()
    missed = {*lost, *(differing or (entry.address for entry in withheld))}
    return [
        *record["unsaved"],
        *(name for name in record["declared"] if name not in harmless),
        *sorted({*record["layers"]} ^ stack.keys()),
        *sorted(map(".".join, missed)),
    ]


def other_configuration(record: Json, env: object) -> set[Address]:
    """The attributes in which the environment's configuration is not the saved one."""
    stack, state = named_layers(env), {tuple(entry["address"]) for entry in record["state"]}
    fixed = scan(env, lambda a, node: a in state or is_always_state(a, node, stack))[0]
    then = {(layer, name): found for layer, name, found in record["configuration"]}
    return {
        address
        for address, _ in then.items() ^ configuration_of(fixed).items()
        if address[0] in record["layers"] and _is_restorable(address, stack)
        if not is_declared(address, stack) and (address in then or "partial" not in record)
    }


@attrs.frozen
class _Restorer:
    """Puts saved entries into the new environment, or into the copies that are probed."""

    record: Json
    components: AgentComponents
    decoder: Decoder
    entries: list[StateEntry]
    """All saved entries, since one may refer to an object that an earlier one holds."""
    rebuilt: dict[Address, object] = attrs.Factory(dict)
    """Attributes that were not saved, because an episode makes them again."""

    def find_rebuilt(self, wanted: set[Address], entries: list[StateEntry]) -> set[Address]:
        """Add to `rebuilt` the wanted attributes that playing restores, and return its keys."""
        saved = {(layer, name): found for layer, name, found in self.record["configuration"]}
        for steps in (STEPS, 0) if wanted else ():
            played = self._play(entries, steps).contents[-1]
            nodes = {address: describe(played[address].value) for address in wanted & played.keys()}
            for address, _ in configuration_of(nodes).items() & saved.items():
                self.rebuilt[address] = nodes[address].value
        return set(self.rebuilt)

    def is_made_by_reset(self, address: Address) -> bool:
        """Whether `reset` recreates the attribute, rather than loading it once and caching it."""
        is_there = self.components.env_baseline.digests.get(address, NONE) != NONE
        if not (is_there or self.record["was_used"]):
            return False
        return address in Probe.play(self.components, lambda env: remove(env, address)).contents[1]

    def entries_to_withhold(
        self, entries: list[StateEntry], others: set[Address], is_remade: bool
    ) -> list[StateEntry]:
        """The entries to withhold, because they would overwrite what the user chose.

        Those are the entries of a layer whose configuration differs at one of `others`, and any to
        which the user's object gives another initial value, unless `reset` overwrites that anyway.
        """
        stack, present = named_layers(self.components.env), self._scan(self.components.env)[1]
        free = [entry for entry in entries if not is_declared(entry.address, stack)]
        withheld = [e for e in free if e.address[0] in {address[0] for address in others}]
        self._check_withheld(
            [e for e in withheld if not _is_generator(e, present)], entries, others
        )
        baseline = self.components.env_baseline
        if is_remade or self.record["was_used"] or baseline.was_used:
            return withheld
        chosen = [
            entry
            for entry in free
            if baseline.digests.get(entry.address) not in (None, entry.began, entry.digest)
            if not (entry in withheld or _is_generator(entry, present))
        ]
        return withheld + chosen * self._check_withheld(
            chosen, entries, {e.address for e in chosen}
        )

    def restore(self, given: list[StateEntry]) -> list[Address]:
        """Put the entries into the agent's environment, and return the addresses that failed."""
        env: Any = self.components.env
        stack, present = named_layers(env), self._scan(env)[1]
        due = [
            e for e in given if not (_is_restored(e, present) or is_adapter(stack[e.address[0]]))
        ]
        # What lies deeper than an attribute may be shared, as a module's constant is.
        is_shared = self.components.env_spec is None or any(len(e.address) > 2 for e in due)
        if (due or self.rebuilt) and is_shared and is_adapter(env):
            env.detach()
        self.components.env_baseline.known_state |= {entry.address for entry in given}
        return self._put(given, env)

    def _check_withheld(
        self, withheld: list[StateEntry], entries: list[StateEntry], causes: set[Address]
    ) -> bool:
        """Whether the withheld state would survive a probe's episodes. If so, warn the user.

        Raises:
            InputError: If that state would change the episodes.
        """
        if not (names := {entry.address[:2] for entry in withheld if entry.data}):
            return False
        rest = [entry for entry in entries if entry not in withheld]
        without, including = self._play(rest), self._play(entries)
        fact = f"{min(causes)[0]} has another {_name_list(causes)} than it was saved with"
        advice = (
            "If that state still holds, name what differs in the class's `stateless_attributes` "
            "or, if it is state itself, in its `state_attributes`. To do without it, load with "
            "env_state=False."
        )
        if without.digest and including.digest != without.digest == self._play(rest).digest:
            raise InputError(
                f"{fact}, and its episodes depend on saved state ({_name_list(names)}). {advice}"
            )
        if without.digest:
            names &= {a[:2] for a in differences(without.contents[-1], including.contents[-1])}
        if names:
            _warn(f"{fact}, so it goes on without its saved {_name_list(names)}. {advice}")
        return bool(names)

    def _scan(self, env: object) -> tuple[Nodes, Nodes]:
        addresses = {entry.address for entry in self.entries}
        return scan(env, lambda address, _: address in addresses)

    def _play(self, given: list[StateEntry], steps: int = STEPS) -> Probe:
        return Probe.play(self.components, functools.partial(self._put, given), steps)

    def _put(self, given: list[StateEntry], env: object) -> list[Address]:
        """Put the `given` entries into `env`, and return the addresses that failed."""
        for (layer, name), value in self.rebuilt.items():
            assign(named_layers(env)[layer], name, copy.deepcopy(value))
        fixed, present = self._scan(env)
        decoder = EnvDecoder(self.decoder.arrays, present | fixed)
        wanted, lost = {entry.address for entry in given}, []
        for entry in self.entries:
            address, data = entry.address, entry.data or {}
            old = present[address].value if address in wanted and address in present else None
            try:
                new = decoder.decode(data["value"], old) if "value" in data else None
                if address not in wanted:
                    continue
                holder = fixed[address[:-1]].value
                if "value" in data and not (new is old and address in present):
                    assign(holder, address[-1], new)
                elif "position" in data:
                    present[address].value.seek(data["position"])
                elif "absent" in data and address in present:
                    object.__delattr__(holder, address[-1])
                elif not data:
                    lost.append(entry)
            except (LookupError, AttributeError, TypeError, ValueError, InputError):
                lost += [entry] if address in wanted else []
        now = self._scan(env)[1] if lost else {}
        return [entry.address for entry in lost if not _is_restored(entry, now)]


def _is_restorable(address: Address, stack: dict[str, Any]) -> bool:
    """Whether the address's layer exists, and does not declare the attribute stateless."""
    return address[0] in stack and address[1] not in stateless(stack[address[0]])


def _is_restored(entry: StateEntry, present: Nodes) -> bool:
    """Whether the environment already holds the entry's saved value."""
    return entry.address in present and present[entry.address].digest == entry.digest


def _is_generator(entry: StateEntry, present: Nodes) -> bool:
    """Whether the entry is a random generator, which changes the episodes but not the task."""
    node = present.get(entry.address)
    return entry.address[-1] == "_np_random" or bool(node and isinstance(node.value, GENERATORS))


def _check_lost(
    lost: list[Address], trials: list[str | None] | None, components: AgentComponents
) -> None:
    """Raise if state that could not be restored changes the episodes. Warn if that is unknown.

    `trials` holds the digests of the probes played when saving, or None if they are not comparable.
    """
    names = ", ".join(map(".".join, lost[:5]))
    fact = f"had state in {names}, which cannot be restored"
    if trials is None or len(set(trials)) > 1:
        _warn(f"The environment {fact}, and goes on without it.")
    elif not any(trials) or Probe.play(components).digest != trials[0]:
        raise InputError(
            f"Its environment {fact}. Keep that in arrays, numbers, lists or dictionaries, and "
            "name text that is drawn at random in the environment's `state_attributes`. To go on "
            "without it, name the attribute in its `stateless_attributes`."
        )


def _name_list(addresses: Iterable[Address]) -> str:
    """Up to five of the addresses' attribute names, for a message."""
    return ", ".join(sorted({address[1] for address in addresses})[:5])


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
