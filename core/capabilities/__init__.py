"""The optional methods and attributes that a component may have beyond its protocol.

Most plugins need at most `setup`. The rest have a file for each kind of component.

A component has a capability by having its members, which `implements` tests. `CAPABILITIES` and
`ATTRIBUTES` list them all, so that the conformance kit can catch a misspelt name.
"""

from .common import Reports, SetsUp, implements, members, set_up
from .discretizer import (
    Admits,
    Enlarges,
    HasLandmarks,
    HasRanges,
    HasSource,
    Overlaps,
    Refines,
    overlap_of,
)
from .environment import (
    Closes,
    DescribesStates,
    FormatsPolicy,
    Freezes,
    HasLayout,
    HasMasks,
    HasModel,
    HasRoutes,
    Renders,
    RendersOnACopy,
    StartsAnywhere,
    StartsAt,
    TakesLevels,
    keeps_time,
    layout_of,
    obeys_masks,
    time_limit,
)
from .estimator import (
    HasDefaults,
    KnowsConfidence,
    LearnsInBatches,
    Predicts,
    ReservesMemory,
    limit_of,
    lookback_of,
    supports,
    takes_several_cells,
    target_of,
    update_interval,
)
from .improver import (
    BeginsEpisodes,
    HasMarginal,
    TellsExploration,
    asks_every_step,
    is_on_policy_only,
    is_unchanging,
)

__all__ = [
    "ATTRIBUTES",
    "CAPABILITIES",
    "Admits",
    "BeginsEpisodes",
    "Closes",
    "DescribesStates",
    "Enlarges",
    "FormatsPolicy",
    "Freezes",
    "HasDefaults",
    "HasLandmarks",
    "HasLayout",
    "HasMarginal",
    "HasMasks",
    "HasModel",
    "HasRanges",
    "HasRoutes",
    "HasSource",
    "KnowsConfidence",
    "LearnsInBatches",
    "Overlaps",
    "Predicts",
    "Refines",
    "Renders",
    "RendersOnACopy",
    "Reports",
    "ReservesMemory",
    "SetsUp",
    "StartsAnywhere",
    "StartsAt",
    "TakesLevels",
    "TellsExploration",
    "asks_every_step",
    "implements",
    "is_on_policy_only",
    "is_unchanging",
    "keeps_time",
    "layout_of",
    "limit_of",
    "lookback_of",
    "members",
    "obeys_masks",
    "overlap_of",
    "set_up",
    "supports",
    "takes_several_cells",
    "target_of",
    "time_limit",
    "update_interval",
]

_SHARED = (SetsUp, Reports, Enlarges)
CAPABILITIES: dict[str, tuple[type, ...]] = {
    "environment": (
        *(StartsAnywhere, StartsAt, HasMasks, HasModel, TakesLevels),
        *(Renders, RendersOnACopy, FormatsPolicy, HasLayout, HasRoutes, Freezes, Closes),
        DescribesStates,
    ),
    "discretizer": (*_SHARED, Overlaps, Admits, Refines, HasRanges, HasLandmarks, HasSource),
    "estimator": (
        *_SHARED,
        HasDefaults,
        Predicts,
        ReservesMemory,
        KnowsConfidence,
        LearnsInBatches,
    ),
    "improver": (*_SHARED, BeginsEpisodes, TellsExploration, HasMarginal),
    "schedule": (SetsUp,),
}
"""The optional methods, by kind of component."""

ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "environment": (
        "max_steps",
        "keeps_time",
        "masks_on_request",
        "player_axis",
        "reward_threshold",
        "axis_names",
        "action_names",
    ),
    "discretizer": ("tunable",),
    "estimator": (
        "update_every",
        "lookback",
        "supports",
        "target",
        "several_cells",
        "converges_to",
        "bootstraps",
        "tunable",
    ),
    "improver": ("on_policy_only", "every_step", "unchanging", "tunable"),
    "schedule": (),
}
"""The optional attributes, by kind of component. docs/contracts.md says what each means."""
