"""The protocols, the records that they exchange, the errors and the registry."""

from .capabilities.grid import Grid
from .capabilities.model import Model
from .components import (
    array_field,
    compilable,
    display_name,
    duplicate,
    is_compilable,
    options,
    require,
)
from .errors import (
    CheckpointError,
    CompileError,
    ComponentError,
    InputError,
    MonteControlError,
    PluginWarning,
    flag,
    integer,
    integers,
    number,
    one_of,
    unknown_name_error,
    validated_field,
)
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
from .records.task_kinds import TaskKind
from .registry.hookspecs import hookimpl
from .registry.registry import Registration, Registry, default_registry, register
from .registry.specs import Spec, is_spec, parse_spec
from .spaces import Axes
from .spaces.actions import Actions
from .spaces.arrays import Bools, CompileTimeConstant, Floats, Ints, Scalar
from .spaces.masks import Mask
from .table import Table

__all__ = [
    "Actions",
    "Axes",
    "Batch",
    "Bools",
    "CheckpointError",
    "Choice",
    "CompileError",
    "CompileTimeConstant",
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
    "integers",
    "is_compilable",
    "is_spec",
    "number",
    "one_of",
    "options",
    "parse_spec",
    "register",
    "require",
    "unknown_name_error",
    "validated_field",
]
