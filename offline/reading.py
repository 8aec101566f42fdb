"""`read_log`: from a table with a row for each decision to a `Log`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from ..core import Floats, InputError, Ints, one_of
from ..support.tabular.columns import Columns, DataColumn, factorize_rows
from ..support.tabular.reader import open_table
from .actions import read_actions, read_masks
from .episodes import Episodes
from .labels import is_text
from .log import Log
from .minari import read_minari
from .packed_steps import PackedSteps
from .schema import ACTION, Schema

MAX_PAIRS = 50_000_000
"""The limit on distinct observations times actions: a policy has a probability for each pair."""


def read_log(
    source: str | Path | pd.DataFrame,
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
    next_prefix: str | None = "next_",
    actions: Sequence[Any] | None = None,
    types: Mapping[str, Literal["number", "text", "vector"]] | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Log:
    """Reads a log with a row for each decision.

    The arguments from `observation` to `legal` name columns, whatever their capitals and spaces.
    `step`, `probability`, `terminated`, `truncated` and `legal` may be missing under their default
    names, and None leaves them unread.

    Args:
        source: a file of CSV or JSON lines (UTF-8, gzipped or not), a Parquet file, a DataFrame,
            or the folder of a Minari data set.
        observation: what the decision was based on. With one column, an observation is that value;
            with several, a tuple. A list in a cell is a tuple too. By default `state` or
            `observation`, and any column NAME that has a `next_NAME` beside it. Minari's are
            `observation_0` and so on, or the keys of a Dict.
        episode: tells the episodes apart, as written. With None, an episode runs to a row that ends
            it or, if no column says so, each row is one.
        step: orders an episode's rows, by number or ISO date. Without it they stand in order.
        action: what was done. Several columns, or a list in one, make a tuple.
        reward: the reward that followed the action.
        probability: the behaviour policy's probability of this action, above 0 and at most 1.
        terminated: true on the row that ends an episode. By default also `terminal`, `terminals`,
            `terminations` or `is_terminal`; or else `done`, `dones` or `is_last`, where the row is
            not truncated. An episode that it does not end is truncated.
        truncated: true on the row after which an episode was cut short. By default also `timeout`,
            `timeouts` or `truncations`.
        legal: the actions that were allowed, such as `hold|discount`. A blank allows all.
        next_prefix: starts the names of the columns that hold the observation after the step. They
            must agree with the episode's next row. None leaves them unread.
        actions: all the actions, in the order in which a policy gives their probabilities. By
            default those that were taken or legal, sorted.
        types: "number", "text" or "vector", for columns of the observation or the action. By
            default a column holds numbers if all its entries are, and no two, such as 7.1 and 7.10,
            would merge. "vector" reads lists that were written as text, such as "[1, 0]".
        decimal: the decimal mark. By default, the one that rewards and probabilities show.

    Returns:
        The log, for `evaluate_policy` and `improve`.

    Raises:
        InputError: a column is missing, an entry is bad or can be read in two ways, the rows do
            not form episodes, or the log is past a limit. The message names the row and column.
    """
    observed, acted = None if observation is None else _as_list(observation), _as_list(action)
    minari = None
    if isinstance(source, str | Path) and Path(source).is_dir():
        minari = read_minari(Path(source), observed, with_masks=legal is not None)
        table, observed = minari.table, minari.observation
        actions = minari.actions if actions is None and acted == ["action"] else actions
    else:
        table = open_table(source, [*(observed or ()), *acted, reward, episode])
    roles = {"episode": episode, "step": step, "reward": reward, "probability": probability}
    roles |= {"terminated": terminated, "truncated": truncated, "legal": legal}
    schema = Schema(table, observed, acted, roles, next_prefix)
    if decimal is not None:
        one_of("decimal mark", decimal, (".", ","))
    columns = table.read(schema.column_types(types or {}), decimal)
    log = _build_log(columns, schema, actions, refuse_illegal=not minari)
    return attrs.evolve(log, axes=minari.axes, action_keys=minari.action_keys) if minari else log


def _as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _build_log(
    columns: Columns, schema: Schema, declared_actions: Sequence[Any] | None, refuse_illegal: bool
) -> Log:
    roles = {role: columns[name] for role, name in schema.roles.items()}
    episodes, legal = Episodes(roles), roles.get("legal")
    acted = [part for name in schema.action for part in columns[name].parts()]
    taken, actions = read_actions(acted, legal, declared_actions)
    names, sizes, codes, labels, finals = [], [], [], [], []
    for name in schema.observation:
        parts, successor = columns[name].parts(), schema.next_observation.get(name)
        sizes.append(0 if parts[0] is columns[name] else len(parts))
        successors = iter(columns[successor].parts() if successor else ())
        for column in parts:
            found = column.labels()
            if (after := next(successors, None)) is not None:
                finals.append(episodes.read_next(column, after, found))
            names.append(column.name)
            codes.append(found.codes.astype(np.int32))
            labels.append(found.values)
    masks = None
    if legal:
        mask_codes, masks = read_masks(legal, actions)
        codes.append(mask_codes)
        if refuse_illegal:
            legal.refuse(~masks[mask_codes, taken], "the action that was taken is not among {}")
    contexts, context_codes = factorize_rows(codes, len(taken))
    if len(context_codes) * len(actions) > MAX_PAIRS:
        raise InputError(
            f"{acted[0].title} has {len(context_codes):,} distinct observations and "
            f"{len(actions):,} actions, and the limit is {MAX_PAIRS:,} pairs. Round the "
            "observations, or use fewer."
        )
    rows = [contexts.astype(np.int32), taken, roles["reward"].numbers()]
    rows += [_read_probabilities(roles["probability"])] if "probability" in roles else []
    rows = [column[episodes.order] for column in rows]
    steps, places = PackedSteps.pack(episodes.lengths, episodes.truncated, rows)
    # Many logs leave the next observation blank after an episode's end.
    has_finals = 0 < len(finals) == len(labels) and np.isfinite(finals).all()
    has_finals &= not any(map(is_text, labels))
    numbered_parts = all(map(ACTION.fullmatch, schema.action))
    named_parts = len(schema.action) == len(acted) > 1 and not numbered_parts
    return Log(
        columns=tuple(names),
        vector_sizes=tuple(sizes),
        labels=tuple(labels),
        actions=actions,
        codes=context_codes.astype(np.int64),
        masks=None if masks is None else masks[context_codes[:, -1]],
        steps=steps,
        places=places,
        final_observations=np.transpose(finals) if has_finals else None,
        action_names=_name_actions(roles["action_name"], taken) if "action_name" in roles else {},
        action_keys=tuple(schema.action) if named_parts else (),
        notes=episodes.notes,
    )


def _read_probabilities(column: DataColumn) -> Floats:
    probabilities = column.numbers()
    problem = "the probability of an action that was taken is above 0 and at most 1, not {}"
    column.refuse((probabilities <= 0) | (probabilities > 1 + 1e-9), problem)
    return probabilities


def _name_actions(column: DataColumn, taken: Ints) -> dict[str, int]:
    """Returns the place of the action that each name stands for, if they pair one to one."""
    codes, names = column.texts()
    pairs = factorize_rows([codes, taken], len(taken)).values.tolist()
    paired = len(pairs) == len(names) == len({action for _, action in pairs})
    return {str(names[code]): action for code, action in pairs} if paired else {}
