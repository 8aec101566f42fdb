"""Runs an estimator's `learn_batch` between chunks of the loop, whole or not at all."""

from collections.abc import Callable, Iterable

import numpy as np

from ...core import Batch, ComponentError, ReturnEstimator, StoredEpisode, Table
from ...core.capabilities import has
from ...core.components import display_name
from .components import AgentComponents
from .history import NO_GOAL, EpisodeRecorder
from .snapshot import Snapshot

HandOver = Callable[[ReturnEstimator, Iterable[StoredEpisode]], None]


def run_batch(
    components: AgentComponents, recorder: EpisodeRecorder, hand_over: HandOver | None, final: bool
) -> int:
    """Let the estimator learn its batch, and return the step count of its next one.

    Raises:
        ComponentError: If it spoils the table, or names no later step. As after any other error,
            what it has changed is then taken back.
    """
    estimator, table, steps = components.estimator, components.table, recorder.total_steps()
    if not has(estimator, "learn_batch"):
        return NO_GOAL
    snapshots: list[Snapshot] = []

    def edit() -> Table:
        if not snapshots:
            snapshots.append(Snapshot(table.arrays, components.discretizer, estimator))
        return table

    culprit = f"In its batch at step {steps:,}, the estimator {display_name(estimator)}"
    recorder.streams.mark()
    try:
        due = estimator.learn_batch(
            Batch(steps, recorder.streams.estimator, edit, hand_over, final)
        )
        if not (isinstance(due, int | np.integer) and due > steps):
            raise ComponentError(f"{culprit} gave {due!r}, and not a later step count.")
        if snapshots and not table.is_all_valid():
            raise ComponentError(f"{culprit} made a number that is not finite, or a count below 0.")
    except BaseException:
        recorder.streams.rewind()
        for snapshot in snapshots:
            snapshot.restore()
        raise
    recorder.streams.mark()
    return min(int(due), NO_GOAL)
