"""Asks a policy, of whatever kind, what it would do in each of a log's situations."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..agents import MonteCarloAgent
from ..core.arrays import Floats
from ..core.errors import InputError, unknown_name_error
from .entries import key, plain_name, spelling
from .log import Log, is_text
from .policy_tables import read_policy

Progress = Callable[[int, int], object]
TOLERANCE = 0.011
"""Probabilities may be rounded, as in 0.33, 0.33, 0.33."""


def ask(log: Log, policy: Any, progress: Progress | None = None) -> Floats:
    """A row of probabilities for each situation. The last column is for actions not in the log."""
    if isinstance(policy, MonteCarloAgent):
        answers = _of_agent(log, policy)
    elif isinstance(policy, str | Path | pd.DataFrame):
        answers = read_policy(log, policy)
    elif callable(policy):
        answers = _of_function(log, policy)
    else:
        raise InputError(
            "A policy is an agent, a table, or a function from an observation to an action or to "
            f"probabilities, not a {type(policy).__name__}."
        )
    reader, target = _Reader(log), np.zeros((len(log.codes), len(log.actions) + 1))
    for situation, answer in enumerate(answers):
        try:
            reader.write(answer, target[situation])
        except InputError as error:
            raise InputError(f"The policy, at {log.name(situation)}: {error}") from None
        if progress and situation % 1024 == 0:
            progress(situation, len(target))
    return target


def _of_function(log: Log, policy: Callable[..., Any]) -> Iterator[Any]:
    if log.legal is not None and "action_mask" in inspect.signature(policy).parameters:
        pairs = zip(log.observations(), log.legal, strict=True)
        return (policy(observation, action_mask=mask.copy()) for observation, mask in pairs)
    return map(policy, log.observations())


def _of_agent(log: Log, agent: MonteCarloAgent) -> Iterator[Any]:
    """Its greedy action. Text means nothing to an agent unless it was made for this log."""
    axes, actions, settings = agent.task.axes, agent.actions, agent.settings
    ours, theirs = (list(map(plain_name, it or ())) for it in (log.axis_names, settings.axis_names))
    rows = log.flat
    if len(axes) != rows.shape[1]:
        raise InputError(
            f"The agent's observations have {len(axes)} parts, and the log's are {log.columns}."
        )
    if any(map(is_text, log.labels)) and ours != theirs and axes.space is not log.observation_space:
        raise InputError(
            "The log's observations hold text, which this agent does not know. Make it with "
            "log.agent(), or give a function that translates an observation for it."
        )
    if theirs and sorted(ours) == sorted(theirs):
        rows = rows[:, [ours.index(name) for name in theirs]]
    elif any(name in theirs and name != other for name, other in zip(ours, theirs, strict=False)):
        raise InputError(f"Give the log's columns {ours} in the order of the agent's: {theirs}.")

    logged = {key(action): place for place, action in enumerate(log.actions)}
    labels: list[Any] = [key(actions.row(number)) for number in range(actions.count)]
    if actions.axes.space is log.action_space:
        labels = list(log.actions)
    elif settings.action_names and not logged.keys().isdisjoint(map(key, settings.action_names)):
        labels = list(settings.action_names)
    places = np.array([logged.get(key(label), -1) for label in labels])
    for situation, row in enumerate(np.ascontiguousarray(rows)):
        legal = log.legal
        mask = np.ones(actions.count, bool) if legal is None else legal[situation, places]
        mask = mask if legal is None or legal[situation].all() else mask & (places >= 0)
        yield {labels[agent.greedy_at(row, mask if mask.any() else ~mask)]: 1.0}


@attrs.define
class _Reader:
    """Turns one answer into probabilities."""

    log: Log
    places: dict[Hashable, int] = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.places = {key(action): place for place, action in enumerate(self.log.actions)}

    def write(self, answer: Any, out: Floats) -> None:
        if isinstance(answer, Mapping | pd.Series) and not self.is_action(answer):
            places, chances = [self.place(a) for a, _ in answer.items()], dict(answer).values()
        elif self.is_action(answer):
            out[self.place(answer)] = 1
            return
        else:
            places, chances = self.listed(len(answer)), answer
        try:
            np.add.at(out, places, chances := np.array(list(chances), float))
        except (TypeError, ValueError):
            chances = np.full(1, np.nan)
        if not ((chances >= 0).all() and abs(chances.sum() - 1) <= TOLERANCE):
            raise InputError(f"probabilities must be 0 or more and sum to 1, not {answer!r}.")
        out /= out.sum()

    def is_action(self, answer: Any) -> bool:
        first = self.log.actions[0]
        parts = len(first) if isinstance(first, tuple) else 1
        if isinstance(answer, Mapping | pd.Series):  # An action of a Dict space has named parts.
            names = [name for name, _ in answer.items()]
            return parts > 1 and all(
                isinstance(x, str) and key(x) not in self.places for x in names
            )
        if not isinstance(answer, list | tuple | np.ndarray) or getattr(answer, "ndim", 1) == 0:
            return True
        return np.size(answer) == parts and (len(self.places) > 1 or key(answer) != 1)

    def place(self, action: Any) -> int:
        """Of an action; the last place for one that the log never shows."""
        if (place := self.places.get(found := key(action))) is not None:
            return place
        first, texts = key(self.log.actions[0]), [a for a in self.places if isinstance(a, str)]
        if isinstance(found, str):
            alike = bool(texts) and spelling(found) not in map(spelling, texts)
        elif isinstance(found, tuple):
            alike = isinstance(first, tuple) and len(first) == len(found)
        else:
            alike = any(isinstance(a, Real) for a in self.places) and isinstance(found, Real)
        if not (alike and found == found) and action is not ...:
            raise unknown_name_error("action", action, map(str, self.log.actions))
        return len(self.places)

    def listed(self, count: int) -> list[int]:
        """The places of a plain list: one for each of the log's actions, or for 0, 1, 2, ..."""
        if count == len(self.places):
            return list(range(count))
        if all(isinstance(a, int) and 0 <= a < count for a in self.places):
            return [self.places.get(action, len(self.places)) for action in range(count)]
        raise InputError(
            f"it gave {count} probabilities, and the log's actions are {list(self.log.actions)}. "
            "Give a dictionary from action to probability, or name them all with actions=."
        )
