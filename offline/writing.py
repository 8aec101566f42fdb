"""Writes played episodes as a log, so that the whole job can be rehearsed on a simulator."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ..agents import MonteCarloAgent, export
from ..core import InputError, Trajectory
from ..core.files import atomic_write
from .entries import guarded, plain_name, whole_if_so
from .reading import NEXT

RESERVED = re.compile(r"episode|step|action|probability|reward|terminated|truncated")


def write_log(path: str | Path, episodes: Iterable[Trajectory], agent: MonteCarloAgent) -> None:
    """Write episodes, such as those of `agent.play()`, to a .csv or a .parquet file.

    `agent` gives the spaces and the names of the observation's columns, which are those of its
    policy table. The columns `next_...` hold the observation after each step.
    """
    if (suffix := Path(path).suffix.lower()) not in (".csv", ".parquet"):
        raise InputError(f"Cannot write a log to {path}: end its name in .csv or in .parquet.")
    names = export.names(agent).axes
    names = [f"{name}_observed" if RESERVED.fullmatch(plain_name(name)) else name for name in names]
    tables = [_table(number, episode, agent, names) for number, episode in enumerate(episodes)]
    if not tables or any(table.keys() != tables[0].keys() for table in tables):
        raise InputError("A log needs episodes, all with probabilities and masks or all without.")
    frame = pd.DataFrame(
        {name: whole_if_so(np.concatenate([it[name] for it in tables])) for name in tables[0]}
    )
    if suffix == ".csv":
        with atomic_write(path) as file:
            frame.rename(columns=guarded).to_csv(file, index=False, lineterminator="\n")
        return
    import duckdb

    with atomic_write(path) as file, duckdb.connect() as connection:
        connection.from_df(frame).write_parquet(file.name, use_tmp_file=False)


def _table(
    number: int, episode: Trajectory, agent: MonteCarloAgent, names: list[str]
) -> dict[str, np.ndarray]:
    actions, length = agent.actions, len(episode)
    seen = np.array([agent.task.axes.flatten(observation) for observation in episode.observations])
    if not length or len(seen) != length + 1 or np.shape(episode.rewards) != (length,):
        raise InputError(f"Episode {number} needs T actions, T rewards and T + 1 observations.")
    done = np.array([actions.axes.flatten(action) for action in episode.actions]).T
    last = np.arange(length) == length - 1
    table = {"episode": np.full(length, number), "step": np.arange(length)}
    table |= dict(zip(names, seen[:-1].T, strict=True))
    table |= {"action" if len(done) == 1 else f"action_{i}": it for i, it in enumerate(done)}
    if episode.probabilities is not None:
        table["probability"] = np.asarray(episode.probabilities, float)
    table["reward"] = np.asarray(episode.rewards, float)
    table |= {"terminated": last & episode.terminated, "truncated": last & episode.truncated}
    if episode.masks is not None:
        rows = [whole_if_so(actions.row(action)).tolist() for action in range(actions.count)]
        texts = np.array([" ".join(map(str, row)) for row in rows])
        legal = ["|".join(texts[actions.mask(mask)]) for mask in episode.masks[:length]]
        table["legal_actions"] = np.array(legal, object)
    return table | {NEXT + name: it for name, it in zip(names, seen[1:].T, strict=True)}
