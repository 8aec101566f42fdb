"""The agent: four components, a table and the loop."""

import copy
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import attrs
import numpy as np

from ..core import Axes, ComponentError, InputError, Registry, Table, Task, default_registry
from ..core.actions import Actions
from ..core.arrays import Bools, Floats
from ..core.components import duplicate, set_up, title
from ..core.kinds import require
from ..core.registry.specs import Spec, is_spec
from ..core.validation import whole
from ..envs import make_env
from .control.abilities import World, ability
from .control.history import History
from .control.loop import BUDGET, EPISODE, Loop
from .control.policy import Policy
from .control.trace import Trace
from .recipes.defaults import defaults
from .recipes.experiments import Recipe
from .recipes.settings import Rules, Settings
from .runtime import faults
from .runtime.engine import Engine
from .runtime.sampling import Sampler
from .runtime.streams import EVALUATION, TRAINING, Streams


class MonteCarloAgent:
    """Tabular Monte Carlo control.

    Args:
        env: a registered name, a Gymnasium id, a `gymnasium.Env` or an `Environment`.
        discretizer, estimator, improver: each an object, a spec, or None for the default.
        gamma: the discount.
        truncation: what a time limit means: "bootstrap" (the default when gamma < 1),
            "terminal" or "discard".
        untried: "first" tries untried actions first; "zero" takes their value to be 0.
        max_steps: the time limit, in place of the environment's own.
        seed: fixes everything. Without one, a seed is drawn and kept in `seed`.
        engine: "auto", "python" or "compiled".
        exploring_starts: "state" or "state-action", to start training episodes anywhere.
        opening: the observation and the action, counted from 0, of the very first step.
        masks: whether to obey legal actions, such as those of `info["action_mask"]`.
        registry: where names are looked up.
    """

    def __init__(
        self,
        env: Any,
        discretizer: Any = None,
        estimator: Any = None,
        improver: Any = None,
        gamma: float = 0.99,
        truncation: str | None = None,
        untried: str = "first",
        max_steps: int | None = None,
        seed: int | None = None,
        engine: str = "auto",
        *,
        exploring_starts: str | None = None,
        opening: Any = None,
        masks: bool | None = None,
        action_levels: int | None = None,
        reset_options: Any = None,
        wrappers: Any = None,
        registry: Registry | None = None,
    ) -> None:
        asked = Settings(
            gamma=gamma,
            truncation=truncation,
            untried=untried,
            max_steps=max_steps,
            seed=seed,
            engine=engine,
            exploring_starts=exploring_starts,
            opening=opening,
            masks=masks,
            action_levels=action_levels,
            reset_options=reset_options,
            wrappers=wrappers,
        )
        self._registry = registry
        self.env = make_env(env, registry, asked.max_steps, reset_options, wrappers)
        self.env_spec = copy.deepcopy(env) if is_spec(env) else None
        self.settings: Any = asked.resolved(self.env)
        axes = Axes.of(self.env.observation_space)
        self._actions = self.actions = Actions.of(self.env.action_space, asked.action_levels)
        if self.actions.continuous:
            self.env.use_levels(self.actions)
        actions, given = self._actions.count, self.settings
        if given.opening and (len(given.opening[0]) != len(axes) or given.opening[1] >= actions):
            raise InputError(f"opening needs {len(axes)} numbers and an action below {actions}.")
        sample = Sampler(self.env, given, actions)
        self.task = Task(axes, actions, given.gamma, given.max_steps, sample)

        self._estimator = None
        self._discretizer = self._component("discretizer", discretizer)
        cells = getattr(self.discretizer, "cells", None)
        cells = whole(f"The `cells` of the discretizer {title(self.discretizer)}", cells, 1)
        self.task = attrs.evolve(self.task, cells=cells)
        self._table = Table.zeros(cells, actions)
        self._estimator = self._component("estimator", estimator)
        self._improver = self._component("improver", improver)
        if self.target is not None and getattr(self.improver, "on_policy_only", False):
            raise InputError(
                f"The improver {title(self.improver)} cannot cover the target policy of the "
                f"off-policy estimator {title(self.estimator)}. Use 'epsilon-greedy' or 'softmax'."
            )
        self.engine = Engine.of(given.engine, self.discretizer, self.estimator, self.improver)
        self._loop = self._new_loop(self.env, Streams.of(self.seed, TRAINING), learning=True)

    @classmethod
    def from_recipe(cls, recipe: str | Path, **changes: Any) -> "MonteCarloAgent":
        """The agent of a recipe or an experiment's file, with `changes` to its arguments."""
        registry = changes.pop("registry", None)
        return cls(**Recipe.find(recipe, registry).changed(changes).arguments(), registry=registry)

    @classmethod
    def load(cls, path: str | Path, env: Any = None, **changes: Any) -> "MonteCarloAgent":
        """A saved agent. It runs no code from the file.

        Pass `env`, `discretizer`, `estimator` or `improver` for one that has no registered name.
        `engine` and `registry` may be given too.
        """
        from .checkpoint import load

        return load(path, env=env, **changes)

    def save(self, path: str | Path) -> None:
        """Write everything to one file. An earlier file is replaced only by a whole one."""
        from .checkpoint import save

        save(self, path)

    def train(
        self,
        episodes: int,
        callback: Callable[["MonteCarloAgent"], Any] | None = None,
        every: int = 1,
        progress: Callable[["MonteCarloAgent"], Any] | None = None,
    ) -> History:
        """Learn from more episodes, and return their history.

        `callback(agent)` is called whenever the lifetime episodes reach a multiple of `every`, and
        stops the run by returning true. `progress(agent)` is called several times a second.
        """
        first, every = self.episodes, whole("every", every, 1)
        goal = first + whole("episodes", episodes, 0, 2**53)
        while self.episodes < goal:
            due = self.episodes + every - self.episodes % every if callback else goal
            self.engine.advance(self._loop, self.env, min(due, goal), goal)
            if progress:
                progress(self)
            if callback and self.episodes == due and callback(self):
                break
        return self.history[first:]

    def evaluate(self, episodes: int = 100, seed: int | None = None) -> History:
        """Greedy episodes from the usual start. They change nothing, and repeat for one `seed`."""
        episodes = whole("episodes", episodes, 1, 2**53)
        streams = Streams.of(self.seed if seed is None else whole("seed", seed), EVALUATION)
        env, engine = copy.deepcopy(self.env), copy.copy(self.engine)
        loop = self._new_loop(env, streams, learning=False)
        while loop.clock[EPISODE] < episodes:
            engine.advance(loop, env, episodes, episodes)
        return loop.history[:episodes]

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """The greedy action, ready for `env.step`. Of equals, always the lowest."""
        row = self.task.axes.flatten(observation)
        return self._actions.nth(self.greedy_at(row, self._mask(action_mask)))

    def action_values(self, observation: Any) -> Floats:
        """The value of each action; 0 where untried."""
        return self.table.values[self.cell(observation)].copy()

    def probabilities(self, observation: Any, action_mask: Any = None) -> Floats:
        """The behaviour policy, as the next episode would have it. Changes nothing."""
        improver, rng = copy.deepcopy((self.improver, self.streams.policy))
        marginal = ability(improver, "marginal", None)
        asked: Any = SimpleNamespace(probabilities=marginal) if marginal else improver
        policy = Policy.of(asked, self.table, self.settings.untried, rng)
        cell = self.cell(observation)
        policy.begin_episode(self.episodes, rng)
        with np.errstate(all="ignore"):
            valid = policy.ask(cell, self._mask(action_mask), self.episodes)
        if not valid:
            facts = {"improver": improver, "behaviour": policy.chances[cell]}
            raise faults.explain(ComponentError(faults.BAD_BEHAVIOUR), facts, f"In cell {cell}.")
        return policy.chances[cell].copy()

    def cell(self, observation: Any) -> int:
        """The row of the table for an element of the observation space."""
        return self.cell_of_row(self.task.axes.flatten(observation))

    def cell_of_row(self, row: Floats) -> int:
        """The same for an observation that is flattened already."""
        cell = self.discretizer.cell(row) if np.isfinite(row).all() else -1
        if not 0 <= cell < self.task.cells:
            raise InputError(
                f"The discretizer {title(self.discretizer)} has no cell for {row.tolist()}. "
                f"An observation must be finite and lie in {self.task.axes.space}."
            )
        return int(cell)

    def greedy_at(self, row: Floats, mask: Bools) -> int:
        """The number of the best legal action for a flattened observation."""
        return self.table.best_action(self.cell_of_row(row), mask, self.settings.untried == "zero")

    @property
    def discretizer(self) -> Any:
        return self._discretizer

    @property
    def estimator(self) -> Any:
        return self._estimator

    @property
    def improver(self) -> Any:
        return self._improver

    @property
    def target(self) -> Any:
        """The improver that an off-policy estimator evaluates, or None."""
        return getattr(self.estimator, "target", None)

    @property
    def table(self) -> Table:
        return self._table

    @property
    def defaults(self) -> dict[str, Spec]:
        """The components that an agent gets on this kind of space when none is named."""
        return defaults(self.task.axes, off_policy=self.target is not None)

    @property
    def streams(self) -> Streams:
        return self._loop.streams

    @property
    def registry(self) -> Registry:
        return self._registry or default_registry()

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def episodes(self) -> int:
        """How many it has finished in its life."""
        return int(self._loop.clock[EPISODE])

    @property
    def history(self) -> History:
        """Of its whole life."""
        return self._loop.history[: self.episodes]

    def __repr__(self) -> str:
        parts = ", ".join(map(title, (self.env, self.discretizer, self.estimator, self.improver)))
        return f"MonteCarloAgent({parts}, seed={self.seed}, episodes={self.episodes})"

    def _resume(self, history: History) -> None:
        """Take up from a checkpoint, whose table, components and streams are in place."""
        self._loop.history, self._loop.clock[EPISODE] = history, len(history)
        self.streams.mark()

    def _component(self, kind: str, given: Any) -> Any:
        given = self.defaults[kind] if given is None else given
        component = self.registry.build(kind, given) if is_spec(given) else given
        require(kind, component)
        return set_up(duplicate(component), self.task)

    def _mask(self, given: Any) -> Bools:
        mask = np.ones(self.task.actions, bool) if given is None else np.asarray(given, bool)
        if given is not None and not (mask.shape == (self.task.actions,) and mask.any()):
            raise InputError(
                f"action_mask needs {self.task.actions} entries, at least one true: {given!r}."
            )
        return mask

    def _new_loop(self, env: Any, streams: Streams, learning: bool) -> Loop:
        table, settings, off_policy = self.table, self.settings, self.target is not None
        behaviour = target = Policy.of(self.improver, table, settings.untried, streams.policy)
        if off_policy:
            # A target that preferred an untried move into a wall would never end an episode, so
            # that move would never get a return. Like `act`, it prefers what has been tried.
            untried = "last" if settings.untried == "first" else "zero"
            target = Policy.of(self.target, table, untried, streams.policy)
        return Loop(
            World.of(env, set(settings.needs)),
            self.discretizer,
            ability(self.discretizer, "refine"),
            self.estimator,
            behaviour,
            target,
            table,
            Rules.of(settings, learning, off_policy),
            streams,
            History.zeros(0),
            Trace.of(self.task),
            observation=np.zeros(len(self.task.axes)),
            mask=np.ones(self.task.actions, bool),
            asked_masks=np.zeros(table.values.shape, bool),
            clock=np.zeros(BUDGET + 1, np.int64),
        )
