"""One episode as a lesson: what was played, and each update that a copy of the agent made."""

import math
from collections.abc import Sequence
from typing import TypeVar

import attrs

from ...agents import MonteCarloAgent, Trace, Update, readable, trace_learning
from ...core import Trajectory
from ...envs import CopyError
from .episodes import Played
from .rendering import figure
from .states import States

MAX_SHOWN = 40
"""The most steps or updates shown. A longer list loses its middle."""
PREFERRED_LENGTH = 10

T = TypeVar("T")


@attrs.frozen
class Lesson:
    """What page/lesson.html shows."""

    origin: str
    trace: Trace
    terminated: bool
    states: dict[int, dict[str, str]]
    """The parts of the state, for each step that is shown."""
    actions: list[str]
    """Each step's, by name."""
    updates: list[Update]
    """The updates that are shown."""
    expected: dict[int, float]
    """The value of each shown step's action before the episode."""

    def sources(self, update: Update) -> list[int]:
        """The visits whose return is the update's target."""
        target, returns = update.target, self.trace.returns
        return [t for t in update.steps if target is not None and math.isclose(returns[t], target)]

    @property
    def revisits(self) -> list[int]:
        """The visits to the pair on which first-visit and every-visit differ most, if they do."""
        visits = max((self.trace.visits[t] for t in self.states), key=self._difference)
        return visits if self._difference(visits) else []

    def _difference(self, visits: list[int]) -> float:
        returns = self.trace.returns
        return float(abs((returns[visits] - returns[visits[0]]).mean()))


def lesson_of(states: States, given: Trajectory | None, episodes: list[Played]) -> Lesson | str:
    """Let a copy of the agent learn from an episode. Returns the lesson, or why there is none."""
    agent, origin = states.agent, "A copy of the agent learned from the episode that was given."
    if given is None:
        if not episodes:
            return "This agent has no environment to play in. Give write_report an episode to show."
        chosen = min(episodes, key=lambda episode: _dullness(agent, episode))
        given, origin = chosen.trajectory(agent), "A copy of the agent played these steps"
        if chosen.epsilon:
            origin += f", choosing {chosen.epsilon:.0%} of its actions at random"
        origin += ", and learned from them."
    try:
        trace = trace_learning(agent, given)
    except CopyError as error:
        return f"No episode could be learned from. {error}"
    if not trace.actions:
        return "The episode was cut short, and this agent learned nothing from it."
    names, parts, expected = readable.names(agent).actions, {}, {}
    for t in _both_ends(range(len(trace.actions))):
        parts[t] = states.parts(trace.observations[t], trace.actions[t])
        expected[t] = agent.values_at(trace.observations[t])[0][trace.actions[t]]
    actions = [names[action] for action in trace.actions]
    updates = _both_ends([u for u in trace.updates if parts.keys() & u.steps and _is_visible(u)])
    return Lesson(origin, trace, bool(given.terminated), parts, actions, updates, expected)


def _dullness(agent: MonteCarloAgent, episode: Played) -> tuple[float, ...]:
    """The best lesson pays something, repeats a pair, needs no exploring, is whole and is short.

    A repeated pair is where first-visit and every-visit differ.
    """
    steps = _both_ends(episode.steps)
    pairs = {(*agent.cells_of_row(step.observation).tolist(), step.action) for step in steps}
    # States that share all of several cells are too rare to look for.
    repeats = len(pairs) < len(steps) or not readable.has_own_cells(agent)
    instructive = repeats and any(step.reward for step in episode.steps)
    discarded = agent.settings.truncation == "discard" and not steps[-1].terminated
    length = len(episode.steps)
    whole = steps[-1].terminated or steps[-1].truncated or length == agent.task.max_steps
    return discarded, not instructive, episode.epsilon, not whole, abs(length - PREFERRED_LENGTH)


def _is_visible(update: Update) -> bool:
    """Whether there is a sum to show, or else a change within the digits that are shown."""
    return update.target is not None or update.untried or figure(update.old) != figure(update.new)


def _both_ends(items: Sequence[T]) -> list[T]:
    half = MAX_SHOWN // 2
    return [*items] if len(items) <= MAX_SHOWN else [*items[:half], *items[-half:]]
