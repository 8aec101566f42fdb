"""Sutton & Barto, figure 5.4: ordinary importance sampling with infinite variance."""

import numpy as np
from matplotlib import pyplot

from montecontrol.analysis import predict
from montecontrol.core import Model
from montecontrol.envs import FiniteMDP

left, right = [(0.9, 0, 0, False), (0.1, 0, 1, True)], [(1.0, 0, 0, True)]
env = FiniteMDP(Model.from_table([[left, right]], start=[1]))


def main(episodes=2_000_000):
    figure, ax = pyplot.subplots(figsize=(6, 4), layout="constrained")
    counts = np.unique(np.geomspace(1, episodes, 150).astype(int))
    prediction, estimates = predict(env, [0], 0, behaviour="fixed"), np.zeros((10, len(counts)))
    for seed, run in enumerate(estimates):
        prediction.agent.reset(seed=seed)
        for i, count in enumerate(counts):
            prediction.agent.train(count - prediction.agent.episodes)
            run[i] = prediction.value(0)
    ax.semilogx(counts, estimates.T, linewidth=0.8)
    ax.axhline(1, color="black", linestyle="--")
    ax.set(xlabel="Episodes", ylabel="Estimate of a value that is 1; ten runs", ylim=(0, 3))
    figure.savefig("figure_5_4.png")
    return estimates


if __name__ == "__main__":
    main()
