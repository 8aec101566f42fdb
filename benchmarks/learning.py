"""What `lambda-return` and the Monte Carlo defaults learn from few episodes, as a Markdown table.

Give the start of some tasks' names to run only those rows. Give `other` first for tasks that have
no target, or `long` for the Monte Carlo defaults beside the textbook's settings.
"""

import importlib.util
import sys
from collections.abc import Callable
from typing import NamedTuple

import gymnasium
import learning_long
import learning_tasks as tasks
import numpy as np
from joblib import Parallel, delayed

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import exact_return, model_of

SEEDS, ESTIMATORS = range(10), {"Monte Carlo defaults": None, "`lambda-return`": "lambda-return"}


class Row(NamedTuple):
    env: str | Callable
    """A Gymnasium id, or a function from the seed to an environment."""
    targets: dict
    """By number of episodes, the median to reach, or None."""
    settings: tuple = ()
    needs: str = "gymnasium"
    judged: int = 1
    """Which of `ESTIMATORS` the targets are for."""


TARGETS = {
    "Taxi, `masks=False`": Row("Taxi-v4", {2000: 7.9}, (("masks", False),)),
    "CliffWalking": Row("CliffWalking-v1", {200: -13}),
    "FrozenLake": Row("FrozenLake-v1", {5000: 0.735}),
    "FrozenLake8x8": Row("FrozenLake8x8-v1", {20_000: 0.85}),
    "Mazes, 21 x 21, steps lost": Row(tasks.maze, {1000: 0, 10_000: 0}),
    "Custom lake": Row(tasks.lake, {3000: -2.874}),
    "CartPole": Row("CartPole-v1", {100: None, 300: 495}),
    "Acrobot": Row("Acrobot-v1", {1000: None, 5000: -88}),
    "MountainCar": Row("MountainCar-v0", {1000: -126}),
    "Pendulum": Row("Pendulum-v1", {1000: -200}),
    "LunarLander": Row("LunarLander-v3", {500: 200, 2000: 200}, needs="Box2D"),
    "MiniGrid Empty-5x5": Row(tasks.empty_room, {300: 0.9}, needs="minigrid", judged=0),
    "MiniGrid DoorKey-5x5": Row(tasks.door_and_key, {3000: 0.9}, needs="minigrid", judged=0),
}
OTHERS = {
    "Blackjack": Row("Blackjack-v1", {100_000: None}),
    "Taxi in the rain": Row(tasks.rainy_taxi, {5000: None}),
    "CliffWalking, slippery": Row(tasks.slippery_cliff, {1000: None}),
    "FrozenLake8x8, not slippery": Row(tasks.firm_lake, {3000: None}),
    "MountainCarContinuous": Row("MountainCarContinuous-v0", {200: None}),
    "MountainCar, disguised": Row(tasks.disguised_car, {1000: None}),
    "CartPole, disguised": Row(tasks.disguised_pole, {300: None}),
    "CartPole, binned": Row(tasks.binned_pole, {1000: None}),
}


def score(agent, row, seed):
    """Exact where the model is known; else 100 greedy episodes in Gymnasium's own environment."""
    if model_of(agent.env) is not None:
        return exact_return(agent) + (tasks.shortest_walk(seed) if row.env is tasks.maze else 0)
    env = gymnasium.make(row.env) if isinstance(row.env, str) else row.env(seed)
    return MonteCarloAgent(env, start_from=agent).evaluate(100, 10_000).mean


def scores(row, estimator, seed):
    env = row.env if isinstance(row.env, str) else row.env(seed)
    agent, found = MonteCarloAgent(env, estimator=estimator, seed=seed, **dict(row.settings)), []
    for episodes in row.targets:
        agent.train(episodes - agent.episodes)
        found.append(score(agent, row, seed))
    return found


def print_row(name, row):
    if importlib.util.find_spec(row.needs) is None:
        print(f"| {name} | | needs {row.needs} | | |")
        return
    runs = (delayed(scores)(row, each, seed) for each in ESTIMATORS.values() for seed in SEEDS)
    found = np.reshape(Parallel(-1)(runs), (len(ESTIMATORS), len(SEEDS), -1))
    for (episodes, target), results in zip(
        row.targets.items(), found.transpose(2, 0, 1), strict=True
    ):
        cells = [f"{np.median(each):.4g} ({each.min():.4g})" for each in results]
        met = target is None or np.median(results[row.judged]) >= target - 1e-9
        verdict = "" if target is None else f"{target}" + ("" if met else ", MISSED")
        print("|", " | ".join([name, f"{episodes:,}", *cells, verdict]), "|", flush=True)


def main(rows, starts):
    print("|", " | ".join(["Task", "Episodes", *ESTIMATORS, "Target"]), "|\n" + "|---" * 5 + "|")
    for name, row in rows.items():
        if name.startswith(tuple(starts) or ""):
            print_row(name, row)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["long", *ids]:
            learning_long.main(ids)
        case ["other", *starts]:
            main(OTHERS, starts)
        case starts:
            main(TARGETS, starts)
