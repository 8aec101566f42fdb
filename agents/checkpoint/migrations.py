"""Brings the manifest and the arrays of an older format up to date."""

from typing import Any

import attrs
import numpy as np

from ...core.table import MAX_VARIANCE, MIN_VARIANCE
from ..trainer.components import COMPONENT_KINDS, AgentComponents


def update(manifest: dict[str, Any], arrays: list[Any]) -> None:
    if manifest["version"] == 1:
        _from_version_1(manifest, arrays)
    if manifest["version"] <= 2:
        _from_version_2(manifest)
        _before_level_search(manifest, arrays)


def finish(manifest: dict[str, Any], parts: AgentComponents) -> None:
    """What needs the spaces: version 1 kept the opening action as its number."""
    if opening := manifest.get("numbered_opening"):
        asked = attrs.evolve(parts.settings, opening=(opening[0], parts.actions.nth(opening[1])))
        parts.settings = asked.resolved(parts.env, parts.task.axes, parts.actions)


def _from_version_2(manifest: dict[str, Any]) -> None:
    state = {
        "history": {"dict": list(manifest.pop("history").items())},
        "generators": {"list": [rng["generator"] for rng in manifest.pop("streams")["list"]]},
        "step_limit": {"list": manifest.pop("cap")},
    }
    manifest["trainer"] = {"dict": list(state.items())}


def _before_level_search(manifest: dict[str, Any], arrays: list[Any]) -> None:
    """Spell out the defaults of format 2 that have since changed, and pack what `seen` held."""
    manifest["settings"]["action_levels"] = manifest["settings"].get("action_levels") or "all"
    options = manifest["estimator"].get("options", {})
    if (
        options.get("steps") == {"value": None}
        and "signs" in manifest["estimator"]["state"]["object"]
    ):
        options["steps"] = {"value": "kesten" if "signs" in manifest["columns"] else "root"}
    state = manifest["discretizer"]["state"].get("object", {})
    if {"observations", "slots", "factors", "used"} <= state.keys():
        dense = arrays[state.pop("observations")["array"]]
        cells, axes = np.nonzero(dense)
        packed = {
            "baseline": np.zeros(dense.shape[1]),
            "starts": np.searchsorted(cells, np.arange(len(dense) + 1)),
            "entry_axes": np.pad(axes.astype(np.int16), (0, dense.size - len(axes))),
            "entry_values": np.pad(dense[cells, axes], (0, dense.size - len(axes))),
        }
        for name, array in packed.items():
            state[name] = {"array": len(arrays)}
            arrays.append(array)


def _from_version_1(manifest: dict[str, Any], arrays: list[Any]) -> None:
    def array(tagged: Any) -> Any:
        return arrays[tagged["array"]]

    def tagged(array: Any) -> dict[str, int]:
        arrays.append(np.ascontiguousarray(array))
        return {"array": len(arrays) - 1}

    history, table = manifest["history"], manifest["table"]["object"]
    history["endings"] = tagged(array(history.pop("truncated")).astype(np.int8))
    # It kept no variances. No return strays further from a mean than all of them span, and the
    # episodes' returns, with the values, are the nearest measure of that span that it has.
    seen = [array(history["returns"]), array(table["values"]).ravel()]
    span = min(np.ptp(np.concatenate(seen)), np.sqrt(MAX_VARIANCE))

    def variances(counts: Any) -> dict[str, int]:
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
        _settle_matrix(env["options"], arrays)
    for kind in COMPONENT_KINDS:
        manifest[kind]["began_as"] = None
        _spell_out(manifest[kind], manifest[kind]["state"])


def _spell_out(recipe: dict[str, Any], state: Any) -> None:
    """A fixed policy's actions were numbers, so its probabilities take their place."""
    held = state.get("object", {}) if isinstance(state, dict) else {}
    if recipe["class"] == "Fixed" and held.get("policy"):
        recipe["options"]["policy"]["value"] = held["policy"] = held["rows"]
    for key, option in recipe["options"].items():
        if "kind" in option:
            _spell_out(option, held.get(key))


def _settle_matrix(options: dict[str, Any], arrays: list[Any]) -> None:
    """Spell out how version 1 read a matrix MDP, where today's reading would ask or differ."""

    def listed(name: str) -> list[Any] | None:
        return (options[name]["value"] or {}).get("list")

    def arranged(name: str, axes: list[str]) -> Any:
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
