"""The protocols, the records that they exchange, the errors and the registry."""

from .actions import Actions
from .arrays import Bools, Floats, Ints, Scalar
from .components import array_field, compilable, display_name, duplicate, is_compilable, options
from .errors import (
    CheckpointError,
    CompileError,
    ComponentError,
    InputError,
    MonteControlError,
    PluginWarning,
    unknown_name_error,
)
from .grid import Grid
from .masks import Mask
from .model import Model
from .protocols import Discretizer, Environment, PolicyImprover, ReturnEstimator, Schedule
from .records import (
    Batch,
    Choice,
    Element,
    Episode,
    Estimates,
    Examples,
    StoredEpisode,
    Task,
    Trajectory,
)
from .registry.hookspecs import hookimpl
from .registry.registry import Registration, Registry, default_registry, register
from .registry.specs import Spec, is_spec, parse_spec
from .spaces import Axes
from .table import Table
from .task_kinds import TaskKind
from .validation import flag, integer, number, one_of, validated_field

__all__ = [
    "Actions",
    "Axes",
    "Batch",
    "Bools",
    "CheckpointError",
    "Choice",
    "CompileError",
    "ComponentError",
    "Discretizer",
    "Element",
    "Environment",
    "Episode",
    "Estimates",
    "Examples",
    "Floats",
    "Grid",
    "InputError",
    "Ints",
    "Mask",
    "Model",
    "MonteControlError",
    "PluginWarning",
    "PolicyImprover",
    "Registration",
    "Registry",
    "ReturnEstimator",
    "Scalar",
    "Schedule",
    "Spec",
    "StoredEpisode",
    "Table",
    "Task",
    "TaskKind",
    "Trajectory",
    "array_field",
    "compilable",
    "default_registry",
    "display_name",
    "duplicate",
    "flag",
    "hookimpl",
    "integer",
    "is_compilable",
    "is_spec",
    "number",
    "one_of",
    "options",
    "parse_spec",
    "register",
    "unknown_name_error",
    "validated_field",
]
