"""The arguments that an agent was made with, from which it can be made again."""

from collections.abc import Mapping
from typing import Any

import attrs

from ...core import Environment, Registry, is_spec
from ...core.capabilities import has
from ...core.components import duplicate
from ..recipes.settings import Settings
from .components import AgentComponents
from .rule_discretizers import Rule
from .rule_start import start_from_rule
from .warm_start import warm_start

INHERITED_OPTIONS = ("continuing", "restarts", "gamma", "untried", "action_levels")
INHERITED_NAMES = ("axis_names", "action_names")
"""The settings that `start_from=agent` brings, unless they are given."""


@attrs.frozen(eq=False)
class Arguments:
    """As `MonteCarloAgent` documents them. `given` has the three components, or None for each."""

    env: Any
    given: Mapping[str, Any]
    asked: Settings
    start_from: AgentComponents | Rule | None
    registry: Registry | None

    def build(self) -> AgentComponents:
        """New components, which have learned nothing but what `start_from` brings."""
        start, env, given, registry = self.start_from, self.env, self.given, self.registry
        if isinstance(start, AgentComponents):
            return warm_start(start, env, given, _inherit(self.asked, start.settings), registry)
        if start is not None:
            return start_from_rule(start, env, given, self.asked, registry)
        return AgentComponents.of(env, given, self.asked, registry)

    def for_copy(self, made_env: Environment) -> "Arguments | None":
        """What a copy or a pickle of the agent can keep. It shares nothing with the user."""
        lent = self.lends_env(made_env)
        if self.start_from is not None or (lent and self.asked.wrappers):
            return None
        return attrs.evolve(self, env=made_env if lent else duplicate(self.env))

    def lends_env(self, made_env: Environment) -> bool:
        """Whether `env` is another library's object, which any agent would step as it is."""
        return has(made_env, "adapted") and not (is_spec(self.env) or has(self.env, "adapted"))

    def repeats(self, components: AgentComponents) -> bool:
        """Whether building them again with another seed would give the same, but for that seed."""
        searched = components.settings.action_levels not in (None, self.asked.action_levels)
        as_it_is = self.lends_env(components.env) and not self.asked.wrappers
        remade = has(components.env, "adapted") and not as_it_is
        return not (components.task.used_seed or searched or remade or self.start_from)


def _inherit(asked: Settings, old: Settings) -> Settings:
    if asked.continuing not in (None, bool(old.continuing)):
        old = attrs.evolve(old, gamma=None)  # That discount was for another kind of task.
    unset = [name for name in INHERITED_OPTIONS + INHERITED_NAMES if getattr(asked, name) is None]
    return attrs.evolve(asked, **{name: getattr(old, name) for name in unset})
