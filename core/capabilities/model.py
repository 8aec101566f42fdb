"""The known dynamics of a finite environment, kept sparse."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from ..errors import InputError, integer, integers, numbers, validated_field
from ..spaces.arrays import Bools, Floats, Ints
from ..spaces.probabilities import are_distributions, sum_to_one
from .reachability import reached, sustainable


def flags(name: str, value: Any) -> Bools:
    """`value`, which holds true and false or 1 and 0, as a new array of booleans."""
    array = numbers(name, value)
    if (wrong := (array != 0) & (array != 1)).any():
        raise InputError(f"{name} must hold true and false, or 1 and 0, not {array[wrong][0]:g}.")
    return array == 1


def _rows(value: Any) -> Floats:
    array = np.atleast_1d(numbers("observations", value))
    return array.reshape(len(array), -1 if array.size else 0)


def _numbered(items: Any, what: str) -> dict[int, Any]:
    pairs = items.items() if isinstance(items, Mapping) else enumerate(items)
    return {integer(f"Each {what} of the table", key): item for key, item in pairs}


@attrs.frozen(eq=False)
class Model:
    """Every outcome of every action, as five arrays with one entry per outcome.

    States and actions are numbered from 0. An action with no outcome is illegal in that state.

    Args:
        actions: the number of actions.
        pairs: for each outcome, `state * actions + action`.
        probabilities: each outcome's probability, given its pair.
        next_states: each outcome's next state.
        rewards: each outcome's reward.
        ends: whether each outcome ends the episode.
        start: for each state, the probability of starting there.
        observations: a row for each state, with its flattened observation; by default the state's
            number. Several states may have the same observation.
        legal: `[state, action]`, which actions are legal, if the environment has masks.

    Raises:
        InputError: if the arrays do not fit together, or probabilities do not sum to 1.
    """

    actions: int = validated_field(attrs.NOTHING, integer, 1)
    pairs: Ints = validated_field(attrs.NOTHING, integers)
    probabilities: Floats = validated_field(attrs.NOTHING, numbers)
    next_states: Ints = validated_field(attrs.NOTHING, integers)
    rewards: Floats = validated_field(attrs.NOTHING, numbers)
    ends: Bools = validated_field(attrs.NOTHING, flags)
    start: Floats = validated_field(attrs.NOTHING, numbers)
    observations: Floats = attrs.field(
        default=attrs.Factory(lambda self: np.arange(self.start.size), takes_self=True),
        converter=_rows,
    )
    legal: Bools | None = validated_field(None, flags)

    @classmethod
    def from_table(cls, table: Any, start: Iterable[float] | int, **more: Any) -> "Model":
        """Make a model from a table like the `P` of Gymnasium's tabular environments.

        Args:
            table: `table[state][action]` is a list of (probability, next, reward, terminated).
                Both levels may be lists or dictionaries.
            start: a state, or a probability for each.
            **more: `observations` and `legal`.

        Returns:
            The model.

        Raises:
            InputError: if the table has another form, or is no valid model.
        """
        try:
            states = {s: _numbered(row, "action") for s, row in _numbered(table, "state").items()}
            actions = 1 + max(action for row in states.values() for action in row)
            outcomes = [
                (state * actions + action, chance, after, reward, ends)
                for state, row in states.items()
                for action, listed in row.items()
                for chance, after, reward, ends in (() if listed is None else listed)
            ]
            pairs, chances, after, rewards, ends = zip(*outcomes, strict=True)
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(
                "table[state][action] must be a list of (probability, next, reward, terminated): "
                f"{error}."
            ) from None
        if isinstance(start, Mapping):
            raise InputError("start must be a state, or a list with a probability for each state.")
        if isinstance(start, Iterable):
            first = list(start)
        else:
            count = 1 + max(*states, *integers("next_states", after).tolist())
            first = np.arange(count) == integer("start", start, 0, count - 1)
        columns: Any = pairs, chances, after, rewards, ends, first
        return cls(actions, *columns, **more)

    def __attrs_post_init__(self) -> None:
        self._check_shapes()
        self._refuse("a negative or non-finite probability", ~(self.probabilities >= 0))
        self._refuse("a non-finite reward", ~np.isfinite(self.rewards))
        outside = (self.next_states < 0) | (self.next_states >= self.states)
        self._refuse("a next state out of range", outside)
        sums, offered = self.expect(1.0).ravel(), self.offered
        wrong = ~sum_to_one(self.pairs, self.probabilities, len(sums)) & (sums != 0)
        if wrong.any():
            raise InputError(
                f"{self._describe_pair(wrong.argmax())} has probabilities that sum to "
                f"{sums[wrong.argmax()]:.8g}; they must sum to 1."
            )
        if not are_distributions(self.start[None]).all():
            raise InputError("The start probabilities must be non-negative and sum to 1.")
        # What is solved and what is sampled must be the same distribution, to the last digit.
        sums[sums == 0] = 1
        object.__setattr__(self, "probabilities", self.probabilities / sums[self.pairs])
        object.__setattr__(self, "start", self.start / self.start.sum())
        if not offered.all():
            object.__setattr__(self, "legal", offered & self._allowed(None))
        if (stuck := self._allowed(None).sum(axis=1) == 0).any():
            if (unable := stuck & (self.start > 0)).any():
                raise InputError(f"The start state {unable.argmax()} has no legal action.")
            problem = "a next state with no legal action, and does not end the episode"
            self._refuse(problem, self._continuing_outcomes(None) & stuck[self.next_states])

    def _check_shapes(self) -> None:
        if self.start.ndim != 1 or not self.start.size:
            raise InputError("start needs a probability for each state.")
        columns = ("pairs", "probabilities", "next_states", "rewards", "ends")
        wanted: dict[str, tuple[int, ...]] = dict.fromkeys(columns, (self.pairs.size,))
        wanted["observations"] = self.states, self.observations.shape[1] or 1
        wanted["legal"] = self.states, self.actions
        for name, shape in wanted.items():
            if (array := getattr(self, name)) is not None and array.shape != shape:
                raise InputError(f"{name} must have the shape {shape}, not {array.shape}.")
        outside = (self.pairs < 0) | (self.pairs >= self.states * self.actions)
        self._refuse(f"a state out of range: start has {self.states} probabilities", outside)

    def _refuse(self, problem: str, outcomes: Bools) -> None:
        if outcomes.any():
            raise InputError(f"{self._describe_pair(self.pairs[outcomes.argmax()])} has {problem}.")

    def _describe_pair(self, pair: Any) -> str:
        return "The transition from state {}, action {}".format(*divmod(int(pair), self.actions))

    @property
    def states(self) -> int:
        """The number of states."""
        return len(self.start)

    def expect(self, quantity: Floats | Bools | float) -> Floats:
        """The expectation of a quantity over the outcomes of each state and action.

        Args:
            quantity: a value for each outcome, or one value for all.

        Returns:
            An array `[state, action]`, with 0 where an action has no outcomes.
        """
        sums = np.bincount(self.pairs, self.probabilities * quantity, self.states * self.actions)
        return sums.astype(float).reshape(self.states, self.actions)

    @property
    def offered(self) -> Bools:
        """For each state, which actions have outcomes. No other can be played, masks or not."""
        return self.expect(1.0) > 0

    @property
    def live(self) -> Bools:
        """The states in which an agent may have to act: all but those that end an episode."""
        possible = self.probabilities > 0
        live = np.ones(self.states, bool)
        live[self.next_states[possible & self.ends]] = False
        live[self.next_states[possible & ~self.ends]] = True
        return (live & self._allowed(None).any(axis=1)) | (self.start > 0)

    def reachable(self, allowed: Bools | None = None) -> Bools:
        """The non-terminal states that can be reached from the start.

        Args:
            allowed: `[state, action]`, the actions that may be taken. By default, the legal ones.

        Returns:
            A flag for each state.
        """
        onward = self._continuing_outcomes(allowed)
        return reached(self.start > 0, self.pairs[onward] // self.actions, self.next_states[onward])

    def circles(self, allowed: Bools | None = None) -> bool:
        """Whether an episode can run for ever.

        Args:
            allowed: as for `reachable`.

        Returns:
            True if some policy, from the start, has a positive probability of never terminating.
        """
        usable = self._allowed(allowed) & self.offered & (self.expect(self.ends) == 0)
        onward = self._continuing_outcomes(usable)
        endless = sustainable(usable, self.pairs[onward], self.next_states[onward]).sum(axis=1) > 0
        if self.start[endless].any():
            return True
        return bool(endless.any() and endless[self.reachable(allowed)].any())

    def _allowed(self, allowed: Bools | None) -> Bools:
        given = self.legal if allowed is None else np.asarray(allowed, bool)
        return np.broadcast_to(True if given is None else given, (self.states, self.actions))

    def _continuing_outcomes(self, allowed: Bools | None) -> Bools:
        """The outcomes of allowed actions that can happen, and after which the episode goes on."""
        return self._allowed(allowed).ravel()[self.pairs] & (self.probabilities > 0) & ~self.ends
