"""The agent: a typed facade over four components, a table and the loop."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import attrs
import gymnasium
import numpy as np

from ..core import (
    Actions,
    Discretizer,
    Environment,
    InputError,
    PolicyImprover,
    Registry,
    ReturnEstimator,
    Table,
    Task,
    Trajectory,
)
from ..core.arrays import Bools, Floats, Ints
from ..core.components import display_name
from ..core.records import Element
from ..core.registry.specs import Spec
from ..core.validation import integer
from .recipes.action_levels import ActionLevels
from .recipes.experiments import Recipe
from .recipes.settings import EngineName, Settings, Starts, Truncation, Untried
from .trainer.chunks import Goal
from .trainer.components import AgentComponents, SpacesOnly
from .trainer.engine import Engine
from .trainer.history import History
from .trainer.progress import progress_bar
from .trainer.trainer import Trainer
from .trainer.warm_start import heir_of

if TYPE_CHECKING:
    import pandas as pd

EnvLike = Spec | Environment | gymnasium.Env[Any, Any]
Mask = Sequence[Any] | Mapping[str, Any] | np.ndarray | None


class Learning(TypedDict, total=False):
    """The arguments of `MonteCarloAgent` that need no environment."""

    discretizer: Discretizer | Spec | None
    estimator: ReturnEstimator | Spec | None
    improver: PolicyImprover | Spec | None
    gamma: float | None
    truncation: Truncation | None
    untried: Untried | None
    max_steps: int | None
    seed: int | None
    engine: EngineName
    continuing: bool | None
    action_levels: ActionLevels | None
    axis_names: Sequence[str] | None
    action_names: Sequence[str] | None
    start_from: "MonteCarloAgent | None"
    registry: Registry | None


class Changes(Learning, total=False):
    """All the arguments of `MonteCarloAgent`."""

    env: EnvLike
    exploring_starts: Starts | None
    opening: Sequence[Element] | None
    masks: bool | None
    reset_options: Mapping[str, Any] | None
    wrappers: Sequence[Any] | None


class MonteCarloAgent:
    """Tabular Monte Carlo control.

    Args:
        env: a registered name, a Gymnasium id, a `gymnasium.Env` or an `Environment`.
        discretizer, estimator, improver: each an object, a spec, or None for the default.
        gamma: the discount; 0.99 by default.
        truncation: what a time limit means: "bootstrap" (the default when gamma < 1),
            "terminal" or "discard".
        untried: "first", the default, tries untried actions first; "zero" takes them to be worth 0.
        max_steps: the time limit, in place of the environment's own.
        seed: fixes everything. Without one, a seed is drawn and kept in `seed`.
        engine: "auto", "python" or "compiled".
        continuing: whether the task never ends. The agent then never resets it, and maximises the
            reward per step. Its history has an entry for each `max_steps` steps, 1,000 by default.
        exploring_starts: "state" or "state-action", to start training episodes anywhere.
        opening: the observation and the action of the very first step.
        masks: whether to obey legal actions, such as those of `info["action_mask"]`.
        action_levels: how many values each continuous axis of the actions offers.
        reset_options, wrappers: for a Gymnasium environment.
        axis_names, action_names: what tables and pictures call them.
        start_from: an agent whose cells and values this one takes over, and its components,
            discount and names unless they are given.
        registry: where names are looked up.
    """

    def __init__(
        self,
        env: EnvLike,
        discretizer: Discretizer | Spec | None = None,
        estimator: ReturnEstimator | Spec | None = None,
        improver: PolicyImprover | Spec | None = None,
        gamma: float | None = None,
        truncation: Truncation | None = None,
        untried: Untried | None = None,
        max_steps: int | None = None,
        seed: int | None = None,
        engine: EngineName = "auto",
        *,
        continuing: bool | None = None,
        exploring_starts: Starts | None = None,
        opening: Sequence[Element] | None = None,
        masks: bool | None = None,
        action_levels: ActionLevels | None = None,
        reset_options: Mapping[str, Any] | None = None,
        wrappers: Sequence[Any] | None = None,
        axis_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        start_from: "MonteCarloAgent | None" = None,
        registry: Registry | None = None,
    ) -> None:
        if not isinstance(start_from, MonteCarloAgent | None):
            raise InputError("start_from must be an agent, such as MonteCarloAgent.load gives.")
        old = start_from.settings if start_from else Settings()
        if continuing is not None and continuing != bool(old.continuing):
            old = attrs.evolve(old, gamma=None)
        heritable: dict[str, Any] = {
            "continuing": continuing,
            "gamma": gamma,
            "untried": untried,
            "action_levels": action_levels,
            "axis_names": axis_names,
            "action_names": action_names,
        }
        asked = Settings(
            **{key: getattr(old, key) if v is None else v for key, v in heritable.items()},
            truncation=truncation,
            max_steps=max_steps,
            seed=seed,
            engine=engine,
            exploring_starts=exploring_starts,
            opening=opening,
            masks=masks,
            reset_options=reset_options,
            wrappers=wrappers,
        )
        given = {"discretizer": discretizer, "estimator": estimator, "improver": improver}
        if start_from:
            self._trainer = Trainer.of(
                heir_of(start_from._trainer.components, env, given, asked, registry)
            )
        else:
            self._trainer = Trainer.of(AgentComponents.of(env, given, asked, registry))

    @classmethod
    def for_spaces(
        cls,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
        *,
        sample: Sequence[Element] | np.ndarray | None = None,
        **arguments: Unpack[Learning],
    ) -> Self:
        """An agent with no environment, for your own loop: see `explore` and `learn`.

        `sample` holds typical observations, for a discretizer that looks at some first.
        """
        return cls(SpacesOnly(observation_space, action_space, sample), **arguments)

    @classmethod
    def from_recipe(cls, recipe: str | Path, **changes: Unpack[Changes]) -> Self:
        """The agent of a recipe or an experiment's file, with `changes` to its arguments."""
        registry = changes.pop("registry", None)
        found = Recipe.find(recipe, registry).changed(changes, registry)
        return cls(**found.arguments(partial(cls.load, registry=registry)), registry=registry)

    @classmethod
    def load(
        cls,
        path: str | Path,
        env: EnvLike | None = None,
        *,
        discretizer: Discretizer | Spec | None = None,
        estimator: ReturnEstimator | Spec | None = None,
        improver: PolicyImprover | Spec | None = None,
        engine: EngineName | None = None,
        registry: Registry | None = None,
        wrappers: Sequence[Any] | None = None,
        reset_options: Mapping[str, Any] | None = None,
        env_state: bool = True,
    ) -> Self:
        """A saved agent. It runs no code from the file.

        Pass what the file cannot make: an object, or a class that has no registered name. What is
        passed is used as it is, or refused. With `env_state=False`, the environment does not get
        its saved state.
        """
        from . import checkpoint

        given = {"discretizer": discretizer, "estimator": estimator, "improver": improver}
        made = {"env": env, "wrappers": wrappers, "reset_options": reset_options}
        more = {"engine": engine, "env_state": env_state}
        agent = cls.__new__(cls)
        agent._trainer = checkpoint.load(path, {**given, **made, **more}, registry)
        return agent

    def save(self, path: str | Path) -> None:
        """Write everything to one file. An earlier file is replaced only by a whole one."""
        from . import checkpoint

        checkpoint.save(self._trainer, path)

    def train(
        self,
        episodes: int | None = None,
        callback: Callable[[Self], object] | None = None,
        every: int = 1,
        progress: Callable[[Self], object] | bool | None = None,
        *,
        steps: int | None = None,
    ) -> History:
        """Play and learn. Training is cumulative: two calls do what one longer call would.

        Args:
            episodes: how many more episodes, or periods of a task that never ends.
            callback: called with the agent whenever its lifetime episodes reach a multiple of
                `every`. It stops the run by returning true.
            every: the episodes between two calls of `callback`.
            progress: true shows a bar. A function is called with the agent several times a second.
            steps: exactly how many more steps, in place of `episodes`. If that is inside an
                episode, the next call goes on with it.

        Returns:
            The history of this call.

        Raises:
            InputError: unless exactly one of `episodes` and `steps` is given.
            ComponentError: if a component breaks its contract. The failed update is taken back.
        """
        if (episodes is None) == (steps is None):
            raise InputError("Say how long to train: either train(episodes) or train(steps=...).")
        unit, amount = ("episodes", episodes) if steps is None else ("steps", steps)
        amount, every = integer(unit, amount, 0, 2**53), integer("every", every, 1)
        self._trainer.prepare_to_train()
        before, first = self.history, getattr(self, unit)
        job = Goal(**{unit: first + amount})
        with progress_bar(amount, unit, shown=progress is True) as show:
            while getattr(self, unit) < first + amount:
                due = self.episodes + every - self.episodes % every if callback else job.episodes
                self._trainer.train(Goal(min(due, job.episodes), job.steps), job)
                show(getattr(self, unit) - first)
                if callable(progress):
                    progress(self)
                if callback and self.episodes == due and callback(self):
                    break
        return self.history.since(before)

    def play(self) -> Trajectory:
        """Play one episode of the behaviour policy, and learn nothing from it.

        With an estimator that learns from whole episodes, `learn(play())` is `train(1)`.

        Returns:
            The episode, in the elements of the environment's own spaces.

        Raises:
            InputError: if the agent has no environment.
        """
        return self._trainer.play()

    def learn(self, trajectories: Trajectory | Iterable[Trajectory]) -> History:
        """Learn from episodes, or segments of them, whoever played them.

        Args:
            trajectories: one, or many. A list is checked whole before any of it is learned from;
                an iterator, as it goes.

        Returns:
            Their history.

        Raises:
            InputError: for a trajectory that does not fit the agent, naming the cause.
        """
        given = trajectories if isinstance(trajectories, Iterable) else [trajectories]
        return self._trainer.learn(given)

    def evaluate(self, episodes: int = 100, seed: int | None = None) -> History:
        """Greedy episodes from the usual start. They change nothing, and repeat for one `seed`."""
        seed = self.seed if seed is None else integer("seed", seed)
        return self._trainer.evaluate(integer("episodes", episodes, 1, 2**53), seed)

    def act(self, observation: Element, action_mask: Mask = None) -> Element:
        """The greedy action, ready for `env.step`. Of equals, always the lowest."""
        row = self.task.axes.flatten(observation)
        return self.actions.nth(self.greedy_at(row, self._mask(action_mask)))

    def explore(
        self, observation: Element, action_mask: Mask = None, first: bool = False
    ) -> Element:
        """A draw from the behaviour policy, ready for `env.step`.

        What an improver draws for a whole episode holds until the next `learn`. To begin another
        episode before that, pass `first=True` with its first observation.
        """
        row, mask = self.task.axes.flatten(observation), self._mask(action_mask)
        return self.actions.nth(self._trainer.queries.explore(row, mask, self.episodes, first))

    def action_values(self, observation: Element) -> Floats:
        """The value of each action, in the order of `actions`; 0 where untried."""
        return self.values_at(self.task.axes.flatten(observation))[0]

    def probabilities(self, observation: Element, action_mask: Mask = None) -> Floats:
        """The behaviour policy, as the next episode would have it. Changes nothing."""
        row, mask = self.task.axes.flatten(observation), self._mask(action_mask)
        return self._trainer.queries.probabilities(row, mask, self.episodes)

    def policy_table(self) -> "pd.DataFrame":
        """A row for each visited state or cell: its best action, and how sure that is."""
        from . import export

        return export.policy_table(self)

    def export(self, path: str | Path) -> None:
        """Write the greedy policy as a .py module that needs nothing else, or as a .csv table."""
        from . import export

        export.export(self, path)

    def cell(self, observation: Element) -> int:
        """The row of the table for an observation; the first, if it lies in several."""
        return int(self.cells(observation)[0])

    def cells(self, observation: Element) -> Ints:
        """All the rows of the table in which an observation lies."""
        return self.cells_of_row(self.task.axes.flatten(observation))

    def cell_of_row(self, row: Floats) -> int:
        """`cell`, for an observation that is flattened already."""
        return int(self.cells_of_row(row)[0])

    def cells_of_row(self, row: Floats) -> Ints:
        """`cells`, for an observation that is flattened already."""
        return self._trainer.queries.cells(row)

    def values_at(self, row: Floats) -> tuple[Floats, Floats]:
        """For a flattened observation, each action's value and how many returns it rests on."""
        cells, table = self.cells_of_row(row), self.table
        values = np.array([table.read(cells, action) for action in range(self.task.actions)])
        return values, table.counts[cells].mean(axis=0)

    def greedy_at(self, row: Floats, mask: Bools) -> int:
        """The number of the best legal action for a flattened observation."""
        return self._trainer.greedy_at(row, mask)

    def close(self) -> None:
        """Close the environment, if the agent made it. `with agent:` does the same."""
        self._trainer.close()

    @property
    def env(self) -> Environment | None:
        """None for an agent that has only spaces."""
        return self._trainer.components.env if self._trainer.components.has_env else None

    @env.setter
    def env(self, _: object) -> None:
        raise InputError(
            "An agent keeps the environment that it was made with. For another, use "
            "MonteCarloAgent(env, start_from=agent)."
        )

    @property
    def env_spec(self) -> Spec | None:
        """What named the environment, unless it was an object."""
        return self._trainer.components.env_spec

    @property
    def discretizer(self) -> Discretizer:
        return self._trainer.components.discretizer

    @property
    def estimator(self) -> ReturnEstimator:
        return self._trainer.components.estimator

    @property
    def improver(self) -> PolicyImprover:
        return self._trainer.components.improver

    @property
    def target(self) -> PolicyImprover | None:
        """The improver that an off-policy estimator evaluates."""
        return self._trainer.components.target

    @property
    def table(self) -> Table:
        return self._trainer.components.table

    @property
    def task(self) -> Task:
        return self._trainer.components.task

    @property
    def actions(self) -> Actions:
        """The elements of the action space, numbered as the table's columns are."""
        return self._trainer.components.actions

    @property
    def settings(self) -> Settings:
        """Its arguments, with the defaults filled in."""
        return self._trainer.components.settings

    @property
    def defaults(self) -> dict[str, Spec]:
        """The components that this agent gets when none is named."""
        return dict(self._trainer.components.defaults)

    @property
    def engine(self) -> Engine:
        return self._trainer.engine

    @property
    def registry(self) -> Registry:
        return self._trainer.components.registry

    @property
    def seed(self) -> int:
        return self.task.seed

    @property
    def episodes(self) -> int:
        """How many it has learned from in its life."""
        return self._trainer.episodes

    @property
    def steps(self) -> int:
        """How many steps it has trained for in its life."""
        return self._trainer.steps

    @property
    def history(self) -> History:
        """Of its whole life."""
        return self._trainer.history

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        parts = self._trainer.components
        names = ", ".join(map(display_name, (parts.env, *parts.learners.values())))
        return f"MonteCarloAgent({names}, seed={self.seed}, episodes={self.episodes})"

    def _repr_html_(self) -> str:
        from . import export

        return export.as_html(self)

    def _mask(self, given: Mask) -> Bools:
        if not (mask := self.actions.mask(given)).any():
            raise InputError(f"action_mask needs at least one true entry: {given!r}.")
        return mask
