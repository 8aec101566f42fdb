"""`write_log`: writes played episodes as a log, to try offline evaluation on a simulator."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ..agents import MonteCarloAgent, normalization_of, readable
from ..core import InputError, Trajectory
from ..support import outputs
from ..support.tabular.columns import as_integers_if_whole
from ..support.tabular.parsing import escape_text
from ..support.tabular.reader import require_pyarrow
from .actions import format_masks
from .schema import ACTION


def write_log(path: str | Path, episodes: Iterable[Trajectory], agent: MonteCarloAgent) -> None:
    """Writes episodes as a log that `read_log` reads with no further arguments.

    Args:
        path: a .csv or a .parquet file, which is written atomically.
        episodes: the trajectories, such as those of `agent.play()`.
        agent: gives the spaces, and the names of the columns, which are those of its policy table.
            `NormalizeObservation` is undone with its present statistics, so play after those have
            settled.

    Raises:
        InputError: the path has another suffix, a file that this function did not write would be
            replaced, or the episodes are malformed or differ in kind.
    """
    if is_parquet := Path(path).suffix.lower() == ".parquet":
        require_pyarrow(path)
    names = [
        f"{name}_observed" if name.startswith("next_") or ACTION.fullmatch(name) else name
        for name in readable.axis_columns(agent)
    ]
    episodes = list(episodes)
    if len({(it.probabilities is None, it.masks is None) for it in episodes}) != 1:
        raise InputError("A log needs episodes, all with probabilities and masks or all without.")
    frame = _as_frame(episodes, agent, names)
    with outputs.LOG.write(path) as file:
        if is_parquet:
            from pyarrow import Table, parquet

            table = Table.from_pandas(frame, preserve_index=False)
            parquet.write_table(table.replace_schema_metadata({"kind": "montecontrol log"}), file)
        else:
            outputs.write_marked_csv(frame, file, "terminated")


def _as_frame(episodes: list[Trajectory], agent: MonteCarloAgent, names: list[str]) -> pd.DataFrame:
    actions, lengths = agent.actions, np.array([len(episode) for episode in episodes])
    for number, (it, length) in enumerate(zip(episodes, lengths, strict=True)):
        if not length or len(it.observations) != length + 1 or np.shape(it.rewards) != (length,):
            raise InputError(f"Episode {number} needs T actions, T rewards and T + 1 observations.")
    rows = np.array([agent.task.axes.flatten(x) for it in episodes for x in it.observations])
    rows = normalization_of(agent.env).undo(rows)
    taken = [action for episode in episodes for action in episode.actions]
    parts = np.array(list(map(actions.axes.flatten, taken))).T
    numbers = np.arange(len(episodes)).repeat(lengths)
    places = np.arange(len(taken)) + numbers  # In `rows`, which has one more for each episode.
    steps = np.arange(len(taken)) - (lengths.cumsum() - lengths)[numbers]
    is_last = steps == lengths[numbers] - 1

    table = {"episode": numbers, "step": steps} | dict(zip(names, rows[places].T, strict=True))
    table |= {"action" if len(parts) == 1 else f"action_{i}": it for i, it in enumerate(parts)}
    if (called := readable.names(agent)).labelled:
        labels = np.array(list(map(escape_text, called.actions)), object)
        table["action_name"] = labels[list(map(actions.nearest, taken))]
    if episodes[0].probabilities is not None:
        table["probability"] = np.concatenate([np.asarray(it.probabilities) for it in episodes])
    table["reward"] = np.concatenate([np.asarray(it.rewards, float) for it in episodes])
    table["terminated"] = is_last & np.array([bool(it.terminated) for it in episodes])[numbers]
    table["truncated"] = is_last & np.array([bool(it.truncated) for it in episodes])[numbers]
    if episodes[0].masks is not None:
        masks = [mask for it in episodes if it.masks is not None for mask in it.masks[: len(it)]]
        legal = format_masks(actions, list(map(actions.mask, masks)))
        table["legal_actions"] = np.array(list(map(escape_text, legal)), object)
    table |= {f"next_{name}": it for name, it in zip(names, rows[places + 1].T, strict=True)}
    return pd.DataFrame({name: as_integers_if_whole(column) for name, column in table.items()})
