"""Brings the manifest and the arrays of an older format up to date."""

import functools
from typing import Any

import attrs
import numpy as np

from ...core.table import MAX_VARIANCE, MIN_VARIANCE
from ...envs.contents import (
    IGNORED,
    MUTABLE,
    Address,
    Nodes,
    describe,
    is_adapter,
    named_layers,
    scan,
)
from ...support.text import distinct
from ..trainer.components import COMPONENT_KINDS, AgentComponents
from .archive import Json
from .decoding import Decoder
from .env_encoding import array_owners, owner_of
from .env_loading import other_configuration
from .env_probe import Probe
from .env_saving import find_random_draws
from .state_encoding import view_of
from .version_3 import from_version_3, stored


def update(manifest: Json, arrays: list[np.ndarray]) -> None:
    """Update the manifest and arrays in place, as far as is possible without the environment."""
    if manifest["version"] == 1:
        _from_version_1(manifest, arrays)
    if manifest["version"] <= 2:
        _from_version_2(manifest, arrays)
    if manifest["version"] <= 3:
        from_version_3(manifest, arrays)


def update_opening(manifest: Json, components: AgentComponents) -> None:
    """Convert version 1's `opening`, which held an action's number, to the action itself."""
    if opening := manifest.get("numbered_opening"):
        actions = components.actions
        asked = attrs.evolve(components.settings, opening=(opening[0], actions.nth(opening[1])))
        components.settings = asked.resolved(components.env, components.task.axes, actions)


def update_discretizer(data: Json, arrays: list[np.ndarray]) -> None:
    """Change an encoded discretizer in place, if it is format 2's `seen` with its dense rows."""
    state = data.get("object", {})
    if {"observations", "slots", "factors", "used"} <= state.keys():
        dense = arrays[state.pop("observations")["array"]]
        cells, axes = np.nonzero(dense)
        packed = {
            "baseline": np.zeros(dense.shape[1]),
            "starts": np.searchsorted(cells, np.arange(len(dense) + 1)),
            "entry_axes": np.pad(axes.astype(np.int16), (0, dense.size - len(axes))),
            "entry_values": np.pad(dense[cells, axes], (0, dense.size - len(axes))),
        }
        state |= {name: stored(array, arrays) for name, array in packed.items()}


def env_state(
    manifest: Json, components: AgentComponents, decoder: Decoder, is_remade: bool
) -> Json:
    """The saved environment state in today's form (see `save_state`), whatever the version."""
    if manifest["version"] >= 3:
        return manifest["env_state"]
    old, nodes = manifest["env"], scan(components.env)[0]
    record = {"layers": [], "was_used": True, "configuration": [], "state": [], "trials": []}
    record |= {"unsaved": [], "declared": [], "partial": True}
    if manifest["version"] == 2:
        _add_layers(record, old, nodes)
        if is_remade and other_configuration(record, components.env):
            _add_random_draws(record, old, {a[:2] for a in find_random_draws(components)})
        _link_entries(record["state"], nodes)
    elif type(components.env).__name__ == old["class"] and not is_adapter(components.env):
        # Version 1 kept a native environment's plain attributes, changed or not.
        saved = {(old["class"], name): data for name, data in old["state"]["object"].items()}
        differing = {
            address
            for address in saved.keys() & nodes.keys()
            if describe(decoder.decode(saved[address])).digest != nodes[address].digest
        }
        if is_remade or not differing or differing <= Probe.play(components).changed():
            record["state"] = [_entry(address, {"value": saved[address]}) for address in differing]
    record["layers"] += list(named_layers(components.env))[len(record["layers"]) :]
    return record


def _entry(
    address: Address, data: Json, began: str | None = None, digest: str | None = None
) -> Json:
    return {"address": address, "began": began, "digest": digest, "data": data or None}


def _add_layers(record: Json, old: Json, nodes: Nodes) -> None:
    """Convert version 2's layers. Their digests match today's only for built-in and NumPy data."""

    def is_comparable(address: Address) -> bool:
        node = nodes.get(address)
        return bool(node and node.is_plain and type(node.value).__module__ in ("builtins", "numpy"))

    record |= {"trials": old["rehearsals"], "was_used": old["layers"][0]["used"]}
    record["layers"] = distinct((layer["class"] for layer in reversed(old["layers"])), suffix="'")
    for name, layer in zip(record["layers"], reversed(old["layers"]), strict=True):
        for key, found in layer["problem"].items():
            record["configuration"] += [[name, key, found]] * is_comparable((name, key))
        for entry in layer["state"]:
            address = (name, *entry["path"])
            present = nodes[address].digest if address in nodes else None
            began = entry["began"] if is_comparable(address) else present
            if address[-1] not in IGNORED and (entry["data"] or old["rehearsals"]):
                record["state"].append(_entry(address, entry["data"], began, entry["digest"]))


def _add_random_draws(record: Json, old: Json, drawn: set[Address]) -> None:
    """Add as state the `drawn` attributes, which version 2 saved among the unchanging data."""
    for name, layer in zip(record["layers"], reversed(old["layers"]), strict=True):
        fixed = (((name, *path), data) for path, data in layer["fixed"])
        record["state"] += [_entry(a, {"value": data}) for a, data in fixed if a[:2] in drawn]
    restored = {entry["address"][:2] for entry in record["state"]} & drawn
    record["configuration"] = [c for c in record["configuration"] if tuple(c[:2]) not in restored]


def _link_entries(entries: list[Json], nodes: Nodes) -> None:
    """Restore the aliases and views that version 2 saved as copies, by those in `nodes`."""
    owners, numbers = array_owners(nodes), {}
    held = {e["address"]: nodes[e["address"]].value for e in entries if e["address"] in nodes}
    entries.sort(key=lambda e: owner_of(x := held.get(e["address"]), owners) is not x)
    for entry in entries:
        value = held.get(entry["address"])
        if not (isinstance(value, MUTABLE) and "value" in (entry["data"] or {})):
            continue
        owner = owner_of(value, owners)
        number, digest = numbers.get(id(owner), (None, None))
        if number is None:
            numbers[id(value)] = number, _ = len(numbers), entry["digest"]
            entry["data"] = {"value": {"first": [number, entry["data"]["value"]]}}
        elif isinstance(value, np.ndarray) and owner is not value:
            entry["data"] = {"value": view_of(value, owner, {"again": number})}
        elif digest == entry["digest"]:
            entry["data"] = {"value": {"again": number}}


def _from_version_2(manifest: Json, arrays: list[np.ndarray]) -> None:
    state = {
        "history": {"dict": list(manifest.pop("history").items())},
        "generators": {"list": [rng["generator"] for rng in manifest.pop("streams")["list"]]},
        "step_limit": {"list": manifest.pop("cap")},
    }
    manifest["trainer"] = {"dict": list(state.items())}
    # These defaults have changed since, so they are spelt out.
    manifest["settings"]["action_levels"] = manifest["settings"].get("action_levels") or "all"
    estimator = manifest["estimator"]
    options, held = estimator.get("options", {}), estimator["state"].get("object", {})
    if options.get("steps") == {"value": None} and "signs" in held:
        options["steps"] = {"value": "kesten" if "signs" in manifest["columns"] else "root"}
    update_discretizer(manifest["discretizer"]["state"], arrays)


def _from_version_1(manifest: Json, arrays: list[np.ndarray]) -> None:
    def array(data: Json) -> np.ndarray:
        return arrays[data["array"]]

    tagged = functools.partial(stored, arrays=arrays)
    history, table = manifest["history"], manifest["table"]["object"]
    history["endings"] = tagged(array(history.pop("truncated")).astype(np.int8))
    # Version 1 kept no variances. Bound them by the range of the returns, estimated from the
    # episodes' returns and the table's values.
    seen = [array(history["returns"]), array(table["values"]).ravel()]
    span = min(np.ptp(np.concatenate(seen)), np.sqrt(MAX_VARIANCE))

    def variances(counts: Json) -> dict[str, int]:
        bound = span**2 / np.maximum(array(counts), 1) + MIN_VARIANCE
        return tagged(np.where(array(counts) > 0, bound, 0.0))

    columns, estimator = {}, manifest["estimator"]["state"]["object"]
    # The off-policy estimators, and their subclasses, kept what are now columns.
    if {"states", "state_moments", "pair_moments"} <= estimator.keys():
        states = estimator.pop("states")["object"]
        columns = {f"state_{name}": states[name] for name in ("values", "counts", "weights")}
        columns["state_variances"] = variances(states["counts"])
        for prefix, name in (("state_", "state_moments"), ("", "pair_moments")):
            moments = array(estimator.pop(name)["object"]["sums"])
            columns[f"{prefix}scales"] = tagged(moments[..., 0])
            columns[f"{prefix}sums"] = tagged(moments[..., 1:])
    manifest |= {
        "table": table | {"variances": variances(table["counts"])},
        "columns": columns,
        "usual": {},
        "age": 0,
        "cap": [0, 0],
        "numbered_opening": manifest["settings"].pop("opening"),
    }
    if (env := manifest["env"])["class"] == "MatrixMDP" and env["name"]:
        _update_matrix_options(env["options"], arrays)
    for kind in COMPONENT_KINDS:
        manifest[kind]["began_as"] = None
        _update_fixed_policy(manifest[kind], manifest[kind]["state"])


def _update_fixed_policy(recipe: Json, state: Json) -> None:
    """Replace a `Fixed` policy's action numbers with its probabilities, in nested recipes too."""
    held = state.get("object", {}) if isinstance(state, dict) else {}
    if recipe["class"] == "Fixed" and held.get("policy"):
        recipe["options"]["policy"]["value"] = held["policy"] = held["rows"]
    for key, option in recipe["options"].items():
        if "kind" in option:
            _update_fixed_policy(option, held.get(key))


def _update_matrix_options(options: Json, arrays: list[np.ndarray]) -> None:
    """Make explicit the `reward_axes` and `terminal` that version 1 inferred for a matrix MDP."""

    def listed(name: str) -> list[Any] | None:
        return (options[name]["value"] or {}).get("list")

    def arranged(name: str, axes: list[str]) -> np.ndarray:
        array, full = arrays[options[name]["value"]["array"]], ["state", "action", "next"]
        order = [*axes, *(axis for axis in full if axis not in axes)]
        return array[(..., *[None] * (3 - array.ndim))].transpose([*map(order.index, full)])

    axes, terminal = listed("axes") or [], listed("terminal")
    usual = {1: ["next"], 2: [axis for axis in axes if axis != "next"], 3: axes}
    reward_axes = listed("reward_axes") or usual[arrays[options["rewards"]["value"]["array"]].ndim]
    if terminal is None:
        chances, rewards = arranged("transitions", axes), arranged("rewards", reward_axes)
        idle = np.diagonal((chances == 1) & (rewards == 0), axis1=0, axis2=2).all(axis=0)
        terminal = np.flatnonzero(idle).tolist()
    options["reward_axes"]["value"] = {"list": reward_axes}
    options["terminal"]["value"] = {"list": sorted(set(terminal))}
