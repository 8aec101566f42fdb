"""What a short run costs: ten episodes on the 4x4 grid, beside a plain NumPy script.

python benchmarks/short_runs.py
"""

import time

import numpy as np

from montecontrol import MonteCarloAgent

EPISODES, RUNS, ROUNDS, LIMIT, EPSILON = 10, 300, 5, 50, 0.1
MOVES = ((-1, 0), (0, -1), (1, 0), (0, 1))
OPTIONS = {
    "estimator": "first-visit",
    "improver": f"epsilon-greedy:epsilon={EPSILON}",
    "max_steps": LIMIT,
    "truncation": "terminal",
    "engine": "compiled",
}


def script(seed):
    """The same method, as a student would write it. It returns the steps that it took."""
    rng, values, counts, steps = np.random.default_rng(seed), *np.zeros((2, 16, 4)), 0
    for _ in range(EPISODES):
        state, episode = int(rng.integers(1, 15)), []
        while state not in (0, 15) and len(episode) < LIMIT:
            best = np.flatnonzero(values[state] == values[state].max())
            action = rng.integers(4) if rng.random() < EPSILON else best[rng.integers(len(best))]
            episode.append((state, action))
            (row, column), (down, right) = divmod(state, 4), MOVES[action]
            state = 4 * min(max(row + down, 0), 3) + min(max(column + right, 0), 3)
        g = 0.0
        for t in reversed(range(len(episode))):
            g = 0.99 * g - 1
            if (pair := episode[t]) not in episode[:t]:
                counts[pair] += 1
                values[pair] += (g - values[pair]) / counts[pair]
        steps += len(episode)
    return steps


def main():
    agent = MonteCarloAgent("gridworld", **OPTIONS)

    def reset(seed):
        agent.reset(seed)
        return agent.train(EPISODES).steps

    def new(seed):
        return MonteCarloAgent("gridworld", **OPTIONS, seed=seed).train(EPISODES).steps

    jobs = {"NumPy script": script, "reset and train": reset, "new agent and train": new}
    times, steps = np.zeros((ROUNDS, len(jobs))), {}
    for turn in range(ROUNDS):
        for number, (name, job) in enumerate(jobs.items()):
            started = time.process_time()
            steps[name] = np.mean([job(seed) for seed in range(RUNS)])
            times[turn, number] = (time.process_time() - started) / RUNS
    for name, seconds in zip(jobs, best := times.min(axis=0), strict=True):
        speed = f"{best[0] / seconds:.2f} times as quick as the script"
        print(f"{name:<20} {1e3 * seconds:6.3f} ms for {steps[name]:.0f} steps; {speed}")


if __name__ == "__main__":
    main()
