"""Hands an estimator episodes that the kit has made up, as the loop would hand it real ones."""

import math
from collections.abc import Iterator
from typing import Any

import attrs

from ..core import Batch, Episode, Table, Task
from ..core.capabilities import has, lookback_of, update_interval

BY_STEP = (
    *("observations", "cells", "actions", "rewards", "raw_rewards", "discounts"),
    *("first_pair", "first_cell", "behaviour", "target"),
)
"""The fields of an `Episode` that have one entry for each step."""


@attrs.define(eq=False)
class Learner:
    """An estimator with its table."""

    estimator: Any
    table: Table
    steps: int = 0

    @classmethod
    def of(cls, estimator: object, task: Task) -> "Learner":
        """With an empty table, for an estimator that has been set up for the task."""
        shape, features = (task.cells, task.actions), getattr(task.discretizer, "features", None)
        return cls(estimator, Table.zeros(*shape, task.columns, math.prod(shape), features))

    def learn(self, episode: Episode, with_batch: bool = True) -> None:
        """Give the estimator the episode, whole or in segments."""
        for segment in self.segments(episode, with_batch):
            self.estimator.update(self.table, segment)

    def segments(self, episode: Episode, with_batch: bool = True) -> Iterator[Episode]:
        """The episode in the pieces that the estimator asks for. Learn from each before the next.

        A batch follows the last, whether or not one is due, so that the values show the episode.
        """
        estimator, length = self.estimator, len(episode.actions)
        interval, lookback = update_interval(estimator) or length, lookback_of(estimator)
        if has(estimator, "reserve"):
            estimator.reserve(length)
        for start in range(0, length, interval):
            segment = _segment(
                episode, max(0, start - lookback), start, min(start + interval, length)
            )
            yield self._with_bootstrap(segment) if segment.bootstraps else segment
        self.steps += length
        self.table.visits[episode.places[:-1]] += 1
        if with_batch and has(estimator, "learn_batch"):
            estimator.learn_batch(Batch(self.steps, episode.rng, lambda: self.table))

    def _with_bootstrap(self, segment: Episode) -> Episode:
        """Add the value of the final observation, as the table now has it, to the last reward."""
        cells, rewards = segment.places[-1], segment.raw_rewards.copy()
        value = float((self.table.values[cells] @ segment.final_probabilities).sum()) / len(cells)
        rewards[-1] += segment.discounts[-1] * value
        return segment._replace(rewards=rewards, final_value=value)


def _segment(episode: Episode, first: int, start: int, stop: int) -> Episode:
    """The steps from `first` to `stop`, of which those from `start` are new.

    Where the episode goes on, the policy gives the next action its `target` probability, and shares
    the rest among the other legal actions.
    """
    fields = {name: getattr(episode, name)[first:stop] for name in BY_STEP}
    fields |= {name: getattr(episode, name)[first : stop + 1] for name in ("places", "masks")}
    if stop < len(episode.actions):
        policy, action = episode.masks[stop] * 1.0, episode.actions[stop]
        policy[action] = 0
        policy *= (1 - episode.target[stop]) / max(policy.sum(), 1)
        policy[action] = 1 - policy.sum()
        fields |= {"final_observation": episode.observations[stop], "final_probabilities": policy}
        fields |= {"terminated": False, "bootstraps": True, "last": False}
    return episode._replace(**fields, start=start - first)
