"""Sutton & Barto, figure 5.3: ordinary against weighted importance sampling, on one state."""

import numpy as np
from matplotlib import pyplot

from montecontrol.analysis import policy_value, predict
from montecontrol.envs import Blackjack

START = (13, 2, 1)
env = Blackjack(start=START)
truth = policy_value(env, env.model().observations[:, 0] < 20).expected_return
stick_on_20 = np.indices((32, 11, 2))[0].ravel() < 20
counts = np.unique(np.geomspace(1, 10_000, 17).astype(int))


def errors(estimator, runs):
    prediction = predict(env, stick_on_20, 0, behaviour="fixed", estimator=estimator)
    found = np.zeros((runs, len(counts)))
    for seed in range(runs):
        prediction.agent.reset(seed=seed)
        for i, count in enumerate(counts):
            prediction.agent.train(count - prediction.agent.episodes)
            found[seed, i] = np.nan_to_num(prediction.value(START))  # With no weight yet, it is 0.
    return np.mean((found - truth) ** 2, axis=0)


def main(runs=100):
    figure, ax = pyplot.subplots(figsize=(6, 4), layout="constrained")
    curves = {estimator: errors(estimator, runs) for estimator in ("ordinary", "weighted")}
    for estimator, curve in curves.items():
        ax.semilogx(counts, curve, label=estimator)
    ax.set(xlabel="Episodes", ylabel="Mean squared error", ylim=(-0.1, 5))
    ax.legend()
    figure.savefig("figure_5_3.png")
    return curves


if __name__ == "__main__":
    main()
