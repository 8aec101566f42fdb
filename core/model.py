"""The known dynamics of a finite environment, kept sparse."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from .arrays import Bools, Floats, Ints
from .errors import InputError
from .walks import reached, sustainable

# Wide enough for probabilities that were saved as float32.
TOLERANCE = 1e-6


def _array(dtype: type) -> Any:
    return attrs.field(converter=lambda value: np.asarray(value, dtype))


@attrs.frozen(eq=False)
class Model:
    """Every outcome of every action, as five arrays with one entry per outcome.

    Outcome i: the pair `pairs[i]`, which is `state * actions + action`, leads with
    `probabilities[i]` to `next_states[i]`, pays `rewards[i]`, and ends the episode if `ends[i]`.
    """

    actions: int
    pairs: Ints = _array(np.int64)
    probabilities: Floats = _array(np.float64)
    next_states: Ints = _array(np.int64)
    rewards: Floats = _array(np.float64)
    ends: Bools = _array(np.bool_)
    start: Floats = _array(np.float64)
    """The probability of starting in each state."""
    observations: Floats = attrs.field(
        default=attrs.Factory(
            lambda self: np.arange(len(self.start), dtype=float), takes_self=True
        ),
        converter=lambda rows: np.asarray(rows, float).reshape(len(rows), -1),
    )
    """What each state shows, one a row; its own number by default. States may look alike."""
    legal: Bools | None = None
    """Which actions are legal in each state, if the environment has masks."""

    @classmethod
    def from_table(cls, table: Any, start: Iterable[float], **more: Any) -> "Model":
        """From `table[state][action]`, a list of (probability, next, reward, terminated)."""
        actions = len(table[0])
        outcomes = [
            (state * actions + action, *outcome)
            for state in range(len(table))
            for action in range(actions)
            for outcome in table[state][action]
        ]
        return cls(actions, *zip(*outcomes, strict=True), start=list(start), **more)  # pyright: ignore

    def __attrs_post_init__(self) -> None:
        problems = {
            "a negative or non-finite probability": ~(self.probabilities >= 0),
            "a non-finite reward": ~np.isfinite(self.rewards),
            "a next state out of range": (self.next_states < 0) | (self.next_states >= self.states),
        }
        for problem, where in problems.items():
            if where.any():
                raise InputError(f"{self._name(self.pairs[where.argmax()])} has {problem}.")
        sums = self.expect(1.0).ravel()
        if (wrong := abs(sums - 1) > TOLERANCE).any():
            raise InputError(
                f"{self._name(wrong.argmax())} has probabilities that sum to "
                f"{sums[wrong.argmax()]:.8g}; they must sum to 1."
            )
        if not ((self.start >= 0).all() and abs(self.start.sum() - 1) <= TOLERANCE):
            raise InputError("The start probabilities must be non-negative and sum to 1.")
        # What is solved and what is sampled must be the same distribution, to the last digit.
        object.__setattr__(self, "probabilities", self.probabilities / sums[self.pairs])
        object.__setattr__(self, "start", self.start / self.start.sum())

    def _name(self, pair: Any) -> str:
        return "The transition from state {}, action {}".format(*divmod(int(pair), self.actions))

    @property
    def states(self) -> int:
        return len(self.start)

    def expect(self, quantity: Floats | Bools | float) -> Floats:
        """The expectation, for each state and action, of a quantity given for each outcome."""
        sums = np.bincount(self.pairs, self.probabilities * quantity, self.states * self.actions)
        return sums.astype(float).reshape(self.states, self.actions)

    @property
    def live(self) -> Bools:
        """The states in which an agent may have to act: all but those that end an episode."""
        possible = self.probabilities > 0
        live = np.ones(self.states, bool)
        live[self.next_states[possible & self.ends]] = False
        live[self.next_states[possible & ~self.ends]] = True
        return live | (self.start > 0)

    def reachable(self, allowed: Bools | None = None) -> Bools:
        """The states in which an agent may have to act, if it starts as usual and takes only
        the `allowed[state, action]` actions: by default, the legal ones."""
        onward = self._allowed(allowed).ravel()[self.pairs] & (self.probabilities > 0) & ~self.ends
        return reached(self.start > 0, self.pairs[onward] // self.actions, self.next_states[onward])

    def circles(self, allowed: Bools | None = None) -> bool:
        """Whether, from the start, some policy that takes only the `allowed[state, action]`
        actions (by default, the legal ones) has a chance of going on for ever."""
        usable = self._allowed(allowed) & (self.expect(self.ends) == 0)
        possible = usable.ravel()[self.pairs] & (self.probabilities > 0)
        endless = sustainable(usable, self.pairs[possible], self.next_states[possible]).any(axis=1)
        if self.start[endless].any():
            return True
        return bool(endless.any() and endless[self.reachable(allowed)].any())

    def _allowed(self, allowed: Bools | None) -> Bools:
        given = self.legal if allowed is None else np.asarray(allowed, bool)
        return np.broadcast_to(True if given is None else given, (self.states, self.actions))
