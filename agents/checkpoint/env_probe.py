"""Probes an environment: random episodes on a copy show what its episodes depend on and change."""

import contextlib
import copy
import hashlib
import operator
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from ...envs.contents import Address, Nodes, named_layers, scan
from ...support.randomness import seeded_global_rngs
from ..rollouts import Rollout, at_random
from ..trainer.components import AgentComponents

EPISODES, STEPS = 4, 50


@attrs.frozen
class Probe:
    """The result of a few seeded random episodes. It is reproducible in any process."""

    digest: str | None
    """A hash of all observations and rewards. None if the copy could not run."""
    contents: list[Nodes]
    """Scans of the copy: before playing, after the first reset, and at the end."""

    @classmethod
    @seeded_global_rngs(0)
    def play(
        cls, components: AgentComponents, prepare: Callable[[Any], object] = id, steps: int = STEPS
    ) -> "Probe":
        """Copy the environment, let `prepare` change the copy, and play episodes of `steps`."""
        digest, rng = hashlib.sha256(), np.random.default_rng(0)
        try:
            env: Any = copy.deepcopy(components.env)
            prepare(env)
            contents = [scan(env)[0]]
            rollout = Rollout(env, components.task.actions, components.settings.masks, rng=rng)
            for episode in range(EPISODES):
                rollout.reset()
                contents += [] if episode else [scan(env)[0]]
                for step in rollout.steps(at_random(rng), steps, reset=False):
                    digest.update(np.append(step.observation, step.reward).astype("f4").tobytes())
            return cls(digest.hexdigest()[:16], [*contents, scan(env)[0]])
        except Exception:  # Whatever the user's code does, the table must still be saved.
            return NOT_PLAYED

    def changed(self) -> set[Address]:
        """The addresses that the episodes changed. A replaced object counts as one address."""
        first, *later = self.contents
        return {at for nodes in later for at in differences(first, nodes, operator.is_not)}


NOT_PLAYED = Probe(None, [{}, {}, {}])


def differences(
    one: Nodes, other: Nodes, counts_whole: Callable[[object, object], bool] = lambda *_: False
) -> set[Address]:
    """The addresses at which two scans differ.

    Args:
        one: A scan.
        other: Another.
        counts_whole: Is given what each scan has at an address that holds a difference. If it
            says so, that address stands for all the differences within it.
    """
    shared, found = one.keys() & other.keys(), set()
    for address in one.keys() | other.keys():
        if address not in shared or one[address].digest != other[address].digest:
            holders = [address[:end] for end in range(2, len(address)) if address[:end] in shared]
            whole = (at for at in holders if counts_whole(one[at].value, other[at].value))
            found.add(next(whole, address))
    return found


def remove(env: object, address: Address) -> None:
    """Take an attribute off one of the environment's layers, if it is there."""
    with contextlib.suppress(AttributeError):
        object.__delattr__(named_layers(env)[address[0]], address[1])
