"""A recipe that can make its agent."""

import functools
from typing import Any

import attrs

from ..core import ComponentError, InputError, Registry, default_registry
from ..core.registry.specs import is_spec
from .agent import MonteCarloAgent
from .recipes.experiments import COMPONENTS, Recipe

TRIAL = 10
"""Episodes."""


@attrs.frozen(kw_only=True)
class Experiment(Recipe):
    """An agent's arguments and a number of episodes, from code, a recipe or a TOML file."""

    def agent(self, registry: Registry | None = None, **changes: Any) -> MonteCarloAgent:
        """A new agent, with `changes` to its arguments."""
        load = functools.partial(MonteCarloAgent.load, registry=registry)
        brought = self._brought(registry or default_registry())
        try:
            arguments = self.changed(changes, registry).arguments(load)
            agent = MonteCarloAgent(**arguments, registry=registry)
            # Only play shows whether the recipe's improver covers an off-policy target.
            if brought and agent.target and is_spec(self.env):
                arguments.update(seed=0, engine="python")
                MonteCarloAgent(**arguments, registry=registry).train(TRIAL)
            return agent
        except (InputError, ComponentError) as error:
            if not brought:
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
