"""Sutton & Barto, figure 8.2: the more Dyna-Q plans, the sooner it finds its way through a maze."""

import attrs
import numpy as np
from matplotlib import pyplot

from montecontrol import MonteCarloAgent
from montecontrol.core import array_field, compilable
from montecontrol.envs import GridWorld

MAZE = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]


@compilable
@attrs.define
class DynaQ:
    """Tabular Dyna-Q (section 8.2), with `n` planning steps after each real one."""

    n: int = 5
    alpha: float = 0.1
    reward: np.ndarray = array_field()
    after: np.ndarray = array_field()
    legal: np.ndarray = array_field()

    update_every = 1
    converges_to = "deterministic-optimum"

    def setup(self, task):
        self.reward, self.after = task.column("reward"), task.column("next state")
        self.legal = task.column("legal in the next state", task.actions)

    def update(self, table, episode):
        s, a = episode.cells[0], episode.actions[0]
        self.reward[s, a], self.legal[s, a] = episode.raw_rewards[0], episode.masks[1]
        self.after[s, a] = episode.places[1, 0] if episode.bootstraps else -1
        self.q_learning(table, s, a, episode.gamma)
        states, actions = np.nonzero(table.counts)  # The pairs that have been tried.
        for i in episode.rng.integers(0, len(states), self.n):
            self.q_learning(table, states[i], actions[i], episode.gamma)

    def q_learning(self, table, s, a, gamma):
        target, after = self.reward[s, a], int(self.after[s, a])
        if after >= 0:
            target += gamma * table.values[after][self.legal[s, a] > 0].max()
        table.move(np.array([s]), a, target, self.alpha)


def main(runs=30, episodes=50):
    maze, steps = GridWorld(map=MAZE, step_reward=0, goal_reward=1), {}
    settings = {"improver": "epsilon-greedy:epsilon=0.1", "untried": 0, "max_steps": 100_000}
    figure, ax = pyplot.subplots(figsize=(6, 4), layout="constrained")
    for n in (0, 5, 50):
        agent = MonteCarloAgent(maze, estimator=DynaQ(n), gamma=0.95, engine="compiled", **settings)
        steps[n] = np.zeros(episodes)
        for seed in range(runs):
            agent.reset(seed=seed)
            steps[n] += agent.train(episodes).lengths / runs
        ax.plot(np.arange(2, episodes + 1), steps[n][1:], label=f"{n} planning steps")
    ax.set(xlabel="Episodes", ylabel="Steps per episode", ylim=(0, None))
    ax.legend()
    figure.savefig("figure_8_2.png")
    return steps


if __name__ == "__main__":
    main()
