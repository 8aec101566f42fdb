"""What learning from an episode would change, update by update."""

import copy
from collections import defaultdict

import attrs
import numpy as np

from ..core import Episode, Floats, ReturnEstimator, Table, Trajectory
from ..core.returns import discounted_return
from .agent import MonteCarloAgent

Pair = tuple[tuple[float, ...], int]
"""The cells of a state or, with features, its observation; and an action."""


@attrs.frozen
class Update:
    """One change of an action value: `new = old + step_size * (target - estimate)`.

    Attributes:
        steps: The steps of the episode that took this action in this state; perhaps none.
        old: The value before.
        new: The value after.
        untried: Whether the action had no value before.
        target: What the value moved towards. None if it was set outright, as by planning.
        estimate: What the target was compared with, which is nearly always the old value.
        step_size: The share of that difference by which it moved.
    """

    steps: list[int]
    old: float
    new: float
    untried: bool
    target: float | None = None
    estimate: float = 0.0
    step_size: float = 1.0


@attrs.frozen(eq=False)
class Trace:
    """An episode as the estimator saw it, and the updates that it made.

    Attributes:
        observations: For each step, the flattened observation.
        actions: For each step, the action's number.
        rewards: For each step, its reward.
        discounts: For each step, the factor on all that follows it.
        returns: For each step, its return. One more entry stands for the rest of the episode: 0,
            unless it was cut short and the agent bootstraps.
        visits: For each step, all the steps that take its action in the same state.
        updates: In the order in which they were made. Values that were set outright are listed
            only for the episode's own steps.
        changes: How many updates there were in all, or how many values were set.
    """

    observations: list[Floats]
    actions: list[int]
    rewards: list[float]
    discounts: list[float]
    returns: Floats
    visits: list[list[int]]
    updates: list[Update]
    changes: int


def trace_learning(agent: MonteCarloAgent, trajectory: Trajectory) -> Trace:
    """Let a copy of an agent learn from an episode, and record each update that it makes.

    The updates are recorded from the table's own methods, so this works with any estimator.

    Args:
        agent: The agent, which is not changed.
        trajectory: As for `agent.learn`.

    Returns:
        The steps with their returns, and the updates.

    Raises:
        InputError: If the trajectory does not fit the agent, or the agent cannot be copied.
    """
    with copy.deepcopy(agent) as learner:
        learner.engine.mode = "python"
        learner._trainer.components.estimator = seen = _RecordingEstimator(learner.estimator)
        learner.learn(trajectory)
    visits: dict[Pair, list[int]] = defaultdict(list)
    for t, pair in enumerate(seen.pairs):
        visits[pair].append(t)
    returns = np.full(len(seen.pairs) + 1, seen.final_value)
    for t in reversed(range(len(seen.pairs))):
        returns[t] = discounted_return(seen.rewards[t], seen.discounts[t], returns[t + 1])

    overlap, written = agent.task.overlap, seen.written
    updates = [_joined(written[i : i + overlap], visits) for i in range(0, len(written), overlap)]
    changes = len(updates) or _values_changed(agent.table, learner.table)
    for (_, action), steps in () if written else visits.items():
        row = seen.observations[steps[0]]
        (old, count), (new, _) = (x.values_at(row) for x in (agent, learner))
        if old[action] != new[action] or (changes and not count[action]):
            updates.append(Update(steps, old[action], new[action], not count[action]))
    actions, same = [action for _, action in seen.pairs], [visits[pair] for pair in seen.pairs]
    return Trace(
        seen.observations, actions, seen.rewards, seen.discounts, returns, same, updates, changes
    )


@attrs.frozen(eq=False)
class _RecordingTable(Table):
    """Shares a table's arrays, and notes the cell, the action and the sum of each update."""

    written: list[tuple[int, int, Update]] = attrs.Factory(list)

    def update_value(
        self, cell: int, action: int, target: float, estimate: float, step_size: float
    ) -> None:
        old, untried = float(self.values[cell, action]), not self.counts[cell, action]
        super().update_value(cell, action, target, estimate, step_size)
        new = float(self.values[cell, action])
        update = Update([], old, new, untried, target, estimate, step_size)
        self.written.append((int(cell), int(action), update))


@attrs.define(eq=False)
class _RecordingEstimator:
    """Stands in for an estimator, and notes the steps that it is given and what it writes."""

    estimator: ReturnEstimator
    observations: list[Floats] = attrs.Factory(list)
    pairs: list[Pair] = attrs.Factory(list)
    rewards: list[float] = attrs.Factory(list)
    discounts: list[float] = attrs.Factory(list)
    written: list[tuple[int, int, Update]] = attrs.Factory(list)
    final_value: float = 0.0

    def __getattr__(self, name: str) -> object:
        return getattr(self.estimator, name)

    def update(self, table: Table, episode: Episode) -> None:
        for t in range(episode.start, len(episode.actions)):
            self.observations.append(episode.observations[t].copy())
            state = episode.observations[t] if table.linear else episode.places[t]
            self.pairs.append((tuple(state.tolist()), int(episode.actions[t])))
            self.rewards.append(float(episode.raw_rewards[t]))
            self.discounts.append(float(episode.discounts[t]))
        self.final_value = episode.final_value
        recording = _RecordingTable(**attrs.asdict(table, recurse=False), written=self.written)
        self.estimator.update(recording, episode)


def _joined(written: list[tuple[int, int, Update]], visits: dict[Pair, list[int]]) -> Update:
    """The updates of one state's cells as one. Where cells overlap, its value is their mean."""
    cells, actions, updates = zip(*written, strict=True)
    known = next((update for update in updates if not update.untried), updates[0])
    known = attrs.evolve(known, steps=visits.get((cells, actions[0]), []))
    if len(cells) == 1:
        return known
    old, new = known.estimate, float(np.mean([update.new for update in updates]))
    step_size = (new - old) / (known.target - old) if known.target != old else known.step_size
    return attrs.evolve(known, old=old, new=new, step_size=step_size)


def _values_changed(before: Table, after: Table) -> int:
    newly_tried = (before.counts == 0) & (after.counts > 0)
    return int((newly_tried | (before.values != after.values)).sum())
