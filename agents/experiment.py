"""A recipe that can make its agent."""

from typing import Any

import attrs

from ..core import Registry
from .agent import MonteCarloAgent
from .recipes.experiments import Recipe


@attrs.frozen(kw_only=True)
class Experiment(Recipe):
    """An agent's arguments and a number of episodes, from code, a recipe or a TOML file."""

    def agent(self, registry: Registry | None = None, **changes: Any) -> MonteCarloAgent:
        return MonteCarloAgent(**self.changed(changes).arguments(), registry=registry)
