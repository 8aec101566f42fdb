"""What montecontrol is measured against. Each returns its steps per second."""

import random
import subprocess
import time
from bisect import bisect
from collections import defaultdict
from pathlib import Path

import gymnasium
import numpy as np

BOUNDS = np.array([1.2, 1.0, 0.1, 0.8])
EDGES = np.linspace(-BOUNDS, BOUNDS, 5).T
EPSILON = 0.3  # It falls in a straight line to 0 over the run.


def c_loop(folder):
    program, source = Path(folder, "loop"), Path(__file__).with_name("loop.c")
    subprocess.run(["cc", "-O3", "-march=native", source, "-o", program, "-lm"], check=True)

    def run(episodes):
        steps, seconds = subprocess.check_output([program, str(episodes)]).split()
        return int(steps) / float(seconds)

    return run


def bins(observation, edges=EDGES.tolist()):  # noqa: B008
    return tuple(map(bisect, edges, observation.tolist()))


def plain_python(episodes, env_id="CartPole-v1", cell_of=bins):
    env, rng, steps = gymnasium.make(env_id), random.Random(0), 0
    values, counts = defaultdict(lambda: [0.0, 0.0]), defaultdict(lambda: [0, 0])
    env.reset(seed=0)
    started = time.process_time()
    for episode in range(episodes):
        epsilon, visited, done = EPSILON * (1 - episode / episodes), [], False
        observation, _ = env.reset()
        while not done:
            left, right = values[cell := cell_of(observation)]
            explore = left == right or rng.random() < epsilon
            action = rng.getrandbits(1) if explore else int(right > left)
            observation, reward, terminated, truncated, _ = env.step(action)
            visited.append((cell, action, reward))
            done = terminated or truncated
        g = 0.0
        for cell, action, reward in reversed(visited):
            g += reward
            counts[cell][action] += 1
            values[cell][action] += (g - values[cell][action]) / counts[cell][action]
        steps += len(visited)
    return steps / (time.process_time() - started)


def bare_stepping(env_id, steps=30_000):
    env = gymnasium.make(env_id)
    actions = random.Random(0).choices(range(env.action_space.n), k=steps)
    env.reset(seed=0)
    started = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return steps / (time.process_time() - started)
