"""The clock and the finish line of race.py, which are the same for every contender."""

import json
import sys
import time

import gymnasium as gym

SCREENING, SCORING = 10, 100
FIRST_LOOK, GROWTH = 1000, 1.1


class Referee:
    """Takes the task, the seed and the cap in seconds from the command line. Its clock runs."""

    def __init__(self):
        self.task, self.seed, self.cap = sys.argv[2], int(sys.argv[3]), float(sys.argv[4])
        self.threshold = gym.spec(self.task).reward_threshold
        self.result = {"solved": False, "seconds": 0.0, "steps": 0}
        self.due, self.started = FIRST_LOOK, time.perf_counter()

    def is_over(self, steps, score):
        """`score(episodes, seed)` gives the greedy policy's mean return. The clock stops for it."""
        self.result["seconds"] += time.perf_counter() - self.started
        self.result["steps"] = steps
        late = self.result["seconds"] >= self.cap
        if steps >= self.due or late:
            self.due = steps * GROWTH
            # Fresh episodes each time, and a few before many, which saves most of the scoring.
            trials = enumerate((SCREENING, SCORING), 2 * steps)
            self.result["solved"] = all(score(n, seed) >= self.threshold for seed, n in trials)
        self.started = time.perf_counter()
        return self.result["solved"] or late

    def report(self):
        print(json.dumps(self.result))
