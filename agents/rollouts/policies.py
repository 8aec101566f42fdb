"""The policies that a rollout plays, and the one way to call a user's function as one."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ...core import Actions, Axes, Bools, ComponentError, Floats, InputError, Mask
from ...core.components import signature
from ...core.records import Element

Chooser = Callable[[Floats, Bools], int]
"""A policy in the framework's terms: from a flat observation, and a flag for each action that says
whether it is legal, to an action's number. `agent.greedy_at` is one."""


class PolicyError(InputError, ComponentError):
    """A user's function failed as a policy: it raised, or gave an action that cannot be taken."""


def at_random(rng: np.random.Generator) -> Chooser:
    """The policy that draws each action evenly from the legal ones."""
    return lambda row, legal: int(np.argmax(legal + rng.random(len(legal))))


@attrs.frozen(slots=False)
class FunctionPolicy:
    """A user's function of an observation, called as a policy.

    The function also gets `action_mask=` and, in a game, `player=`, if it has such a parameter.

    Args:
        function: From an observation, as the environment gives it, to an action.
        parameters: Further arguments, which it gets by name at every call.
    """

    function: Callable[..., Any] = attrs.field(eq=id)
    parameters: Mapping[str, float] = attrs.field(factory=dict, eq=lambda x: tuple(x.items()))

    @property
    def name(self) -> str:
        """What messages call the function."""
        function = self.function
        inner = function.func if isinstance(function, functools.partial) else function
        return getattr(inner, "__name__", type(inner).__name__)

    @property
    def call(self) -> str:
        """The call as the user would write it."""
        given = "".join(f", {name}={value!r}" for name, value in self.parameters.items())
        return f"{self.name}(observation{given})"

    @functools.cached_property
    def takes_mask(self) -> bool:
        """Whether the function has a parameter `action_mask`."""
        return "action_mask" in self._parameter_names

    def checked(self) -> "FunctionPolicy":
        """Itself, if the function takes an observation and the parameters.

        Raises:
            InputError: If it does not, or is no function.
        """
        if not callable(self.function):
            raise InputError(f"function must be a function, not {self.function!r}.")
        mask = {"action_mask": None} if self.takes_mask else {}
        try:
            signature(self.function).bind(None, **self.parameters, **mask)
        except TypeError as error:
            given = "".join(f", {name}=..." for name in self.parameters)
            raise InputError(f"Cannot call {self.name}(observation{given}): {error}.") from None
        return self

    def ask(self, observation: Element, action_mask: Mask = None, player: Hashable = None) -> Any:
        """Call the function.

        Args:
            observation: As the environment gives it.
            action_mask: The legal actions, in the form that the function is to get.
            player: In a game, the name of the player to move.

        Returns:
            Its answer, unchecked.

        Raises:
            PolicyError: If it raises. The message names the call and the observation.
        """
        more: Mapping[str, Any] = self.parameters
        if self.takes_mask:
            more = {**more, "action_mask": action_mask}
        if player is not None and "player" in self._parameter_names:
            more = {**more, "player": player}
        try:
            return self.function(observation, **more)
        except Exception as error:
            raise self.fault(observation, f"raised {type(error).__name__}: {error}") from error

    def chooser(
        self, axes: Axes, actions: Actions, players: Sequence[Hashable] = (), nearest: bool = False
    ) -> Chooser:
        """Put the function in the framework's terms, for a `Rollout` to play.

        Args:
            axes: Of the environment's observations, such as `agent.task.axes`.
            actions: The numbered actions, such as `agent.actions`.
            players: The names of a PettingZoo game's players. The function then gets the game's
                own observation, without the seat.
            nearest: Whether an action between the levels of a `Box` stands for the nearest level.
                Otherwise it is an error.

        Returns:
            The policy. It raises `PolicyError` unless the function gives a legal action.
        """
        find = actions.nearest if nearest and actions.continuous else actions.number
        return functools.partial(self._choose, axes, actions, players, find)

    def _choose(
        self,
        axes: Axes,
        actions: Actions,
        players: Sequence[Hashable],
        find: Callable[[Element], int],
        row: Floats,
        legal: Bools,
    ) -> int:
        observation, player = axes.unflatten(row, exact=True), None
        if players:
            observation, player = observation["observation"], players[observation["player"]]
        mask = actions.as_mask(legal) if self.takes_mask else None
        action = self.ask(observation, mask, player)
        try:
            number = find(action)
        except InputError:
            space = f"{'the levels of ' * actions.continuous}{actions.axes.space}"
            raise self.outside(observation, action, space) from None
        if not legal[number]:
            raise self.illegal(observation, action)
        return number

    def fault(self, observation: Element, what: str) -> PolicyError:
        """The error that says what the function did at an observation."""
        return PolicyError(f"At the observation {observation!r}, the rule {self.call} {what}.")

    def outside(self, observation: Element, action: object, space: object) -> PolicyError:
        """The error for an answer that is not in the action space."""
        return self.fault(observation, f"gave the action {action!r}, which is not in {space}")

    def illegal(self, observation: Element, action: object) -> PolicyError:
        """The error for an action that the mask forbids."""
        advice = "" if self.takes_mask else " (give it a parameter `action_mask` to see which are)"
        return self.fault(observation, f"gave the action {action!r}, which is not legal{advice}")

    @functools.cached_property
    def _parameter_names(self) -> set[str]:
        try:
            return set(signature(self.function).parameters)
        except ValueError:  # Some built-in functions have no signature.
            return set()
