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


def errors(estimator, seed):
    prediction = predict(env, stick_on_20, 0, behaviour="fixed", estimator=estimator, seed=seed)
    for count in counts:
        prediction.agent.train(count - prediction.agent.episodes)
        yield np.nan_to_num(prediction.value(START)) - truth  # With no weight yet, it is 0.


for estimator in ("ordinary", "weighted"):
    squares = np.square([list(errors(estimator, seed)) for seed in range(100)])
    pyplot.semilogx(counts, squares.mean(axis=0), label=estimator)
pyplot.gca().set(xlabel="Episodes", ylabel="Mean squared error over 100 runs", ylim=(-0.1, 5))
pyplot.legend()
pyplot.savefig("figure_5_3.png")
