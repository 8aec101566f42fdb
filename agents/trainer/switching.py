"""Lets an estimator such as `auto` change to another method during training."""

import attrs
import numpy as np

from ...core import ReturnEstimator
from ...core.capabilities import StoredEpisode
from ..control.buffer import TERMINATED, TRUNCATED
from .components import AgentComponents
from .trajectories import FlatTrajectory


def with_estimator(old: AgentComponents, estimator: ReturnEstimator) -> AgentComponents | None:
    """The same agent with this estimator, its default discretizer and improver, and a new table.

    Returns:
        None if the user has named a discretizer or an improver, which must then stay.
    """
    for kind in ("discretizer", "improver"):
        if type(old.originals[kind]) is not type(old.registry.build(kind, old.defaults[kind])):
            return None
    return attrs.evolve(old.with_learners({"estimator": estimator}), age=0, digests={})


def flat_trajectory(episode: StoredEpisode) -> FlatTrajectory:
    """A stored episode, ready to be learned from again."""
    observations, actions, rewards, masks, terminated = episode
    ending = TERMINATED if terminated else TRUNCATED
    return FlatTrajectory(
        observations, actions, rewards, masks, np.ones(len(actions)), ending, None
    )
