"""The target policy: the one whose values are learned. On-policy, it is the agent's own."""

import attrs

from ...core import CompileTimeConstant, ComponentError, Floats, compilable
from . import messages
from .buffer import EpisodeBuffer
from .policy import Policy


@compilable(strict=True)
@attrs.frozen(eq=False)
class Target:
    """Finds how likely the target policy was to take each step, for importance sampling."""

    policy: Policy
    behaviour: Policy
    """The agent's own policy, on average over its random draws."""
    is_off_policy: CompileTimeConstant[bool]
    probabilities: Floats
    """Of each action that was taken. On-policy, this is the buffer's `behaviour`."""

    def find_probabilities(self, buffer: EpisodeBuffer, start: int, stop: int) -> None:
        """Fill `probabilities` for these steps. The behaviour must cover the target."""
        target, behaviour = self.policy, self.behaviour
        target.clear_cache()
        behaviour.clear_cache()
        if start == 0:
            target.begin(int(buffer.number[0]))
        for t in range(start, stop):
            buffer.step[0] = t
            wanted = target.probabilities[target.lookup_probabilities(buffer, t)]
            self.probabilities[t] = wanted[buffer.actions[t]]
            if buffer.from_own_policy[0]:
                offered = behaviour.probabilities[behaviour.lookup_probabilities(buffer, t)]
                for a in range(len(wanted)):
                    if wanted[a] > 0 and offered[a] == 0:
                        raise ComponentError(messages.NO_COVERAGE)
