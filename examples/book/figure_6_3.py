"""Sutton & Barto, figure 6.3: how three TD methods fare on the cliff, for each step size.

The book averages the first 100 episodes over 50,000 runs, and 100,000 episodes over 10 runs.
"""

import numpy as np
from matplotlib import pyplot

from montecontrol import MonteCarloAgent

METHODS, ALPHAS = ("sarsa", "q-learning", "expected-sarsa"), np.linspace(0.1, 1, 10)


def mean_return(method, alpha, episodes, runs):
    estimator, total = {"name": method, "alpha": alpha}, 0.0
    agent = MonteCarloAgent("cliff-walking", estimator=estimator, gamma=1, max_steps=100_000)
    for seed in range(runs):
        agent.reset(seed=seed)
        total += agent.train(episodes).returns.mean()
    return total / runs


def main(runs=500, long_runs=1, long_episodes=100_000, alphas=ALPHAS):
    figure, ax = pyplot.subplots(figsize=(7, 4.5), layout="constrained")
    interim, asymptotic = {}, {}
    for method in METHODS:
        interim[method] = [mean_return(method, alpha, 100, runs) for alpha in alphas]
        asymptotic[method] = [mean_return(method, a, long_episodes, long_runs) for a in alphas]
        [line] = ax.plot(alphas, asymptotic[method], "o-", label=f"{method}, asymptotic")
        ax.plot(alphas, interim[method], "v:", color=line.get_color(), label=f"{method}, interim")
    ax.set(xlabel="α", ylabel="Sum of rewards per episode", ylim=(-160, 0))
    ax.legend(loc="lower center", fontsize="small")
    figure.savefig("figure_6_3.png")
    return interim, asymptotic


if __name__ == "__main__":
    main()
