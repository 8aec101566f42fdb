"""How time and memory grow with the episodes and with the table."""

import time
import tracemalloc

from measuring import medians, on_one_core, ratio

from montecontrol.agents import MonteCarloAgent

EPISODES = 200_000


def agent(side):
    """The walk stays in a corner, so only the table's size differs, and not the episodes."""
    rows = ["S..G#", "....#", "#####"]
    rows = [row.ljust(side, ".") for row in rows] + ["." * side] * (side - 3)
    return MonteCarloAgent({"name": "gridworld", "map": rows}, None, None, "fixed", seed=0)


def seconds(episodes, side):
    learner, started = agent(side), time.process_time()
    learner.train(episodes)
    return time.process_time() - started


def bytes_kept(episodes):
    learner = agent(30)
    tracemalloc.start()
    learner.train(episodes)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return kept


if __name__ == "__main__":
    on_one_core()
    base, longer, larger = medians(
        {
            "200,000 episodes, 900 cells": lambda: seconds(EPISODES, 30),
            "ten times the episodes": lambda: seconds(10 * EPISODES, 30),
            "a hundred times the cells": lambda: seconds(EPISODES, 300),
        },
        "s",
        rounds=3,
    ).values()
    ratio("time for ten times the episodes", longer / base, at_most=11)
    ratio("time for a hundred times the cells", larger / base, at_most=1.1)
    # An entry of the history takes 17 bytes, and it keeps up to half as many again in reserve.
    ratio("bytes kept per episode", bytes_kept(10 * EPISODES) / (10 * EPISODES), at_most=25.5)
