"""The components that an agent gets when none is named. They follow the kind of space alone."""

from typing import Any

from gymnasium import spaces

from ...core import Axes, default_registry
from ...core.registry.specs import Spec, is_spec
from ...envs import make_env

DISCRETE: dict[str, Spec] = {
    "discretizer": "identity",
    "estimator": "first-visit:recency=3",
    "improver": {
        "name": "optimistic",
        "epsilon": "decay:scale=60,power=0.9,per_cell=true",
    },
}
CONTINUOUS: dict[str, Spec] = {
    "discretizer": "adaptive",
    "estimator": "every-entry:recency=3",
    "improver": {
        "name": "sticky",
        "hold": "decay:start=0.3,scale=300",
        "epsilon": "decay:start=0.3,scale=50",
        "optimism": 0.5,
    },
}
COVERING: dict[str, Spec] = {"improver": "epsilon-greedy:epsilon=0.1"}
"""An off-policy estimator learns its target's values, so the behaviour need never turn greedy."""
SMALL_BOX = 100_000
"""A Box of whole numbers with more elements than this holds measurements, not labels."""


def defaults(axes: Axes, off_policy: bool) -> dict[str, Spec]:
    measured = axes.countable and isinstance(axes.space, spaces.Box) and axes.count > SMALL_BOX
    usual = DISCRETE if axes.countable and not measured else CONTINUOUS
    return usual | (COVERING if off_policy else {})


def defaults_for(table: dict[str, Any]) -> dict[str, Spec]:
    """The same for an experiment's keys."""
    axes, estimator = Axes.of(make_env(table["env"]).observation_space), table.get("estimator")
    built = default_registry().build("estimator", estimator) if is_spec(estimator) else estimator
    return defaults(axes, getattr(built, "target", None) is not None)
