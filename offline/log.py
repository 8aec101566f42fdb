"""A log of past decisions, in its owner's own words."""

import zlib
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from gymnasium import spaces

from ..agents import MonteCarloAgent
from ..core import Axes, InputError, Trajectory
from ..core.arrays import Bools, Floats, Ints
from .entries import key
from .steps import Steps

SAMPLE = 5000
"""So many observations are shown to a discretizer that looks before it learns."""


@attrs.frozen(eq=False, repr=False, slots=False)
class Log:
    """What `read_log` gives."""

    columns: tuple[str, ...]
    """The names of the parts of an observation."""
    labels: tuple[np.ndarray, ...]
    """The distinct values of each of them, in order."""
    actions: tuple[Any, ...]
    """The distinct actions, in order. A policy's probabilities come in this order."""
    codes: Ints
    """For each situation (an observation with its legal actions), its place in each `labels`."""
    legal: Bools | None
    """For each situation and action, if the log says which are legal."""
    steps: Steps
    places: Ints
    """Where `steps` keeps each episode."""
    finals: Floats | None = None
    """The flattened observation after each episode's last step, if the log has it."""
    axes: Axes | None = None
    """Of the observation space, if the log declares one."""
    notes: tuple[str, ...] = ()

    @property
    def episodes(self) -> int:
        return self.steps.episodes

    @property
    def rows(self) -> int:
        return len(self.steps.rewards)

    def __repr__(self) -> str:
        chances = "without" if self.steps.probabilities is None else "with"
        return (
            f"Log({self.episodes:,} episodes, {self.rows:,} rows, {len(self.codes):,} observations "
            f"of {list(self.columns)}, {len(self.actions):,} actions, {chances} probabilities)"
        )

    def observations(self) -> Iterator[Any]:
        """That of each situation, as a policy gets it."""
        if self.axes:
            return map(self.axes.unflatten, self.flat)
        parts = [labels[codes].tolist() for labels, codes in self._parts()]
        return iter(parts[0] if len(parts) == 1 else zip(*parts, strict=True) if parts else [()])

    def name(self, situation: Any) -> str:
        """What messages call a situation."""
        parts = zip(self.columns, self.labels, self.codes[situation], strict=False)
        return ", ".join(f"{name} = {labels[code]}" for name, labels, code in parts) or "every step"

    @cached_property
    def flat(self) -> Floats:
        """The observation of each situation as numbers. Text stands as its place in `labels`."""
        parts = [codes if is_text(labels) else labels[codes] for labels, codes in self._parts()]
        return np.column_stack(parts or [0]).astype(float)

    def flatten(self, observation: Any) -> Floats:
        """An observation as a row of `flat`; -1 for text that the log never shows."""
        if self.axes:
            return self.axes.flatten(observation)
        several = isinstance(observation, tuple | list) or np.ndim(observation) > 0
        parts = list(observation) if several else [observation]
        try:
            row = [
                part if places is None else places.get(key(part), -1)
                for part, places in zip(parts, self._text_places, strict=True)
            ]
            return np.array(row or [0], float).ravel()
        except (TypeError, ValueError):
            raise InputError(
                f"{observation!r} is not an observation of {list(self.columns)}."
            ) from None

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
        """Of `observation_space`. One for text says what its numbers stand for."""
        pairs = zip(self.columns, self.labels, strict=True)
        return [
            f"{name} ({_legend(labels)})" if is_text(labels) else name for name, labels in pairs
        ]

    def encode(self, observation: Any) -> Any:
        """An observation in the log's own words, as an element of `observation_space`."""
        return Axes.of(self.observation_space).unflatten(self.flatten(observation))

    def agent(self, **arguments: Any) -> MonteCarloAgent:
        """A new agent with the log's spaces and names, ready to `learn(log.trajectories())`."""
        rows = self.flat[self.steps.situations[:: 1 + self.rows // SAMPLE]]
        ours = {
            "axis_names": self.axis_names or None,
            "action_names": list(map(str, self.actions)),
            "masks": self.legal is not None or None,
            "sample": list(map(Axes.of(self.observation_space).unflatten, rows)),
        }
        return MonteCarloAgent.for_spaces(
            self.observation_space, self.action_space, **(ours | arguments)
        )

    def trajectories(self) -> Iterator[Trajectory]:
        """The episodes, in elements of `observation_space` and `action_space`.

        Where the log does not show what followed a truncated episode, its last row serves as that.
        """
        steps, axes, start = self.steps, Axes.of(self.observation_space), self.action_space.start
        for episode, place in enumerate(self.places.tolist()):
            rows, cut = steps.offsets[: steps.lengths[place]] + place, bool(steps.truncated[place])
            seen = self.flat[steps.situations[rows]]
            if self.finals is None and cut:
                rows = rows[:-1]
            else:
                seen = [*seen, seen[-1] if self.finals is None else self.finals[episode]]
            if len(rows):
                yield Trajectory(
                    [axes.unflatten(row) for row in seen],
                    (steps.actions[rows] + start).tolist(),
                    steps.rewards[rows],
                    terminated=not cut,
                    truncated=cut,
                    masks=None if self.legal is None else self.legal[steps.situations[rows]],
                    probabilities=None
                    if steps.probabilities is None
                    else steps.probabilities[rows],
                )

    def _parts(self) -> Iterator[tuple[np.ndarray, Ints]]:
        return zip(self.labels, self.codes.T, strict=False)

    @cached_property
    def _text_places(self) -> list[dict[Hashable, int] | None]:
        return [
            {key(text): place for place, text in enumerate(labels)} if is_text(labels) else None
            for labels in self.labels
        ]


def is_text(labels: np.ndarray) -> bool:
    return labels.dtype.kind not in "biuf"


def _legend(labels: np.ndarray) -> str:
    text = ", ".join(f"{place} {label}" for place, label in enumerate(labels))
    return text if len(text) <= 80 else f"{text[:60]}... #{zlib.crc32(text.encode()):x}"


def _space(labels: np.ndarray) -> spaces.Space[Any]:
    if is_text(labels):
        return spaces.Discrete(len(labels))
    if labels.dtype.kind == "f":
        return spaces.Box(float(labels[0]), float(labels[-1]), (), np.float64)
    return spaces.Discrete(int(labels[-1]) - int(labels[0]) + 1, start=int(labels[0]))
