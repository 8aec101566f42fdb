"""The component under test, and the tasks and agents in which it is tested."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any, Self

import attrs
import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space, Tuple

from ..agents import MonteCarloAgent
from ..agents.trainer.components import COMPONENT_KINDS
from ..core import Actions, Axes, Floats, InputError, Registry, Task, compilable, one_of
from ..core.capabilities import declared, has, set_up
from ..core.components import PROTOCOLS, display_name, duplicate, kind_of, kinds_of, parameters
from ..core.registry.specs import is_spec, parse_spec
from ..envs import make_env
from ..envs.making import allow_local_modules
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
    registry: Registry
    estimator: Any = None
    """The estimator whose columns it reads, if there is one."""
    like: "ComponentUnderTest | None" = None
    """The component whose answers it must give, if there is one."""

    @functools.cached_property
    def reference(self) -> "ComponentUnderTest":
        """`like`, to be tested as this one is."""
        assert self.like is not None
        return attrs.evolve(self.like, kind=self.kind, estimator=self.estimator)

    def limit(self) -> Any:
        """An estimator's `converges_to`; if it has none, that of the one that it is `like`."""
        return declared(self.build(), "converges_to") or (self.like and self.like.limit())

    def build(self) -> Any:
        """A fresh instance, not yet set up."""
        made = self.make()
        if self.kind == "environment" and has(made, "use_levels"):
            made.use_levels(Actions.of(made.action_space))  # pyright: ignore[reportAttributeAccessIssue]
        return made

    @classmethod
    def of(cls, given: Any, env: Any, registry: Registry, kind: str | None = None) -> Self:
        """From an object, a class, a spec, `module:Class` or a Gymnasium environment."""
        if isinstance(given, gymnasium.Env):
            label = display_name(make_env(given))
            return cls(label, "environment", lambda: make_env(given), env, registry)
        if isinstance(given, type):
            return cls._of_class(given, {}, env, registry)
        if not is_spec(given):
            return cls(display_name(given), kind_of(given), lambda: duplicate(given), env, registry)
        (name, options), label = parse_spec(given), str(given)
        if kind := kind or next((kind for kind in PROTOCOLS if registry.has(kind, name)), None):
            spec = {"name": name, **(options or _example_options(registry.find(kind, name).item))}
            return cls(label, kind, lambda: registry.build(kind, spec), env, registry)
        known = [name for kind in PROTOCOLS for name in registry.names(kind)]
        known += gymnasium.registry
        if name not in known and (":" not in name or name.partition(":")[0] in known):
            raise registry.unknown("component", name, known)
        if name in known or (found := _import_attribute(name)) is None:
            return cls(label, "environment", lambda: make_env(given, registry), env, registry)
        if isinstance(found, type):
            return attrs.evolve(cls._of_class(found, options, env, registry), name=label)
        return attrs.evolve(cls.of(found, env, registry), name=label)

    @classmethod
    def _of_class(cls, given: type, options: dict[str, Any], env: Any, registry: Registry) -> Self:
        make = functools.partial(given, **(options or _example_options(given)))
        adapted = (lambda: make_env(make())) if issubclass(given, gymnasium.Env) else make
        return cls(given.__name__, kind_of(given), adapted, env, registry)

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


def _example_options(cls: type) -> dict[str, Any]:
    options = getattr(cls, "example", {})
    for key, parameter in parameters(cls).items():
        if parameter.default is parameter.empty and key not in options:
            raise InputError(
                f"{cls.__name__} needs the option {key!r}. Give it, or give the class an "
                "`example`: a dictionary of options to check it with."
            )
    return options


def _import_attribute(name: str) -> Any:
    """The attribute that `module:name` names; None if it is a Gymnasium id."""
    module, _, attribute = name.partition(":")
    allow_local_modules()
    try:
        found = importlib.import_module(module)
    except Exception as error:
        raise InputError(f"Cannot import {module}: {type(error).__name__}: {error}") from None
    if attribute in gymnasium.registry:
        return None
    return getattr(found, one_of(f"name in {module}", attribute, dir(found)))
