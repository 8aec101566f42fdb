"""Sutton & Barto, example 6.6: on the cliff, Q-learning finds the shortest path, and yet Sarsa
earns more while it explores."""

import numpy as np
from matplotlib import pyplot

from montecontrol import MonteCarloAgent
from montecontrol.analysis import exact_return


def main(runs=200):
    figure, ax = pyplot.subplots(figsize=(6, 4), layout="constrained")
    returns, paths = {}, {}
    for method in ("sarsa", "q-learning"):
        agent = MonteCarloAgent("cliff-walking", estimator=f"{method}:alpha=0.5", gamma=1)
        returns[method], paths[method] = np.zeros(500), []
        for seed in range(runs):
            agent.reset(seed=seed)
            returns[method] += agent.train(500).returns / runs
            paths[method].append(exact_return(agent))  # Of the greedy policy.
        ax.plot(np.arange(1, 501), returns[method], label=method.capitalize(), linewidth=0.8)
    ax.set(xlabel="Episodes", ylabel="Sum of rewards during episode", ylim=(-100, -15))
    ax.legend()
    figure.savefig("example_6_6.png")
    return returns, paths


if __name__ == "__main__":
    main()
