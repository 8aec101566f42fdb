"""One episode as a lesson: what was played, and each update that a copy of the agent made."""

import contextlib
import copy
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

import attrs
import numpy as np

from ...agents import MonteCarloAgent, export
from ...core import Episode, ReturnEstimator, Table, Trajectory
from ...core.arrays import Floats
from ...core.capabilities import set_up
from ...core.components import display_name
from ...core.returns import discounted_return
from ...envs.copying import CopyError
from ...plugins import Constant, EpsilonGreedy
from ...support.text import short
from .maps import state_descriptions, without_masks

MAX_SHOWN = 40
"""The most steps or updates shown. A longer list loses its middle."""
PREFERRED_LENGTH = 10
MAX_PLAYS, MAX_READS = 100, 100_000
"""Limits on the search for an instructive episode: episodes played, and table values read."""
MAX_AXES = 24
EPSILON = 0.3

T = TypeVar("T")
Pair = tuple[tuple[int, ...], int]
"""The cells of a state, and an action."""


@attrs.frozen
class Update:
    """One change of a value: new = old + step_size (target - estimate).

    The estimate is nearly always the old value. A value that was assigned directly has no target.
    """

    pair: Pair
    old: float
    new: float
    untried: bool
    target: float | None = None
    estimate: float = 0.0
    step_size: float = 1.0


@attrs.frozen
class Lesson:
    """What page/lesson.html shows. Lists and arrays have an entry for each step."""

    origin: str
    estimator: str
    states: dict[int, str]
    """The state in words, for each step that is shown."""
    actions: list[str]
    rewards: list[float]
    discounts: list[float]
    returns: Floats
    """With one more entry: the value that stands for the rest of an unfinished episode, or 0."""
    terminated: bool
    pairs: list[Pair]
    visits: dict[Pair, list[int]]
    updates: list[Update]
    """The updates that are shown."""
    changes: int
    """How many updates there were in all."""

    def sources(self, update: Update) -> list[int]:
        """The visits whose return is the update's target."""
        target, visits = update.target, self.visits[update.pair]
        return [t for t in visits if target is not None and math.isclose(self.returns[t], target)]

    @property
    def revisits(self) -> list[int]:
        """The visits to the pair on which first-visit and every-visit differ most, if they do."""
        visits = max((self.visits[self.pairs[t]] for t in self.states), key=self._difference)
        return visits if self._difference(visits) else []

    def _difference(self, visits: list[int]) -> float:
        return float(abs((self.returns[visits] - self.returns[visits[0]]).mean()))


def lesson_of(agent: MonteCarloAgent, given: Trajectory | None) -> Lesson | str:
    """Let a copy of the agent learn from an episode. Returns the lesson, or why there is none."""
    if given is None and agent.env is None:
        return "This agent has no environment to play in. Give write_report an episode to show."
    try:
        origin = "A copy of the agent learned from the episode that was given."
        trajectory, origin = _choose_episode(agent) if given is None else (given, origin)
        with _copy_of(agent) as learner:
            recorder = _RecordingEstimator(learner.estimator)
            learner._trainer.components.estimator = recorder
            learner.learn(trajectory)
    except CopyError as error:
        return f"No episode could be played. {error}"
    if not recorder.steps:
        return "The episode was cut short, and this agent learned nothing from it."

    rows, pairs, rewards, discounts = map(list, zip(*recorder.steps, strict=True))
    visits, shown = _visits(pairs), _both_ends(range(len(pairs)))
    updates = _by_state(recorder.updates, agent.task.overlap)
    assigned, changed = _direct_assignments(agent.table, learner.table, recorder.updates, visits)
    on_page = {pairs[t] for t in shown}
    return Lesson(
        origin,
        display_name(agent.estimator),
        {t: _in_words(agent, rows[t]) for t in shown},
        [names[action] for names in [export.names(agent).actions] for _, action in pairs],
        rewards,
        discounts,
        _returns(rewards, discounts, recorder.final_value),
        bool(trajectory.terminated),
        pairs,
        visits,
        _both_ends([update for update in updates + assigned if update.pair in on_page]),
        len(updates) + changed,
    )


@attrs.frozen(eq=False)
class _RecordingTable(Table):
    """Shares a table's arrays, and notes each call of `update_value`."""

    updates: list[Update] = attrs.Factory(list)

    def update_value(
        self, cell: int, action: int, target: float, estimate: float, step_size: float
    ) -> None:
        old, untried = float(self.values[cell, action]), not self.counts[cell, action]
        super().update_value(cell, action, target, estimate, step_size)
        pair, new = ((int(cell),), int(action)), float(self.values[cell, action])
        self.updates.append(Update(pair, old, new, untried, target, estimate, step_size))


@attrs.define(eq=False)
class _RecordingEstimator:
    """Stands in for an estimator, and notes the steps that it is given and what it writes."""

    estimator: ReturnEstimator
    steps: list[tuple[Floats, Pair, float, float]] = attrs.Factory(list)
    """The observation, the pair, the reward and the discount of each."""
    updates: list[Update] = attrs.Factory(list)
    final_value: float = 0.0

    def __getattr__(self, name: str) -> object:
        return getattr(self.estimator, name)

    def update(self, table: Table, episode: Episode) -> None:
        for t in range(episode.start, len(episode.actions)):
            pair = tuple(episode.places[t].tolist()), int(episode.actions[t])
            reward, discount = float(episode.raw_rewards[t]), float(episode.discounts[t])
            self.steps.append((episode.observations[t].copy(), pair, reward, discount))
        self.final_value = episode.final_value
        recording = _RecordingTable(**attrs.asdict(table, recurse=False), updates=self.updates)
        self.estimator.update(recording, episode)


def _by_state(updates: list[Update], overlap: int) -> list[Update]:
    """Where cells overlap, join the updates of one state's cells: its value is their mean."""
    if overlap == 1:
        return updates
    joined = []
    for first in range(0, len(updates), overlap):
        group = updates[first : first + overlap]
        known = next((update for update in group if not update.untried), group[0])
        old, new = known.estimate, float(np.mean([update.new for update in group]))
        error = (known.target or 0.0) - old
        pair = tuple(update.pair[0][0] for update in group), known.pair[1]
        step_size = (new - old) / error if error else known.step_size
        joined.append(attrs.evolve(known, pair=pair, old=old, new=new, step_size=step_size))
    return joined


def _direct_assignments(
    before: Table, after: Table, recorded: list[Update], visited: dict[Pair, list[int]]
) -> tuple[list[Update], int]:
    """Find values that changed without `update_value`, as in planning.

    Returns:
        The changes to the pairs that the episode visited, and the number of changes in all.
    """
    values, tried = before.values.copy(), before.counts > 0
    for update in recorded:
        values[update.pair], tried[update.pair] = update.new, True
    changed, updates = (after.values != values) & tried, []
    for pair in visited:
        changed[pair] |= ~tried[pair] & (after.counts[pair] > 0)
        if changed[pair].any():
            old = float(values[pair][tried[pair]].mean()) if tried[pair].any() else 0.0
            new = float(after.read(np.array(pair[0]), pair[1]))
            updates.append(Update(pair, old, new, not tried[pair].any()))
    return updates, int(changed.sum())


@contextlib.contextmanager
def _copy_of(agent: MonteCarloAgent) -> Iterator[MonteCarloAgent]:
    with copy.deepcopy(agent) as copied:
        copied.engine.mode = "python"
        yield copied


def _choose_episode(agent: MonteCarloAgent) -> tuple[Trajectory, str]:
    """An episode on which first-visit and every-visit differ, and a sentence on its origin.

    A well trained agent may need extra exploration to revisit a state.
    """
    own, instructive = _most_instructive(agent, explores=False)
    if not instructive:
        exploratory, instructive = _most_instructive(agent, explores=True)
        if instructive:
            return exploratory, (
                f"This agent seldom comes back to a state, so a copy chose {EPSILON:.0%} of its "
                "actions at random until it did, and then learned from that episode."
            )
    return own, "A copy of the agent played these steps, and learned from them."


def _most_instructive(agent: MonteCarloAgent, explores: bool) -> tuple[Trajectory, bool]:
    """Play episodes, and return the best to show, and whether it is instructive.

    An episode is instructive if first-visit and every-visit differ on it. Of those, the one nearest
    to `PREFERRED_LENGTH` is best.
    """
    played: list[tuple[bool, bool, int, int]] = []
    trajectories, reads, budget = [], 0, MAX_READS
    with _copy_of(agent) as player:
        if explores:
            improver = set_up(EpsilonGreedy(Constant(EPSILON)), agent.task)
            player._trainer.components.improver = improver
        while len(played) < MAX_PLAYS and reads < budget:
            trajectories.append(trajectory := player.play())
            reads += len(trajectory) * max(10, agent.task.actions * agent.task.overlap)
            # The visit rules have no bearing on a task that never ends, and little on a game.
            if agent.task.continuing or agent.task.two_player:
                return trajectory, True
            discarded = agent.settings.truncation == "discard" and not trajectory.terminated
            instructive = _visit_rules_differ(agent, trajectory)
            played.append(
                (discarded, not instructive, abs(len(trajectory) - PREFERRED_LENGTH), len(played))
            )
            if instructive and not discarded:
                budget = MAX_READS // 8
    _, uninstructive, _, best = min(played)
    return trajectories[best], not uninstructive


def _visit_rules_differ(agent: MonteCarloAgent, trajectory: Trajectory) -> bool:
    """Whether two of the steps that would be shown have one pair, and different returns."""
    steps, rewards = _both_ends(range(len(trajectory))), np.asarray(trajectory.rewards).tolist()
    returns = _returns(rewards, [agent.task.gamma] * len(rewards), 0.0)[steps]
    cells = [tuple(agent.cells(trajectory.observations[t]).tolist()) for t in steps]
    actions = [agent.actions.number(trajectory.actions[t]) for t in steps]
    if agent.task.overlap > 1:  # States that share all their cells are too rare to look for.
        return bool(returns.any())
    return any(
        np.ptp(returns[same]) for same in _visits(list(zip(cells, actions, strict=True))).values()
    )


def _returns(rewards: Sequence[float], discounts: Sequence[float], final_value: float) -> Floats:
    returns = np.full(len(rewards) + 1, final_value)
    for t in reversed(range(len(rewards))):
        returns[t] = discounted_return(rewards[t], discounts[t], returns[t + 1])
    return returns


def _visits(pairs: list[Pair]) -> dict[Pair, list[int]]:
    visits = defaultdict(list)
    for t, pair in enumerate(pairs):
        visits[pair].append(t)
    return dict(visits)


def _both_ends(items: Sequence[T]) -> list[T]:
    return (
        [*items]
        if len(items) <= MAX_SHOWN
        else [*items[: MAX_SHOWN // 2], *items[-MAX_SHOWN // 2 :]]
    )


def _in_words(agent: MonteCarloAgent, row: Floats) -> str:
    axes = dict(zip(export.names(agent).axes, map(short, row), strict=True))
    [parts] = state_descriptions(agent, row[:1]) or [{k: axes[k] for k in without_masks([*axes])}]
    if len(parts) > 8:
        return " ".join(map(str, [*parts.values()][:MAX_AXES])) + " …" * (len(parts) > MAX_AXES)
    return ", ".join(f"{name} = {value}" for name, value in parts.items())
