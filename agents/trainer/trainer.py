"""The trainer: an agent's components and history, and the loop that takes them further."""

import copy
import functools
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import attrs
import numpy as np

from ...core import (
    Bools,
    InputError,
    Model,
    ReturnEstimator,
    StoredEpisode,
    Trajectory,
    is_spec,
)
from ...core.capabilities import declared, has
from ..control.time_limits import StepLimit
from .arguments import Arguments
from .batches import run_batch
from .chunks import ChunkRunner, Goal, holding_interrupts
from .components import NO_ENVIRONMENT, AgentComponents
from .engine import Engine
from .history import COLUMNS, NO_GOAL, EpisodeRecorder, History
from .position import Position, carry_over, get_position, live_position, set_position
from .queries import Queries
from .random_streams import TRAINING, RandomStreams
from .snapshot import Snapshot
from .table_audit import TableAudit
from .trajectories import FlatTrajectory, TrajectoryReader, trajectory_of
from .wiring import build_loop

Progress = tuple[int, int, float]
"""The finished episodes, and the steps and the reward of the one under way."""
MAX_SNAPSHOT_BYTES = 8_000_000
"""With more to put back, `reset` is as quick by building anew."""
NO_ARGUMENTS = (
    "This agent was loaded, or is a copy of one with start_from or wrappers, so it does not have "
    "all that it was made with. Make a new agent."
)
SETTLING_STEPS = 125
"""An estimator may hand over in an early batch, so these steps are never worth compiling for."""


@attrs.define(eq=False, slots=False)
class Trainer:
    """What stands behind `MonteCarloAgent`. Its loop is scratch, and is built when first needed."""

    components: AgentComponents
    recorder: EpisodeRecorder
    engine: Engine
    _saved_position: Position | None = None
    """Where the loop is to go on from, once it is built."""
    arguments: Arguments | None = None
    _start: Snapshot | None = None
    """All that training changes, as it was at first. Only a trainer that `reset` made has it."""

    @classmethod
    def new(cls, arguments: Arguments) -> "Trainer":
        """A trainer of new components, which can be `reset`."""
        trainer = cls.of(components := arguments.build())
        if arguments.start_from is None:  # The user may go on to change the objects.
            named = {kind: components.originals[kind] for kind in components.named}
            arguments = attrs.evolve(arguments, given={**arguments.given, **named})
        trainer.arguments = arguments
        return trainer

    @classmethod
    def of(cls, components: AgentComponents) -> "Trainer":
        """A trainer that has seen no episode yet."""
        settings, task = components.settings, components.task
        model = model_if_unlimited(components)
        circles = model is not None and model.circles(legal_in_model(model, components))
        step_limit = StepLimit.of(task.max_steps, settings.max_steps is None, circles)
        recorder = EpisodeRecorder(RandomStreams.of(settings.seed or 0, TRAINING), step_limit)
        recorder.next_batch[0] = 1 if has(components.estimator, "learn_batch") else NO_GOAL
        return cls(components, recorder, Engine.of(settings.engine, *components.learners.values()))

    @functools.cached_property
    def runner(self) -> ChunkRunner:
        components, recorder = self.components, self.recorder
        loop = build_loop(components, components.env, recorder)
        if self._saved_position:
            set_position(loop, self._saved_position)
        return ChunkRunner(components, loop, recorder, self.engine, TableAudit.of(components))

    @functools.cached_property
    def queries(self) -> Queries:
        return Queries(self.components, self.recorder, self.engine)

    @functools.cached_property
    def reader(self) -> TrajectoryReader:
        return TrajectoryReader(self.components)

    @property
    def episodes(self) -> int:
        return self.recorder.episodes.item()

    @property
    def steps(self) -> int:
        return self.recorder.total_steps()

    def progress(self) -> Progress:
        """Where it stands, for `history_since`."""
        steps = self.recorder.unfinished_steps.item()
        return self.episodes, steps, self.runner.loop.buffer.total.item() if steps else 0.0

    def history_since(self, earlier: Progress = (0, 0, 0.0)) -> History:
        """What has been added since then, the episode under way included."""
        _, steps, reward = self.progress()
        return self.recorder.since(earlier[0], steps - earlier[1], reward - earlier[2])

    @property
    def in_episode(self) -> bool:
        """Whether the environment is to be stepped next without a reset."""
        loop = self.runner.loop
        playing = self.recorder.unfinished_steps[0] and loop.buffer.from_actor[0]
        return bool(playing or not loop.actor.needs_reset[0])

    def reset(self, seed: int) -> "Trainer":
        """The trainer of a new agent with this seed: this one, if it can be put back in place."""
        if self.arguments is None:
            raise InputError(NO_ARGUMENTS)
        if self._start:
            recorder = self.recorder
            recorder.first_row[0] += recorder.episodes[0]
            if not self.runner.loop.buffer.is_over():
                self.runner.drop_episode()
            self._start.restore()
            recorder.streams.reseed(seed, TRAINING)
            self.components.reseed(seed)
            self.engine.restart()
            vars(self).pop("queries", None)
            return self
        asked = attrs.evolve(self.arguments.asked, seed=seed)
        new = Trainer.new(attrs.evolve(self.arguments, asked=asked))
        if is_spec(self.arguments.env):
            self.close()
        if self.arguments.repeats(new.components):
            start = Snapshot(*new._changing_parts(), most_bytes=MAX_SNAPSHOT_BYTES)
            new._start = start if start.is_whole else None
        return new

    def _changing_parts(self) -> Iterator[object]:
        components, recorder = self.components, self.recorder
        yield from (components.table.arrays, components.table.visits, components.learners)
        yield from (recorder.episodes, recorder.steps, recorder.unfinished_steps)
        yield from (recorder.next_batch, recorder.step_limit.state, live_position(self.runner.loop))
        if not has(components.env, "adapted"):  # A user's object is stepped as it is.
            yield components.env

    def prepare(self, plays: bool) -> None:
        """Make ready for the actor's steps or, unless it `plays`, for a user's.

        Neither can finish an episode that the other has begun, so such an episode is dropped.
        """
        if plays and not self.components.has_env:
            raise InputError(NO_ENVIRONMENT)
        if self.recorder.batch_is_due(self.runner.loop.buffer):  # Ctrl-C came just before it.
            self._after_learning()
        if self.recorder.unfinished_steps.item() and self.runner.loop.buffer.from_actor[0] != plays:
            self.runner.drop_episode()

    def train(self, stop: Goal, job: Goal) -> None:
        """Play and learn for one chunk, which ends at `stop` or before, of this `job`."""
        if self.steps < SETTLING_STEPS and self.recorder.next_batch[0] != NO_GOAL:
            stop = job = Goal(stop.episodes, min(stop.steps, SETTLING_STEPS))
        self.runner.run(stop, job)
        self._after_learning()

    def play(self) -> Trajectory:
        """One episode of the behaviour policy, which is not learned from."""
        self.prepare(plays=True)
        if not self.runner.loop.buffer.is_over():
            self.runner.drop_episode()
        self.runner.run_once(plays=True)
        return trajectory_of(self.runner.loop.buffer, self.components)

    def learn(self, trajectories: Iterable[Trajectory]) -> History:
        """Learn from a user's trajectories. A collection is checked whole first."""
        self.prepare(plays=False)
        before = self.progress()
        is_collection = isinstance(trajectories, Collection)
        may_be_log = not (is_collection and len(trajectories) == 1) and self.steps == 0
        checked = self.reader.read(trajectories, self.runner.loop.buffer)
        for trajectory in list(checked) if is_collection else checked:
            self._learn_flat(trajectory)
            self._after_learning()
        if may_be_log and self.steps and not self.components.has_env:
            self._after_learning(final=True)
        return self.history_since(before)

    def close(self) -> None:
        if has(self.components.env, "close"):
            self.components.env.close()

    def get_state(self) -> dict[str, Any]:
        """What a checkpoint keeps beside the components, as numbers, arrays and containers."""
        recorder = self.recorder
        return {
            "history": {name: getattr(recorder.finished, name) for name in COLUMNS},
            "generators": [rng.bit_generator.state for rng in recorder.streams.generators],
            "step_limit": recorder.step_limit.state.tolist(),
            "unfinished_steps": int(recorder.unfinished_steps[0]),
            "next_batch": int(recorder.next_batch[0]),
            "position": get_position(self.runner.loop),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Go on from what `get_state` gave. An older format lacks the later entries."""
        recorder = self.recorder
        for rng, saved in zip(recorder.streams.generators, state["generators"], strict=False):
            rng.bit_generator.state = saved
        recorder.streams.mark()
        recorder.history = history = History(**state["history"])
        recorder.episodes[0], recorder.steps[0] = len(history), history.steps
        recorder.step_limit.state[:] = state["step_limit"]
        recorder.unfinished_steps[0] = state.get("unfinished_steps", 0)
        recorder.next_batch[0] = state.get("next_batch", NO_GOAL)
        self._saved_position = state.get("position")

    def __getstate__(self) -> dict[str, Any]:
        arguments = self.arguments and self.arguments.for_copy(self.components.env)
        position = get_position(self.runner.loop)
        own = {"_saved_position": position, "arguments": arguments, "_start": None}
        return attrs.asdict(self, recurse=False) | own

    def __setstate__(self, state: dict[str, Any]) -> None:
        """joblib and Dask hand large arrays over as read-only views. An agent needs its own."""
        arrays = Snapshot(state["components"], state["recorder"], most_bytes=0).arrays
        borrowed = [x for x in arrays if isinstance(x, np.memmap) or not x.flags.writeable]
        replacements = {id(array): np.array(array) for array in borrowed}
        vars(self).update(copy.deepcopy(state, replacements) if borrowed else state)

    def _learn_flat(self, trajectory: FlatTrajectory | None) -> None:
        while trajectory is not None:
            trajectory = trajectory.append_to(self.runner.loop.buffer, self.components.task)
            self.runner.run_once(plays=False)

    def _after_learning(self, final: bool = False) -> None:
        """Let `explore` see the new values, and run a batch if it is due or `final`."""
        if "queries" in vars(self):
            self.queries.clear_cache()
        if final or self.recorder.batch_is_due(self.runner.loop.buffer):
            self._learn_batch(final)

    def _learn_batch(self, final: bool) -> None:
        successors: list[AgentComponents] = []

        def hand_over(estimator: ReturnEstimator, episodes: Iterable[StoredEpisode]) -> None:
            replay = Trainer.of(self.components.with_estimator(estimator))
            for episode in episodes:
                replay._learn_flat(FlatTrajectory.of(episode))
            successors.append(replay.components)

        is_named = {"discretizer", "improver"} & set(self.components.named)
        is_free = declared(self.components.estimator, "hands_over") and not is_named
        with holding_interrupts():
            due = run_batch(self.components, self.recorder, hand_over if is_free else None, final)
            if successors:
                due = run_batch(successors[-1], self.recorder, None, final)
                self._change_to(successors[-1])
            self.recorder.next_batch[0] = due

    def _change_to(self, components: AgentComponents) -> None:
        """Go on with other components, from the same place in the environment."""
        old, self._start = self.runner.loop, None
        self.components, self.engine.compiled, self._saved_position = components, False, None
        for scratch in ("runner", "queries", "reader"):
            vars(self).pop(scratch, None)
        carry_over(old, self.runner.loop)


def model_if_unlimited(components: AgentComponents) -> Model | None:
    """The environment's model, if it has one and no time limit: it shows what can circle."""
    unlimited = components.settings.max_steps is None
    return components.env.model() if unlimited and has(components.env, "model") else None


def legal_in_model(model: Model, components: AgentComponents) -> Bools:
    """[state, action]: what the agent may do in the model."""
    if components.settings.masks and model.legal is not None:
        return model.legal
    return np.ones((model.states, model.actions), bool)
