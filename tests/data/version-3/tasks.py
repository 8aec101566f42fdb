"""The environments and functions of the files beside it, as a user would write them."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TimeLimit
from pettingzoo import AECEnv


class Tank(gymnasium.Env):
    """It never ends. Water is pumped in, and drawn at random."""

    observation_space, action_space = Discrete(8), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = 3
        return self.level, {}

    def step(self, action):
        self.level = min(7, self.level + int(action))
        drawn = min(self.level, int(self.np_random.integers(3)))
        self.level -= drawn
        return self.level, drawn - 0.2 * self.level, False, False, {}


class Gauge(Tank):
    """Its readings look like measurements, and recur."""

    observation_space = Box(0, 1, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        return np.array([super().reset(seed=seed)[0] / 7]), {}

    def step(self, action):
        level, *rest = super().step(action)
        return np.array([level / 7]), *rest


class Counters(AECEnv):
    """Each player adds 1 or 2, and whoever reaches 7 wins."""

    metadata = {"render_modes": []}  # noqa: RUF012
    possible_agents = ("first", "second")

    def observation_space(self, agent):
        return Discrete(8)

    def action_space(self, agent):
        return Discrete(2)

    def observe(self, agent):
        return self.total

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.total = list(self.possible_agents), "first", 0
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        self.total += int(action) + 1
        self.agent_selection = other = "second" if mover == "first" else "first"
        self.infos[other] = {"action_mask": np.int8([1, self.total < 6])}
        if self.total == 7:
            self.rewards = {mover: 1, other: -1}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()


def top_up(level, target=2):
    return int(np.clip(target - level, 0, 2))


def lean(observation):
    return int(observation[2] > 0)


OBJECTS = {
    "auto-changed": lambda: TimeLimit(Gauge(), 20),
    "game": Counters,
    "game-auto": Counters,
    "never-ending": Tank,
    "never-ending-auto": Tank,
    "never-ending-mid-period": Tank,
    "never-ending-from-function": Tank,
}
"""By the name of its checkpoint, each environment that must be passed to `load`."""
FUNCTIONS = {"from-function-on-numbers": lean}
"""Likewise, each `start_from`."""
