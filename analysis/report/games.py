"""A few games, move by move, for a game whose board the page cannot draw."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...agents import readable
from ...agents.rollouts import Chooser, Rollout, at_random
from .states import States

MAX_MOVES = 40
Frame = tuple[str | dict[str, str], str]
"""A position, as the game draws it or else by its parts, and a caption."""


def shown_games(states: States, rollout: Rollout) -> dict[str, list[Frame]]:
    """The agent from each seat against a random player, and then against itself."""
    agent = states.agent
    first, second = readable.names(agent).players.values()
    ours, random = agent.greedy_at, at_random(np.random.default_rng(agent.seed))
    matches = {
        f"As {first}, against a random player": (ours, random),
        f"As {second}, against a random player": (random, ours),
        "Against itself": (ours, ours),
    }
    return {title: list(_frames(states, rollout, pair)) for title, pair in matches.items()}


def _frames(states: States, rollout: Rollout, policies: Sequence[Chooser]) -> Iterator[Frame]:
    """Play one game, and yield each position with the move that was made there."""
    names, limit = readable.names(states.agent), min(MAX_MOVES, states.agent.task.max_steps)
    players, lead, over = list(names.players.values()), 0.0, False
    draw = getattr(rollout.env, "as_text", lambda: None)
    rollout.reset()
    drawing = draw()
    for step in rollout.steps(policies, limit, reset=False):
        move = f"{players[step.seat]} plays {names.actions[step.action]}."
        yield drawing or states.parts(step.observation), move
        lead += -step.reward if step.seat else step.reward
        drawing, over = draw(), step.terminated
    result = f"{players[lead < 0]} wins." if lead else "It is a draw."
    yield drawing or "", result if over else "The game is not over."
