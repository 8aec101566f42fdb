"""Measures the rules: python benchmarks/rules.py PART [SEEDS] [TASK ...]

speed      rule search against bare stepping, and on two workers (under a minute)
inventory  the gap to the optimum on lost sales, in 2 million steps of a gymnasium.Env
native     the same in 20 million steps of the native environment
teachers   classic control with a teacher
users      found rules against the user's own, once that is fitted
coverage   how often the interval of `compare` holds the exact gain
"""

import statistics
import sys
import time

import gymnasium as gym
import numpy as np
from measuring import ratio
from rules_tasks import TASKS, LostSales, Machine, machine_reward

from montecontrol import MonteCarloAgent, compare, find_rule, fit_rule

# Zipkin (2008), by penalty and lead time.
OPTIMA = {(4, 2): 4.40, (9, 2): 6.09, (4, 4): 4.73, (9, 4): 6.84}
# The teacher's episodes, the rule's leaves, and the return to reach.
CONTROL = {
    "CartPole-v1": (300, 2, 495),
    "Acrobot-v1": (3000, 4, -80),
    "MountainCar-v0": (1000, 8, -110),
    "Pendulum-v1": (1000, 8, -200),
    "LunarLander-v3": (1000, 16, 200),
}
FRESH = 10**6
"""Added to a search's seed, for the episodes that judge its rule."""


def show(title, values, digits=2):
    each = " ".join(f"{value:.{digits}f}" for value in values)
    print(f"{title:40}{statistics.median(values):>10.{digits}f}   ({each})", flush=True)


def bare_stepping(env, action, steps=100_000):
    env.reset(seed=0)
    started = time.perf_counter()
    for _ in range(steps):
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return steps / (time.perf_counter() - started)


def searching(env, steps, **options):
    """Steps a second, from the first batch of episodes on: workers take a second to start."""
    marks = []

    def mark(done, total):
        marks.append((done, time.perf_counter()))

    find_rule(env, steps=steps, progress=mark, **options)
    (first, start), (last, end) = marks[2], marks[-1]
    return (last - first) / (end - start)


def speed(seeds, names):
    searching(LostSales(), 50_000, continuing=True)
    alone = searching(LostSales(), 2_000_000, continuing=True)
    ratio("Lost sales: search / bare stepping", alone / bare_stepping(LostSales(), 4), 0.6)
    both = searching(LostSales(), 2_000_000, continuing=True, workers=2)
    ratio("Lost sales: two workers / one", both / alone, 1.7)
    env, options = gym.make("Pendulum-v1"), {"teacher": lambda _: [0.0]}
    alone = searching(env, 400_000, **options)
    ratio("Pendulum: search / bare stepping", alone / bare_stepping(env, np.ones(1, "f")), 0.6)
    ratio("Pendulum: two workers / one", searching(env, 400_000, workers=2, **options) / alone, 1.7)


def lost_sales_gaps(seeds, steps, native):
    for (penalty, lead), optimum in OPTIMA.items():
        twin = f"lost-sales:lead_time={lead},penalty={penalty},max_order=20,max_stock=100"
        env, gaps = twin if native else LostSales(penalty, lead), []
        for seed in seeds:
            rule = find_rule(env, steps=steps, seed=seed, continuing=True)
            # Ten million steps of the native twin leave an error of about 0.04%.
            gaps.append(100 * (-compare(twin, rule, rule, 10_000, FRESH + seed).mean / optimum - 1))
        show(f"Penalty {penalty}, lead time {lead}: % over", gaps)


def inventory(seeds, names):
    lost_sales_gaps(seeds, 2_000_000, native=False)


def native(seeds, names):
    lost_sales_gaps(seeds, 20_000_000, native=True)


def teachers(seeds, names):
    for name in names or CONTROL:
        (episodes, leaves, target), found = CONTROL[name], []
        for seed in seeds:
            teacher = MonteCarloAgent(name, estimator="lambda-return", seed=seed)
            teacher.train(episodes)
            # A native twin plays the same episodes as Gymnasium's own, only sooner.
            rule = find_rule(name, teacher, leaves, seed=seed)
            found.append((rule.score.mean, rule.against_teacher.baseline_mean, rule.leaves))
        returns, taught, sizes = zip(*found, strict=True)
        show(f"{name}: the rule, to reach {target}", returns, 1)
        show("    its teacher", taught, 1)
        show(f"    its leaves, of at most {leaves}", sizes, 0)


def users(seeds, names):
    for name in names or TASKS:
        (make, continuing, function, ranges), gains = TASKS[name], []
        for seed in seeds:
            fitted = fit_rule(make(), function, ranges, seed=seed, continuing=continuing)
            found = find_rule(make(), seed=seed, continuing=continuing)
            episodes = 100 if continuing else 1000
            gains.append(compare(make(), found, fitted, episodes, FRESH + seed).percent[0])
        print(f"{fitted.text}\n{found.text}")
        show(f"{name}: % gained over the fitted rule", gains)


class Gamble(gym.Env):
    """One step. Action 0 pays nothing, and action 1 pays what `draw` gives."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, draw):
        self.draw = draw

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, action * self.draw(self.np_random), True, False, {}


def coverage(seeds, names):
    cases = {
        "normal": (lambda rng: rng.normal(1), 1),
        "lognormal": (lambda rng: rng.lognormal(0, 1), np.exp(0.5)),
        "lognormal, sigma 1.5": (lambda rng: rng.lognormal(0, 1.5), np.exp(1.125)),
        "a loss in 50 episodes": (lambda rng: 1 - 100 * (rng.random() < 0.02), -1),
    }
    repeats = range(40 * len(seeds))
    for name, (draw, gain) in cases.items():
        results = [compare(Gamble(draw), lambda _: 1, lambda _: 0, seed=s) for s in repeats]
        show(f"{name}: % covered", [100 * np.mean([r.low <= gain <= r.high for r in results])], 1)
    policies = (lambda wear: wear > 11), (lambda wear: wear > 8)
    gain = machine_reward(policies[0]) - machine_reward(policies[1])
    results = [compare(Machine(), *policies, 8, s, continuing=True, max_steps=500) for s in repeats]
    show(
        "machine, continuing: % covered",
        [100 * np.mean([r.low <= gain <= r.high for r in results])],
        1,
    )


if __name__ == "__main__":
    parts = {f.__name__: f for f in (speed, inventory, native, teachers, users, coverage)}
    part, count, *names = [*sys.argv[1:], *["speed", "5"][len(sys.argv) - 1 :]]
    parts[part](range(int(count)), names)
