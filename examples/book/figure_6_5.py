"""Sutton & Barto, figure 6.5: maximisation bias misleads Q-learning, but not Double Q-learning."""

import attrs
import numpy as np
from gymnasium.spaces import Discrete
from matplotlib import pyplot

from montecontrol import MonteCarloAgent
from montecontrol.core import array_field, compilable

A, B, LEFT = 0, 1, 0


@compilable
@attrs.define
class DoubleQ:
    """Double Q-learning (section 6.7). The agent acts on the mean of the two estimates."""

    alpha: float = 0.1
    q: np.ndarray = array_field()

    update_every = 1
    converges_to = "optimum"

    def setup(self, task):
        self.q = task.column("two estimates", 2)

    def update(self, table, episode):
        s, a, target = episode.cells[0], episode.actions[0], episode.raw_rewards[0]
        one = episode.rng.integers(0, 2)  # This estimate learns, and the other values its choice.
        if episode.bootstraps:
            after = self.q[episode.places[1, 0]][episode.masks[1]]
            target += episode.gamma * after[after[:, one].argmax(), 1 - one]
        self.q[s, a, one] += self.alpha * (target - self.q[s, a, one])
        table.assign(s, a, self.q[s, a].mean(), table.counts[s, a] + 1)


@compilable
@attrs.define
class Casino:
    """From A, right ends the episode and left leads to B. There ten actions pay -0.1 on average."""

    observation_space, action_space = Discrete(2), Discrete(10)

    def reset(self, observation, rng):
        observation[0] = A

    def legal_actions(self, observation, mask):
        mask[2:] = observation[0] == B

    def step(self, action, observation, rng):
        if observation[0] == B:
            return rng.normal(-0.1, 1.0), True, False
        observation[0] = B
        return 0.0, action != LEFT, False


def main(runs=10_000):
    figure, ax = pyplot.subplots(figsize=(6, 4), layout="constrained")
    left, settings = {}, {"improver": "epsilon-greedy:epsilon=0.1", "untried": 0, "gamma": 1}
    for name, estimator in {"Q-learning": "q-learning", "Double Q-learning": DoubleQ()}.items():
        agent = MonteCarloAgent(Casino(), estimator=estimator, engine="compiled", **settings)
        left[name] = np.zeros(300)
        for seed in range(runs):
            agent.reset(seed=seed)
            left[name] += 100 * (agent.train(300).lengths == 2) / runs
        ax.plot(np.arange(1, 301), left[name], label=name)
    ax.axhline(5, color="black", linestyle="--", label="optimal")
    ax.set(xlabel="Episodes", ylabel="% left actions from A", ylim=(0, 100))
    ax.legend()
    figure.savefig("figure_6_5.png")
    return left


if __name__ == "__main__":
    main()
