"""Sutton & Barto, example 6.2: TD(0) against constant-alpha Monte Carlo on the random walk."""

import numpy as np
from matplotlib import pyplot

from montecontrol.analysis import predict
from montecontrol.core import Model
from montecontrol.envs import FiniteMDP

# For each state and its one action: (probability, next state, reward, whether the episode ends).
steps = [
    [[(0.5, max(s - 1, 0), 0, s == 0), (0.5, min(s + 1, 4), s == 4, s == 4)]] for s in range(5)
]
WALK, TRUTH = FiniteMDP(Model.from_table(steps, start=2)), np.arange(1, 6) / 6
METHODS = [("td", alpha) for alpha in (0.05, 0.1, 0.15)]
METHODS += [("every-visit", alpha) for alpha in (0.01, 0.02, 0.03, 0.04)]


def values(method, alpha, runs):
    """V, as [run, episodes so far, state]."""
    agent = predict(WALK, "fixed", 0, estimator=f"{method}:alpha={alpha}", untried=0.5).agent
    found = np.full((runs, 101, 5), 0.5)
    for seed in range(runs):
        agent.reset(seed=seed)
        for episode in range(1, 101):
            agent.train(1)
            found[seed, episode] = agent.table.values[:, 0]
    return found


def main(runs=100):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 4), layout="constrained")
    left.plot(list("ABCDE"), TRUTH, "k.-", label="True values")
    for episodes, v in zip((0, 1, 10, 100), values("td", 0.1, 1)[0, [0, 1, 10, 100]], strict=True):
        left.plot(list("ABCDE"), v, ".-", label=f"After {episodes}")
    left.set(xlabel="State", ylabel="Value estimated by TD(0)")
    left.legend()

    errors = {}
    for method, alpha in METHODS:
        squares = (values(method, alpha, runs) - TRUTH) ** 2
        errors[method, alpha] = curve = np.sqrt(squares.mean(axis=2)).mean(axis=0)
        name, style = ("TD", "-") if method == "td" else ("MC", "--")
        right.plot(curve, style, label=f"{name}, α = {alpha}")
    right.set(xlabel="Episodes", ylabel="RMS error over the states", ylim=(0, 0.25))
    right.legend()
    figure.savefig("example_6_2.png")
    return errors


if __name__ == "__main__":
    main()
