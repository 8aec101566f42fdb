"""The policy as it was after 1, 2, 5, 10, 20, ... episodes: its cells, values and counts."""

import contextlib
import copy
import warnings
from collections.abc import Iterator
from pathlib import Path

from ...agents import MonteCarloAgent
from ...core import CheckpointError
from ...support.files import atomic_write

FOLDER = "snapshots"
MILESTONES = [step * 10**power for power in range(17) for step in (1, 2, 5)]
MAX_KEPT, MAX_BYTES = 20, 2**24
"""How many of the latest snapshots are kept, and the largest size of one before compression."""


def next_due(episodes: int) -> int:
    return next(milestone for milestone in MILESTONES if milestone > episodes)


def is_due(agent: MonteCarloAgent) -> bool:
    """Whether the agent has just finished a milestone's episode."""
    return agent.episodes in MILESTONES and not agent.history.extra_steps


def save(agent: MonteCarloAgent, run_folder: Path) -> None:
    folder = run_folder / FOLDER
    with contextlib.suppress(CheckpointError):  # The run's own checkpoint will say why.
        if snapshot := agent.policy_snapshot(MAX_BYTES):
            folder.mkdir(exist_ok=True)
            with atomic_write(folder / f"{agent.episodes}.npz") as file:
                file.write(snapshot)
    for milestone in MILESTONES[: MILESTONES.index(agent.episodes) + 1][:-MAX_KEPT]:
        (folder / f"{milestone}.npz").unlink(missing_ok=True)


def replay(agent: MonteCarloAgent, run_folder: Path) -> Iterator[tuple[int, MonteCarloAgent]]:
    """Yield each snapshot's episode count, and one reused copy of the agent with that policy."""
    past, folder = None, run_folder / FOLDER
    for milestone in MILESTONES:
        if milestone < agent.episodes and (file := folder / f"{milestone}.npz").is_file():
            past = past or copy.deepcopy(agent)
            try:
                if past.restore_policy(file.read_bytes()):
                    yield milestone, past
            except (OSError, CheckpointError):
                warnings.warn(f"{file} is damaged, and is left out.", stacklevel=2)
