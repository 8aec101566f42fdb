"""Saving and loading an agent. docs/reference/checkpoints.md describes the format.

`saving` and `loading` are the entry points. `archive` is the file, `encoding` turns objects into
JSON and arrays, `state_encoding` does so for a component, the `env_` modules handle the
environment, and `migrations` updates older files.
"""

from .loading import load
from .policies import policy_snapshot, restore_policy
from .saving import save

__all__ = ["load", "policy_snapshot", "restore_policy", "save"]
