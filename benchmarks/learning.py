"""What each estimator learns from few episodes, as a Markdown table.

Give the start of some tasks' names to run only those rows. `--long` gives the Monte Carlo defaults
beside the textbook's settings instead.
"""

import argparse
import importlib.util
from collections.abc import Callable
from typing import NamedTuple

import learning_long
import learning_tasks as tasks
import numpy as np
from joblib import Parallel, delayed

from montecontrol import MonteCarloAgent
from montecontrol.analysis import exact_return, model_of

ESTIMATORS = ("default", "lambda-return", "auto")


class Row(NamedTuple):
    env: str | Callable
    """A Gymnasium id, or a function from the seed to an environment."""
    episodes: tuple
    settings: tuple = ()
    needs: str = "gymnasium"


ROWS = {
    "Taxi, `masks=False`": Row("Taxi-v4", (2000,), (("masks", False),)),
    "Taxi in the rain": Row(tasks.rainy_taxi, (5000,)),
    "CliffWalking": Row("CliffWalking-v1", (200,)),
    "CliffWalking, slippery": Row(tasks.slippery_cliff, (1000,)),
    "FrozenLake": Row("FrozenLake-v1", (5000,)),
    "FrozenLake8x8": Row("FrozenLake8x8-v1", (20_000,)),
    "FrozenLake8x8, not slippery": Row(tasks.firm_lake, (3000,)),
    "Custom lake": Row(tasks.lake, (3000,)),
    "Mazes, 21 x 21, steps lost": Row(tasks.maze, (1000,)),
    "Blackjack": Row("Blackjack-v1", (100_000,)),
    "CartPole": Row("CartPole-v1", (100, 300)),
    "Acrobot": Row("Acrobot-v1", (1000, 5000)),
    "MountainCar": Row("MountainCar-v0", (1000,)),
    "Pendulum": Row("Pendulum-v1", (1000,)),
    # These are stepped in Python, and take most of the time.
    "MiniGrid Empty-5x5": Row(tasks.empty_room, (300,), needs="minigrid"),
    "Continuous MountainCar": Row("MountainCarContinuous-v0", (200,)),
    "Disguised MountainCar": Row(tasks.disguised_car, (1000,)),
    "Disguised CartPole": Row(tasks.disguised_pole, (300,)),
    "Binned CartPole": Row(tasks.binned_pole, (1000,)),
    "LunarLander": Row("LunarLander-v3", (500,), needs="Box2D"),
    "MiniGrid DoorKey-5x5": Row(tasks.door_and_key, (3000,), needs="minigrid"),
}


def score(agent, row, seed):
    """Exact where the model is known; else the mean of 100 greedy episodes."""
    if model_of(agent.env) is not None:
        return exact_return(agent) + (tasks.shortest_walk(seed) if row.env is tasks.maze else 0)
    return agent.evaluate(100, 10_000).mean


def scores(row, estimator, seed):
    env = row.env if isinstance(row.env, str) else row.env(seed)
    estimator = None if estimator == "default" else estimator
    agent, found = MonteCarloAgent(env, estimator=estimator, seed=seed, **dict(row.settings)), []
    for episodes in row.episodes:
        agent.train(episodes - agent.episodes)
        found.append(score(agent, row, seed))
    return found


def print_row(name, row, estimators, seeds, jobs):
    if importlib.util.find_spec(row.needs) is None:
        print(f"| {name} | needs {row.needs} |")
        return
    runs = (delayed(scores)(row, each, seed) for each in estimators for seed in range(seeds))
    found = np.reshape(Parallel(jobs)(runs), (len(estimators), seeds, -1))
    for episodes, results in zip(row.episodes, found.transpose(2, 0, 1), strict=True):
        cells = [f"{np.median(each):.4g} ({each.min():.4g})" for each in results]
        print("|", " | ".join([name, f"{episodes:,}", *cells]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--estimators", nargs="+", default=ESTIMATORS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--long", action="store_true")
    options = parser.parse_args()
    if options.long:
        learning_long.main(options.names)
        return
    columns = ["Task", "Episodes", *options.estimators]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for name, row in ROWS.items():
        if name.startswith(tuple(options.names) or ""):
            print_row(name, row, options.estimators, options.seeds, options.jobs)


if __name__ == "__main__":
    main()
