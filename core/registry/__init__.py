"""Names for components: the hooks that offer them, specs, and the registry."""

from .hookspecs import hookimpl
from .registry import Registry, default_registry, register

__all__ = ["Registry", "default_registry", "hookimpl", "register"]
