"""Small environments with known best rules, and a counter of the steps that are taken in them."""

import runpy

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from pages import ROOT

BENCHMARKS = runpy.run_path(str(ROOT / "benchmarks/rules_tasks.py"))
Machine, machine_reward = BENCHMARKS["Machine"], BENCHMARKS["machine_reward"]


class Counted(gym.Wrapper):
    """Counts the steps of every copy of it in this process."""

    steps = 0

    def __init__(self, env):
        super().__init__(env)
        Counted.steps = 0

    def step(self, action):
        Counted.steps += 1
        return self.env.step(action)


class Newsvendor(gym.Env):
    """Demand is uniform on 0 to 9. With 3 lost for each unit short, stocking up to 7 is best."""

    observation_space = spaces.Dict({"on hand": spaces.Discrete(21)})
    action_space = spaces.Discrete(21)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = self.day = 0
        return {"on hand": 0}, {}

    def demand(self):
        return int(self.np_random.random() * 10)

    def step(self, order):
        left = min(self.stock + order, 20) - self.demand()
        self.stock, self.day = max(left, 0), self.day + 1
        return {"on hand": self.stock}, -max(left, -3 * left), False, self.day == 20, {}


def up_to(observation, level):
    return max(level - observation["on hand"], 0)


def newsvendor_return(level):
    return -20 * np.mean([max(level - demand, 3 * (demand - level)) for demand in range(10)])


class Aim(gym.Env):
    """One step, in which the best action is `target` of the observation."""

    observation_space = spaces.Box(0, 10, (2,))

    def __init__(self, action_space, target):
        self.action_space, self.target = action_space, target

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = 0
        return self.show(), {}

    def show(self):
        self.x = (10 * self.np_random.random(self.observation_space.shape)).astype(np.float32)
        return self.x

    def step(self, action):
        assert self.action_space.contains(action)
        loss = np.abs(action - self.target(*self.x.tolist())).sum()
        self.day += 1
        return self.show(), -loss, self.day == 20, False, {}


class Masked(gym.Env):
    """Larger actions pay more, but only those up to the observation are legal."""

    observation_space, action_space = spaces.Discrete(6), spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = 0
        return self.show()

    def show(self):
        self.most = int(self.np_random.random() * 6)
        return self.most, {"action_mask": (np.arange(6) <= self.most).astype(np.int8)}

    def step(self, action):
        assert action <= self.most
        self.day += 1
        observation, info = self.show()
        return observation, action, self.day == 10, False, info
