"""The episodes that a run's page plays. Its maps, its lesson, its rule and its games share them."""

import functools

import attrs
import numpy as np

from ...agents import MonteCarloAgent
from ...agents.rollouts import Rollout, Step
from ...core import Bools, Floats, Trajectory

EPSILON = 0.3
"""The share of random actions in the episodes that explore."""
STEPS, EPISODES, LONGEST = 1500, 200, 1000
"""The most steps and episodes that are played greedily, and again exploring; and one's steps."""


@attrs.frozen(eq=False)
class Played:
    """An episode, in which a share `epsilon` of the actions was random and the others greedy."""

    steps: list[Step]
    final: Floats
    """The flattened observation on which it stopped."""
    epsilon: float

    def trajectory(self, agent: MonteCarloAgent) -> Trajectory:
        """In the form from which an agent learns."""
        rows = [*(step.observation for step in self.steps), self.final]
        masks = [agent.actions.as_mask(step.legal) for step in self.steps]
        return Trajectory(
            [agent.task.axes.unflatten(row, exact=True) for row in rows],
            [agent.actions.nth(step.action) for step in self.steps],
            [step.reward for step in self.steps],
            self.steps[-1].terminated,
            masks=masks if agent.settings.masks else None,
            probabilities=[self._probability(agent, step) for step in self.steps],
        )

    def _probability(self, agent: MonteCarloAgent, step: Step) -> float:
        greedy = step.action == agent.greedy_at(step.observation, step.legal)
        return self.epsilon / step.legal.sum() + (1 - self.epsilon) * greedy


def play_episodes(agent: MonteCarloAgent, rollout: Rollout) -> list[Played]:
    """Some greedy episodes, and then some that explore."""
    episodes, rng = [], np.random.default_rng(agent.seed)

    def choose(epsilon: float, row: Floats, legal: Bools) -> int:
        explores = rng.random() < epsilon
        return int(rng.choice(np.flatnonzero(legal))) if explores else agent.greedy_at(row, legal)

    for epsilon in (0.0, EPSILON):
        stop = rollout.spent + STEPS
        for _ in range(EPISODES):
            if (limit := min(agent.task.max_steps, LONGEST, stop - rollout.spent)) > 0:
                steps = list(rollout.steps(functools.partial(choose, epsilon), limit))
                episodes.append(Played(steps, rollout.observation.copy(), epsilon))
    return episodes
