"""How an exported policy or rule reads its arguments. It contains a copy of this file.

So this uses only the standard library. `flatten` follows `Axes.flatten`, and a property test checks
that they agree.
"""

import itertools
import math
from types import SimpleNamespace
from typing import Any

from ...core.spaces.mask_forms import numbers, split_mask

POLICY = SimpleNamespace()
"""All that is particular to this policy. Its attributes are set further down."""


def flatten(observation: Any) -> list[float]:
    """The observation as a list with a float for each of `POLICY.axes`."""
    try:
        if getattr(observation, "shape", None) == (len(POLICY.axes),):
            x = numbers(observation)
        else:
            x = []
            for keys, size in POLICY.observation_parts:
                part = observation
                for key in keys:
                    part = part[key]
                if len(part := numbers(part)) != size:
                    raise ValueError
                x += part
        if all(map(math.isfinite, x)):
            return x
    except (TypeError, ValueError, LookupError, OverflowError):
        pass
    raise ValueError(f"{observation!r} is not an observation with finite {POLICY.axes}.")


def legal(observation: Any, mask: Any) -> list[int]:
    """The numbers of the legal actions, by `mask` or else by the observation's "action_mask"."""
    if mask is None and POLICY.obeys_masks and isinstance(observation, dict):
        mask = observation.get("action_mask")
    if mask is None:
        return list(range(math.prod(POLICY.shape)))
    axes = split_mask(mask, POLICY.shape, POLICY.action_parts, POLICY.joined_masks, POLICY.space)
    allowed = [number for number, flags in enumerate(itertools.product(*axes)) if all(flags)]
    if not allowed:
        raise ValueError("action_mask leaves no action legal.")
    return allowed
