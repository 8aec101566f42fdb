"""The command `play`: a person against an agent, in the terminal."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from . import options as o
from .console import plain, say
from .options import flag, takes
from .runs import saved_agent

if TYPE_CHECKING:
    from ..agents import MonteCarloAgent
    from ..core import Bools, Floats


@flag("--player", str, "NAME", "Whose moves you make; the first player's.")
@takes(o.FOLDER, o.SEED, o.ENV)
def play(folder: Path, player: str = "", seed: int | None = None, **flags: Any) -> None:
    """Play a game against a run's agent. Type a move and Enter, or q to leave."""
    import secrets

    from ..agents import readable
    from ..core import InputError, one_of

    agent: MonteCarloAgent = saved_agent(folder, **flags)
    if agent.env is None or agent.task.kind.players != 2:
        raise InputError(f"{folder} did not learn a game for two. Try `montecontrol evaluate`.")
    names = readable.names(agent)
    players, labels = list(names.players.values()), names.actions
    seat = players.index(one_of("player", player or players[0], players))
    lead, ended = 0.0, False
    with agent.rollout(secrets.randbits(32) if seed is None else seed) as rollout:
        draw = getattr(rollout.env, "as_text", lambda: None)
        axes = getattr(rollout.env, "own_axes", agent.task.axes)  # Without the axis of the seat.

        def ask(row: "Floats", legal: "Bools") -> int:
            say("\n" + (draw() or "\n".join(_lines(axes.unflatten(row[: len(axes)]), legal))))
            return _read_move(agent, labels, legal)

        say(f"You are {players[seat]}.")
        policies = (agent.greedy_at, ask) if seat else (ask, agent.greedy_at)
        for move in rollout.steps(policies, rollout.left):
            lead += move.reward if move.seat == seat else -move.reward
            ended = move.terminated
            if move.seat != seat:
                say(f"{players[move.seat]} plays {labels[move.action]}.")
        say(f"\n{text}" if (text := draw()) else "")
    result = "You win." if lead > 0 else "You lose." if lead < 0 else "It is a draw."
    say(result if ended else "A limit has cut the game short.")


def _read_move(agent: "MonteCarloAgent", labels: Sequence[str], legal: "Bools") -> int:
    """Ask until the answer is a legal move's label, or else the move itself."""
    from ..support.text import short

    numbers = {short(agent.actions.nth(number)): number for number in range(len(labels))}
    numbers |= {plain(label): number for number, label in enumerate(labels)}
    prompt = f"Your move ({', '.join(plain(labels[n]) for n in legal.nonzero()[0].tolist())}): "
    with contextlib.suppress(EOFError):
        while (answer := input(prompt).strip()) != "q" or answer in numbers:
            if answer in numbers and legal[numbers[answer]]:
                return numbers[answer]
            say(f"{answer!r} is not a legal move.")
    say("You left the game.")
    raise typer.Exit


def _lines(observation: Any, legal: "Bools", name: str = "") -> Iterator[str]:
    """An observation as text. Two planes of 0 and 1, as in PettingZoo's classics, are a board.

    The first plane is shown as X: in those games, the mover's own pieces.
    """
    import numpy as np

    if isinstance(observation, dict):
        for key, part in observation.items():
            if key != "action_mask":
                yield from _lines(part, legal, "" if key == "observation" else f"{name}{key}: ")
    elif isinstance(planes := observation, np.ndarray) and _is_board(planes):
        empty = ~planes.any(axis=2)
        numbered = np.array_equal(empty.ravel(), legal)  # Then a move is an empty square's number.
        blanks = np.arange(empty.size).reshape(empty.shape).astype(str) if numbered else "."
        squares = np.where(empty, blanks, np.where(planes[..., 0], "X", "O"))
        width = max(map(len, squares.flat))
        yield from (" ".join(square.rjust(width) for square in line) for line in squares)
    else:
        yield f"{name}{observation}"


def _is_board(planes: Any) -> bool:
    return planes.shape[2:] == (2,) and set(planes.flat) <= {0, 1} and not planes.all(axis=2).any()
