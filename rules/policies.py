"""Every kind of policy, as one kind of function: from an observation and a mask to an action."""

import functools
from collections.abc import Callable, Mapping
from typing import Protocol, TypeAlias

import attrs
import numpy as np
from gymnasium.spaces import Discrete

from ..agents import MonteCarloAgent
from ..agents.observations import agent_policy
from ..core import ComponentError, Environment, InputError
from ..core.arrays import Bools
from ..core.components import signature
from ..core.records import Element
from .printing import as_function
from .spaces import Spaces
from .tree import Leaf, Split, Tree

Act: TypeAlias = Callable[[Element, Bools | None], Element]
"""Takes an observation and a flag for each legal action, or None if all are legal."""


class Player(Protocol):
    """A policy that is not a tree. It can be sent to another process."""

    def act_in(self, env: Environment, spaces: Spaces, /) -> Act:
        """The function that chooses its actions in this environment."""
        ...


Playable: TypeAlias = Tree | Player


def act_of(policy: Playable, env: Environment, spaces: Spaces) -> Act:
    """The function that chooses a policy's actions in this environment."""
    if isinstance(policy, Leaf | Split):
        return as_function(policy, spaces)
    return policy.act_in(env, spaces)


def name_of(function: object) -> str:
    """What messages call a user's function."""
    inner = function.func if isinstance(function, functools.partial) else function
    return getattr(inner, "__name__", type(inner).__name__)


@attrs.frozen(eq=False)
class FunctionPlayer:
    """A user's function, called with `parameters`, and with `action_mask` if it takes one."""

    function: Callable[..., Element]
    parameters: Mapping[str, float] = attrs.Factory(dict)

    @classmethod
    def checked(
        cls, function: Callable[..., Element], parameters: Mapping[str, float]
    ) -> "FunctionPlayer":
        """Raises `InputError` unless the function takes an observation and these parameters."""
        if not callable(function):
            raise InputError(f"function must be a function, not {function!r}.")
        player = cls(function, parameters)
        mask = {"action_mask": None} if player.takes_mask else {}
        try:
            signature(function).bind(None, **parameters, **mask)
        except TypeError as error:
            given = "".join(f", {name}=..." for name in parameters)
            raise InputError(
                f"Cannot call {name_of(function)}(observation{given}): {error}."
            ) from None
        return player

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FunctionPlayer)
            and other.function is self.function
            and other.parameters == self.parameters
        )

    def __hash__(self) -> int:
        return hash(tuple(self.parameters.values()))

    @property
    def call(self) -> str:
        """The call as the user would write it."""
        given = "".join(f", {name}={value!r}" for name, value in self.parameters.items())
        return f"{name_of(self.function)}(observation{given})"

    @property
    def takes_mask(self) -> bool:
        """Whether the function has a parameter `action_mask`."""
        try:
            return "action_mask" in signature(self.function).parameters
        except ValueError:  # Some built-in functions have no signature.
            return False

    def act_in(self, env: Environment | None, spaces: Spaces) -> Act:
        """The function, with its actions checked. Errors name it and the observation."""
        function, takes_mask = functools.partial(self.function, **self.parameters), self.takes_mask
        space = spaces.action.space
        plain = range(space.start, space.start + space.n) if type(space) is Discrete else ()

        def act(observation: Element, legal: Bools | None) -> Element:
            try:
                if takes_mask:
                    action = function(observation, action_mask=spaces.as_mask(legal))
                else:
                    action = function(observation)
            except Exception as error:
                raise self._fault(f"raised {type(error).__name__}: {error}", observation) from error
            if plain and isinstance(action, int | np.integer) and int(action) in plain:
                action = int(action)
            else:
                try:
                    action = spaces.checked(action)
                except InputError:
                    fault = f"gave the action {action!r}, which is not in {space}"
                    raise self._fault(fault, observation) from None
            if legal is not None and not legal[spaces.numbered.number(action)]:
                advice = (
                    "" if takes_mask else " (give it a parameter `action_mask` to see which are)"
                )
                raise self._fault(
                    f"gave the action {action!r}, which is not legal{advice}", observation
                )
            return action

        return act

    def _fault(self, what: str, observation: Element) -> ComponentError:
        return ComponentError(f"At the observation {observation!r}, the rule {self.call} {what}.")


@attrs.frozen
class AgentPlayer:
    """An agent's greedy policy."""

    agent: MonteCarloAgent

    def act_in(self, env: Environment, spaces: Spaces) -> Act:
        """The agent's choice, with the observation statistics that it was trained under."""
        choose, actions = agent_policy(self.agent, env), self.agent.actions
        flatten, everything = spaces.observation.flatten, actions.mask(None)
        return lambda observation, legal: actions.nth(
            choose(flatten(observation), everything if legal is None else legal)
        )
