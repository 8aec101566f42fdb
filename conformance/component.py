"""The component under test, and the tasks and agents in which it is tested."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space, Tuple

from ..agents import MonteCarloAgent
from ..agents.trainer.components import COMPONENT_KINDS
from ..core import Actions, Axes, Floats, Registry, Task, compilable
from ..core.capabilities import declared, has, set_up
from ..core.components import duplicate, kinds_of
from ..core.registry.specs import is_spec
from ..envs import make_env
from ..plugins import Softmax
from .checks import CheckSkipped, Example

SPACES = (
    Box(0, 1, (1,)),
    Discrete(3),
    Box(-np.inf, np.inf, (1,), np.float64),
    Box(np.array([-1.2, -0.07]), np.array([0.6, 0.07]), dtype=np.float64),
    MultiDiscrete([2, 5, 3], start=[-1, 3, 0]),
    Box(-2, 2, (4,)),
    Tuple([Discrete(2), Box(1000, 1000.001, (2,), np.float64)]),
)
ENVS = ("gridworld:slip=0.2", "cartpole", "mountain-car")
FEW_FEATURES = "fourier:order=1,coupling=1"
CELLS, MAX_STEPS = 6, 1200


@attrs.frozen(eq=False)
class ComponentUnderTest:
    """Makes a fresh instance of one component for each example."""

    name: str
    kind: str
    make: Callable[[], Any]
    env: Any
    """The only environment that it is meant for, if there is one."""
    estimator: Any
    """The estimator whose columns it reads, if there is one."""
    registry: Registry
    reference: Any = None
    """The `ComponentUnderTest` whose answers it must give, if `like` named one."""

    def limit(self) -> Any:
        """An estimator's `converges_to`; if it has none, that of its reference."""
        return declared(self.build(), "converges_to") or (self.reference and self.reference.limit())

    def build(self) -> Any:
        """A fresh instance, not yet set up."""
        made = self.make()
        if self.kind == "environment" and has(made, "use_levels"):
            made.use_levels(Actions.of(made.action_space))  # pyright: ignore[reportAttributeAccessIssue]
        return made

    def set_up_for_example(
        self,
        example: Example,
        actions: Sequence[int] = (1, 2, 3, 4, 7),
        spaces: Sequence[Space[Any]] = SPACES,
    ) -> tuple[Any, Task]:
        """A fresh instance, and the task that it is set up for, which the example chooses."""
        if self.env is not None:
            env = make_env(self.env, self.registry)
            space, count = env.observation_space, Actions.of(env.action_space).count
        elif self.kind == "discretizer":
            space, count = example.choose("space", spaces), 2
        else:
            space, count = Discrete(CELLS), example.choose("actions", actions)
        gamma = 1.0 if self.kind == "discretizer" else example.choose("gamma", (1.0, 0.5, 0.0))
        return self.set_up(space, count, gamma)

    def set_up(self, space: Space, actions: int, gamma: float, **more: Any) -> tuple[Any, Task]:
        """A fresh instance, and the task that it is set up for, which has `more` as its fields."""
        axes, component, estimator = Axes.of(space), self.build(), self.estimator
        cells = 0 if self.kind == "discretizer" else axes.count if axes.countable else CELLS
        if declared(component, "takes_features") and "overlap" not in more:
            more["discretizer"] = OneHot(cells)
        sample = functools.partial(_sample_uniformly, axes)
        task = Task(axes, actions, gamma, MAX_STEPS, sample, cells * more.get("overlap", 1), **more)
        try:
            if is_spec(estimator):
                estimator = self.registry.build("estimator", estimator)
            set_up(duplicate(estimator), task)
            return set_up(component, task), task
        except ValueError as refusal:
            raise CheckSkipped(f"{self.name} refused each task, as in: {refusal}") from None

    def choose_env(self, example: Example) -> Any:
        """The environment for an agent around this component."""
        if self.env is not None or self.kind == "environment":
            return self.env
        return example.choose("env", ENVS if self.kind == "discretizer" else ENVS[:1])

    def make_agent(self, env: Any) -> MonteCarloAgent:
        """A small agent around a fresh instance."""
        parts = {"env": env, "estimator": self.estimator, "improver": "epsilon-greedy:epsilon=0.3"}
        try:
            parts |= self.agent_arguments()
            settings = {"max_steps": 15, "seed": 0, "engine": "python", "registry": self.registry}
            return MonteCarloAgent(**parts, **settings)
        except ValueError as refusal:
            raise CheckSkipped(f"No agent would take it: {refusal}") from None

    def agent_arguments(self) -> dict[str, Any]:
        """The keyword arguments that put a fresh instance into an agent."""
        component = self.build()
        if self.kind == "environment":
            return {"env": component}
        if self.kind == "schedule":
            return {"improver": Softmax(component)}
        parts = dict.fromkeys({self.kind, *kinds_of(component)} & set(COMPONENT_KINDS), component)
        if has(component, "features"):
            return {"estimator": self.estimator or "least-squares"} | parts
        if declared(component, "takes_features"):
            return {"discretizer": OneHot() if self.env is None else FEW_FEATURES} | parts
        return parts


@compilable
@attrs.define
class OneHot:
    """A feature for each state. An estimator's weights are then the values that checks expect."""

    cells: int = 0

    def setup(self, task: Task) -> None:
        self.cells = task.axes.count

    def features(self, observation: Floats, out: Floats) -> None:
        out[int(observation[0])] = 1.0


def finite_bounds(axes: Axes) -> tuple[Floats, Floats]:
    """The space's bounds, with an open axis taken to be 8 wide."""
    low = np.where(np.isfinite(axes.low), axes.low, np.minimum(axes.high, 4) - 8)
    return low, np.where(np.isfinite(axes.high), axes.high, low + 8)


def _sample_uniformly(axes: Axes, count: int) -> Floats:
    """A `Task.sample` that needs no environment."""
    rows = np.random.default_rng(0).uniform(*finite_bounds(axes), (count, len(axes)))
    return np.where(axes.discrete, rows.round(), rows)
