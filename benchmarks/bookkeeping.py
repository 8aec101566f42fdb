"""The loop's own time for a step, against the last release, with no physics to hide it.

The environment replays a tape of CartPole's observations, whatever the action. What is left is
finding the cell, choosing, recording, checking and updating.
"""

import subprocess
import sys
import time

import attrs
import gymnasium
import numpy as np
from baselines import BOUNDS, EPSILON
from measuring import medians, on_one_core, ratio, release

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import compilable
from montecontrol.plugins import EpsilonGreedy, Linear, Uniform

EPISODES = 20_000


@compilable
@attrs.define
class Tape:
    observations: np.ndarray
    ends: np.ndarray
    position: np.ndarray = attrs.Factory(lambda: np.array([-1]))

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,))
    action_space = gymnasium.spaces.Discrete(2)
    max_steps = 501

    def reset(self, observation, rng):
        if self.position[0] == len(self.ends) - 1:
            self.position[0] = -1
        self.step(0, observation, rng)

    def step(self, action, observation, rng):
        self.position[0] = t = self.position[0] + 1
        for axis in range(4):
            observation[axis] = self.observations[t, axis]
        return 1.0, self.ends[t], False


def record_tape(steps=10_000):
    """Whole episodes of a rule that balances the pole, but acts at random on 3 steps in 10."""
    env, rng, observations, ends = gymnasium.make("CartPole-v1"), np.random.default_rng(0), [], []
    while len(ends) < steps:
        observation, over = env.reset(seed=len(ends))[0], False
        while not over:
            observations.append(observation), ends.append(False)
            action = rng.integers(2) if rng.random() < 0.3 else observation[2:].sum() > 0
            observation, _, terminated, truncated, _ = env.step(int(action))
            over = terminated or truncated
        observations.append(observation), ends.append(True)
    return Tape(np.array(observations, float), np.array(ends))


def nanoseconds(tape, estimator):
    discretizer = Uniform(6, -BOUNDS, BOUNDS, outer=True)
    improver = EpsilonGreedy(Linear(EPSILON, 0, EPISODES))
    agent = MonteCarloAgent(
        tape, discretizer, estimator, improver, gamma=1, seed=0, engine="compiled"
    )
    agent.train(1)
    started = time.process_time()
    return 1e9 / agent.train(EPISODES).steps * (time.process_time() - started)


def in_new_process(estimator, env=None):
    return float(subprocess.check_output([sys.executable, __file__, estimator], env=env))


def main():
    on_one_core()
    with release() as old:
        for estimator in ("every-visit", "first-visit"):
            contenders = {
                f"{estimator} on a tape": lambda e=estimator: in_new_process(e),
                "the same in the last release": lambda e=estimator: in_new_process(e, old),
            }
            now, then = medians(contenders, "ns a step", rounds=3).values()
            ratio(f"bookkeeping, {estimator} / the last release", now / then, at_most=1)


if __name__ == "__main__":
    if sys.argv[1:]:
        tape = record_tape()
        print(min(nanoseconds(tape, sys.argv[1]) for _ in range(3)))
    else:
        main()
