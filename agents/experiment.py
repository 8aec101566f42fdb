"""A recipe that can make its agent."""

import functools
from typing import Any

import attrs

from ..core import InputError, Registry, default_registry
from .agent import MonteCarloAgent
from .recipes.experiments import COMPONENTS, Recipe


@attrs.frozen(kw_only=True)
class Experiment(Recipe):
    """An agent's arguments and a number of episodes, from code, a recipe or a TOML file."""

    def agent(self, registry: Registry | None = None, **changes: Any) -> MonteCarloAgent:
        """A new agent, with `changes` to its arguments."""
        load = functools.partial(MonteCarloAgent.load, registry=registry)
        try:
            arguments = self.changed(changes, registry).arguments(load)
            return MonteCarloAgent(**arguments, registry=registry)
        except InputError as error:
            if not (self.recipe and (brought := self._brought(registry or default_registry()))):
                raise
            raise InputError(
                f"{error} {self.recipe!r} was taken as the recipe, which sets {brought}. For the "
                f"bare environment, add a colon: {self.recipe}:"
            ) from None

    def _defaults(self, table: dict[str, Any], registry: Registry | None) -> dict[str, Any]:
        """With `start_from`, the components that it hands down."""
        if table.get("start_from") is None:
            return super()._defaults(table, registry)
        with attrs.evolve(self.of(table), folder=self.folder).agent(registry) as agent:
            return agent.defaults

    def _brought(self, registry: Registry) -> str:
        """The components that a recipe brought along, if an environment has its name too."""
        if not (self.recipe and registry.has("environment", self.recipe)):
            return ""
        theirs, ours = registry.find("recipe", self.recipe).item, self.table()
        kept = [key for key in COMPONENTS if key != "env" and key in theirs]
        return " and ".join(f"{k} = {ours[k]!r}" for k in kept if ours.get(k) == theirs[k])
