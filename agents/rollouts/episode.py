"""The steps of one episode of a fixed policy. CPython and Numba run this same code."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from ...core import Bools, CompileTimeConstant, ComponentError, Floats, Ints, compilable
from ..control.messages import NO_ACTION

RESETS, LIMIT, WARM_UP = range(3)
TOTAL, STEPS, ENDING = range(3)
GOES_ON, TERMINATED, TRUNCATED = range(3)


@compilable(strict=True)
@attrs.define(eq=False)
class EpisodeLoop:
    """An environment's methods and a policy, with the arrays that compiled code needs."""

    reset: Callable[[Any, np.random.Generator], None]
    step: Callable[[Any, Any, np.random.Generator], tuple[float, bool, bool]]
    legal_actions: Callable[[Any, Bools], None]
    choose: Callable[[Any, Bools], Any]
    masked: CompileTimeConstant[bool]
    continuing: bool
    rng: np.random.Generator
    observation: Floats
    legal: Bools
    job: Ints = attrs.Factory(lambda: np.zeros(3, np.int64))
    """Whether it RESETS first, the LIMIT on its steps, and how many of those are WARM_UP."""
    outcome: Floats = attrs.Factory(lambda: np.zeros(3))
    """The TOTAL reward after the warm-up, the STEPS taken, and the ENDING."""

    def run(self) -> None:
        """Play what `job` describes, and fill `outcome`."""
        observation, legal, rng = self.observation, self.legal, self.rng
        limit, warm_up = int(self.job[LIMIT]), int(self.job[WARM_UP])
        if self.job[RESETS]:
            self.reset(observation, rng)
        total, t, ending = 0.0, 0, GOES_ON
        while t < limit:
            if self.masked:
                self.find_legal_actions()
            reward, terminated, truncated = self.step(
                self.choose(observation, legal), observation, rng
            )
            if t >= warm_up:
                total += float(reward)
            t += 1
            if terminated or truncated:
                if terminated or not self.continuing:
                    ending = TERMINATED if terminated else TRUNCATED
                    break
                self.reset(observation, rng)
        self.outcome[TOTAL], self.outcome[STEPS], self.outcome[ENDING] = total, t, ending

    def find_legal_actions(self) -> None:
        self.legal.fill(True)
        self.legal_actions(self.observation, self.legal)
        for legal in self.legal:
            if legal:
                return
        raise ComponentError(NO_ACTION)


def unused(observation: Floats, legal: Bools) -> None:
    """Stands in for a method that is never called, such as `legal_actions` with masks off."""
