"""A few games, move by move, for a game whose board the page cannot draw."""

from typing import Any

import numpy as np

from ...agents import readable
from ...agents.rollouts import Chooser, Rollout, at_random
from ...core import Bools, Floats
from .states import States

MAX_MOVES = 40


def shown_games(states: States, rollout: Rollout) -> list[dict[str, Any]]:
    """The agent from each seat against a random player, and then against itself."""
    agent = states.agent
    players = list(readable.names(agent).players.values())
    ours, random = agent.greedy_at, at_random(np.random.default_rng(agent.seed))
    matches = {
        f"As {players[0]}, against a random player": (ours, random),
        f"As {players[1]}, against a random player": (random, ours),
        "Against itself": (ours, ours),
    }
    return [_game(states, rollout, players, title, pair) for title, pair in matches.items()]


def _game(
    states: States,
    rollout: Rollout,
    players: list[str],
    title: str,
    policies: tuple[Chooser, Chooser],
) -> dict[str, Any]:
    positions, actions = [], readable.names(states.agent).actions

    def seat(number: int) -> Chooser:
        def choose(row: Floats, legal: Bools) -> int:
            positions.append(_drawing(rollout) or states.parts(row))
            return policies[number](row, legal)

        return choose

    steps = list(rollout.steps([seat(0), seat(1)], min(MAX_MOVES, states.agent.task.max_steps)))
    lead = sum(-step.reward if step.seat else step.reward for step in steps)
    result = f"{players[lead < 0]} wins." if lead else "It is a draw."
    moves = [f"{players[step.seat]} plays {actions[step.action]}." for step in steps]
    ending = result if steps[-1].terminated else "The game is not over."
    frames = zip([*positions, _drawing(rollout) or ""], [*moves, ending], strict=True)
    return {"title": title, "frames": list(frames)}


def _drawing(rollout: Rollout) -> str | None:
    """The position as the game itself draws it, if it can."""
    return rollout.env.as_text() if hasattr(rollout.env, "as_text") else None
