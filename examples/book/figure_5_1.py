"""Sutton & Barto, figure 5.1: the values of sticking only on 20 or 21, by prediction."""

import numpy as np
from matplotlib import pyplot

from montecontrol.analysis import predict

prediction = predict("Blackjack-v1", lambda seen: int(seen[0] < 20), episodes=0, seed=0)
shown, total = np.meshgrid(range(1, 11), range(12, 22))

figure, panels = pyplot.subplots(2, 2, figsize=(8, 7), subplot_kw={"projection": "3d"})
for column, episodes in zip(panels.T, (10_000, 500_000), strict=True):
    prediction.agent.train(episodes - prediction.agent.episodes)
    for ax, ace in zip(column, (1, 0), strict=True):
        values = np.vectorize(lambda *seen: prediction.value(seen))(total, shown, ace)
        ax.plot_wireframe(shown, total, values, linewidth=0.7)
        ax.set(xlabel="Dealer shows", ylabel="Player's sum", zlim=(-1, 1), zticks=(-1, 0, 1))
        ax.set_title(f"{'Usable' if ace else 'No usable'} ace, {episodes:,} episodes")
figure.subplots_adjust(hspace=0.35)
figure.savefig("figure_5_1.png")
