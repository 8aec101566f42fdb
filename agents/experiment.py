"""`Experiment`: an agent's settings and the length of its training, which can build the agent."""

import functools
from typing import Any

import attrs

from ..core import ComponentError, InputError, Registry, default_registry
from ..core.registry.specs import is_spec
from .agent import MonteCarloAgent
from .recipes.experiments import COMPONENTS, Recipe

COVERAGE_CHECK_EPISODES = 10


@attrs.frozen(kw_only=True)
class Experiment(Recipe):
    """An agent's arguments and a number of episodes, from code, a recipe or a TOML file."""

    def agent(self, registry: Registry | None = None, **changes: Any) -> MonteCarloAgent:
        """Build a new agent.

        Args:
            registry: Where names are looked up.
            **changes: Arguments of `MonteCarloAgent` to override.

        Returns:
            The agent, which has not trained yet.

        Raises:
            InputError: If the settings do not fit each other. To find out whether a recipe's
                improver covers an off-policy estimator, a throwaway agent plays ten episodes.
        """
        load = functools.partial(MonteCarloAgent.load, registry=registry)
        overrides = self._recipe_overrides(registry or default_registry())
        try:
            arguments = self.changed(changes, registry).arguments(load)
            agent = MonteCarloAgent(**arguments, registry=registry)
            # Only play shows whether the recipe's improver covers an off-policy target.
            if overrides and agent.target and is_spec(self.env):
                arguments.update(seed=0, engine="python")
                MonteCarloAgent(**arguments, registry=registry).train(COVERAGE_CHECK_EPISODES)
            return agent
        except (InputError, ComponentError) as error:
            if not overrides:
                raise
            raise InputError(
                f"{error} {self.recipe!r} was taken as the recipe, which sets {overrides}. For the "
                f"bare environment, add a colon: {self.recipe}:"
            ) from None

    def _defaults(self, table: dict[str, Any], registry: Registry | None) -> dict[str, Any]:
        """The default components; with `start_from`, those of the saved agent."""
        if table.get("start_from") is None:
            return super()._defaults(table, registry)
        with attrs.evolve(self.of(table), folder=self.folder).agent(registry) as agent:
            return agent.defaults

    def _recipe_overrides(self, registry: Registry) -> str:
        """For an error message: what the recipe set, if an environment has the recipe's name."""
        if not (self.recipe and registry.has("environment", self.recipe)):
            return ""
        theirs, ours = registry.find("recipe", self.recipe).item, self.table()
        kept = [key for key in COMPONENTS if key != "env" and key in theirs]
        return " and ".join(f"{k} = {ours[k]!r}" for k in kept if ours.get(k) == theirs[k])
