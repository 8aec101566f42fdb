"""The actor: it knows the environment, and nothing of returns."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from ...core import ComponentError, compilable
from ...core.arrays import Bools, CompileTimeConstant, Floats
from . import guards
from .buffer import TERMINATED, TRUNCATED, EpisodeBuffer
from .cells import Locator
from .policy import Policy

Reset = Callable[[Floats, np.random.Generator], None]


@compilable
@attrs.frozen(eq=False)
class EnvFunctions:
    """An environment's methods."""

    step: Callable[[int, Floats, np.random.Generator], tuple[float, bool, bool]]
    reset: Reset
    reset_anywhere: Reset
    reset_to: Reset
    legal_actions: Callable[[Floats, Bools], None]


@compilable
@attrs.frozen(eq=False)
class Actor:
    world: EnvFunctions
    rng: np.random.Generator
    """The environment's."""
    locator: Locator
    observation: CompileTimeConstant[Floats]
    mask: CompileTimeConstant[Bools]
    masked: CompileTimeConstant[bool]
    greedy: bool
    """Whether it takes the best action, as in an evaluation, and not the policy's."""
    untried_is_zero: bool
    starts_anywhere: bool
    any_first_action: bool
    opening_observation: Floats
    opening_action: int
    """The very first step of the agent's life, or -1."""
    at_limit: int
    """How an episode ends that reaches `trace.limit`."""

    def play(self, policy: Policy, trace: EpisodeBuffer) -> None:
        """Generate an episode."""
        self.begin(policy, trace)
        t, total, limit = 0, 0.0, int(trace.limit[0])
        terminated = truncated = False
        while True:
            self.observe(trace, t, terminated)
            if terminated or truncated or t == limit:
                break
            trace.step[0] = t
            trace.actions[t] = action = self.choose(policy, trace, t)
            paid, ended, cut = self.world.step(action, self.observation, self.rng)
            reward, terminated, truncated = float(paid), bool(ended), bool(cut)
            trace.rewards[t] = reward
            if not math.isfinite(reward):
                raise ComponentError(guards.BAD_REWARD)
            total += reward
            t += 1
        trace.ending[0] = TERMINATED if terminated else TRUNCATED if truncated else self.at_limit
        trace.total[0], trace.length[0] = total, t

    def begin(self, policy: Policy, trace: EpisodeBuffer) -> None:
        trace.step[0], trace.length[0], trace.exploration[0] = 0, 0, math.nan
        trace.located[0] = trace.own[0] = True
        if trace.number[0] == 0 and self.opening_action >= 0:
            for axis in range(len(self.observation)):
                self.observation[axis] = self.opening_observation[axis]
            self.world.reset_to(self.observation, self.rng)
        elif self.starts_anywhere:
            self.world.reset_anywhere(self.observation, self.rng)
        else:
            self.world.reset(self.observation, self.rng)
        if not self.greedy:
            policy.begin(int(trace.number[0]))

    def observe(self, trace: EpisodeBuffer, t: int, terminated: bool) -> None:
        observation, mask = self.observation, self.mask
        for axis in range(len(observation)):
            trace.observations[t, axis] = x = observation[axis]
            if not math.isfinite(x):
                raise ComponentError(guards.BAD_OBSERVATION)
        if self.masked:
            for a in range(len(mask)):
                mask[a] = True
            if not terminated:
                self.world.legal_actions(observation, mask)
            for a in range(len(mask)):
                trace.masks[t, a] = mask[a]

    def choose(self, policy: Policy, trace: EpisodeBuffer, t: int) -> int:
        if not self.locator.locate(self.observation, trace.places, t):
            raise ComponentError(guards.BAD_CELL)
        if self.masked and not any_legal(self.mask):
            raise ComponentError(guards.NO_ACTION)
        if self.greedy:
            return policy.table.best(trace.places[t], self.mask, self.untried_is_zero)
        slot = policy.consult(trace, t)
        if t == 0:
            trace.exploration[0] = policy.explored[0]
            if trace.number[0] == 0 and self.opening_action >= 0:
                if not self.mask[self.opening_action]:
                    raise ComponentError(guards.ILLEGAL_OPENING)
                trace.behaviour[t] = 1.0
                return self.opening_action
            if self.any_first_action:
                action, trace.behaviour[t] = any_action(self.mask, policy.rng)
                return action
        action = policy.draw(slot)
        trace.behaviour[t] = policy.chances[slot, action]
        return action


def any_legal(mask: Bools) -> bool:
    for legal in mask:  # noqa: SIM110  # Numba has no `any`.
        if legal:
            return True
    return False


def any_action(mask: Bools, rng: np.random.Generator) -> tuple[int, float]:
    """A legal action drawn uniformly, and its probability."""
    action, legal = 0, 0
    for a in range(len(mask)):
        if mask[a]:
            legal += 1
            if rng.random() * legal < 1:
                action = a
    return action, 1 / legal
