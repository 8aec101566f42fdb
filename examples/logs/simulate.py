"""Writes shop.csv, a SIMULATED log: no real shop stands behind it.

Each episode is one batch of fruit, on sale for at most four days. Each day the shop holds its
price or gives a discount, which sells more for less. It mostly holds, and sometimes experiments.
"""

import csv
from pathlib import Path

import numpy as np

DAYS, BATCHES = 4, 1000
PRICE = {"hold": 2.5, "discount": 1.75}
HABIT = {"hold": 0.75, "discount": 0.25}
CUSTOMERS = 4
BUYS = {"hold": [0.7, 0.5, 0.2, 0.1], "discount": [0.75, 0.6, 0.7, 0.7]}
"""The chance that a customer buys, day by day. Older fruit sells only at a discount."""


def batch(policy, rng):
    """Yields (day, stock, action, probability, reward, terminated) for each day."""
    left = int(rng.integers(6, 13))
    for day in range(1, DAYS + 1):
        stock = "high" if left > 4 else "low"
        chances = policy((stock, day))
        action = "hold" if rng.random() < chances["hold"] else "discount"
        sold = min(left, int(rng.binomial(CUSTOMERS, BUYS[action][day - 1])))
        left -= sold
        yield day, stock, action, chances[action], sold * PRICE[action], not left or day == DAYS
        if not left:
            return


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    with Path(__file__).with_name("shop.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        file.write("episode,step,day,stock,action,probability,reward,terminated\n")
        for episode in range(1, BATCHES + 1):
            for step, row in enumerate(batch(lambda observation: HABIT, rng)):
                writer.writerow([episode, step, *row[:-1], int(row[-1])])
