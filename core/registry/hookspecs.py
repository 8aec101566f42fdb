"""The hooks through which a package offers components. Each returns {name: class}."""

from collections.abc import Mapping
from typing import Any

import pluggy

GROUP = "montecontrol"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def register_environments() -> Mapping[str, type] | None:
    """Classes that follow `Environment`."""


@hookspec
def register_discretizers() -> Mapping[str, type] | None:
    """Classes that follow `Discretizer`."""


@hookspec
def register_estimators() -> Mapping[str, type] | None:
    """Classes that follow `ReturnEstimator`."""


@hookspec
def register_improvers() -> Mapping[str, type] | None:
    """Classes that follow `PolicyImprover`."""


@hookspec
def register_schedules() -> Mapping[str, type] | None:
    """Classes that follow `Schedule`."""


@hookspec
def register_recipes() -> Mapping[str, Mapping[str, Any]] | None:
    """Experiments, each as the dictionary that its TOML file reads as."""
