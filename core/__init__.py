"""The protocols, the records that they exchange, the errors and the registry."""

from .actions import Actions
from .components import array_field, compilable
from .errors import (
    CheckpointError,
    CompileError,
    ComponentError,
    InputError,
    MonteControlError,
    PluginWarning,
)
from .model import Model
from .protocols import Discretizer, Environment, PolicyImprover, ReturnEstimator, Schedule
from .records import Choice, Episode, Task, Trajectory
from .registry.hookspecs import hookimpl
from .registry.registry import Registration, Registry, default_registry, register
from .spaces import Axes
from .table import Table
from .task_kinds import TaskKind

__all__ = [
    "Actions",
    "Axes",
    "CheckpointError",
    "Choice",
    "CompileError",
    "ComponentError",
    "Discretizer",
    "Environment",
    "Episode",
    "InputError",
    "Model",
    "MonteControlError",
    "PluginWarning",
    "PolicyImprover",
    "Registration",
    "Registry",
    "ReturnEstimator",
    "Schedule",
    "Table",
    "Task",
    "TaskKind",
    "Trajectory",
    "array_field",
    "compilable",
    "default_registry",
    "hookimpl",
    "register",
]
