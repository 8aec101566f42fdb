"""`Log`: past decisions, with the labels that their owner gave to observations and actions."""

import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, repeat
from typing import Any

import attrs
import numpy as np
from gymnasium import spaces

from ..agents import MonteCarloAgent
from ..core import Axes, Bools, Element, Floats, InputError, Ints, Trajectory
from .labels import LabelIndex, as_hashable, is_text
from .packed_steps import PackedSteps

SAMPLE_SIZE = 5000
"""The number of observations that a discretizer may sample during its setup."""


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class Log:
    """Episodes of past decisions, as `read_log` returns them.

    A *context* is a distinct observation together with its legal actions. A policy is asked once
    for each, and `steps` refers to them by number.
    """

    columns: tuple[str, ...]
    """The names of the parts of an observation."""
    vector_sizes: tuple[int, ...]
    """For each of the table's columns, how many of `columns` its lists became; 0 if it has none."""
    labels: tuple[np.ndarray, ...]
    """The distinct values of each column, sorted."""
    actions: tuple[Any, ...]
    """The distinct actions. A policy's probabilities come in this order."""
    codes: Ints
    """`[context, column]`: the place of a value in `labels`. A last column numbers the masks."""
    masks: Bools | None
    """`[context, action]`: whether it is legal, with a last flag for all other actions."""
    steps: PackedSteps
    places: Ints
    """The place in `steps` of each episode, in the order of their ids."""
    final_observations: Floats | None = None
    """The flattened observation after each episode's last step, if the log has it."""
    axes: Axes | None = None
    """The axes of the observation space, if the log declares one."""
    action_names: dict[str, int] = attrs.field(factory=dict)
    """The place in `actions` for each entry of a column action_name."""
    action_keys: tuple[str, ...] = ()
    """The keys of an action that is given as a dictionary, if its parts have names."""
    notes: tuple[str, ...] = ()
    """Caveats that apply to any estimate from this log."""

    @property
    def episodes(self) -> int:
        """The number of episodes."""
        return self.steps.episodes

    @property
    def rows(self) -> int:
        """The number of logged decisions."""
        return len(self.steps.rewards)

    @property
    def legal(self) -> Bools | None:
        """`[context, action]`: whether each of `actions` is legal, if the log says."""
        return None if self.masks is None else self.masks[:, :-1]

    def __repr__(self) -> str:
        having = "without" if self.steps.probabilities is None else "with"
        return (
            f"Log({self.episodes:,} episodes, {self.rows:,} rows, {len(self.codes):,} observations "
            f"of {list(self.columns)}, {len(self.actions):,} actions, {having} probabilities)"
        )

    def observations(self) -> Iterator[Any]:
        """Yields the observation of each context, as a policy gets it."""
        if self.axes:
            return map(self.axes.unflatten, self.flat)
        flat = (labels[codes].tolist() for labels, codes in self._columns())
        parts = [zip(*islice(flat, n), strict=True) if n else next(flat) for n in self.vector_sizes]
        if not parts:
            return repeat((), len(self.codes))
        return iter(parts[0]) if len(parts) == 1 else zip(*parts, strict=True)

    def encode(self, observation: Any) -> Element:
        """Translates an observation for an agent that `agent()` made.

        Args:
            observation: a value, or a tuple with one for each of `columns`.

        Returns:
            An element of `observation_space`, in which text has become numbers.

        Raises:
            InputError: the observation does not have the form of the log's.
        """
        return Axes.of(self.observation_space).unflatten(self.flatten(observation))

    def agent(self, **arguments: Any) -> MonteCarloAgent:
        """Makes an agent with the log's spaces and names, ready to `learn(log.trajectories())`.

        Args:
            **arguments: those of `MonteCarloAgent.for_spaces`.

        Returns:
            An untrained agent. `encode` translates for it, and `actions` names its actions.
        """
        rows = self.flat[self.steps.contexts[:: 1 + self.rows // SAMPLE_SIZE]]
        defaults = {
            "axis_names": self.axis_names or None,
            "action_names": list(map(str, self.actions)),
            "masks": self._obeyed_masks is not None or None,
            "sample": list(map(Axes.of(self.observation_space).unflatten, rows)),
        }
        return MonteCarloAgent.for_spaces(
            self.observation_space, self.action_space, **(defaults | arguments)
        )

    def trajectories(self) -> Iterator[Trajectory]:
        """Yields the episodes, in elements of `observation_space` and `action_space`.

        If a truncated episode's final observation is not logged, its last row supplies it.
        """
        steps, axes, finals = self.steps, Axes.of(self.observation_space), self.final_observations
        masks, probabilities = self._obeyed_masks, steps.probabilities
        for episode, place in enumerate(self.places.tolist()):
            rows = steps.offsets[: steps.lengths[place]] + place
            observations, truncated = self.flat[steps.contexts[rows]], bool(steps.truncated[place])
            if finals is None and truncated:
                rows = rows[:-1]
            else:
                final = observations[-1] if finals is None else finals[episode]
                observations = [*observations, final]
            if len(rows):
                yield Trajectory(
                    [axes.unflatten(row) for row in observations],
                    (steps.actions[rows].astype(np.int64) + self.action_space.start).tolist(),
                    steps.rewards[rows],
                    terminated=not truncated,
                    truncated=truncated,
                    masks=None if masks is None else masks[steps.contexts[rows]],
                    probabilities=None if probabilities is None else probabilities[rows],
                )

    @cached_property
    def observation_space(self) -> spaces.Space[Any]:
        """Whole numbers and text are Discrete, and other numbers a Box; several make a Tuple."""
        if self.axes:
            return self.axes.space
        parts = [_space(labels) for labels in self.labels] or [spaces.Discrete(1)]
        return parts[0] if len(parts) == 1 else spaces.Tuple(parts)

    @cached_property
    def action_space(self) -> "spaces.Discrete[Any]":
        """Consecutive whole numbers stand for themselves; other actions, for their places."""
        first, count = self.actions[0], len(self.actions)
        consecutive = type(first) is int and self.actions == tuple(range(first, first + count))
        return spaces.Discrete(count, start=first if consecutive else 0)

    @cached_property
    def axis_names(self) -> list[str]:
        """The names of the axes. That of a text column includes a legend of its numeric codes."""
        pairs = zip(self.columns, self.labels, strict=True)
        return [f"{name} ({_legend(it)})" if is_text(it) else name for name, it in pairs]

    @cached_property
    def action_index(self) -> LabelIndex:
        """Finds the place of an action in `actions`."""
        return LabelIndex(self.actions)

    @cached_property
    def flat(self) -> Floats:
        """`[context, column]`: the observations as numbers. Text is its place in `labels`."""
        parts = [codes if is_text(labels) else labels[codes] for labels, codes in self._columns()]
        return np.column_stack(parts or [np.zeros(len(self.codes))]).astype(float)

    def flatten(self, observation: Any) -> Floats:
        """Returns an observation as a row of `flat`, with -1 for text that the log never shows."""
        if self.axes:
            return self.axes.flatten(observation)
        flat = None if isinstance(observation, dict) else as_hashable(observation)
        pairs = zip(flat if isinstance(flat, tuple) else [flat], self._text_indices, strict=True)
        try:
            row = [index.find(part) if index else part for part, index in pairs]
            return np.array(row or [0], float).ravel()
        except (TypeError, ValueError):
            raise InputError(
                f"{observation!r} is not an observation of {list(self.columns)}."
            ) from None

    def describe(self, context: int | np.integer) -> str:
        """Returns a context as text for messages, such as "stock = 3, day = 1"."""
        parts = zip(self.columns, self.labels, self.codes[context], strict=False)
        return ", ".join(f"{name} = {labels[code]}" for name, labels, code in parts) or "every step"

    def _columns(self) -> Iterator[tuple[np.ndarray, Ints]]:
        return zip(self.labels, self.codes.T, strict=False)

    @cached_property
    def _text_indices(self) -> list[LabelIndex | None]:
        return [LabelIndex(labels) if is_text(labels) else None for labels in self.labels]

    @cached_property
    def _obeyed_masks(self) -> Bools | None:
        """`legal`, unless the behaviour ignored it, as it may in a Minari data set."""
        legal, steps = self.legal, self.steps
        return legal if legal is not None and legal[steps.contexts, steps.actions].all() else None


def _legend(labels: np.ndarray) -> str:
    text = ", ".join(f"{place} {label}" for place, label in enumerate(labels))
    return text if len(text) <= 80 else f"{text[:60]}... #{zlib.crc32(text.encode()):x}"


def _space(labels: np.ndarray) -> spaces.Space[Any]:
    if is_text(labels):
        return spaces.Discrete(len(labels))
    if labels.dtype.kind == "f":
        return spaces.Box(float(labels[0]), float(labels[-1]), (), np.float64)
    return spaces.Discrete(int(labels[-1]) - int(labels[0]) + 1, start=int(labels[0]))
