"""The policy as it was after 1, 2, 5, 10, 20, ... episodes: its cells, values and counts."""

import contextlib
import copy
import json
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...agents import MonteCarloAgent
from ...agents.checkpoint.state import Decoder, Encoder
from ...core import CheckpointError
from ...core.files import atomic_write

LADDER = [step * 10**power for power in range(17) for step in (1, 2, 5)]
MOST, MAX_BYTES = 20, 2**24
"""The latest so many are kept, unless each is larger than this before it is compressed."""


def next_after(episodes: int) -> int:
    return next(rung for rung in LADDER if rung > episodes)


def take(agent: MonteCarloAgent, folder: Path) -> None:
    """If one is due."""
    if agent.episodes not in LADDER:
        return
    with contextlib.suppress(CheckpointError):  # The run's own checkpoint will say why.
        encoder = Encoder()
        state = encoder.encode(_policy(agent), "the policy")
        text = np.frombuffer(json.dumps(state).encode(), np.uint8)
        if sum(array.nbytes for array in (text, *encoder.arrays)) <= MAX_BYTES:
            folder.mkdir(exist_ok=True)
            with atomic_write(folder / f"{agent.episodes}.npz") as file:
                np.savez_compressed(file, text, *encoder.arrays)
    for rung in LADDER[: LADDER.index(agent.episodes) + 1][:-MOST]:
        (folder / f"{rung}.npz").unlink(missing_ok=True)


def replay(agent: MonteCarloAgent, folder: Path) -> Iterator[tuple[int, MonteCarloAgent]]:
    """One copy of the agent, which is filled with each earlier policy in turn."""
    past = None
    for rung in LADDER:
        if rung < agent.episodes and (file := folder / f"{rung}.npz").is_file():
            past = past or copy.deepcopy(agent)
            try:
                with np.load(file, allow_pickle=False) as saved:
                    text, *arrays = saved.values()
                Decoder(arrays).decode(json.loads(text.tobytes()), _policy(past))
            except (OSError, EOFError, ValueError, LookupError, zipfile.BadZipFile, zlib.error):
                warnings.warn(f"{file} is damaged, and is left out.", stacklevel=2)
                continue
            yield rung, past


def _policy(agent: MonteCarloAgent) -> list[object]:
    return [agent.table.values, agent.table.counts, agent.table.visits, agent.discretizer]
