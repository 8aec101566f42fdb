"""The optional members that a component may have beyond its protocol. Most need at most `setup`.

There is one class for each kind of component, which lists its optional methods, and its optional
attributes with their defaults. They are documentation, and not bases to inherit from: a component
has a capability by having the member. Ask for a method with `has`, and for an attribute with
`declared`.
"""

from .common import CommonCapabilities
from .discretizer import DiscretizerCapabilities
from .environment import AdapterCapabilities, EnvironmentCapabilities
from .estimator import EstimatorCapabilities
from .improver import ImproverCapabilities
from .lookup import (
    declared,
    has,
    layout_of,
    lookback_of,
    obeys_masks,
    optional_members,
    overlap_of,
    set_up,
    supports,
    target_of,
    time_limit,
    update_interval,
)

__all__ = [
    "AdapterCapabilities",
    "CommonCapabilities",
    "DiscretizerCapabilities",
    "EnvironmentCapabilities",
    "EstimatorCapabilities",
    "ImproverCapabilities",
    "declared",
    "has",
    "layout_of",
    "lookback_of",
    "obeys_masks",
    "optional_members",
    "overlap_of",
    "set_up",
    "supports",
    "target_of",
    "time_limit",
    "update_interval",
]
