"""The environments of the files beside it, as a user would write them."""

import collections

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit


class Ledger:
    def __init__(self):
        self.sold, self.days = np.zeros(3), 0


class Shop(gymnasium.Env):
    """Its stock, its orders and its place in a list of demands outlast an episode."""

    observation_space, action_space = Discrete(10), Discrete(3)

    def __init__(self, price=2.0):
        self.price, self.demands = price, np.arange(97) * 7 % 4
        self.stock, self.orders, self.ledger = 5, collections.deque([0, 0], 2), Ledger()
        self.spoilage = np.random.default_rng(5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.stock, {}

    def step(self, action):
        self.stock = min(9, self.stock + self.orders[0])
        self.orders.append(int(np.sum(action)))
        demand = self.demands[self.ledger.days % 97] + self.np_random.integers(2)
        sold = int(min(self.stock, demand))
        self.stock = max(0, self.stock - sold - int(self.spoilage.random() < 0.1))
        self.ledger.days += 1
        self.ledger.sold[min(sold, 2)] += 1
        return self.stock, self.price * sold - 0.1 * self.stock, False, False, {}


def shop(action_space=None):
    env = Shop()
    env.action_space = action_space or env.action_space
    return TimeLimit(env, 8)


OBJECTS = {
    "shop": shop,
    "shop-normalized": lambda: NormalizeReward(shop()),
    "whole-number-actions": lambda: shop(Box(0, 40, (1,), np.int64)),
    "whole-number-pairs": lambda: shop(Box(0, 9, (2,), np.int32)),
    "float-orders": lambda: shop(Box(0, 6, (1,), np.float32)),
    "normalized-object": lambda: NormalizeObservation(gymnasium.make("CartPole-v1")),
}
"""By the name of its checkpoint, each environment that must be passed to `load`."""
