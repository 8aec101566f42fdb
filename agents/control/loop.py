"""The one loop: Monte Carlo control (Sutton & Barto, chapter 5). Both engines run this code."""

from typing import Protocol

import attrs

from ...core import compilable
from .actor import Actor
from .buffer import EpisodeBuffer
from .learner import Learner
from .policy import Policy


class Keeper(Protocol):
    """Whoever runs the loop."""

    def goes_on(self, trace: EpisodeBuffer, /) -> bool:
        """Whether there is to be another episode."""
        ...

    def record(self, trace: EpisodeBuffer, /) -> None:
        """Count the episode as finished."""
        ...


@compilable
@attrs.define(eq=False)
class Loop:
    """Training plays and learns. An evaluation only plays, and a log is only learned from."""

    actor: Actor
    policy: Policy
    learner: Learner
    trace: EpisodeBuffer
    recorder: Keeper
    plays: bool = True
    learns: bool = True

    def run(self) -> None:
        actor, learner, trace = self.actor, self.learner, self.trace
        while self.recorder.goes_on(trace):
            if self.plays:
                actor.play(self.policy, trace)
            if self.learns and learner.wants(trace):
                episode = learner.view(trace)
                learner.learn(episode, trace)
                self.recorder.record(trace)
                learner.refine(learner.table, episode)
            else:
                self.recorder.record(trace)
