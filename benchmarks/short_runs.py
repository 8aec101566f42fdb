"""What short runs cost, beside plain NumPy scripts that do the same.

    python benchmarks/short_runs.py

It times ten episodes on the 4x4 grid, and parts of the two sweeps of examples/book, as those
scripts run them. The first round fills the cache of machine code, and the quickest round counts.
"""

import sys
import time
from pathlib import Path

import numpy as np

from montecontrol import MonteCarloAgent

sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "book"))
import figure_6_3
import figure_7_2

EPISODES, RUNS, ROUNDS, LIMIT, EPSILON = 10, 300, 3, 50, 0.1
MOVES = ((-1, 0), (0, -1), (1, 0), (0, 1))
OPTIONS = {
    "estimator": "first-visit",
    "improver": f"epsilon-greedy:epsilon={EPSILON}",
    "max_steps": LIMIT,
    "truncation": "terminal",
    "engine": "compiled",
}


def grid_script(seed):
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


def n_step_script(n, alpha, runs):
    """n-step TD on the 19-state walk. It returns the mean error over ten episodes."""
    rng, truth, error = np.random.default_rng(0), np.linspace(-0.9, 0.9, 19), 0.0
    for _ in range(runs):
        values = np.zeros(21)
        for _ in range(10):
            states, rewards, end, t = [10], [0], np.inf, 0
            while (tau := t - n + 1) < end:
                if t < end:
                    states.append(states[t] + (1 if rng.random() < 0.5 else -1))
                    rewards.append((states[-1] == 20) - (states[-1] == 0))
                    end = t + 1 if rewards[-1] else end
                if tau >= 0:
                    g = sum(rewards[tau + 1 : tau + n + 1])
                    g += values[states[tau + n]] if tau + n < end else 0
                    values[states[tau]] += alpha * (g - values[states[tau]])
                t += 1
            error += np.sqrt(np.mean((values[1:20] - truth) ** 2))
    return error / runs / 10


def cliff_script(method, alpha, runs):
    """A one-step method on the cliff. It returns the mean return over 100 episodes."""
    rng, total = np.random.default_rng(0), 0

    def choose(values):
        best = np.flatnonzero(values == values.max())
        return rng.integers(4) if rng.random() < EPSILON else best[rng.integers(len(best))]

    for _ in range(runs):
        q = np.zeros((4, 12, 4))
        for _ in range(100):
            state, action = (3, 0), choose(q[3, 0])
            while state != (3, 11):
                down, right = MOVES[action]
                after = min(max(state[0] + down, 0), 3), min(max(state[1] + right, 0), 11)
                after, reward = ((3, 0), -100) if (3, 0) < after < (3, 11) else (after, -1)
                if method == "sarsa":
                    value = q[after][next_action := choose(q[after])]
                elif method == "q-learning":
                    value = q[after].max()
                else:
                    value = (1 - EPSILON) * q[after].max() + EPSILON * q[after].mean()
                q[state][action] += alpha * (reward + value - q[state][action])
                action = next_action if method == "sarsa" else choose(q[after])
                state, total = after, total + reward
    return total / runs / 100


def race(title, unit, script, **ours):
    """Each job gives a mean result, which shows that they all do the same."""
    jobs, results = {"NumPy script": script, **ours}, {}
    times = np.zeros((ROUNDS, len(jobs)))
    for turn in range(ROUNDS):
        for number, (name, job) in enumerate(jobs.items()):
            started = time.process_time()
            results[name] = np.mean(job())
            times[turn, number] = time.process_time() - started
    print(title)
    for name, seconds in zip(jobs, best := times.min(axis=0), strict=True):
        speed = f"{best[0] / seconds:.1f} times as quick as the script"
        print(f"  {name:<14}{seconds:7.3f} s; {unit} {results[name]:.4g}; {speed}", flush=True)


def main():
    agent = MonteCarloAgent("gridworld", **OPTIONS)

    def reset(seed):
        agent.reset(seed)
        return agent.train(EPISODES).steps

    def new(seed):
        return MonteCarloAgent("gridworld", **OPTIONS, seed=seed).train(EPISODES).steps

    race(
        f"{RUNS} runs of ten episodes on the 4x4 grid",
        "steps",
        lambda: [grid_script(seed) for seed in range(RUNS)],
        reset=lambda: [reset(seed) for seed in range(RUNS)],
        new_agents=lambda: [new(seed) for seed in range(RUNS)],
    )
    walks = [(n, alpha) for n in figure_7_2.NS.tolist() for alpha in (0.1, 0.4)]
    race(
        "Figure 7.2: every n, two step sizes, 100 runs each",
        "error",
        lambda: [n_step_script(n, alpha, 100) for n, alpha in walks],
        montecontrol=lambda: [figure_7_2.error(f"td:n={n},alpha={a}", 100) for n, a in walks],
    )
    cliffs = [(method, alpha) for method in figure_6_3.METHODS for alpha in (0.2, 0.7)]
    race(
        "Figure 6.3: three methods, two step sizes, 20 runs of 100 episodes each",
        "return",
        lambda: [cliff_script(*setting, 20) for setting in cliffs],
        montecontrol=lambda: [figure_6_3.mean_return(*setting, 100, 20) for setting in cliffs],
    )


if __name__ == "__main__":
    main()
