"""Evaluations: greedy episodes with the environment's own returns, or games against an opponent."""

import copy
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from ..core import Environment, Floats, InputError, Ints, Model
from ..core.records import Element
from ..envs.gymnasium.wrappers import record_own_rewards
from .control.buffer import CAPPED, TERMINATED, TRUNCATED
from .control.time_limits import StepLimit, limit_when_circling
from .observations import GreedyAgent, players_of
from .rollouts import Chooser, FunctionPolicy, Rollout, at_random
from .trainer.chunks import ChunkRunner, Goal
from .trainer.components import NO_ENVIRONMENT, AgentComponents
from .trainer.history import NO_GOAL, EpisodeRecorder, History
from .trainer.random_streams import EVALUATION, RandomStreams, generator
from .trainer.trainer import Trainer, legal_in_model, model_if_unlimited
from .trainer.wiring import build_loop

MAX_STATES_FOLLOWED = 20_000
"""With more, finding out whether the greedy policy circles takes longer than playing it."""

Opponent = GreedyAgent | Callable[..., Element] | None
"""Another agent, a function as `FunctionPolicy` takes it, or None for a random player."""


@attrs.frozen(eq=False, repr=False)
class Evaluation(History):
    """The history of greedy episodes. In a game, `returns` are what the agent's side won.

    Attributes:
        own_returns: Each episode's return as the environment itself paid it, before any wrapper,
            such as `NormalizeReward` or `ClipReward`, changed the rewards.
        spent: The steps taken in the environment, with those of any episode that was given up.
        players: In a game, the name of the player in each seat.
        seats: In a game, the seat from which the agent played each episode.
    """

    own_returns: Floats = attrs.field(kw_only=True)
    spent: int = attrs.field(default=0, kw_only=True)
    players: Sequence[str] = attrs.field(default=(), kw_only=True)
    seats: Ints | None = attrs.field(default=None, kw_only=True)

    @classmethod
    def extending(cls, history: History, **more: Any) -> "Evaluation":
        """A history's entries, with further attributes."""
        return cls(**attrs.asdict(history, recurse=False), **more)

    @property
    def own_mean(self) -> float:
        """The mean of `own_returns`."""
        return float(self.own_returns.mean())

    @property
    def outcomes(self) -> dict[str, dict[str, int]] | None:
        """The agent's "wins", "draws" and "losses" as each player; None if it is no game.

        A game that a limit cut short is none of these. If there was one, each player also has a
        count of "unfinished" games.
        """
        if self.seats is None:
            return None
        signs, finished = {"wins": 1, "draws": 0, "losses": -1}, ~self.truncated
        kinds = {kind: finished & (np.sign(self.returns) == sign) for kind, sign in signs.items()}
        if not finished.all():
            kinds["unfinished"] = ~finished
        return {
            player: {kind: int(games[self.seats == seat].sum()) for kind, games in kinds.items()}
            for seat, player in enumerate(self.players)
        }

    def __repr__(self) -> str:
        if self.outcomes:
            return f"Evaluation({self.outcomes})"
        changed = not np.array_equal(self.own_returns, self.returns)
        own = f", own_mean={self.own_mean:.6g}" if changed else ""
        return f"Evaluation{History.__repr__(self).removeprefix('History')[:-1]}{own})"


def evaluate_alone(trainer: Trainer, episodes: int, seed: int, steps: int) -> Evaluation:
    """Play greedy episodes in a copy of an environment that has one player.

    They run in the training loop with learning switched off, which reuses its machine code. All
    have one step limit. With none given, an episode that circles sets one, and they start again.
    """
    components, spent = trainer.components, 0
    model, limit = model_if_unlimited(components), components.task.max_steps
    longest = 0 if model is None else model.states // 2  # Twice this visits every state.
    if components.settings.max_steps is None:  # One episode that circles must not take all.
        limit = min(limit, max(steps // 3, _limit_after_training(trainer)))
    with rollout_of(components, seed) as rollout:
        env, history, given_up = rollout.env, None, 0
        own_rewards = record_own_rewards(getattr(env, "adapted", None))
        if model is None or not _greedy_policy_circles(trainer, model):
            history, spent = _play_greedily(trainer, env, Goal(episodes, steps), seed, limit, True)
            if (capped := history.capped).any():
                history, longest = None, history.lengths[: capped.argmax()].max(initial=longest)
        if history is None:
            limit, given_up = min(limit, limit_when_circling(int(longest))), spent
            history, more = _play_greedily(trainer, env, Goal(episodes, steps - spent), seed, limit)
            spent += more
    own = history.returns
    if own_rewards is not None and len(history):
        per_step = np.array(own_rewards)[given_up : given_up + history.steps]
        sums = np.add.reduceat(per_step, np.cumsum(history.lengths) - history.lengths)
        # Sums in another order differ by rounding, which is no change of the rewards.
        own = own if np.allclose(sums, own, rtol=1e-9, atol=1e-9 * abs(per_step).max()) else sums
    return Evaluation.extending(history, own_returns=own, spent=spent)


def _play_greedily(
    trainer: Trainer, env: Environment, goal: Goal, seed: int, limit: int, until_cap: bool = False
) -> tuple[History, int]:
    """The episodes that were finished, and all the steps that were taken."""
    recorder = EpisodeRecorder(RandomStreams.of(seed, EVALUATION), StepLimit.of(limit))
    loop = build_loop(trainer.components, env, recorder, greedy=True)
    runner = ChunkRunner(trainer.components, loop, recorder, copy.copy(trainer.engine), None)
    until_cap, spent = until_cap and trainer.components.settings.max_steps is None, 0
    while (done := int(recorder.episodes[0])) < goal.episodes and spent < goal.steps:
        stop = min(goal.steps, int(recorder.steps[0]) + limit) if until_cap else goal.steps
        runner.run(Goal(goal.episodes, stop), goal, learns=False)
        spent = stop - recorder.steps_left()
        if until_cap and recorder.finished[done:].capped.any():
            break
    return recorder.finished, spent


def _greedy_policy_circles(trainer: Trainer, model: Model) -> bool:
    """Whether the environment's model shows that the greedy policy can go on for ever."""
    if model.states > MAX_STATES_FOLLOWED:
        return False
    if not model.circles(legal := legal_in_model(model, trainer.components)):
        return False
    chosen = np.zeros_like(legal)
    for state in np.flatnonzero(model.live & legal.any(axis=1)):
        chosen[state, trainer.queries.greedy_at(model.observations[state], legal[state])] = True
    return model.circles(chosen)


def _limit_after_training(trainer: Trainer) -> int:
    """A step limit that is generous beside the training episodes that ended by themselves."""
    trained = trainer.recorder.finished
    return limit_when_circling(int(trained.lengths[~trained.truncated].max(initial=0)))


def evaluate_against(
    trainer: Trainer, episodes: int, seed: int, steps: int, opponent: Opponent
) -> Evaluation:
    """Play greedy games, from each seat in turn, against an opponent or else a random player."""
    components, history = trainer.components, History.zeros(episodes)
    limit, seats = components.settings.max_steps, np.arange(episodes) % 2
    longest = limit or _limit_after_training(trainer)
    ours = trainer.queries.greedy_at
    other = _opponent_policy(opponent, components, generator(seed, EVALUATION, 1))
    with rollout_of(components, seed, steps) as rollout:
        for number, seat in enumerate(seats.tolist()):
            over = False
            for move in rollout.steps((other, ours) if seat else (ours, other), longest):
                history.returns[number] += move.reward if move.seat == seat else -move.reward
                history.lengths[number] += 1
                cut = TRUNCATED if move.truncated or limit else CAPPED
                history.endings[number] = TERMINATED if move.terminated else cut
                over = move.terminated or move.truncated or history.lengths[number] == longest
            if not over:  # The steps have run out.
                episodes = number
                break
    history.epsilon[:] = np.nan
    players = [str(player) for player in players_of(components.env) or range(2)]
    history, seats = history[:episodes], seats[:episodes]
    more = {"own_returns": history.returns, "spent": rollout.spent}
    return Evaluation.extending(history, **more, players=players, seats=seats)


def rollout_of(
    components: AgentComponents, seed: int, steps: int = NO_GOAL, drawn: bool = False
) -> AbstractContextManager[Rollout]:
    """A rollout in a copy of an agent's environment, with the agent's settings."""
    if not components.has_env:
        raise InputError(NO_ENVIRONMENT)
    task, rng = components.task, generator(seed, EVALUATION, 0)
    settings = task.actions, components.settings.masks, not task.kind.ends, rng, steps
    return Rollout.on_copy(components.env, *settings, seed=seed, drawn=drawn)


def _opponent_policy(opponent: Opponent, ours: AgentComponents, rng: Generator) -> Chooser:
    env = ours.env
    if opponent is None:
        return at_random(rng)
    if callable(opponent):
        return FunctionPolicy(opponent).chooser(ours.task.axes, ours.actions, players_of(env))
    if not hasattr(opponent, "greedy_at"):
        raise InputError(
            "opponent must be an agent, or a function from an observation to an action, not "
            f"{type(opponent).__name__}."
        )
    theirs = opponent.task.axes.space, opponent.actions.axes.space, opponent.actions.shape
    if theirs != (env.observation_space, env.action_space, ours.actions.shape):
        raise InputError(
            f"The opponent learned another game: it sees {theirs[0]} and acts in {theirs[1]}."
        )
    return opponent.greedy_at
