"""What an environment held when an agent got it, to tell later what its episodes changed."""

from typing import Any

import attrs

from .contents import Path, contents
from .wrappers import layers


@attrs.frozen
class Origin:
    """One layer's."""

    digests: dict[Path, str]
    used: bool
    """Whether it had been reset before, so that it may not have been as constructed."""
    moving: frozenset[Path] = frozenset()
    """What is known to change, from before a checkpoint."""

    @classmethod
    def of(cls, env: object) -> list["Origin"]:
        """For each layer of an `Environment`."""
        stack = layers_of(env)
        used = getattr(stack[-1], "_np_random", None) is not None
        used = used or any(getattr(layer, "_has_reset", False) for layer in stack)
        return [cls({path: held.digest for path, held in contents(x).items()}, used) for x in stack]


def layers_of(env: Any) -> list[Any]:
    """Those of what an `Environment` adapts, or else itself."""
    return layers(getattr(env, "adapted", env))
