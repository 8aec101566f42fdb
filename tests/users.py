"""Environments as users write them."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Shop(gym.Env):
    """One step. Action 1 pays `pay()`, and action 0 nothing."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

    def pay(self):
        return 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, self.pay() * action, True, False, {}


class Walker(Shop):
    """Pays the next row of a data set in each episode."""

    def __init__(self, price=1):
        self.rows, self.cursor = price * np.arange(1.0, 1001).reshape(-1, 1), 0
        self.row = self.rows[0]

    def pay(self):
        self.row, self.cursor = self.rows[self.cursor % 1000], self.cursor + 1
        return self.row[0]


class Holding(Shop):
    """Pays `use(thing)`, where the constructor makes the thing."""

    def __init__(self, make, use):
        self.thing, self.use = make(), use

    def pay(self):
        return float(self.use(self.thing))
