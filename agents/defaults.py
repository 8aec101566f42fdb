"""The components that an agent gets when none is named. They follow the kind of space alone."""

from gymnasium import spaces

from ..core import Axes
from ..core.specs import Spec

DISCRETE: dict[str, Spec] = {
    "discretizer": "identity",
    "estimator": "first-visit:recency=3",
    "improver": 'optimistic:epsilon={name="decay",scale=30,power=0.75,per_cell=true}',
}
CONTINUOUS: dict[str, Spec] = {
    "discretizer": "adaptive",
    "estimator": "every-visit:recency=3",
    "improver": 'epsilon-greedy:epsilon={name="decay",start=0.3,scale=1000}',
}
SMALL_BOX = 100_000
"""A Box of whole numbers with more elements than this holds measurements, not labels."""


def defaults(axes: Axes) -> dict[str, Spec]:
    measured = axes.countable and isinstance(axes.space, spaces.Box) and axes.count > SMALL_BOX
    return DISCRETE if axes.countable and not measured else CONTINUOUS
