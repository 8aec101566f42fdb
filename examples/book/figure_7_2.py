"""Sutton & Barto, figures 7.2 and 12.3: n-step TD and the lambda-return on the 19-state walk."""

import attrs
import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from matplotlib import pyplot

from montecontrol import MonteCarloAgent
from montecontrol.core import compilable

TRUTH = np.linspace(-0.9, 0.9, 19)
NS, LAMBDAS = 2 ** np.arange(10), (0.0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1.0)
ALPHAS = np.linspace(0.1, 1, 16) ** 2


@compilable
@attrs.define
class OfflineLambdaReturn:
    """The off-line lambda-return algorithm (section 12.1). It learns when an episode is over."""

    lam: float = 0.8
    alpha: float = 0.1

    converges_to = "policy"

    def update(self, table, episode):
        returns = episode.rewards.copy()  # The last step's return is its reward.
        for t in range(len(returns) - 2, -1, -1):
            value = table.read(episode.places[t + 1], episode.actions[t + 1])
            returns[t] += episode.gamma * ((1 - self.lam) * value + self.lam * returns[t + 1])
        for t, g in enumerate(returns):
            table.move(episode.places[t], episode.actions[t], g, self.alpha)


@compilable
@attrs.define
class Walks:
    """Copies of the walk that take turns, an episode each. So one agent makes many runs at once."""

    runs: int
    episodes: np.ndarray = attrs.Factory(lambda: np.zeros(1))

    action_space = Discrete(1)

    @property
    def observation_space(self):
        return MultiDiscrete([self.runs, 19])

    def reset(self, observation, rng):
        observation[0], observation[1] = self.episodes[0] % self.runs, 9
        self.episodes[0] += 1

    def step(self, action, observation, rng):
        move = 1.0 if rng.random() < 0.5 else -1.0
        if not 0 <= observation[1] + move < 19:
            return move, True, False
        observation[1] += move
        return 0.0, False, False


def error(estimator, runs):
    """The RMS error over the states, as a mean over the first ten episodes of each run."""
    settings = {"untried": 0, "gamma": 1, "max_steps": 10_000, "seed": 0, "engine": "compiled"}
    agent, errors = MonteCarloAgent(Walks(runs), "identity", estimator, "fixed", **settings), []
    for _ in range(10):
        agent.train(runs)
        squares = (agent.table.values.reshape(runs, 19) - TRUTH) ** 2
        errors.append(np.sqrt(squares.mean(axis=1)))
    return np.mean(errors)


def main(runs=100, ns=NS, lambdas=LAMBDAS, alphas=ALPHAS):
    n_step = {n: [error(f"td:n={n},alpha={a}", runs) for a in alphas] for n in ns}
    blended = {k: [error(OfflineLambdaReturn(k, a), runs) for a in alphas] for k in lambdas}

    figure, panels = pyplot.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
    for ax, symbol, curves in zip(panels, "nλ", (n_step, blended), strict=True):
        for value, curve in curves.items():
            ax.plot(alphas, curve, label=f"{symbol} = {value}")
        ax.set(xlabel="α", xlim=(0, 1), ylim=(0.18, 0.55))
        ax.legend(loc="lower center", ncols=4, fontsize="x-small")
    panels[0].set(title="n-step TD", ylabel="RMS error over the first 10 episodes")
    panels[1].set(title="Off-line λ-return")
    figure.savefig("figure_7_2.png")
    return n_step, blended


if __name__ == "__main__":
    main()
