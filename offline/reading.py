"""From a table of steps to a log, refusing what no log can hold."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ..core import InputError
from ..core.arrays import Bools, Floats, Ints
from .entries import key, plain_name
from .episodes import Episodes
from .log import Log, is_text
from .minari import read_minari
from .numbering import combined, numbered
from .sheets import Sheet
from .steps import Steps

MAX_ACTIONS = 10_000
MAX_PAIRS = 50_000_000
"""Of distinct observations and actions: a policy has a probability for each."""
OBSERVATION = re.compile(r"(observation|state|axis)(_\d+)?")
ACTION = re.compile(r"action(_\d+)?")
NEXT = "next_"


def read_log(
    source: Any,
    observation: str | Sequence[str] | None = None,
    *,
    episode: str | None = "episode",
    step: str | None = "step",
    action: str | Sequence[str] = "action",
    reward: str = "reward",
    probability: str | None = "probability",
    terminated: str | None = "terminated",
    truncated: str | None = "truncated",
    legal: str | None = "legal_actions",
    actions: Sequence[Any] | None = None,
) -> Log:
    """Read a log with a row for each decision.

    Args:
        source: a CSV or Parquet file, a pandas DataFrame, or a Minari data set's folder.
        observation: the columns that the decision was based on. With one, an observation is that
            value; with several, a tuple. By default `state` or `observation`, and any column NAME
            that has a `next_NAME` beside it.
        episode: tells the episodes apart. With None an episode runs to a row that is terminated
            or truncated or, if neither column is there, each row is one.
        step: orders an episode's rows, by number or ISO date. Without it they stand in order.
        action, reward: what was done, and what followed.
        probability: the chance that this action had, when it was chosen.
        terminated, truncated: true on the row after which the episode ended, or was cut short.
        legal: the actions that were allowed, separated by `|`.
        actions: all the actions, in the order in which a policy gives their probabilities. By
            default those in the log, sorted.

    A column from `step` on, but for `action` and `reward`, may be missing under its usual name.
    """
    if isinstance(source, str | Path) and Path(source).is_dir():
        frame, axes, declared = read_minari(Path(source))
        try:
            log = read_log(frame, actions=declared if actions is None else actions)
        except InputError as error:
            raise InputError(str(error).replace("The DataFrame", str(source))) from None
        return attrs.evolve(log, axes=axes)

    seen, done = _names(observation), _names(action)
    needed = [*seen, *done, reward, *_names(episode)]
    optional = {
        "step": step,
        "probability": probability,
        "terminated": terminated,
        "truncated": truncated,
        "legal_actions": legal,
    }
    named = {plain_name(name) for name in [*needed, *optional.values()] if name}

    def wanted(name: str, header: list[str]) -> bool:
        own = {name, name.removeprefix(NEXT)}
        usual = observation is None and any(_observed(it, header) for it in own)
        return bool(own & named or usual or ACTION.fullmatch(name))

    sheet = Sheet.read(source, needed, wanted)
    step, probability, terminated, truncated, legal = (
        None if name == usual and not sheet.has(usual) else name for usual, name in optional.items()
    )
    if action == "action" and not sheet.has("action"):
        done = [name for name in sheet.header if ACTION.fullmatch(plain_name(name))] or done
    for name in [*done, reward]:
        sheet.column(name)
    if observation is None:
        header = list(map(plain_name, sheet.header))
        seen = [name for name in header if name not in named and _observed(name, header)]
    if observation is None and not seen:
        others = [name for name in sheet.header if name and plain_name(name) not in named]
        raise InputError(
            f"Say which columns of {sheet.title} make the observation, with observation= or "
            f"--observation. It has {others}."
        )

    episodes = Episodes.of(sheet, episode, step, terminated, truncated)
    taken, all_actions = _actions(sheet, done, actions)
    parts = [sheet.labels(name) for name in seen]
    masks = [_masks(sheet, legal, all_actions, taken)] if legal else []
    situations, codes = combined([places for places, _ in parts + masks], len(taken))
    if len(codes) * len(all_actions) > MAX_PAIRS:
        raise InputError(
            f"{sheet.title} has {len(codes):,} distinct observations and {len(all_actions):,} "
            f"actions, and the limit is {MAX_PAIRS:,} pairs. Round the observations, or use fewer."
        )
    chances = episodes.arranged(_probabilities(sheet, probability)) if probability else None
    steps, places = Steps.lay_out(
        episodes.lengths,
        episodes.truncated,
        episodes.arranged(situations.astype(np.int32)),
        episodes.arranged(taken.astype(np.int16)),
        episodes.arranged(sheet.numbers(reward)),
        chances,
    )
    labels = tuple(values for _, values in parts)
    allowed = masks[0][1][codes[:, -1]] if masks else None
    finals = _finals(sheet, seen, labels, episodes.last_rows)
    return Log(
        tuple(seen),
        labels,
        all_actions,
        codes,
        allowed,
        steps,
        places,
        finals,
        None,
        episodes.notes,
    )


def _names(given: str | Sequence[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(map(str, given))


def _observed(name: str, header: list[str]) -> bool:
    """Whether a column is part of the observation, when none is named."""
    return bool(OBSERVATION.fullmatch(name)) or NEXT + name in header


def _probabilities(sheet: Sheet, name: str) -> Floats:
    found = sheet.numbers(name)
    problem = "the probability of an action that was taken is above 0 and at most 1, not {}"
    sheet.refuse((found <= 0) | (found > 1 + 1e-9), name, problem)
    return found


def _actions(
    sheet: Sheet, names: list[str], declared: Sequence[Any] | None
) -> tuple[Ints, tuple[Any, ...]]:
    parts = [sheet.labels(name, strict=declared is None) for name in names]
    taken, codes = combined([places for places, _ in parts], len(sheet.frame))
    if len(codes) > MAX_ACTIONS:
        raise InputError(
            f"{sheet.title} has {len(codes):,} distinct actions, and the limit is {MAX_ACTIONS:,}. "
            "Group a continuous action into a few levels."
        )
    columns = [labels[code].tolist() for (_, labels), code in zip(parts, codes.T, strict=True)]
    found = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
    if declared is None:
        return taken, tuple(found)
    declared = [x.item() if isinstance(x, np.generic) else x for x in declared]
    places = {key(action): place for place, action in enumerate(declared)}
    if len(places) < len(declared):
        raise InputError(f"actions names an action twice: {declared}.")
    taken = np.array([places.get(key(action), -1) for action in found])[taken]
    sheet.refuse(taken < 0, names[0], f"{{}} is not one of the actions {declared}")
    return taken, tuple(declared)


def _masks(sheet: Sheet, name: str, actions: tuple[Any, ...], taken: Ints) -> tuple[Ints, Bools]:
    """Which of the distinct masks each row has, and those. A blank allows every action."""
    codes, texts = sheet.texts(name)
    keys = [key(action) for action in actions]
    listed = [{key(part.split(" ")) for part in text.split("|")} for text in texts]
    listed = [{*it, *map(key, text.split("|"))} for it, text in zip(listed, texts, strict=True)]
    masks = np.array([[action in it or it == {""} for action in keys] for it in listed])
    sheet.refuse(~masks[codes, taken], name, "the action that was taken is not among {}")
    masks, merged = np.unique(masks, axis=0, return_inverse=True)
    return numbered(merged.ravel()[codes])[0], masks


def _finals(
    sheet: Sheet, names: list[str], labels: tuple[np.ndarray, ...], last_rows: Ints
) -> Floats | None:
    if not (names and all(sheet.has(NEXT + name) for name in names)) or any(map(is_text, labels)):
        return None
    ends = attrs.evolve(sheet, frame=sheet.frame.iloc[last_rows])
    try:
        parts = [ends.labels(NEXT + name) for name in names]
        return np.column_stack([values[places] for places, values in parts]).astype(float)
    except ValueError:
        return None  # Many logs leave it blank after an episode's end.
