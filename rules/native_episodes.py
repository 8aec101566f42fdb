"""Plays episodes in a native environment. With a tree as the policy, the loop is compiled."""

import warnings
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from ..agents.compiler import Kernel, kernel_for
from ..agents.observations import agent_policy
from ..core import Actions, CompileError, Environment, PluginWarning, compilable
from ..core.actions import MAX_COMBINATIONS
from ..core.arrays import Bools, Floats, Ints
from ..core.capabilities import HasMasks, TakesLevels, implements
from ..core.components import is_compilable
from .episodes import Batch, Outcome
from .policies import AgentPlayer, Playable, act_of
from .seeding import Generators
from .spaces import Spaces, nearest_legal
from .tree import MAX_LEAVES, Leaf, Split, Tree, nodes

TOTAL, STEPS, ENDED = range(3)
LIMIT, WARM_UP, CONTINUING = range(3)


def allow_all(observation: Floats, legal: Bools) -> None:
    """Stands in for the `legal_actions` of an environment without masks."""


@compilable(strict=True)
@attrs.frozen(eq=False)
class EpisodeLoop:
    """One episode of one policy. CPython and Numba run this same code."""

    reset: Callable[[Floats, np.random.Generator], None]
    step: Callable[[int, Floats, np.random.Generator], tuple[float, bool, bool]]
    legal_actions: Callable[[Floats, Bools], None]
    choose: Callable[[Floats, Bools], int]
    masked: bool
    rng: np.random.Generator
    observation: Floats
    legal: Bools
    job: Ints
    """The batch's LIMIT, WARM_UP and CONTINUING."""
    outcome: Floats
    """The episode's TOTAL, STEPS and ENDED."""

    def run(self) -> None:
        """Play the episode that `job` describes, and fill `outcome`."""
        observation, legal, rng = self.observation, self.legal, self.rng
        self.reset(observation, rng)
        total, t, ended = 0.0, 0, False
        while t < self.job[LIMIT] and not ended:
            if self.masked:
                for action in range(len(legal)):
                    legal[action] = True
                self.legal_actions(observation, legal)
            reward, terminated, truncated = self.step(
                self.choose(observation, legal), observation, rng
            )
            if t >= self.job[WARM_UP]:
                total += reward
            t += 1
            if terminated or truncated:
                if self.job[CONTINUING] and not terminated:
                    self.reset(observation, rng)
                else:
                    ended = True
        self.outcome[TOTAL], self.outcome[STEPS], self.outcome[ENDED] = total, t, ended


@compilable(strict=True)
@attrs.frozen(eq=False)
class TreeArrays:
    """A tree as arrays. It adds its terms in the printed order, so it acts exactly as printed."""

    children: Ints
    """For each node, its `yes` and its `no`; 0 in a leaf, since the root is no one's child."""
    linears: Floats
    """[node, action axis, term]: the weights, and then the constant. A test is the node's first."""
    greatest: Bools
    low: Floats
    gap: Floats
    """Between neighbouring values on each axis of an action."""
    shape: Ints
    masked: bool

    @classmethod
    def empty(cls, axes: int, actions: Actions, masked: bool) -> "TreeArrays":
        """Arrays with room for any tree over so many axes."""
        most, shape, low = 2 * MAX_LEAVES, np.array(actions.shape), actions.axes.low
        gap = np.where(shape > 1, (actions.axes.high - low) / np.maximum(shape - 1, 1), 1.0)
        linears = np.zeros((most, len(shape), 2, axes + 1))
        children, greatest = np.zeros((most, 2), np.int64), np.zeros((most, len(shape)), bool)
        return cls(children, linears, greatest, low.copy(), gap, shape, masked)

    def load(self, tree: Tree) -> None:
        """Hold this tree from now on."""
        numbers = {branch: number for number, (branch, _) in enumerate(nodes(tree))}
        for number, (branch, node) in enumerate(nodes(tree)):
            if isinstance(node, Split):
                self.children[number] = numbers[*branch, True], numbers[*branch, False]
                self.linears[number, 0, 0] = *node.test.weights, node.test.constant
                continue
            self.children[number] = 0
            for axis, formula in enumerate(node.formulas):
                self.linears[number, axis] = [(*t.weights, t.constant) for t in formula.terms]
                self.greatest[number, axis] = formula.greatest

    def choose(self, observation: Floats, legal: Bools) -> int:
        """The number of the tree's action, or of the nearest legal one."""
        node, last = 0, len(observation)
        while self.children[node, 0] > 0:
            passes = self.add(0.0, node, 0, 0, observation) <= -self.linears[node, 0, 0, last]
            node = self.children[node, 0] if passes else self.children[node, 1]
        number = 0
        for axis in range(len(self.shape)):
            value = self.add(self.linears[node, axis, 0, last], node, axis, 0, observation)
            other = self.add(self.linears[node, axis, 1, last], node, axis, 1, observation)
            if (other > value) == self.greatest[node, axis]:
                value = other
            # Rounding comes before the shift, since a half goes to the even neighbour.
            gap, top = self.gap[axis], self.shape[axis] - 1.0
            place = np.rint(value) - self.low[axis] if gap == 1 else (value - self.low[axis]) / gap
            number = number * self.shape[axis] + int(min(place, top) + 0.5 if place > 0 else 0.0)
        if self.masked and not legal[number]:
            return nearest_legal(number, legal, self.shape)
        return number

    def add(self, total: float, node: int, axis: int, term: int, observation: Floats) -> float:
        """`total` plus the weighted axes of the observation."""
        for i in range(len(observation)):
            total += self.linears[node, axis, term, i] * observation[i]
        return total


class NativeEpisodes:
    """Plays any policy in CPython, and trees compiled if `compiles` and the environment allow."""

    def __init__(
        self, env: Environment, spaces: Spaces, masked: bool, generators: Generators, compiles: bool
    ) -> None:
        self.env, self.spaces, self.generators = env, spaces, generators
        self.actions = _finest_actions(env, spaces)
        self.tree = TreeArrays.empty(len(spaces.observation), self.actions, masked)
        self.loop = EpisodeLoop(
            env.reset,
            env.step,
            env.legal_actions if masked and implements(env, HasMasks) else allow_all,
            self.tree.choose,
            masked,
            np.random.default_rng(0),
            observation=np.zeros(len(spaces.observation)),
            legal=np.ones(self.actions.count, bool),
            job=np.zeros(3, np.int64),
            outcome=np.zeros(3),
        )
        self.kernel = self._compiled() if compiles and is_compilable(env) else None
        self._states: dict[int, Any] = {}

    def play(self, policy: Playable, batch: Batch) -> list[Outcome]:
        """One episode of the policy for each of the batch's seeds."""
        loop, outcomes = self.loop, []
        if self.kernel and isinstance(policy, Leaf | Split):
            self.tree.load(policy)
            run, compiled = self.kernel, True
        else:
            run, compiled = attrs.evolve(loop, choose=self._chooser(policy)).run, False
        # Making a generator takes longer than many an episode, so policies share the states.
        self._states = {s: self._states.get(s) or np.random.PCG64(s).state for s in batch.seeds}
        loop.job[:] = batch.limit, batch.warm_up, batch.continuing
        for seed in batch.seeds:
            loop.rng.bit_generator.state = self._states[seed]
            if not compiled or self.generators.named:
                self.generators.seed(seed)
            run()
            total, steps, ended = loop.outcome.tolist()
            outcomes.append((total, int(steps), bool(ended)))
        return outcomes

    def _chooser(self, policy: Playable) -> Callable[[Floats, Bools], int]:
        if isinstance(policy, AgentPlayer) and not (
            policy.agent.actions.levels or self.actions.levels
        ):
            return agent_policy(policy.agent, self.env)  # It numbers the actions as the loop does.
        act, masked = act_of(policy, self.env, self.spaces), self.loop.masked
        unflatten, actions, tree = self.spaces.observation.unflatten, self.actions, self.tree

        def choose(observation: Floats, legal: Bools) -> int:
            action = act(unflatten(observation, exact=True), legal if masked else None)
            if not actions.continuous:
                return actions.number(action)
            places = (actions.axes.flatten(action) - tree.low) / tree.gap + 0.5
            return int(np.ravel_multi_index(tuple(places.astype(int)), actions.shape))

        return choose

    def _compiled(self) -> Kernel | None:
        kernel = kernel_for(self.loop)
        try:
            kernel.compile()
        except CompileError as error:
            warnings.warn(f"Running in CPython. {error}", PluginWarning, stacklevel=2)
            return None
        return kernel


def _finest_actions(env: Environment, spaces: Spaces) -> Actions:
    """A native environment takes numbered actions, so a continuous axis gets very many levels."""
    axes = spaces.action
    if axes.countable:
        return spaces.numbered
    whole = np.prod((axes.high - axes.low + 1)[axes.discrete])
    most = int((MAX_COMBINATIONS / whole) ** (1 / np.count_nonzero(~axes.discrete)))
    actions = Actions.of(axes.space, max(3, most - 1 + most % 2))
    if implements(env, TakesLevels):
        env.use_levels(actions)
    return actions
