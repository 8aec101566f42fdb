"""Twelve everyday problems as plain Gymnasium environments, each with its owner's first rule.

`OPEN` may be used to design a method. `SET_ASIDE` is only for measuring a finished one.
`everyday_scores` turns each into a model, for its references.
"""

import bisect
import itertools
import math

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from scipy import stats


def normal(count):
    """A standard normal variable as so many equally likely values, with their probabilities."""
    values = stats.norm.ppf((np.arange(count) + 0.5) / count)
    return [(float(value / values.std()), 1 / count) for value in values]


def poisson(mean, most):
    chances = stats.poisson.pmf(range(most), mean).tolist()
    return list(enumerate([*chances, 1 - sum(chances)]))


def coin(chance):
    return [(0, 1 - chance), (1, chance)]


def jointly(*variables):
    return [
        (tuple(value for value, _ in each), math.prod(chance for _, chance in each))
        for each in itertools.product(*variables)
    ]


def clip(x, low, high):
    return min(max(x, low), high)


class Problem(gymnasium.Env):
    """A state is a tuple of numbers. A subclass gives the members below, and its two spaces.

    `move(state, action, luck)` gives the next state, or None at the end, and the reward.
    `rule(state)` is the first rule that the problem's owner would write.
    """

    continuing = True
    """Whether it never ends. Otherwise the aim is an episode's undiscounted return."""
    starts: tuple
    """The first states, all equally likely."""
    luck: list
    """What chance may bring in one step, with its probability."""
    grid: tuple
    """For each axis of the state, the values between which the model interpolates."""

    def __init__(self):
        self.thresholds = list(itertools.accumulate(chance for _, chance in self.luck))[:-1]

    def show(self, state):
        return np.array(state, self.observation_space.dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.starts[self.np_random.integers(len(self.starts))]
        return self.show(self.state), {}

    def step(self, action):
        luck, _ = self.luck[bisect.bisect(self.thresholds, self.np_random.random())]
        state, reward = self.move(self.state, np.asarray(action).tolist(), luck)
        self.state = state or self.state
        return self.show(self.state), float(reward), state is None, False, {}


class Battery(Problem):
    """Buy and sell power at a price that follows the hour, with a lasting random part."""

    observation_space = Box(np.float32([0, -30, 0]), np.float32([10, 30, 23]))
    action_space = Box(-2.5, 2.5, (1,))
    starts, luck = ((5.0, 0.0, 0),), normal(7)
    grid = np.linspace(0, 10, 9), np.linspace(-30, 30, 13), range(24)
    usual = tuple(40 - 12 * math.cos(h * math.pi / 6 - 1.3) + 8 * (16 < h < 21) for h in range(24))

    def move(self, state, action, luck):
        charge, surprise, hour = state
        flow = clip(action[0], -charge, 10 - charge)
        paid = (self.usual[int(hour)] + surprise) * flow * (1.05 if flow > 0 else 0.95)
        after = charge + flow, clip(0.8 * surprise + 5 * luck, -30, 30), (hour + 1) % 24
        return after, -paid - 0.8 * flow**2

    def rule(self, state):
        price = self.usual[int(state[2])] + state[1]
        return [2.5 if price < 33 else -2.5 if price > 50 else 0.0]


class Perishables(Problem):
    """An order comes the next day and keeps for three. The oldest stock is sold first."""

    observation_space, action_space = Box(0, 10, (3,), np.int64), Discrete(11)
    starts, luck, grid = ((0, 0, 0),), poisson(4, 11), (range(11),) * 3

    def move(self, state, order, demand):
        old, middle, fresh = state
        sold, wasted = min(demand, old + middle + fresh), max(old - demand, 0)
        middle, fresh = clip(old + middle - demand, 0, middle), clip(sum(state) - demand, 0, fresh)
        reward = 6 * sold - 3 * order - 2 * wasted - 0.3 * (middle + fresh) - 2 * (order > 0)
        return (middle, fresh, order), reward

    def rule(self, state):
        return int(clip(12 - sum(state), 0, 10))


class Routing(Problem):
    """Send each job to one of three servers of unequal speed. A job that finds no room is lost."""

    observation_space, action_space = Box(0, 12, (3,), np.float32), Discrete(3)
    starts, grid = ((0, 0, 0),), (range(13),) * 3
    luck = jointly(coin(0.35), coin(0.7), coin(0.15))

    def move(self, state, server, served):
        queues, lost = list(state), state[server] == 12
        queues[server] += not lost
        queues = tuple(max(queue - done, 0) for queue, done in zip(queues, served, strict=True))
        return queues, -sum(queues) - 30 * lost

    def rule(self, state):
        return int(np.argmin(state))


class Option(Problem):
    """When to exercise a put with a strike of 100, on any of 30 dates."""

    continuing = False
    observation_space, action_space = Box(0, np.inf, (2,)), Discrete(2)
    starts, luck = ((92.0, 30), (96.0, 30), (100.0, 30)), normal(11)
    grid = np.arange(40.0, 181), range(1, 31)

    def move(self, state, exercise, luck):
        price, left = state
        if exercise or left == 1:
            return None, max(100 - price, 0) * math.exp(-0.004 * (30 - left))
        return (price * math.exp(0.004 - 0.04**2 / 2 + 0.04 * luck), left - 1), 0.0

    def rule(self, state):
        return int(state[0] < 90)


class Pricing(Problem):
    """Sell 20 seats in 25 days, at one of nine prices. Late buyers pay more."""

    continuing = False
    observation_space, action_space = MultiDiscrete([21, 26]), Discrete(9)
    starts, grid = ((20, 25),), (range(1, 21), range(1, 26))
    luck = [((i + 0.5) / 24, 1 / 24) for i in range(24)]  # noqa: RUF012

    def move(self, state, level, quantile):
        (seats, days), price, sold = state, 40 + 20 * level, 0
        mean = 4 * math.exp(-price / (110 - 3 * days))
        chance = total = math.exp(-mean)
        while total < quantile and sold < seats:
            sold += 1
            chance *= mean / sold
            total += chance
        return (seats - sold, days - 1) if seats > sold and days > 1 else None, price * sold

    def rule(self, state):
        return int(clip(round(4 + 4 * (0.8 - state[0] / state[1])), 0, 8))


class Fishery(Problem):
    """Set a quota for a stock that grows logistically, while the price wanders."""

    observation_space = Box(np.float32([0, 0.4]), np.float32([1500, 1.6]))
    action_space = Box(0, 500, (1,))
    starts, luck = ((600.0, 1.0),), jointly(normal(5), normal(3))
    grid = np.linspace(0, 1500, 61), np.linspace(0.4, 1.6, 9)

    def move(self, state, quota, luck):
        (stock, price), catch = state, min(quota[0], state[0])
        left = stock - catch
        left = (left + 0.4 * left * (1 - left / 1000)) * math.exp(0.12 * luck[0]) + 5
        after = min(left, 1500), clip(1 + 0.7 * (price - 1) + 0.15 * luck[1], 0.4, 1.6)
        return after, catch * (price - 150 / (stock + 100) - catch / 2000)

    def rule(self, state):
        return [min(0.25 * state[0], 500)]


class Newsvendor(Problem):
    """Bake for one day, given a forecast and how far it is to be trusted."""

    continuing = False
    observation_space = Box(np.float32([40, 0.1]), np.float32([160, 0.5]))
    action_space = Box(0, 400, (1,))
    grid, luck = (np.linspace(40, 160, 49), np.linspace(0.1, 0.5, 17)), normal(25)
    starts = tuple(itertools.product(*(axis.tolist() for axis in grid)))

    def move(self, state, baked, luck):
        demand = state[0] * math.exp(state[1] * luck - state[1] ** 2 / 2)
        return None, 5 * min(baked[0], demand) - 1.5 * baked[0]

    def rule(self, state):
        return [state[0]]


class Heating(Problem):
    """Keep a house near 21 degrees by day with four settings. Power is dear in the evening."""

    observation_space = Box(np.float32([5, -10, 0]), np.float32([30, 15, 23]))
    action_space = Discrete(4)
    starts, luck = ((18.0, 3.0, 0),), normal(5)
    grid = np.linspace(5, 30, 51), np.linspace(-10, 15, 7), range(24)

    def move(self, state, setting, luck):
        inside, outside, hour = state
        inside = clip(inside + 0.08 * (outside - inside) + 0.9 * setting, 5, 30)
        cost = setting * (1.5 if 16 <= hour < 21 else 0.5) + (hour > 6) * 0.3 * (inside - 21) ** 2
        return (inside, clip(3 + 0.95 * (outside - 3) + luck, -10, 15), (hour + 1) % 24), -cost

    def rule(self, state):
        return 3 if state[0] < 20 else 0


class Repairs(Problem):
    """One fitter may overhaul one of three unlike machines a day, or none."""

    observation_space, action_space = MultiDiscrete([8] * 3), Discrete(4)
    starts, grid = ((0, 0, 0),), (range(8),) * 3
    luck = jointly(coin(0.5), coin(0.3), coin(0.4))

    def move(self, state, machine, worn):
        wear = [0 if machine == i + 1 else level for i, level in enumerate(state)]
        cost = (0, 9, 14, 6)[machine] + 15 * wear.count(7)
        cost += 0.08 * wear[0] ** 2 + 0.2 * wear[1] ** 2 + 0.04 * wear[2] ** 2
        return tuple(min(level + more, 7) for level, more in zip(wear, worn, strict=True)), -cost

    def rule(self, state):
        return int(np.argmax(state)) + 1 if max(state) >= 6 else 0


class Reservoir(Problem):
    """Release water for a town that needs most in the months when least flows in."""

    observation_space = Dict({"level": Box(0, 100, (1,)), "month": Discrete(12)})
    action_space = Box(0, 40, (1,))
    starts, luck, grid = ((50.0, 0),), normal(11), (np.linspace(0, 100, 51), range(12))

    def show(self, state):
        return {"level": np.float32([state[0]]), "month": int(state[1])}

    def move(self, state, release, luck):
        (level, month), released = state, min(release[0], state[0])
        season = math.cos(month * math.pi / 6)
        level += (13 + 10 * season) * math.exp(0.5 * luck - 0.125) - released
        cost = 0.1 * max(14 - 6 * season - released, 0) ** 2 + max(level - 100, 0)
        return (min(level, 100), (month + 1) % 12), 0.1 * released - cost

    def rule(self, state):
        return [14 - 6 * math.cos(state[1] * math.pi / 6)]


class TwoProducts(Problem):
    """Two products share a lorry, which costs the same however full it is."""

    observation_space, action_space = Box(0, 15, (2,)), MultiDiscrete([9, 9])
    starts, luck, grid = ((4, 4),), jointly(poisson(2, 6), poisson(1, 4)), (range(16),) * 2

    def move(self, state, orders, demands):
        left = [min(x + more, 15) - d for x, more, d in zip(state, orders, demands, strict=True)]
        cost = 8 * any(orders) + sum(orders) + sum(max(0.5 * x, -7 * x) for x in left)
        return (max(left[0], 0), max(left[1], 0)), -cost

    def rule(self, state):
        return [int(min(8 - x, 8)) if x < 3 else 0 for x in state]


class Selling(Problem):
    """Take an offer for a house, or pay to wait. The market drifts, and there are 20 weeks."""

    continuing = False
    observation_space, action_space = Box(-np.inf, np.inf, (3,)), Discrete(2)
    starts = tuple((300.0 + 10 * i, 300.0, 20) for i in range(-3, 4))
    luck = jointly(normal(3), normal(7))
    grid = np.linspace(200, 400, 41), np.linspace(250, 350, 9), range(1, 21)

    def move(self, state, sell, luck):
        offer, market, weeks = state
        if sell or weeks == 1:
            return None, offer
        market = clip(300 + 0.9 * (market - 300) + 8 * luck[0], 250, 350)
        return (market + 20 * luck[1], market, weeks - 1), -1.5

    def rule(self, state):
        return int(state[0] > 310)


OPEN = Battery, Perishables, Routing, Option, Pricing, Fishery
SET_ASIDE = Newsvendor, Heating, Repairs, Reservoir, TwoProducts, Selling
