"""The actor: it plays the policy in the environment, and knows nothing of returns."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from ...core import Bools, CompileTimeConstant, ComponentError, Floats, Scalar, TaskKind, compilable
from . import messages
from .buffer import TERMINATED, TRUNCATED, EpisodeBuffer, copy_numbers, scalar
from .policy import ABSENT, Locator, Policy

Reset = Callable[[Floats, np.random.Generator], None]
FIRST_RESTART, RESTART_GROWTH = 100, 4
"""The steps between restarts: at first, and how many more after each period."""


@compilable(strict=True)
@attrs.frozen(eq=False)
class EnvFunctions:
    """An environment's methods. Those that it lacks, or that are not needed, do nothing."""

    step: Callable[[int, Floats, np.random.Generator], tuple[float, bool, bool]]
    reset: Reset
    reset_anywhere: Reset = ABSENT.nothing
    reset_to: Reset = ABSENT.nothing
    legal_actions: Callable[[Floats, Bools], None] = ABSENT.nothing


@compilable(strict=True)
@attrs.frozen(eq=False)
class Actor:
    """Writes steps into the buffer, and keeps its place in the environment between segments."""

    env: EnvFunctions
    rng: np.random.Generator
    """The environment's generator."""
    locator: Locator
    observation: CompileTimeConstant[Floats]
    """Where it is now."""
    mask: CompileTimeConstant[Bools]
    masked: CompileTimeConstant[bool]
    greedy: bool
    """Whether it takes the best action, as in an evaluation, and does not ask the improver."""
    untried_competes: bool
    """Whether the best action may be an untried one, by its initial value."""
    starts_anywhere: bool
    any_first_action: bool
    opening_observation: Floats
    opening_action: int
    """The action of the agent's very first step; -1 if the user has not fixed one."""
    ending_at_limit: int
    """How an episode ends that reaches `buffer.limit`."""
    kind: TaskKind
    restarts: bool
    """Whether to reset a task that never ends, ever more rarely, lest exploring carry it away."""
    needs_reset: Scalar[Bools] = attrs.Factory(lambda: scalar(True))
    """In a continuing task, false once the environment is under way."""

    def play(self, policy: Policy, buffer: EpisodeBuffer, steps: int) -> None:
        """Take so many more steps, or fewer if the episode ends."""
        if buffer.is_over():
            self.begin_episode(policy, buffer)
        t, total, limit = int(buffer.length[0]), float(buffer.total[0]), int(buffer.limit[0])
        restart_follows = False
        if not self.kind.ends and self.restarts:
            interval = FIRST_RESTART + RESTART_GROWTH * int(buffer.number[0])
            restart_follows = buffer.number[0] % ((interval - 1) // limit + 1) == 0
            limit = min(limit, interval)
        stop = t + min(steps, limit - t)
        terminated = truncated = False
        while t < stop and not (terminated or truncated):
            buffer.step[0] = t
            buffer.actions[t] = action = self.choose_action(policy, buffer, t)
            outcome = self.env.step(action, self.observation, self.rng)
            reward, terminated, truncated = float(outcome[0]), bool(outcome[1]), bool(outcome[2])
            buffer.rewards[t] = reward
            if not math.isfinite(reward):
                raise ComponentError(messages.BAD_REWARD)
            if not self.kind.ends:
                if terminated:
                    raise ComponentError(messages.NOT_CONTINUING)
                self.needs_reset[0] = truncated
            total += reward
            t += 1
            self.find_legal_actions(terminated)
            self.store_observation(buffer, t)
        buffer.total[0], buffer.length[0] = total, t
        if terminated or truncated:
            buffer.ending[0] = TERMINATED if terminated else TRUNCATED
        elif t >= limit:
            buffer.ending[0] = self.ending_at_limit
            self.needs_reset[0] |= restart_follows

    def begin_episode(self, policy: Policy, buffer: EpisodeBuffer) -> None:
        buffer.begin(True, True)
        if self.kind.ends or self.needs_reset[0]:
            if buffer.number[0] == 0 and self.opening_action >= 0:
                copy_numbers(self.opening_observation, self.observation)
                self.env.reset_to(self.observation, self.rng)
            elif self.starts_anywhere:
                self.env.reset_anywhere(self.observation, self.rng)
            else:
                self.env.reset(self.observation, self.rng)
            self.find_legal_actions(False)
        if not self.greedy:
            policy.begin(int(buffer.number[0]))
        self.store_observation(buffer, 0)

    def choose_action(self, policy: Policy, buffer: EpisodeBuffer, t: int) -> int:
        if not self.locator.locate(self.observation, self.mask, buffer.places, t):
            raise ComponentError(messages.BAD_CELL)
        if self.masked and not any_legal(self.mask):
            raise ComponentError(messages.NO_ACTION)
        if self.greedy:
            if policy.table.linear:
                policy.table.read_at(self.observation, 0)
            return policy.table.best(buffer.places[t], self.mask, self.untried_competes)
        slot = policy.lookup_probabilities(buffer, t)
        if t == 0:
            if buffer.number[0] == 0 and self.opening_action >= 0:
                if not self.mask[self.opening_action]:
                    raise ComponentError(messages.ILLEGAL_OPENING)
                buffer.behaviour[t] = 1.0
                return self.opening_action
            if self.any_first_action:
                action, buffer.behaviour[t] = random_legal_action(self.mask, policy.rng)
                return action
        action = policy.draw(slot)
        buffer.behaviour[t] = policy.probabilities[slot, action]
        return action

    def find_legal_actions(self, terminated: bool) -> None:
        if self.masked:
            for a in range(len(self.mask)):
                self.mask[a] = True
            if not terminated:
                self.env.legal_actions(self.observation, self.mask)

    def store_observation(self, buffer: EpisodeBuffer, t: int) -> None:
        for axis in range(len(self.observation)):
            buffer.observations[t, axis] = x = self.observation[axis]
            if not math.isfinite(x):
                raise ComponentError(messages.BAD_OBSERVATION)
        if self.masked:
            for a in range(len(self.mask)):
                buffer.masks[t, a] = self.mask[a]


def any_legal(mask: Bools) -> bool:
    for legal in mask:  # noqa: SIM110  # Numba has no `any`.
        if legal:
            return True
    return False


def random_legal_action(mask: Bools, rng: np.random.Generator) -> tuple[int, float]:
    """A legal action drawn uniformly, and its probability."""
    action, legal = 0, 0
    for a in range(len(mask)):
        if mask[a]:
            legal += 1
            if rng.random() * legal < 1:
                action = a
    return action, 1 / legal
