"""Tasks for rules, written as a user would write them, each with the rule that a user would try."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class LostSales(gym.Env):
    """Zipkin's inventory: Poisson demand of mean 5, and a cost of 1 for each unit left over."""

    def __init__(self, penalty=4, lead_time=2):
        self.penalty, self.lead_time = penalty, lead_time
        self.observation_space = spaces.Box(0, np.inf, (lead_time,), np.float32)
        self.action_space = spaces.Discrete(21)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.due = 0, [0] * (self.lead_time - 1)
        return np.array([self.stock, *self.due], np.float32), {}

    def step(self, order):
        demand = self.np_random.poisson(5)
        left, lost = max(self.stock - demand, 0), max(demand - self.stock, 0)
        arriving, *self.due = [*self.due, order]
        self.stock = left + arriving
        observation = np.array([self.stock, *self.due], np.float32)
        return observation, -(left + self.penalty * lost), False, False, {}


def base_stock(observation, level):
    return min(max(level - sum(observation.tolist()), 0), 20)


class Wholesaler(gym.Env):
    """Backlogged demand, a fixed cost for each order, real quantities and the global generator."""

    observation_space = spaces.Dict({"stock": spaces.Box(-np.inf, np.inf, ())})
    action_space = spaces.Box(0, 500, (1,))

    def reset(self, *, seed=None, options=None):
        self.stock, self.week = 0.0, 0
        return {"stock": self.stock}, {}

    def step(self, order):
        self.stock += float(order[0]) - np.random.gamma(4, 5)
        self.week += 1
        cost = 150 * (order[0] > 0) + max(self.stock, 0) + 9 * max(-self.stock, 0)
        return {"stock": self.stock}, -cost, False, self.week == 104, {}


def reorder_point(observation, s, up_to):
    stock = observation["stock"]
    return [min(max(up_to - stock, 0), 500) if stock <= s else 0]


class Machine(gym.Env):
    """Twenty levels of wear. Replacing costs 60, and the optimum is 5.67 a step."""

    observation_space, action_space = spaces.Discrete(20), spaces.Discrete(2)
    axis_names, action_names = ("wear",), ("keep", "replace")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wear = 0
        return 0, {}

    def step(self, replace):
        self.wear *= not replace
        cost, luck = 60.0 * replace + 0.5 * self.wear, self.np_random.random()
        self.wear = min(self.wear + int(luck > 0.5) + int(luck > 0.9), 19)
        return self.wear, -cost, False, False, {}


def machine_reward(replaces):
    """Per step, from the stationary distribution."""
    moves, rewards = np.zeros((20, 20)), np.zeros(20)
    for wear in range(20):
        start = 0 if replaces(wear) else wear
        rewards[wear] = -(60 * replaces(wear) + 0.5 * start)
        for more, chance in enumerate((0.5, 0.4, 0.1)):
            moves[wear, min(start + more, 19)] += chance
    return np.linalg.matrix_power(moves, 2**14)[0] @ rewards


def wear_limit(wear, limit):
    return wear > limit


class Router(gym.Env):
    """Sends each job to one of three queues of unequal speed. A full queue is masked."""

    observation_space, action_space = spaces.MultiDiscrete([9] * 3), spaces.Discrete(3)
    axis_names = "fast", "medium", "slow"

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.queues = [0, 0, 0]
        return np.array(self.queues), self.info()

    def step(self, queue):
        if self.np_random.random() < 0.8 and self.queues[queue] < 8:
            self.queues[queue] += 1
        for server, rate in enumerate((0.55, 0.3, 0.15)):
            if self.queues[server] and self.np_random.random() < rate:
                self.queues[server] -= 1
        return np.array(self.queues), -sum(self.queues), False, False, self.info()

    def info(self):
        room = [length < 8 for length in self.queues]
        return {"action_mask": np.array(room if any(room) else [True] * 3, np.int8)}


def shortest_queue(queues, handicap):
    return min(range(3), key=lambda queue: (queues[queue] == 8, queues[queue] + handicap * queue))


class Tickets(gym.Env):
    """Fifteen seats to sell in fifty days, at a price of the seller's choosing."""

    observation_space = spaces.Dict({"seats": spaces.Discrete(16), "days": spaces.Discrete(51)})
    action_space = spaces.Discrete(41, start=10)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seats, self.days = 15, 50
        return {"seats": self.seats, "days": self.days}, {}

    def step(self, price):
        sold = int(self.np_random.random() < 1.3 * np.exp(-price / 20))
        self.seats, self.days = self.seats - sold, self.days - 1
        over = not (self.seats and self.days)
        return {"seats": self.seats, "days": self.days}, price * sold, over, False, {}


def fixed_price(observation, price):
    return price


# Each task: the environment, whether it never ends, the user's rule, and its parameters' ranges.
TASKS = {
    "lost sales": (LostSales, True, base_stock, {"level": (0, 40)}),
    "wholesaler": (Wholesaler, False, reorder_point, {"s": (-50.0, 100.0), "up_to": (0.0, 300.0)}),
    "machine": (Machine, True, wear_limit, {"limit": (0, 19)}),
    "router": (Router, True, shortest_queue, {"handicap": (0.0, 4.0)}),
    "tickets": (Tickets, False, fixed_price, {"price": (10, 50)}),
}
