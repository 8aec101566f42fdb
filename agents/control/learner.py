"""The learner: it needs only the spaces, and learns from an episode whoever played it."""

from collections.abc import Callable

import attrs

from ...core import ComponentError, Episode, ReturnEstimator, Table, compilable
from ...core.arrays import CompileTimeConstant, Floats
from . import guards
from .actor import any_legal
from .buffer import TERMINATED, EpisodeBuffer
from .cells import Locator
from .journal import Journal
from .policy import Policy


@compilable
@attrs.frozen(eq=False)
class Learner:
    table: Table
    estimator: ReturnEstimator
    locator: Locator
    admit: Callable[[Floats], None]
    refine: Callable[[Table, Episode], None]
    behaviour: Policy
    """The agent's own policy, on average over its draws."""
    target: Policy
    """The policy that is evaluated. On-policy, it is `behaviour`."""
    journal: Journal
    rewards: Floats
    targets: Floats
    gamma: float
    age: int
    """The episodes that inherited values count for."""
    admits: CompileTimeConstant[bool]
    off_policy: CompileTimeConstant[bool]
    bootstrap: bool
    discard: bool

    def wants(self, trace: EpisodeBuffer) -> bool:
        return trace.ending[0] == TERMINATED or not self.discard

    def view(self, trace: EpisodeBuffer) -> Episode:
        """The trajectory in cells, with its first visits, its ratios and its bootstrap."""
        length, journal = trace.length[0], self.journal
        if self.admits or not trace.located[0]:
            self.locate(trace)
        journal.open(trace)
        self.behaviour.forget()
        if self.off_policy:
            self.weigh(trace)
        rewards, bootstraps = trace.rewards, self.locate_end(trace)
        if bootstraps:
            rewards = self.rewards
            for t in range(length):
                rewards[t] = trace.rewards[t]
            rewards[length - 1] += self.gamma * self.target.value(trace, length)
        return Episode(
            int(trace.number[0]) + self.age,
            self.gamma,
            trace.observations[:length],
            trace.cells[:length],
            trace.actions[:length],
            rewards[:length],
            journal.first_pair[:length],
            journal.first_cell[:length],
            trace.behaviour[:length],
            self.targets[:length],
            trace.places[: length + 1],
            trace.masks[: length + 1],
            trace.rewards[:length],
            trace.observations[length],
            bool(trace.ending[0] == TERMINATED),
            bootstraps,
        )

    def learn(self, episode: Episode, trace: EpisodeBuffer) -> None:
        """Update the values. Until the journal is committed, all of it can be taken back."""
        self.estimator.update(self.table, episode)
        t = self.journal.spoiled()
        if t >= 0:
            trace.step[0] = t
            raise ComponentError(guards.BAD_UPDATE)
        self.journal.commit()

    def locate(self, trace: EpisodeBuffer) -> None:
        for t in range(trace.length[0]):
            trace.step[0] = t
            self.admit(trace.observations[t])
            if not self.locator.locate(trace.observations[t], trace.places, t):
                raise ComponentError(guards.BAD_CELL)

    def locate_end(self, trace: EpisodeBuffer) -> bool:
        """Find the final observation's cells, and say whether its value counts."""
        t, cut = int(trace.length[0]), trace.ending[0] != TERMINATED
        if cut and self.locator.locate(trace.observations[t], trace.places, t):
            return self.bootstrap and any_legal(trace.masks[t])
        if cut and self.bootstrap:
            trace.step[0] = t
            raise ComponentError(guards.BAD_CELL)
        for k in range(trace.places.shape[1]):
            trace.places[t, k] = -1
        return False

    def weigh(self, trace: EpisodeBuffer) -> None:
        """The target policy's probability of each action that was taken."""
        behaviour, target = self.behaviour, self.target
        target.begin(int(trace.number[0]))
        for t in range(trace.length[0]):
            trace.step[0] = t
            slot = target.consult(trace, t)
            self.targets[t] = target.chances[slot, trace.actions[t]]
            if trace.own[0]:
                own = behaviour.consult(trace, t)
                for a in range(len(target.mask)):
                    if target.chances[slot, a] > 0 and behaviour.chances[own, a] == 0:
                        raise ComponentError(guards.NO_COVERAGE)
