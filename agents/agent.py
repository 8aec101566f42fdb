"""The agent: a typed facade over four components, a table and the loop."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import attrs
import gymnasium
import numpy as np

from ..core import (
    Actions,
    Bools,
    Discretizer,
    Environment,
    Floats,
    InputError,
    Ints,
    Mask,
    PolicyImprover,
    Registry,
    ReturnEstimator,
    Table,
    Task,
    Trajectory,
    integer,
)
from ..core.components import display_name
from ..core.records import Element
from ..core.registry.specs import Spec
from ..envs.gymnasium.wrappers import Wrappers
from ..envs.making import EnvLike
from .evaluation import Evaluation, Opponent, evaluate_against, evaluate_alone, rollout_of
from .recipes.action_levels import ActionLevels
from .recipes.experiments import Recipe
from .recipes.settings import EngineName, Settings, Starts, Truncation, Untried
from .rollouts import Rollout
from .trainer.arguments import Arguments
from .trainer.chunks import Goal
from .trainer.components import COMPONENT_KINDS, SpacesOnly, random_seed
from .trainer.engine import Engine
from .trainer.history import NO_GOAL, History
from .trainer.progress import progress_bar
from .trainer.rule_discretizers import Rule
from .trainer.trainer import Trainer

if TYPE_CHECKING:
    import pandas as pd

MOST = 2**53
"""The most episodes or steps that one call may ask for."""


class LearningOptions(TypedDict, total=False):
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
    start_from: "MonteCarloAgent | Rule | None"
    registry: Registry | None


class AgentOptions(LearningOptions, total=False):
    """All the arguments of `MonteCarloAgent`."""

    env: EnvLike
    restarts: bool | None
    exploring_starts: Starts | None
    opening: Sequence[Element] | None
    masks: bool | None
    reset_options: Mapping[str, Any] | None
    wrappers: Wrappers


class MonteCarloAgent:
    """Tabular Monte Carlo control.

    Args:
        env: A registered name, a Gymnasium or PettingZoo id, a `gymnasium.Env`, a PettingZoo
            `AECEnv` or an `Environment`.
        discretizer: Maps observations to cells. An object, which is copied, a spec such as
            "uniform:bins=8", or None for the default.
        estimator: Learns values from returns. Given in the same ways.
        improver: Turns values into the behaviour policy. Given in the same ways.
        gamma: The discount: 0.99 by default, and 1 in a game or a task that never ends.
        truncation: What a time limit means: "bootstrap" (the default when gamma < 1),
            "terminal" or "discard".
        untried: "first", the default, tries untried actions first. A number is the value that
            every action starts with, as in the book; "zero" is 0.
        max_steps: The time limit, in place of the environment's own.
        seed: Fixes everything. Without one, a seed is drawn and kept in `seed`.
        engine: "auto", "python" or "compiled".
        continuing: Whether the task never ends. The agent then maximises the reward per step. Its
            history has an entry for each `max_steps` steps, 1,000 by default, or up to a restart.
        restarts: Whether training resets a task that never ends, ever more rarely, so that
            exploring cannot carry it away. By default, with features or unbounded observations.
        exploring_starts: "state" or "state-action", to start training episodes anywhere.
        opening: The observation and the action of the very first step.
        masks: Whether to obey legal actions, such as those of `info["action_mask"]`. By default,
            wherever the environment tells them.
        action_levels: The values that a `Box` of actions offers: a number of even levels, a list
            of them, a list for each axis, "all" whole numbers, or "fine" ones. By default
            they are "fine" for `least-squares`, and otherwise a short search picks them.
        reset_options: Given to each `reset` of a Gymnasium environment or a game.
        wrappers: Put around a Gymnasium environment, the first innermost.
        axis_names: What tables and pictures call the axes of a flattened observation.
        action_names: What they call the actions.
        start_from: An agent whose cells and values this one takes over, and its components,
            discount and names unless they are given. Or a function from an observation to an
            action: the agent then acts as that does wherever it has no evidence for better.
        registry: Where names are looked up.

    Raises:
        InputError: If an argument is unknown, or does not fit the environment or another argument.
        CompileError: If `engine` is "compiled" and a component is not marked `@compilable`.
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
        restarts: bool | None = None,
        exploring_starts: Starts | None = None,
        opening: Sequence[Element] | None = None,
        masks: bool | None = None,
        action_levels: ActionLevels | None = None,
        reset_options: Mapping[str, Any] | None = None,
        wrappers: Wrappers = None,
        axis_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        start_from: "MonteCarloAgent | Rule | None" = None,
        registry: Registry | None = None,
    ) -> None:
        arguments = locals()
        asked = Settings(**{name: arguments[name] for name in attrs.fields_dict(Settings)})
        given = {kind: arguments[kind] for kind in COMPONENT_KINDS}
        if isinstance(start_from, MonteCarloAgent):
            start = start_from._trainer.components
        elif start_from is None or callable(start_from):
            start = start_from
        else:
            raise InputError(
                "start_from must be an agent, such as MonteCarloAgent.load gives, or a function "
                "from an observation to an action."
            )
        self._trainer = Trainer.new(Arguments(env, given, asked, start, registry))

    @classmethod
    def for_spaces(
        cls,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
        *,
        sample: Sequence[Element] | np.ndarray | None = None,
        **arguments: Unpack[LearningOptions],
    ) -> Self:
        """Make an agent with no environment, for your own loop: see `explore` and `learn`.

        Args:
            observation_space: Of the observations that it will be given.
            action_space: Of the actions that it is to choose.
            sample: Typical observations, for a discretizer that looks at some first.
            **arguments: As for the constructor.

        Returns:
            The agent.

        Raises:
            InputError: As the constructor does.
        """
        return cls(SpacesOnly(observation_space, action_space, sample), **arguments)

    @classmethod
    def from_recipe(cls, recipe: str | Path, **changes: Unpack[AgentOptions]) -> Self:
        """Make the agent of a recipe or of an experiment's file.

        Args:
            recipe: A registered recipe's name, or the path of a TOML file.
            **changes: Arguments of the constructor, in place of the recipe's.

        Returns:
            The agent, untrained.

        Raises:
            InputError: If the recipe cannot be found or read.
        """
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
        wrappers: Wrappers = None,
        reset_options: Mapping[str, Any] | None = None,
        env_state: bool = True,
        start_from: Rule | None = None,
    ) -> Self:
        """Read a saved agent. No code from the file is run, and no module that it names imported.

        Pass what the file cannot make: an object, or a class that has no registered name. What is
        passed is used as it is, or refused.

        Args:
            path: A file that `save` wrote.
            env: The environment, if it was an object or came from a module of your own.
            discretizer: In place of the saved one's name.
            estimator: Likewise.
            improver: Likewise.
            engine: In place of the saved setting.
            registry: Where names are looked up.
            wrappers: The wrappers, if they were not Gymnasium's own by name.
            reset_options: The options, if they were not plain data.
            env_state: Whether the environment gets its saved state.
            start_from: The function that it began from, unless its observations were few enough
                to list.

        Returns:
            The agent, which goes on exactly where it was.

        Raises:
            CheckpointError: If the file is damaged, or does not fit what is passed.
        """
        from . import checkpoint

        given = {"discretizer": discretizer, "estimator": estimator, "improver": improver}
        made = {"env": env, "wrappers": wrappers, "reset_options": reset_options}
        more = {"engine": engine, "env_state": env_state, "start_from": start_from}
        agent = cls.__new__(cls)
        agent._trainer = checkpoint.load(path, {**given, **made, **more}, registry)
        return agent

    def save(self, path: str | Path) -> None:
        """Write the whole agent to one file. An earlier file is replaced only by a whole one.

        Args:
            path: Of the file, usually ending in .npz.

        Raises:
            CheckpointError: If a component holds something that cannot be saved.
        """
        from . import checkpoint

        checkpoint.save(self._trainer, path)

    def policy_snapshot(self, max_bytes: float = np.inf) -> bytes | None:
        """Record the present policy alone: its cells, values and counts.

        Args:
            max_bytes: The most that it may hold before it is compressed.

        Returns:
            Bytes for `restore_policy`, or None if they would be too many.

        Raises:
            CheckpointError: If the discretizer holds something that cannot be saved.
        """
        from . import checkpoint

        return checkpoint.policy_snapshot(self._trainer.components, max_bytes)

    def restore_policy(self, snapshot: bytes) -> bool:
        """Act again as at an earlier time. What else was learned stays, so do not train on.

        Args:
            snapshot: What `policy_snapshot` gave, for this agent or a copy of it.

        Returns:
            False, with nothing changed, if the agent has since changed to other cells.

        Raises:
            CheckpointError: If the snapshot is damaged.
        """
        from . import checkpoint

        self._trainer.queries.clear_cache()
        return checkpoint.restore_policy(self._trainer.components, snapshot)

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
            episodes: How many more episodes, or periods of a task that never ends.
            callback: Called with the agent whenever its lifetime episodes reach a multiple of
                `every`. It stops the run by returning true.
            every: The episodes between two calls of `callback`.
            progress: True shows a bar. A function is called with the agent several times a second.
            steps: Exactly how many more steps, in place of `episodes`. If that is inside an
                episode, the next call goes on with it.

        Returns:
            The history of this call.

        Raises:
            InputError: Unless exactly one of `episodes` and `steps` is given.
            ComponentError: If a component breaks its contract. The failed update is taken back.
        """
        if (episodes is None) == (steps is None):
            raise InputError("Say how long to train: either train(episodes) or train(steps=...).")
        unit, amount = ("episodes", episodes) if steps is None else ("steps", steps)
        if not (type(amount) is int and 0 <= amount <= MOST and every == 1):
            amount, every = integer(unit, amount, 0, MOST), integer("every", every, 1)
        trainer = self._trainer
        trainer.prepare(plays=True)
        before, first = trainer.progress(), getattr(trainer, unit)
        job = Goal(**{unit: first + amount})
        with progress_bar(amount, unit) if progress is True else nullcontext() as show:
            while getattr(trainer, unit) < first + amount:
                due = self.episodes + every - self.episodes % every if callback else job.episodes
                trainer.train(Goal(min(due, job.episodes), job.steps), job)
                if show:
                    show(getattr(trainer, unit) - first)
                if callable(progress):
                    progress(self)
                if callback and self.episodes == due and callback(self):
                    break
        return trainer.history_since(before)

    def reset(self, seed: int | None = None) -> None:
        """Forget everything, and be exactly as if newly made with this seed.

        From the second call on it costs almost nothing, unless the making itself depends on the
        seed, as a forest's does, or an environment has to be made again by Gymnasium. A history
        that you hold stays as it is. The table may be reused, so copy what you want to keep.

        Args:
            seed: As for the constructor.

        Raises:
            InputError: If the agent was loaded from a file, and so lacks its first arguments.
        """
        self._trainer = self._trainer.reset(
            random_seed() if seed is None else integer("seed", seed)
        )

    def play(self) -> Trajectory:
        """Play one episode of the behaviour policy, and learn nothing from it.

        With an estimator that learns from whole episodes, `learn(play())` is `train(1)`.

        Returns:
            The episode, in the elements of the environment's own spaces.

        Raises:
            InputError: If the agent has no environment.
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
            InputError: For a trajectory that does not fit the agent, naming the cause.
        """
        given = trajectories if isinstance(trajectories, Iterable) else [trajectories]
        return self._trainer.learn(given)

    def evaluate(
        self,
        episodes: int = 100,
        seed: int | None = None,
        *,
        opponent: Opponent = None,
        steps: int | None = None,
    ) -> Evaluation:
        """Play greedy episodes from the usual start, in a copy of the environment. Nothing changes.

        Args:
            episodes: How many. In a game, the agent takes each seat in turn.
            seed: Fixes the episodes. By default the agent's own.
            opponent: In a game, another agent, or a function from an observation to an action,
                which also gets `action_mask=` and `player=` if it takes them. By default a player
                who moves at random.
            steps: The most that it may take. If they run out there are fewer episodes, or none.

        Returns:
            Their history, with the environment's `own_returns` and a game's `outcomes`.

        Raises:
            InputError: If the agent has no environment, or the opponent cannot play.
        """
        seed = self.seed if seed is None else integer("seed", seed)
        episodes = integer("episodes", episodes, 1, MOST)
        steps = NO_GOAL if steps is None else integer("steps", steps, 0, NO_GOAL)
        if self.task.two_player:
            return evaluate_against(self._trainer, episodes, seed, steps, opponent)
        if opponent is not None:
            raise InputError("opponent is for a game of two players, and this agent has none.")
        return evaluate_alone(self._trainer, episodes, seed, steps)

    def rollout(
        self, seed: int | None = None, steps: int | None = None, *, drawn: bool = False
    ) -> AbstractContextManager[Rollout]:
        """Open a copy of the environment, in which any policy can play under the agent's settings.

        Args:
            seed: Fixes the episodes. By default the agent's own.
            steps: The most that all the episodes may take together.
            drawn: Whether the copy is to `render` pictures, whatever its `render_mode` was.

        Returns:
            The `Rollout`, for a `with` block. `greedy_at` is the agent's own policy for it.

        Raises:
            InputError: If the agent has no environment, or it cannot be copied.
        """
        seed = self.seed if seed is None else integer("seed", seed)
        steps = NO_GOAL if steps is None else integer("steps", steps)
        return rollout_of(self._trainer.components, seed, steps, drawn)

    def act(
        self, observation: Element, action_mask: Mask = None, *, player: Hashable = None
    ) -> Element:
        """Choose the legal action of highest value; of equals, always the lowest.

        Args:
            observation: As the environment gives it, through its wrappers.
            action_mask: A flag for each action, a mask for each axis, or those joined end to end.
                By default the observation's own "action_mask", if it has one.
            player: In a game, the name or the seat of the player to move. It is needed only if
                both seats have met this observation, and move differently.

        Returns:
            The action, ready for `env.step`.

        Raises:
            InputError: If the observation or the mask does not fit, or is ambiguous.
        """
        trainer = self._trainer
        return trainer.components.actions.nth(trainer.queries.act(observation, action_mask, player))

    def explore(
        self,
        observation: Element,
        action_mask: Mask = None,
        first: bool = False,
        *,
        player: Hashable = None,
    ) -> Element:
        """Draw an action from the behaviour policy.

        Args:
            observation: As for `act`.
            action_mask: As for `act`.
            first: Whether a new episode begins here, though the last was not learned from. What an
                improver draws for a whole episode holds until then.
            player: As for `act`, but needed wherever both seats have met the observation.

        Returns:
            The action, ready for `env.step`.

        Raises:
            InputError: As `act` does.
        """
        number = self._trainer.queries.explore(observation, action_mask, first, player)
        return self._trainer.components.actions.nth(number)

    def action_values(self, observation: Element, *, player: Hashable = None) -> Floats:
        """Look up the value of each action.

        Args:
            observation: As for `act`.
            player: As for `explore`.

        Returns:
            The values in the order of `actions`. An untried action has its initial value, or 0.

        Raises:
            InputError: As `act` does.
        """
        return self._trainer.queries.action_values(observation, player)

    def probabilities(
        self, observation: Element, action_mask: Mask = None, *, player: Hashable = None
    ) -> Floats:
        """Look up the behaviour policy, as the next episode would have it. Nothing changes.

        Args:
            observation: As for `act`.
            action_mask: As for `act`.
            player: As for `explore`.

        Returns:
            The probability of each action, in the order of `actions`.

        Raises:
            InputError: As `act` does.
        """
        return self._trainer.queries.probabilities(observation, action_mask, player)

    def policy_table(self) -> "pd.DataFrame":
        """List the greedy policy.

        Returns:
            A row for each visited state or cell: its best action, and how sure that is.
        """
        from . import export

        return export.policy_table(self)

    def export(self, path: str | Path) -> None:
        """Write the greedy policy to a file, for the environment without `NormalizeObservation`.

        Args:
            path: Ends in .py, for a module that needs only the standard library, or in .csv.

        Raises:
            InputError: For another suffix, or if a component or a wrapper cannot be written down.
        """
        from . import export

        export.export(self, path)

    def cell(self, observation: Element, *, player: Hashable = None) -> int:
        """The first of `cells`, and for most discretizers the only one."""
        return int(self.cells(observation, player=player)[0])

    def cells(self, observation: Element, *, player: Hashable = None) -> Ints:
        """Find the rows of the table in which an observation lies.

        Args:
            observation: As for `act`.
            player: As for `explore`.

        Returns:
            Their numbers.

        Raises:
            InputError: As `act` does.
        """
        return self.cells_of_row(self._trainer.queries.flatten(observation, player))

    def cell_of_row(self, row: Floats) -> int:
        """`cell`, for an observation that is flattened already."""
        return int(self.cells_of_row(row)[0])

    def cells_of_row(self, row: Floats) -> Ints:
        """`cells`, for an observation that is flattened already."""
        return self._trainer.queries.cells(row)

    def values_at(self, row: Floats) -> tuple[Floats, Floats]:
        """For a flattened observation, each action's value and how many returns it rests on."""
        return self._trainer.queries.values_at(row)

    def greedy_at(self, row: Floats, mask: Bools) -> int:
        """The number of the best action for a flattened observation and a flag for each action."""
        return self._trainer.queries.greedy_at(row, mask)

    def close(self) -> None:
        """Close the environment, if the agent made it. `with agent:` does the same."""
        self._trainer.close()

    @property
    def env(self) -> Environment | None:
        """What it steps; None for an agent that has only spaces."""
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
        """Its own copy of the discretizer."""
        return self._trainer.components.discretizer

    @property
    def estimator(self) -> ReturnEstimator:
        """Its own copy of the estimator."""
        return self._trainer.components.estimator

    @property
    def improver(self) -> PolicyImprover:
        """Its own copy of the improver."""
        return self._trainer.components.improver

    @property
    def target(self) -> PolicyImprover | None:
        """The improver that an off-policy estimator evaluates."""
        return self._trainer.components.target

    @property
    def table(self) -> Table:
        """The action values, with their counts."""
        return self._trainer.components.table

    @property
    def task(self) -> Task:
        """What its components were told of the problem."""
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
        """A spec of each component in use, which is its default unless it was named."""
        return dict(self._trainer.components.defaults)

    @property
    def engine(self) -> Engine:
        """Whether the loop runs compiled, and how fast it has run."""
        return self._trainer.engine

    @property
    def registry(self) -> Registry:
        """Where its names are looked up."""
        return self._trainer.components.registry

    @property
    def seed(self) -> int:
        """The seed that was given, or drawn."""
        return self.settings.seed or 0

    @property
    def episodes(self) -> int:
        """How many episodes it has learned from in its life."""
        return self._trainer.episodes

    @property
    def steps(self) -> int:
        """How many steps it has trained for in its life."""
        return self._trainer.steps

    @property
    def history(self) -> History:
        """The episodes of its whole life."""
        return self._trainer.history_since()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        components = self._trainer.components
        names = ", ".join(map(display_name, (components.env, *components.learners.values())))
        return f"MonteCarloAgent({names}, seed={self.seed}, episodes={self.episodes})"

    def _repr_html_(self) -> str:
        from . import export

        return export.as_html(self)
