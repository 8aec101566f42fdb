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


def save(agent: MonteCarloAgent, run_folder: Path) -> None:
    """Keep the policy of an agent that has just reached a milestone, and drop the oldest."""
    folder = run_folder / FOLDER
    folder.mkdir(exist_ok=True)
    with contextlib.suppress(CheckpointError):  # The run's own checkpoint will say why.
        if snapshot := agent.policy_snapshot(MAX_BYTES):
            with atomic_write(folder / f"{agent.episodes}.npz") as file:
                file.write(snapshot)
    for milestone in MILESTONES[: MILESTONES.index(agent.episodes) + 1][:-MAX_KEPT]:
        (folder / f"{milestone}.npz").unlink(missing_ok=True)


def earlier_files(agent: MonteCarloAgent, run_folder: Path, suffix: str) -> list[tuple[int, Path]]:
    """Each milestone that the agent has passed, with the file that was kept there, if any."""
    files = {n: run_folder / FOLDER / f"{n}{suffix}" for n in MILESTONES if n < agent.episodes}
    return [(episodes, file) for episodes, file in files.items() if file.is_file()]


def replay(agent: MonteCarloAgent, run_folder: Path) -> Iterator[tuple[int, MonteCarloAgent]]:
    """Yield each snapshot's episode count, and one reused copy of the agent with that policy."""
    past = None
    for episodes, file in earlier_files(agent, run_folder, ".npz"):
        past = past or copy.deepcopy(agent)
        try:
            if past.restore_policy(file.read_bytes()):
                yield episodes, past
        except (OSError, CheckpointError):
            warnings.warn(f"{file} is damaged, and is left out.", stacklevel=2)
