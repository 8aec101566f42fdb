"""Sutton & Barto, figures 10.2 and 12.10: Sarsa and Sarsa(lambda) drive the mountain car.

A value here is the mean over 8 tilings where the book's is the sum, so `alpha` is its 8 alpha.
The book averages its second figure over 100 runs too, which takes ten times as long.
"""

import attrs
import numpy as np
from matplotlib import pyplot

from montecontrol import MonteCarloAgent
from montecontrol.core import array_field, compilable

LAMBDAS, ALPHAS = (0.0, 0.68, 0.84, 0.92, 0.96, 0.99), (0.3, 0.6, 0.9, 1.2, 1.5)


@compilable
@attrs.define
class SarsaLambda:
    """Sarsa(lambda) with binary features and replacing traces (section 12.7)."""

    alpha: float = 0.1
    lam: float = 0.9
    z: np.ndarray = array_field()

    update_every = lookback = 1  # It sees the latest step and the one before, and so knows A'.
    several_cells = True
    converges_to = "policy"

    def setup(self, task):
        self.z = np.zeros((task.cells, task.actions))

    def update(self, table, episode):
        t = episode.start
        if t == 0:  # The first step of an episode.
            self.z[:] = 0
        else:
            self.learn(table, episode, t - 1, table.read(episode.places[t], episode.actions[t]))
        if episode.last:
            self.learn(table, episode, t, episode.final_value)

    def learn(self, table, episode, t, next_value):
        cells, action = episode.places[t], episode.actions[t]
        delta = episode.raw_rewards[t] + episode.gamma * next_value - table.read(cells, action)
        self.z[cells, action] = 1
        for i, a in np.argwhere(self.z):
            value = table.values[i, a] + self.alpha * delta * self.z[i, a]
            table.assign(i, a, value, table.counts[i, a] + self.z[i, a])
            self.z[i, a] *= episode.gamma * self.lam


def steps(estimator, episodes, runs):
    """The mean length of each episode. Values start at 0, which is enough to make it explore."""
    settings, total = {"untried": 0, "gamma": 1, "max_steps": 5000, "engine": "compiled"}, 0
    agent = MonteCarloAgent(
        "mountain-car", "tiles:tilings=8,bins=8", estimator, "greedy", **settings
    )
    for seed in range(runs):
        agent.reset(seed=seed)
        agent.table.counts[:] = 1  # So that a tile counts as 0 until it is tried, as in the book.
        total += agent.train(episodes).lengths
    return total / runs


def main(runs=100, episodes=500, lambdas=LAMBDAS, alphas=ALPHAS):
    sarsa = {alpha: steps(f"sarsa:alpha={alpha}", episodes, runs) for alpha in (0.1, 0.2, 0.5)}
    traces = {
        k: [steps(SarsaLambda(a, k), 50, 1 + runs // 10).mean() for a in alphas] for k in lambdas
    }

    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 4), layout="constrained")
    for alpha, curve in sarsa.items():
        left.semilogy(np.arange(1, episodes + 1), curve, linewidth=0.8, label=f"α = {alpha} / 8")
    left.set(title="Sarsa", xlabel="Episode", ylabel="Steps per episode", ylim=(100, 1000))
    for lam, curve in traces.items():
        right.plot(alphas, curve, ".-", label=f"λ = {lam:g}")
    right.set(title="Sarsa(λ)", xlabel="8α", ylabel="Steps, over 50 episodes", ylim=(150, 350))
    left.legend()
    right.legend()
    figure.savefig("figure_10_2.png")
    return sarsa, traces


if __name__ == "__main__":
    main()
