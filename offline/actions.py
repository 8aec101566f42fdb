"""Reads a log's actions and legal actions, and writes legal actions in the same form."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import Actions, Bools, InputError, Ints
from ..support.tabular.columns import DataColumn, as_integers_if_whole, factorize_rows
from ..support.tabular.parsing import normalize_spelling, parse_flag
from ..support.text import plain
from .labels import LabelIndex

MAX_ACTIONS = 10_000


def read_actions(
    columns: list[DataColumn], legal: DataColumn | None, declared: Sequence[Any] | None
) -> tuple[Ints, tuple[Any, ...]]:
    """Returns each row's index into the actions, and the actions themselves.

    Unless `declared`, the actions are those that were taken or legal, sorted. One-hot actions keep
    the order of their columns.
    """
    parts = [column.labels(check_spelling=declared is None) for column in columns]
    taken, rows = factorize_rows([part.codes for part in parts], len(columns[0]))
    if len(rows) > MAX_ACTIONS:
        raise InputError(
            f"{columns[0].title} has {len(rows):,} distinct actions, and the limit is "
            f"{MAX_ACTIONS:,}. Group a continuous action into a few levels."
        )
    values = [part.values[codes].tolist() for part, codes in zip(parts, rows.T, strict=True)]
    logged = values[0] if len(values) == 1 else list(zip(*values, strict=True))
    if declared is None:
        actions = sorted(logged + (_only_legal(legal, logged) if legal else []))
        if len(parts) > 1 and all(set(action) == {0, 1} and sum(action) == 1 for action in actions):
            actions = list(map(tuple, np.eye(len(parts), dtype=int).tolist()))
    else:
        actions = list(map(plain, declared))
    index = LabelIndex(actions)
    if len(set(index.labels)) < len(actions):
        raise InputError(f"actions names an action twice: {actions}.")
    if (places := np.array(list(map(index.find, logged)))).min() < 0:
        columns[0].refuse(places[taken] < 0, f"{{}} is not one of the actions {actions}")
    return places.astype(np.min_scalar_type(-len(actions) - 1))[taken], tuple(actions)


def read_masks(legal: DataColumn, actions: tuple[Any, ...]) -> tuple[Ints, Bools]:
    """Returns each row's index into the distinct masks, and the masks themselves.

    A mask's last flag is for all actions that the log does not name. A blank entry allows any.
    """
    (codes, texts), index = legal.texts(), LabelIndex(actions)
    places = {
        text: max(index.find(text), index.find(_parse_action(text, actions[0], legal)))
        for text in _listed_actions(texts)
    }
    masks = np.zeros((len(texts), len(actions) + 1), bool)
    for mask, text in zip(masks, texts, strict=True):
        mask[[places[part] for part in _listed_actions([text])] or slice(None)] = True
    unknown = masks[:, -1] & (texts != "")
    legal.refuse(unknown[codes], f"{{}} names what is not one of the actions {list(actions)}")
    masks[masks[:, :-1].all(axis=1), -1] = "" in texts  # A full list then equals a blank.
    masks, merged = np.unique(masks, axis=0, return_inverse=True)
    return merged.ravel()[codes], masks


def format_masks(actions: Actions, masks: Sequence[Bools]) -> np.ndarray:
    """Returns the entries of a column legal_actions, such as "0|2", or "0 1|1 1" for two axes."""
    rows = [as_integers_if_whole(actions.row(number)).tolist() for number in range(actions.count)]
    texts = np.array([" ".join(map(str, row)) for row in rows], object)
    return np.array(["|".join(texts[mask]) for mask in masks], object)


def _listed_actions(texts: Sequence[str] | np.ndarray) -> list[str]:
    parts = dict.fromkeys(part.strip() for text in texts for part in text.split("|"))
    return list(filter(None, parts))


def _parse_action(text: str, example: Any, legal: DataColumn) -> Any:
    """Returns one of the legal actions with the type of `example`, or None if it has another."""
    if isinstance(example, tuple):
        texts = text.split()
        parts = tuple(_parse_action(*pair, legal) for pair in zip(texts, example, strict=False))
        return parts if len(texts) == len(example) and None not in parts else None
    if isinstance(example, str):
        return text
    number = parse_flag(text, legal.decimal or ".")
    return None if not math.isfinite(number) else number if number % 1 else int(number)


def _only_legal(legal: DataColumn, logged: list[Any]) -> list[Any]:
    """The actions that were legal and never taken. A misspelt one is left for `read_masks`."""
    index, spellings = LabelIndex(logged), {normalize_spelling(str(action)) for action in logged}
    texts = [t for t in _listed_actions(legal.texts().values) if index.find(t) < 0]
    texts = [text for text in texts if normalize_spelling(text) not in spellings]
    found = {_parse_action(text, logged[0], legal) for text in texts} - {None}
    return [action for action in found if index.find(action) < 0]
