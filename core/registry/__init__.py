"""Finding components by name: the plugin hooks, specs, and the registry."""

from .hookspecs import hookimpl
from .registry import Registry, default_registry, register

__all__ = ["Registry", "default_registry", "hookimpl", "register"]
