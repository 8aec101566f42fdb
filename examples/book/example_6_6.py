"""Sutton & Barto, example 6.6: on the cliff, Q-learning finds the shortest path, and yet Sarsa
earns more while it explores."""

import numpy as np
from matplotlib import pyplot

from montecontrol import MonteCarloAgent

returns, agents = {}, {}
for method in ("sarsa", "q-learning"):
    agents[method] = [
        MonteCarloAgent("CliffWalking-v1", estimator=f"{method}:alpha=0.5", gamma=1, seed=seed)
        for seed in range(50)
    ]
    returns[method] = np.mean([agent.train(500).returns for agent in agents[method]], axis=0)
    pyplot.plot(np.arange(1, 501), returns[method], label=method.capitalize())

pyplot.gca().set(xlabel="Episodes", ylabel="Sum of rewards during episode", ylim=(-100, -15))
pyplot.legend()
pyplot.savefig("example_6_6.png")
