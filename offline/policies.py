"""Asks a policy, of whatever kind, for its probabilities in each of a log's contexts."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gymnasium.spaces import Dict

from ..agents import MonteCarloAgent, normalization_of, readable
from ..agents.rollouts import FunctionPolicy
from ..core import Floats, InputError, unknown_name_error
from ..support.tabular.parsing import normalize_spelling
from .labels import as_hashable, by_value, is_text
from .log import Log
from .matching import UNKNOWN_ACTION, match_actions, match_columns
from .policy_tables import read_policy_table

Policy = MonteCarloAgent | Callable[..., Any] | str | Path | pd.DataFrame
Progress = Callable[[int, int], object]
"""Called with (done, total)."""
TOLERANCE = 0.011
"""Probabilities may be rounded, as in 0.33, 0.33, 0.33."""


def target_probabilities(log: Log, policy: Policy, progress: Progress | None = None) -> Floats:
    """Returns `[context, action]`, with a last column for all actions that the log lacks."""
    if isinstance(policy, MonteCarloAgent):
        answers = _ask_agent(log, policy)
    elif isinstance(policy, str | Path | pd.DataFrame):
        answers = read_policy_table(log, policy)
    elif callable(policy):
        masks = itertools.repeat(None) if log.legal is None else log.legal.copy()
        answers = map(FunctionPolicy(policy).ask, log.observations(), masks)
    else:
        raise InputError(
            "A policy is an agent, a table, or a function from an observation to an action or to "
            f"probabilities, not a {type(policy).__name__}."
        )
    target = np.zeros((len(log.codes), len(log.actions) + 1))
    for context, answer in enumerate(answers):
        try:
            _write_answer(log, answer, target[context])
        except InputError as error:
            raise InputError(f"The policy, at {log.describe(context)}: {error}") from None
        if progress and context % 1024 == 0:
            progress(context, len(target))
    return target


def _ask_agent(log: Log, agent: MonteCarloAgent) -> Iterator[Any]:
    """Yields the action that `agent.act` takes in each context, as the log would write it."""
    axes, actions, called = agent.task.axes, agent.actions, readable.names(agent)
    if len(axes) != log.flat.shape[1]:
        raise InputError(
            f"The agent's observations have {len(axes)} parts, and the log's are {log.columns}."
        )
    places = match_columns(called.axes, log.axis_names)
    if any(map(is_text, log.labels)) and -1 in places and axes.space is not log.observation_space:
        raise InputError(
            "The log's observations hold text, which this agent does not know. Make it with "
            "log.agent(), or give a function that translates an observation for it."
        )
    if -1 in places and any(place not in (-1, axis) for axis, place in enumerate(places)):
        raise InputError(
            f"Give the log's columns {log.axis_names} in the order of the agent's: {called.axes}."
        )
    rows = log.flat if -1 in places else log.flat[:, places]
    rows = np.ascontiguousarray(normalization_of(agent.env).apply(rows))

    labels = list(log.actions)
    if actions.axes.space is not log.action_space:
        elements = [actions.row(number) for number in range(actions.count)]
        labels = match_actions(log, elements, called.actions if called.labelled else None)
    legal = np.ones((len(rows), actions.count), bool)
    if log.masks is not None:
        legal &= log.masks[:, list(map(log.action_index.find, labels))]
    if isinstance(axes.space, Dict):  # It may hold a mask of its own.
        legal &= readable.decisions_at(agent, rows).legal
    legal[~legal.any(axis=1)] = True
    return ({labels[agent.greedy_at(*pair)]: 1.0} for pair in zip(rows, legal, strict=True))


def _write_answer(log: Log, answer: Any, out: Floats) -> None:
    """Turns an action, or a dictionary or a list of probabilities, into a row of probabilities."""
    if isinstance(answer, Mapping | pd.Series):
        given = dict(answer.items())
        if (action := _dictionary_as_action(log, given)) is not None:
            given = {action: 1.0}
        places, probabilities = [_action_index(log, action) for action in given], given.values()
    elif _is_action(log, answer):
        out[_action_index(log, answer)] = 1
        return
    else:
        places, probabilities = _listed_indices(log, len(answer)), answer
    if (distribution := _as_distribution(probabilities)) is None:
        raise InputError(f"probabilities must be 0 or more and sum to 1, not {answer!r}.")
    np.add.at(out, places, distribution)
    out /= out.sum()


def _as_distribution(probabilities: Iterable[Any]) -> Floats | None:
    try:
        row = np.array(list(probabilities), float)
    except (TypeError, ValueError):
        return None
    return row if row.ndim == 1 and (row >= 0).all() and abs(row.sum() - 1) <= TOLERANCE else None


def _dictionary_as_action(log: Log, answer: dict[Any, Any]) -> object:
    """Returns the action whose parts a dictionary names, or None if its keys are actions."""
    if log.action_keys:
        named = answer.keys() == set(log.action_keys)
        return as_hashable([answer[key] for key in log.action_keys]) if named else None
    several = isinstance(log.action_index.labels[0], tuple)
    named = all(isinstance(key, str) and log.action_index.find(key) < 0 for key in answer)
    return as_hashable(answer) if several and named else None


def _is_action(log: Log, answer: Any) -> bool:
    """Whether an answer that is no dictionary is an action, and not a list of probabilities."""
    if not isinstance(answer, list | tuple | np.ndarray) or getattr(answer, "ndim", 1) == 0:
        return True
    actions, flat = log.action_index.labels, as_hashable(answer)
    if not isinstance(flat, tuple):
        return not isinstance(actions[0], tuple) and (len(actions) > 1 or flat != 1)
    if not isinstance(actions[0], tuple) or len(flat) != len(actions[0]):
        return False
    if len(flat) != len(actions) or log.action_index.find(flat) >= 0:
        return True
    if (row := _as_distribution(flat)) is None or not (row % 1).any():
        return True
    if any(isinstance(part, float) and part % 1 for it in actions for part in it):  # pyright: ignore
        raise InputError(
            f"{answer!r} may be an action or probabilities. Give a dictionary from action to "
            "probability."
        )
    return False


def _action_index(log: Log, action: object) -> int:
    """Returns an action's index, or -1 if the log lacks it. Raises for a typo or a wrong type."""
    if action is UNKNOWN_ACTION:
        return -1
    if (place := log.action_index.find(action)) >= 0:
        return place
    given, logged = by_value(as_hashable(action)), log.action_index.labels
    if isinstance(given, str):
        spellings = [normalize_spelling(it) for it in logged if isinstance(it, str)]
        plausible = bool(spellings) and normalize_spelling(given) not in spellings
    elif isinstance(given, tuple):
        plausible = isinstance(logged[0], tuple) and len(logged[0]) == len(given)
    else:
        numeric = any(isinstance(by_value(it), Real) for it in logged)
        plausible = numeric and isinstance(given, Real) and given == given
    if not plausible:
        raise unknown_name_error("action", action, map(str, log.actions))
    return -1


def _listed_indices(log: Log, count: int) -> list[int]:
    """Returns the action index of each entry in a list of probabilities.

    The list has an entry for each of the log's actions, or else for the actions 0, 1, 2, ...
    """
    if count == len(log.actions):
        return list(range(count))
    if all(isinstance(action, int) and 0 <= action < count for action in log.actions):
        return list(map(log.action_index.find, range(count)))
    raise InputError(
        f"it gave {count} probabilities, and the log's actions are {list(log.actions)}. "
        "Give a dictionary from action to probability, or name them all with actions=."
    )
