"""`planning` on plain Gymnasium environments, scored exactly, beside a short script.

    python benchmarks/planning.py [--seeds 10] [--scale 1000] [--shift 500] [--no-script] [TASK ...]

Rewards are multiplied by the scale and, where the task never ends, then have the shift added.
"""

import argparse
import bisect

import gymnasium
import numpy as np
from scipy import sparse

from montecontrol import MonteCarloAgent
from montecontrol.analysis import model_of, policy_value, solve
from montecontrol.core import Model


class Simulator(gymnasium.Env):
    """Samples a model, and does not show it."""

    def __init__(self, model, scale, shift, masked):
        self.observation_space = gymnasium.spaces.Discrete(model.states)
        self.action_space = gymnasium.spaces.Discrete(model.actions)
        self._start, self._legal, self._pairs = model.start, model.legal if masked else None, {}
        rewards = model.rewards * scale + shift
        columns = model.pairs, model.probabilities, model.next_states, rewards, model.ends
        for pair, chance, *outcome in zip(*(column.tolist() for column in columns), strict=True):
            sums, outcomes = self._pairs.setdefault(divmod(pair, model.actions), ([0.0], []))
            sums.append(sums[-1] + chance)
            outcomes.append(outcome)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.choice(len(self._start), p=self._start))
        return self.state, self.info()

    def step(self, action):
        sums, outcomes = self._pairs[self.state, action]
        drawn = bisect.bisect(sums, self.np_random.random() * sums[-1]) - 1
        self.state, reward, ends = outcomes[drawn]
        return self.state, reward, ends, False, self.info()

    def info(self):
        return {} if self._legal is None else {"action_mask": self._legal[self.state]}


def maze(seed, side=21):
    """A perfect maze that pays 1 at the far corner, and nothing else."""
    rng, moves = np.random.default_rng(seed), [(1, 0), (-1, 0), (0, 1), (0, -1)]
    floor, path = {(0, 0)}, [(0, 0)]
    while path:
        r, c = path[-1]
        ahead = [(r + 2 * dr, c + 2 * dc) for dr, dc in moves]
        if ahead := [x for x in ahead if x not in floor and min(x) >= 0 and max(x) < side]:
            path.append(there := ahead[rng.integers(len(ahead))])
            floor |= {there, ((r + there[0]) // 2, (c + there[1]) // 2)}
        else:
            path.pop()

    def outcome(r, c, dr, dc):
        r, c = (r + dr, c + dc) if (r + dr, c + dc) in floor else (r, c)
        return [(1, r * side + c, r == c == side - 1, r == c == side - 1)]

    table = [[outcome(*cell, *move) for move in moves] for cell in np.ndindex(side, side)]
    return Model.from_table(table, 0)


def deep_sea(seed, size=30):
    """Only `size` right moves in a row are paid, and each costs a little."""
    right = np.random.default_rng(seed).integers(2, size=(size, size))

    def outcome(row, column, action):
        goes = int(action == right[row, column])
        after = (row + 1) % size * size + min(max(column + 2 * goes - 1, 0), size - 1)
        return [(1, after, goes * ((column == size - 1) - 0.01 / size), row == size - 1)]

    return Model.from_table([[outcome(*s, a) for a in (0, 1)] for s in np.ndindex(size, size)], 0)


def river_swim(seed, size=12):
    """A little at the near bank, and much at the far one, against the current."""

    def outcomes(s):
        paid, back = s == size - 1, max(s - 1, 0)
        up = [(0.35, min(s + 1, size - 1), paid, False), (0.6, s, paid, False)]
        return [[(1, back, 0.005 * (s == 0), False)], [*up, (0.05, back, 0, False)]]

    return Model.from_table([outcomes(s) for s in range(size)], 0)


def machine(seed):
    """Wear costs 0.5 a level and step, and a new machine 60."""

    def outcomes(wear, cost):
        return [(p, min(wear + k, 19), -cost, False) for k, p in enumerate((0.5, 0.4, 0.1))]

    return Model.from_table([[outcomes(w, 0.5 * w), outcomes(0, 60)] for w in range(20)], 0)


def built_in(name):
    return lambda seed: model_of(name)


ENDLESS = {"continuing": True}
TASKS = {  # The model for a seed, the agent's arguments, and the steps.
    "Taxi": (built_in("Taxi-v4"), {"max_steps": 200, "masks": False}, 30_000),
    "FrozenLake8x8": (built_in("FrozenLake8x8-v1"), {"max_steps": 200}, 100_000),
    "Mazes": (maze, {"max_steps": 1000}, 30_000),
    "DeepSea": (deep_sea, {"max_steps": 30}, 30_000),
    "RiverSwim": (river_swim, ENDLESS, 30_000),
    "Gambler": (built_in("gamblers-problem"), {"gamma": 1, "max_steps": 1000}, 200_000),
    "Queue": (built_in("access-control"), ENDLESS, 200_000),
    "Machine": (machine, ENDLESS, 200_000),
    "LostSales": (built_in("lost-sales:lead_time=2,penalty=4"), ENDLESS, 400_000),
}


def planning(env, legal, arguments, steps, seed):
    agent = MonteCarloAgent(env, estimator="planning", seed=seed, **arguments)
    agent.train(steps=steps)
    return [agent.act(state, mask) for state, mask in enumerate(legal)]


def script(env, legal, arguments, steps, seed):
    """Counts transitions under an epsilon-greedy policy, and runs value iteration twenty times."""
    rng, (states, actions) = np.random.default_rng(seed), legal.shape
    q, seen, t, limit = np.zeros(legal.shape), [], 0, arguments.get("max_steps")
    state, choices = env.reset(seed=seed)[0], [np.flatnonzero(row) for row in legal]
    for _ in range(20):
        greedy = np.where(legal, q + 1e-9 * rng.random(q.shape), -np.inf).argmax(axis=1).tolist()
        for luck, pick in rng.random((steps // 20, 2)).tolist():
            action = (
                greedy[state] if luck > 0.2 else choices[state][int(pick * len(choices[state]))]
            )
            after, reward, ends, *_ = env.step(action)
            seen.append((state * actions + action, after, reward, not ends))
            state, t = (env.reset()[0], 0) if ends or t + 1 == limit else (after, t + 1)
        pairs, afters, rewards, goes_on = map(np.array, zip(*seen, strict=True))
        n = np.maximum(np.bincount(pairs, minlength=q.size), 1)
        chances = sparse.csr_array((goes_on / n[pairs], (pairs, afters)), (q.size, states))
        paid = np.bincount(pairs, rewards, q.size) / n
        for _ in range(300):
            q = (paid + 0.99 * (chances @ np.where(legal, q, -1e30).max(axis=1))).reshape(q.shape)
    tried = legal & (np.bincount(pairs, minlength=q.size).reshape(q.shape) > 0)
    return np.where(tried, q, np.where(legal, -1e30, -np.inf)).argmax(axis=1).tolist()


def exact(name, model, arguments, policy=None):
    """The policy's score, or the optimum. For a maze, minus the steps to the goal."""
    how = {"gamma": 0.99} if name == "Mazes" else {"horizon": arguments.get("max_steps")}
    how = ENDLESS if "continuing" in arguments else how
    found = (
        solve(model, masks=name == "Gambler", **how)
        if policy is None
        else policy_value(model, policy, **how)
    )
    if name == "Mazes":
        return -round(np.log(max(found.expected_return, 0.99**1000)) / np.log(0.99))
    return found.per_step if "continuing" in arguments else found.expected_return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    for option, default in {"--seeds": 10, "--scale": 1.0, "--shift": 0.0}.items():
        parser.add_argument(option, type=type(default), default=default)
    parser.add_argument("--no-script", action="store_true")
    given = parser.parse_args()
    print("| Task | Steps | Optimum | `planning` (worst) | The script (worst) |")
    print("|---|---|---|---|---|")
    for name in given.tasks:
        make, arguments, steps = TASKS[name]
        scores = {learner: [] for learner in [planning, script][: 2 - given.no_script]}
        for seed in range(given.seeds):
            model, masked = make(seed), name == "Gambler"
            legal = model.legal if masked else np.ones((model.states, model.actions), bool)
            legal = legal | ~legal.any(axis=1, keepdims=True)
            if seed == 0 or name == "Mazes":
                best = exact(name, model, arguments)
            for learner, found in scores.items():
                env = Simulator(
                    model, given.scale, given.shift * ("continuing" in arguments), masked
                )
                score = exact(name, model, arguments, learner(env, legal, arguments, steps, seed))
                found.append(score - best if name == "Mazes" else score)
        cells = [f"{np.median(found):.4g} ({min(found):.4g})" for found in scores.values()]
        optimum = 0 if name == "Mazes" else best
        print(f"| {name} | {steps:,} | {optimum:.4g} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
