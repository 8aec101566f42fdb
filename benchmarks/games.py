"""Self-play, judged exactly. Each figure is the median of some seeds, with all of them after it.

    python benchmarks/games.py [--seeds 5] [--real] [tic-tac-toe] [monte-carlo] [nim] [pig]

The 200,000 games of `monte-carlo` use a quick tic-tac-toe, unless `--real` asks for PettingZoo's.
They take about half a minute for each seed; every other figure takes under ten seconds.
"""

import argparse

import numpy as np
import pettingzoo
from games_rules import Nim, Pig, TicTacToe, pig_values, tic_tac_toe_outcomes, wins_nim

from montecontrol import MonteCarloAgent


def trained(game, estimator, games, seed):
    agent = MonteCarloAgent(game, estimator=estimator, seed=seed)
    agent.train(games)
    return agent


def judge_tic_tac_toe(real, estimator, games, seed):
    """Its worst result against minimax from either seat, and its loss rate to a random player."""
    game = pettingzoo.make("aec", "classic/tictactoe_v3") if real else TicTacToe()
    agent = trained(game, estimator, games, seed)

    def policy(board):
        board, mine = np.array(board), 1 + np.count_nonzero(board) % 2
        planes = np.stack([board == mine, board == 3 - mine], axis=-1).reshape(3, 3, 2)
        seen = {"observation": planes, "action_mask": board == 0} if real else board
        return agent.act(seen, board == 0)

    worst, losses = zip(*(tic_tac_toe_outcomes(policy, seat) for seat in range(2)), strict=True)
    return min(worst), np.mean(losses)


def judge_nim(estimator, games, seed):
    agent, game = trained(Nim(), estimator, games, seed), Nim()

    def policy(heaps):
        game.heaps = np.array(heaps)
        return agent.act(game.observe("first"), player="first")

    return wins_nim(policy)


def pig_shortfall(rolls):
    """Points of win rate below optimal play's, against an optimal opponent, over both seats."""
    best, optimal = pig_values(20)
    as_first = best[0, 0, 0, 0] - pig_values(20, rolls[0], optimal[1])[0][0, 0, 0, 0]
    as_second = pig_values(20, optimal[0], rolls[1])[0][0, 0, 0, 0] - best[0, 0, 0, 0]
    return 100 * (as_first + as_second) / 2


def judge_pig(estimator, games, seed):
    agent, states = trained(Pig(), estimator, games, seed), np.indices((20,) * 3).reshape(3, -1).T
    rolls = [[agent.act(state, player=seat) for state in states] for seat in range(2)]
    return pig_shortfall(np.reshape(rolls, (2, 20, 20, 20)))


def show(title, figures):
    each = " ".join(f"{figure:.3g}" for figure in figures)
    print(f"{title:<76} {np.median(figures):6.3g}   ({each})", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("games", nargs="*", default=["tic-tac-toe", "monte-carlo", "nim", "pig"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--real", action="store_true")
    chosen = parser.parse_args()
    seeds = range(chosen.seeds)
    if "tic-tac-toe" in chosen.games:
        worst = [judge_tic_tac_toe(True, "planning", 10_000, seed)[0] for seed in seeds]
        show("Tic-tac-toe, planning, 10,000 games: worst result against minimax", worst)
    if "monte-carlo" in chosen.games:
        losses = [100 * judge_tic_tac_toe(chosen.real, None, 200_000, seed)[1] for seed in seeds]
        show("Tic-tac-toe, the default, 200,000 games: % lost to a random player", losses)
    for estimator, games in (("planning", 5000), (None, 10_000)):
        name = f"{estimator or 'the default'}, {games:,} games"
        if "nim" in chosen.games:
            wins = [float(judge_nim(estimator, games, seed)) for seed in seeds]
            show(f"Nim 3-4-5, {name}: wins from the opening against any play", wins)
    if "pig" in chosen.games:
        show("Pig to 20, always rolling: points below optimal", [pig_shortfall(np.ones(2, bool))])
        for estimator in ("planning", None):
            gaps = [judge_pig(estimator, 20_000, seed) for seed in seeds]
            show(
                f"Pig to 20, {estimator or 'the default'}, 20,000 games: points below optimal", gaps
            )


if __name__ == "__main__":
    main()
