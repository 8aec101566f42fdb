"""Every kind of policy, as one kind of function: from an observation and a mask to an action."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from gymnasium.spaces import Discrete

from ..agents import MonteCarloAgent, agent_policy
from ..agents.rollouts import FunctionPolicy
from ..core import Bools, Element, InputError
from .printing import as_function
from .spaces import Spaces
from .tree import Tree

Act: TypeAlias = Callable[[Element, Bools | None], Element]
"""Takes an observation and a flag for each legal action, or None if all are legal."""


Playable: TypeAlias = Tree | FunctionPolicy | MonteCarloAgent | Act


def act_of(policy: Playable, env: Any, spaces: Spaces) -> Act:
    """The function that chooses a policy's actions in this environment."""
    if isinstance(policy, Tree):
        return as_function(policy, spaces)
    if isinstance(policy, FunctionPolicy):
        return _checked_function(policy, spaces)
    if not isinstance(policy, MonteCarloAgent):
        return policy
    choose, actions = agent_policy(policy, env), policy.actions
    flatten, everything = spaces.observation.flatten, actions.mask(None)
    return lambda observation, legal: actions.nth(
        choose(flatten(observation), everything if legal is None else legal)
    )


def _checked_function(policy: FunctionPolicy, spaces: Spaces) -> Act:
    """A user's function, whose actions must be in the space, and legal."""
    ask, takes_mask, space = policy.ask, policy.takes_mask, spaces.action.space
    plain = range(space.start, space.start + space.n) if type(space) is Discrete else ()

    def act(observation: Element, legal: Bools | None) -> Element:
        action = ask(observation, spaces.as_mask(legal) if takes_mask else None)
        if plain and isinstance(action, int | np.integer) and int(action) in plain:
            action = int(action)
        else:
            try:
                action = spaces.checked(action)
            except InputError:
                raise policy.outside(observation, action, space) from None
        if legal is not None and not legal[spaces.numbered.number(action)]:
            raise policy.illegal(observation, action)
        return action

    return act
