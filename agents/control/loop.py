"""The one loop of generalised policy iteration: play a segment, then learn from it.

A segment is a whole episode for Monte Carlo control (Sutton & Barto, chapter 5), and a single step
for Q-learning. The estimator says which, with `update_every`.
"""

from typing import Protocol

import attrs

from ...core import compilable
from .actor import Actor
from .buffer import EpisodeBuffer
from .learner import Learner
from .policy import Policy


class Recorder(Protocol):
    """Decides when training stops, and records each finished episode."""

    def should_continue(self, buffer: EpisodeBuffer, /) -> bool:
        """Whether to go round again. It also sets the buffer's episode number and step limit."""
        ...

    def steps_left(self) -> int:
        """How many more steps the job may take."""
        ...

    def record(self, buffer: EpisodeBuffer, /) -> None:
        """Count the new steps and, if it is over, the episode."""
        ...


@compilable(strict=True)
@attrs.define(eq=False)
class Loop:
    """Training plays and learns. An evaluation only plays, and a log is only learned from."""

    actor: Actor
    policy: Policy
    learner: Learner
    buffer: EpisodeBuffer
    recorder: Recorder
    plays: bool = True
    learns: bool = True

    def run(self) -> None:
        actor, policy, learner, buffer = self.actor, self.policy, self.learner, self.buffer
        while self.recorder.should_continue(buffer):
            if self.plays:
                steps = self.recorder.steps_left()
                if self.learns:
                    steps = min(steps, learner.steps_until_update(buffer))
                actor.play(policy, buffer, steps)

            while self.learns and learner.update_is_due(buffer):
                learner.learn(buffer)  # Policy evaluation.
                policy.clear_cache()  # Policy improvement: the next choices see the new values.

            self.recorder.record(buffer)
            if self.learns and buffer.is_over():
                learner.finish_episode(buffer)
