"""One episode as a lesson: what was played, and what a copy of the agent learned from it."""

import contextlib
import copy
import math
from collections.abc import Iterator

import attrs
import numpy as np

from ...agents import MonteCarloAgent, export
from ...agents.export.naming import short
from ...core import Episode, PolicyImprover, ReturnEstimator, Table, Trajectory
from ...core.capabilities import set_up, target_of
from ...core.components import display_name
from ...envs.gymnasium.standins import CopyError
from ...plugins.improvers.epsilon import EpsilonGreedy
from ...plugins.schedules import Constant
from .observing import Visit, observe
from .rendering import DIGITS, figure

SHOWN = 60
"""Of a longer episode, half as many from each end."""
HANDY = 10
"""The length that is easiest to follow."""
PLAYS, READS = 100, 100_000
"""How long to look for a revisit: in episodes, and in values read from the table."""
AXES = 8
EPSILON = 0.3


@attrs.frozen
class Step:
    t: int
    state: list[str]
    cell: str
    """What its cell holds, if that is more than the state."""
    action: str
    reward: float
    total: float
    """The return from this step."""
    later: float
    """That from the next."""
    visit: Visit
    returns: list[float]
    """Those of all its pair's visits."""
    settled_at: int
    """The earliest step on the page that has the same value, and tells how it changed."""

    @property
    def nth(self) -> int:
        return self.visit.fellows.index(self.t) + 1

    @property
    def settles(self) -> bool:
        return self.t == self.settled_at


@attrs.frozen
class Lesson:
    origin: str
    estimator: str
    axes: list[str]
    steps: list[Step]
    length: int
    pairs: int
    taken: int
    """How many returns the estimator counted in all."""
    ending: str

    @property
    def place(self) -> str:
        return "cell" if any(step.cell for step in self.steps) else "state"

    @property
    def digits(self) -> int:
        """Enough to see a value change."""
        ends = [(step.visit.before[0], step.visit.after[0]) for step in self.steps]
        moves = [abs(b - a) / abs(a) for a, b in ends if a and b is not None and a != b]
        return min(10, max(DIGITS, 2 - math.floor(math.log10(np.median(moves or 1)))))


def lesson_of(agent: MonteCarloAgent, given: Trajectory | None) -> Lesson | str:
    """The lesson, or why there is none."""
    if given is None and agent.env is None:
        return "This agent has no environment to play in. Give write_report an episode to show."
    try:
        origin = "A copy of the agent learned from the episode that was given."
        trajectory, origin = _chosen(agent) if given is None else (given, origin)
        with _twin(agent) as twin:
            twin._trainer.components.estimator = watcher = _Watcher(twin.estimator, twin, origin)
            twin.learn(trajectory)
    except CopyError as error:
        return f"No episode could be played. {error}"
    return watcher.lesson or "The episode was cut short, and this agent discards such episodes."


@contextlib.contextmanager
def _twin(agent: MonteCarloAgent) -> Iterator[MonteCarloAgent]:
    with contextlib.closing(copy.deepcopy(agent)) as twin:
        twin.engine.mode = "python"
        yield twin


def _chosen(agent: MonteCarloAgent) -> tuple[Trajectory, str]:
    """A well trained agent may never retrace its steps. Then one that strays is tried."""
    own, revisits = _best_of_many(agent, None)
    if not revisits:
        improver = set_up(EpsilonGreedy(Constant(EPSILON)), agent.task)
        straying, revisits = _best_of_many(agent, improver)
        if revisits:
            return straying, (
                f"This agent seldom comes back to a state, so a copy played with epsilon {EPSILON} "
                "until it did, and then learned from that episode."
            )
    picked = ", picked for having a revisit," if revisits else ""
    return own, f"A copy of the agent played this episode{picked} and learned from it."


def _best_of_many(
    agent: MonteCarloAgent, improver: PolicyImprover | None
) -> tuple[Trajectory, bool]:
    """One that would be learned from, has a revisit and is of a handy length, as far as can be."""
    played: list[Trajectory] = []
    reads = max(10, agent.task.actions * agent.task.overlap)
    with _twin(agent) as twin:
        twin._trainer.components.improver = improver or twin.improver
        while len(played) < PLAYS and sum(map(len, played)) * reads < READS:
            played.append(twin.play())

    def revisits(trajectory: Trajectory) -> bool:
        steps = _shown(len(trajectory))
        cells = [agent.cell(trajectory.observations[t]) for t in steps]
        actions = [agent.actions.number(trajectory.actions[t]) for t in steps]
        return len(set(zip(cells, actions, strict=True))) < len(steps)

    discards = agent.settings.truncation == "discard"
    played.sort(key=lambda each: (discards and not each.terminated, abs(len(each) - HANDY)))
    return next(((each, True) for each in played if revisits(each)), (played[0], False))


def _shown(length: int) -> list[int]:
    return [t for t in range(length) if min(t, length - 1 - t) < SHOWN // 2]


@attrs.define(eq=False)
class _Watcher:
    """Stands in for an estimator, to get the very table and episode that it would."""

    inner: ReturnEstimator
    agent: MonteCarloAgent
    origin: str
    lesson: Lesson | None = None

    @property
    def target(self) -> PolicyImprover | None:
        return target_of(self.inner)

    def update(self, table: Table, episode: Episode) -> None:
        length, shown = len(episode.cells), _shown(len(episode.cells))
        visits, taken = observe(self.inner, table, episode, shown)
        returns = np.zeros(length + 1)
        if episode.gamma:
            returns[-1] = (episode.rewards[-1] - episode.raw_rewards[-1]) / episode.gamma
        for t in reversed(range(length)):
            returns[t] = episode.raw_rewards[t] + episode.gamma * returns[t + 1]
        names, places = export.names(self.agent), episode.places
        steps = [
            Step(
                t,
                *self._where(episode, t, names.axes),
                names.actions[episode.actions[t]],
                episode.raw_rewards[t],
                returns[t],
                returns[t + 1],
                visit,
                returns[visit.fellows].tolist(),
                next(s for s in shown if s in visit.fellows and (places[s] == places[t]).all()),
            )
            for t, visit in visits.items()
        ]
        ending = "The episode ends here." if episode.terminated else "The episode is cut short."
        if episode.bootstraps:
            ending += f" The value of its last state, {figure(returns[-1])}, stands for the rest."
        pairs = int(episode.first_pair.sum())
        axes = _few(names.axes)
        self.lesson = Lesson(
            self.origin, display_name(self.inner), axes, steps, length, pairs, taken, ending
        )

    def _where(self, episode: Episode, t: int, axes: list[str]) -> tuple[list[str], str]:
        state = list(map(short, episode.observations[t]))
        [cell] = export.describe(self.agent, [episode.cells[t]])
        if cell == ", ".join(map(" ".join, zip(axes, state, strict=True))):
            return _few(state), ""
        return _few(state), cell if len(axes) <= 2 else f"cell {episode.cells[t]}"


def _few(parts: list[str]) -> list[str]:
    return parts[:AXES] + ["\N{HORIZONTAL ELLIPSIS}"] * (len(parts) > AXES)
