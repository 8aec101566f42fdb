"""A few random episodes on a copy, to see what an environment's episodes depend on and change."""

import copy
import hashlib
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from ...envs.global_rng import seeded_global_rngs
from ...envs.gymnasium.contents import Path
from ...envs.gymnasium.origin import Origin

EPISODES, STEPS = 4, 50


@attrs.frozen
class Rehearsal:
    digest: str | None
    """Of all that it showed and paid. None if a copy cannot run."""
    changed: list[set[Path]]
    """For each layer."""

    @classmethod
    @seeded_global_rngs(0)
    def of(cls, agent: Any, prepare: Callable[[Any], object] = id) -> "Rehearsal":
        """`prepare` may change the copy first."""
        before = Origin.of(agent.env)
        changed: list[set[Path]] = [set() for _ in before]
        digest, rng = hashlib.sha256(), np.random.default_rng(0)
        row, actions = np.zeros(len(agent.task.axes)), agent.task.actions

        def look() -> None:
            for paths, old, new in zip(changed, before, Origin.of(env), strict=True):
                paths.update(p for p, held in new.digests.items() if old.digests.get(p) != held)

        try:
            env = copy.deepcopy(agent.env)
            prepare(env)
            before = Origin.of(env)
            for episode in range(EPISODES):
                env.reset(row, rng)
                if episode == 0:
                    look()
                for _ in range(STEPS):
                    digest.update(row.astype(np.float32).tobytes())
                    mask = np.ones(actions, bool)
                    if agent.settings.masks:
                        env.legal_actions(row, mask)
                    reward, *ends = env.step(int(np.argmax(mask + rng.random(actions))), row, rng)
                    digest.update(np.float32(reward).tobytes())
                    if any(ends):
                        break
            look()
        except Exception:  # Whatever the user's code does, the table must still be saved.
            return cls(None, changed)
        return cls(digest.hexdigest()[:16], changed)
