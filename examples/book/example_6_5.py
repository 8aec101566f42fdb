"""Sutton & Barto, example 6.5: Sarsa reaches the goal of the windy gridworld ever more quickly."""

import numpy as np
from matplotlib import pyplot

from montecontrol import MonteCarloAgent


def main():
    agent = MonteCarloAgent(
        "windy-gridworld", estimator="sarsa:alpha=0.5", gamma=1, max_steps=8000, seed=0
    )
    lengths = agent.train(steps=8000).lengths

    figure, ax = pyplot.subplots(figsize=(6, 4), layout="constrained")
    ax.plot(np.cumsum([0, *lengths]), np.arange(len(lengths) + 1))
    ax.set(xlabel="Time steps", ylabel="Episodes")
    figure.savefig("example_6_5.png")
    return lengths


if __name__ == "__main__":
    main()
