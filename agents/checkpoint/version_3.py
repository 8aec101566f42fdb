"""The steps that turn a checkpoint of format 3 into one of format 4.

Each step changes the manifest in place. `encoding` describes the tags, and `components` a recipe.
"""

from collections.abc import Iterator

import numpy as np

from .archive import Json


def from_version_3(manifest: Json, arrays: list[np.ndarray]) -> None:
    """Apply every step, in order."""
    for step in (_move_next_review, _never_restart, _drop_guards, _keep_real_masks):
        step(manifest, arrays)


def states_with(data: Json, *names: str) -> Iterator[dict[str, Json]]:
    """The attributes of each saved object that has all of `names`, however deep it lies.

    A file names no class for an object within another, such as the `planning` inside `auto`, so
    its attributes identify it. A subclass is found in the same way.
    """
    if isinstance(data, dict) and set(names) <= data.get("object", {}).keys():
        yield data["object"]
    if isinstance(data, dict | list):
        for item in list(data.values() if isinstance(data, dict) else data):
            yield from states_with(item, *names)


def stored(array: np.ndarray, arrays: list[np.ndarray]) -> Json:
    """Add an array to the file's, and return what stands for it in the manifest."""
    arrays.append(np.ascontiguousarray(array))
    return {"array": len(arrays) - 1}


def _move_next_review(manifest: Json, arrays: list[np.ndarray]) -> None:
    """The trainer keeps the step of the next batch, where `auto` kept that of its next review."""
    for state in states_with(manifest["estimator"], "review_step", "hidden_state"):
        due = int(arrays[state.pop("review_step")["array"]][0])
        if state is manifest["estimator"]["state"]["object"]:
            manifest["trainer"]["dict"].append(["next_batch", due])
            if state["hidden_state"] and state["method"] == "planning":  # It never planned.
                state["method"] = manifest["estimator"]["options"]["method"]["value"] = None


def _never_restart(manifest: Json, arrays: list[np.ndarray]) -> None:
    """A task that never ends was never reset. `auto`'s store of steps now has their discounts."""
    manifest["settings"]["restarts"] = False if manifest["settings"].get("continuing") else None
    for state in states_with(manifest["estimator"], "kinds", "rewards", "full"):
        state["discounts"] = stored(np.zeros_like(arrays[state["rewards"]["array"]]), arrays)


def _drop_guards(manifest: Json, arrays: list[np.ndarray]) -> None:
    """`lambda-return` had the option `robust`, and kept statistics of the rewards for it."""
    for state in states_with(manifest, "lam_astray", "robust"):
        for name in ("robust", "guards", "generalises", "one_step", "reward_model", "inflation"):
            state.pop(name, None)
        manifest["columns"].pop("reward_offsets", None)
    for state in states_with(manifest, "lam_astray"):
        state["lam_exploring"] = state.pop("lam_astray")
    recipes = [manifest["estimator"], manifest["improver"]]
    while recipes:
        options = (recipe := recipes.pop()).get("options", {})
        if recipe.get("class") == "LambdaReturn":
            options.pop("robust", None)
        recipes += options.values()


def _keep_real_masks(manifest: Json, arrays: list[np.ndarray]) -> None:
    """Under `guarded`, `planning` kept the policy's action in place of each cell's mask."""
    if "learned_values" in manifest["columns"]:
        for state in states_with(manifest, "legal", "known", "stand_in"):
            manifest["columns"]["policy_values"] = manifest["table"]["values"]
            if not manifest["settings"]["masks"]:
                state["legal"] = stored(np.ones_like(arrays[state["legal"]["array"]]), arrays)
