"""The one rollout: plays a policy, with masks, limits, resets, seeds and a budget of steps."""

import contextlib
import copy
import functools
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from ...core import Axes, Bools, ComponentError, Environment, Floats, TaskKind
from ...core.capabilities import has
from ...core.components import display_name, is_compilable
from ...support.randomness import seeded_global_rngs
from ..compiler import Kernel, kernel_for
from ..control.messages import NO_ACTION, NOT_CONTINUING
from .episode import LIMIT, RESETS, TERMINATED, TRUNCATED, WARM_UP, EpisodeLoop, unused
from .policies import Chooser

Seed = int | tuple[int, ...]


class Outcome(NamedTuple):
    """What came of an episode. With neither flag set, a limit or the budget has cut it short."""

    total: float
    """The sum of its rewards, undiscounted."""
    steps: int
    terminated: bool
    truncated: bool

    @property
    def ended(self) -> bool:
        """Whether the environment ended it."""
        return self.terminated or self.truncated


class Step(NamedTuple):
    """One step. In a game the reward is the mover's, and its negative is the other player's."""

    observation: Floats
    """The flat observation at which the action was chosen."""
    legal: Bools
    seat: int
    """The mover's in a game, and otherwise 0."""
    action: int
    reward: float
    terminated: bool
    truncated: bool


class Rollout:
    """Plays policies in an environment, and learns nothing. `agent.rollout()` makes one.

    Args:
        env: An `Environment`, which is stepped as it is.
        actions: How many actions it has.
        masks: Whether to tell policies its legal actions.
        continuing: Whether the task never ends. An environment that truncates is then reset
            and played on, and one that terminates is an error.
        rng: The environment's generator, or a seed for one.
        budget: The most steps that all its episodes may take together.

    Attributes:
        kind: The kind of task, which gives the score of an `Outcome` and the words for it.
        spent: The steps that it has taken.
        observation: Where the environment is now, as a flat row.
    """

    def __init__(
        self,
        env: Environment,
        actions: int,
        masks: bool | None = False,
        continuing: bool = False,
        rng: np.random.Generator | int = 0,
        budget: int = sys.maxsize,
    ) -> None:
        self.env: Any = env
        self.rng, self.budget, self.spent = np.random.default_rng(rng), budget, 0
        self.kind, self._axes = TaskKind.of(env, continuing), Axes.of(env.observation_space)
        self.observation = np.zeros(len(self._axes))
        methods = env.reset, env.step, self.env.legal_actions if masks else unused, unused
        arrays = self.observation, np.ones(actions, bool)
        self._loop = EpisodeLoop(*methods, bool(masks), continuing, self.rng, *arrays)
        self._kernels: dict[Chooser, Kernel] = {}

    @classmethod
    @contextlib.contextmanager
    def on_copy(
        cls, env: Any, *settings: Any, seed: int, drawn: bool = False
    ) -> Iterator["Rollout"]:
        """A rollout in a copy of `env`, for a `with` block, at whose end the copy is closed.

        The copy's running statistics are frozen. Within the block `np.random` and `random` follow
        the seed too, and afterwards they are as they were.

        Args:
            env: The environment, which is left as it is.
            *settings: The constructor's further arguments.
            seed: For the global generators.
            drawn: Whether the copy is to `render` pictures.

        Raises:
            CopyError: If the environment cannot be copied.
        """
        drawn = drawn and has(env, "for_rendering")
        copied: Any = env.for_rendering() if drawn else copy.deepcopy(env)
        try:
            if freeze := getattr(copied, "freeze", None):
                freeze()
            with seeded_global_rngs(seed):
                yield cls(copied, *settings)
        finally:
            if has(copied, "close") and copied is not env:
                copied.close()

    @property
    def left(self) -> int:
        """The steps that the budget still allows."""
        return self.budget - self.spent

    def reset(self, seed: Seed | None = None) -> None:
        """Start an episode, and take no step yet. `seed` is as for `play`."""
        self.play(self._loop.choose, 0, seed)

    def play(
        self,
        policy: Chooser,
        limit: int,
        seed: Seed | None = None,
        warm_up: int = 0,
        reset: bool = True,
    ) -> Outcome:
        """Play one episode, or one run of a task that never ends.

        Args:
            policy: From a flat observation and its legal actions to a legal action's number.
            limit: The most steps. The budget may allow fewer.
            seed: Starts the environment's generator afresh, so that policies which get one seed
                meet the same random numbers. By default the generator goes on.
            warm_up: How many steps at the start are left out of the total.
            reset: False goes on from where the last call stopped.

        Returns:
            The total reward, the steps, and how it ended.

        Raises:
            ComponentError: If the environment allows no action, or terminates a task that
                never ends.
        """
        loop, generator = self._loop, self.rng.bit_generator
        if seed is not None:
            generator.state = _first_state(type(generator), seed)
        loop.choose, job = policy, loop.job
        job[RESETS], job[LIMIT], job[WARM_UP] = reset, min(limit, self.left), warm_up
        try:
            (self._kernels.get(policy, loop.run) if self._kernels else loop.run)()
        except ComponentError as error:
            if error.args == (NO_ACTION,):  # Compiled code cannot fill in the name.
                raise self._fault(NO_ACTION) from None
            raise
        total, steps, ending = loop.outcome.tolist()
        self.spent += int(steps)
        if ending == TERMINATED and loop.continuing:
            raise self._fault(NOT_CONTINUING)
        return Outcome(total, int(steps), ending == TERMINATED, ending == TRUNCATED)

    def steps(
        self, policy: Chooser | Sequence[Chooser], limit: int, reset: bool = True
    ) -> Iterator[Step]:
        """Play one episode a step at a time. At each yield, `env` is just after that step.

        Args:
            policy: As for `play`. In a game, it may be a pair with a policy for each seat.
            limit: As for `play`.
            reset: As for `play`.

        Yields:
            Each step, with arrays of its own.
        """
        axis, chosen = getattr(self.kind, "player_axis", None), []

        def choose(row: Floats, legal: Bools) -> int:
            seat = 0 if axis is None else int(row[axis] > self._axes.low[axis])
            action = (policy if callable(policy) else policy[seat])(row, legal)
            chosen[:] = row.copy(), legal.copy(), seat, action
            return action

        if reset:
            self.reset()
        for _ in range(min(limit, self.left)):
            outcome = self.play(choose, 1, reset=False)
            yield Step._make([*chosen, outcome.total, outcome.terminated, outcome.truncated])
            if outcome.ended:
                return

    def compile(self, policy: Chooser) -> bool:
        """From now on, let `play` run this policy and the environment as machine code.

        Args:
            policy: A method of a `@compilable` object.

        Returns:
            Whether it will. It will not unless the environment is `@compilable` too.

        Raises:
            CompileError: If Numba cannot compile one of them.
        """
        if not is_compilable(self.env):
            return False
        kernel = kernel_for(attrs.evolve(self._loop, choose=policy))
        kernel.compile()
        self._kernels[policy] = kernel
        return True

    def _fault(self, message: str) -> ComponentError:
        return ComponentError(message.format(env=display_name(self.env)))


@functools.lru_cache(maxsize=8192)
def _first_state(kind: type[np.random.BitGenerator], seed: Seed) -> Mapping[str, Any]:
    """Seeding a generator takes longer than many an episode, and policies share their seeds."""
    return kind(seed).state
