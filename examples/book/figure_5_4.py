"""Sutton & Barto, figure 5.4: ordinary importance sampling with infinite variance."""

import numpy as np
from matplotlib import pyplot

from montecontrol.analysis import predict
from montecontrol.core import Model
from montecontrol.envs import FiniteMDP

left, right = [(0.9, 0, 0, False), (0.1, 0, 1, True)], [(1.0, 0, 0, True)]
env = FiniteMDP(Model.from_table([[left, right]], start=[1]))
counts = np.unique(np.geomspace(1, 2_000_000, 150).astype(int))

for seed in range(10):
    prediction, estimates = predict(env, [0], 0, behaviour="fixed", seed=seed), []
    for count in counts:
        prediction.agent.train(count - prediction.agent.episodes)
        estimates.append(prediction.value(0))
    pyplot.semilogx(counts, estimates, linewidth=0.8)
pyplot.axhline(1, color="black", linestyle="--")
pyplot.gca().set(xlabel="Episodes", ylabel="Estimate of a value that is 1; ten runs", ylim=(0, 3))
pyplot.savefig("figure_5_4.png")
