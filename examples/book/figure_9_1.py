"""Sutton & Barto, figures 9.1, 9.5 and 9.10: gradient Monte Carlo on the 1,000-state walk."""

import attrs
import numpy as np
from matplotlib import pyplot

from montecontrol import MonteCarloAgent
from montecontrol.agents import readable
from montecontrol.core import Model, compilable
from montecontrol.envs import FiniteMDP

STATES, JUMPS = np.arange(1000), np.r_[-100:0, 1:101]
START, after = STATES == 499, (STATES[:, None] + JUMPS).ravel()
rewards = 1.0 * (after > 999) - (after < 0)
pairs, chances = STATES.repeat(200), np.full(after.size, 1 / 200)
WALK = FiniteMDP(Model(1, pairs, chances, after.clip(0, 999), rewards, rewards != 0, START))

# The expected visits to each state from each other give the true values, and the weights mu.
visits = np.linalg.inv(np.eye(1000) - np.isin(STATES[:, None] - STATES, JUMPS) / 200)
TRUTH, MU = visits @ rewards.reshape(1000, 200).mean(axis=1), visits[499] / visits[499].sum()


@compilable
@attrs.define
class GradientMonteCarlo:
    """Gradient Monte Carlo (section 9.3), with a linear function of features, or of cells."""

    alpha: float = 0.05

    several_cells = takes_features = True
    converges_to = "policy"

    def update(self, table, episode):
        g, returns = 0.0, np.zeros(len(episode.rewards))
        for t in range(len(returns) - 1, -1, -1):
            returns[t] = g = episode.rewards[t] + episode.gamma * g
        for t, g in enumerate(returns):
            if table.linear:
                table.move_at(episode.observations[t], episode.actions[t], g, self.alpha)
            else:  # Of several cells, each takes its share of the step.
                table.move(episode.places[t], episode.actions[t], g, self.alpha)


def learner(discretizer, alpha):
    estimator, settings = (
        GradientMonteCarlo(alpha),
        {"untried": 0, "gamma": 1, "seed": 0, "engine": "compiled"},
    )
    return MonteCarloAgent(WALK, discretizer, estimator, "fixed", **settings)


def values(agent):
    return readable.decisions_at(agent, STATES[:, None].astype(float)).values[:, 0]


def errors(agent, runs, points):
    """The root of the value error (equation 9.1), at so many points in 5,000 episodes."""
    found = np.zeros(points)
    for seed in range(runs):
        agent.reset(seed=seed)
        for point in range(points):
            agent.train(5000 * point // (points - 1) - agent.episodes)
            found[point] += np.sqrt(MU @ (values(agent) - TRUTH) ** 2) / runs
    return found


def main(runs=30, points=11, orders=(5, 10, 20)):
    figure, panels = pyplot.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
    agent = learner("uniform:bins=10", 2e-5)
    agent.train(100_000)
    panels[0].plot(STATES + 1, TRUTH, label="True value")
    panels[0].plot(STATES + 1, staircase := values(agent), label="Ten groups of states")
    panels[0].set(xlabel="State", ylabel="Value")

    methods = [(1, f"Fourier, order {n}", f"fourier:order={n}", 5e-5) for n in orders]
    methods += [(2, "One tiling", "uniform:bins=5", 1e-4)]
    methods += [(2, "50 tilings", "tiles:tilings=50,bins=5", 1e-4)]
    curves = {}
    for panel, name, discretizer, alpha in methods:
        curves[name] = errors(learner(discretizer, alpha), runs, points)
        panels[panel].plot(np.linspace(0, 5000, points), curves[name], label=name)
        panels[panel].set(xlabel="Episodes", ylabel="Root of the value error", ylim=(0, 0.45))
    for ax in panels:
        ax.legend()
    figure.savefig("figure_9_1.png")
    return staircase, curves


if __name__ == "__main__":
    main()
