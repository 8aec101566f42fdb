"""Sutton & Barto, figures 7.2 and 12.3: n-step TD and the lambda-return on the 19-state walk."""

import numpy as np
from matplotlib import pyplot

from montecontrol.analysis import predict
from montecontrol.core import Model
from montecontrol.envs import FiniteMDP

# For each state and its one action: (probability, next state, reward, whether the episode ends).
steps = [
    [[(0.5, max(s - 1, 0), -(s == 0), s == 0), (0.5, min(s + 1, 18), s == 18, s == 18)]]
    for s in range(19)
]
WALK, TRUTH = FiniteMDP(Model.from_table(steps, start=9)), np.linspace(-0.9, 0.9, 19)
NS, LAMBDAS = 2 ** np.arange(10), (0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1)
ALPHAS = np.linspace(0.1, 1, 16) ** 2


def error(estimator, runs):
    """The RMS error over the states, as a mean over the first ten episodes of each run."""
    agent = predict(WALK, "fixed", 0, estimator=estimator, untried=0).agent
    values = np.zeros((runs, 10, 19))
    for seed in range(runs):
        agent.reset(seed=seed)  # So every setting meets the same walks.
        for episode in range(10):
            agent.train(1)
            values[seed, episode] = agent.table.values[:, 0]
    return np.sqrt(np.mean((values - TRUTH) ** 2, axis=2)).mean()


def main(runs=100, ns=NS, lambdas=LAMBDAS, alphas=ALPHAS):
    n_step = {n: [error(f"td:n={n},alpha={a}", runs) for a in alphas] for n in ns}
    blended = {
        lam: [error(f"lambda-return:lam={lam},alpha={a}", runs) for a in alphas] for lam in lambdas
    }

    figure, panels = pyplot.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
    for ax, symbol, curves in zip(panels, "nλ", (n_step, blended), strict=True):
        for value, curve in curves.items():
            ax.plot(alphas, curve, label=f"{symbol} = {value}")
        ax.set(xlabel="α", xlim=(0, 1), ylim=(0.2, 0.55))
        ax.legend(loc="lower center", ncols=5, fontsize="x-small")
    panels[0].set(title="n-step TD", ylabel="RMS error over the first 10 episodes")
    panels[1].set(title="λ-return")
    figure.savefig("figure_7_2.png")
    return n_step, blended


if __name__ == "__main__":
    main()
