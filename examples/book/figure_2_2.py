"""Sutton & Barto, figures 2.2 to 2.4: ways to explore on the ten-armed testbed."""

import attrs
import numpy as np
from gymnasium.spaces import Discrete
from matplotlib import pyplot

from montecontrol import MonteCarloAgent
from montecontrol.core import compilable

STEPS, AVERAGE, CONSTANT = 1000, "every-visit", "every-visit:alpha=0.1"
METHODS = {  # The estimator, the improver and the initial value.
    "greedy": (AVERAGE, "epsilon-greedy:epsilon=0", 0),
    "ε = 0.01": (AVERAGE, "epsilon-greedy:epsilon=0.01", 0),
    "ε = 0.1": (AVERAGE, "epsilon-greedy:epsilon=0.1", 0),
    "optimistic, greedy": (CONSTANT, "epsilon-greedy:epsilon=0", 5),
    "realistic, ε = 0.1": (CONSTANT, "epsilon-greedy:epsilon=0.1", 0),
    "UCB, c = 2": (AVERAGE, "ucb:c=2", 0),
}
PANELS = [  # What each shows, and of which methods.
    ("Average reward", ["greedy", "ε = 0.01", "ε = 0.1"]),
    ("% optimal action", ["greedy", "ε = 0.01", "ε = 0.1"]),
    ("% optimal action", ["optimistic, greedy", "realistic, ε = 0.1"]),
    ("Average reward", ["UCB, c = 2", "ε = 0.1"]),
]


@compilable
@attrs.define
class Testbed:
    """An episode is one pull. The first pull draws the arms' true values."""

    values: np.ndarray = attrs.Factory(lambda: np.zeros(10))
    pulls: np.ndarray = attrs.Factory(lambda: np.zeros(1, int))
    optimal: np.ndarray = attrs.Factory(lambda: np.zeros(STEPS))

    observation_space, action_space = Discrete(1), Discrete(10)

    def reset(self, observation, rng):
        observation[0] = 0

    def step(self, action, observation, rng):
        if self.pulls[0] == 0:
            self.values[:] = rng.standard_normal(10)
        self.optimal[self.pulls[0]] = action == self.values.argmax()
        self.pulls[0] += 1
        return rng.normal(self.values[action], 1.0), True, False


def main(runs=2000):
    curves = {"Average reward": {}, "% optimal action": {}}
    for name, (estimator, improver, initial) in METHODS.items():
        agent = MonteCarloAgent(
            Testbed(), "identity", estimator, improver, untried=initial, engine="compiled"
        )
        rewards, optimal = np.zeros((2, STEPS))
        for seed in range(runs):
            agent.reset(seed=seed)
            rewards += agent.train(STEPS).returns / runs
            optimal += 100 * agent.env.optimal / runs
        curves["Average reward"][name], curves["% optimal action"][name] = rewards, optimal

    figure, panels = pyplot.subplots(2, 2, figsize=(9, 6), layout="constrained")
    for ax, (measure, names) in zip(panels.flat, PANELS, strict=True):
        for name in names:
            ax.plot(np.arange(1, STEPS + 1), curves[measure][name], label=name, linewidth=0.8)
        ax.set(xlabel="Steps", ylabel=measure)
        ax.legend(loc="lower right")
    figure.savefig("figure_2_2.png")
    return curves


if __name__ == "__main__":
    main()
