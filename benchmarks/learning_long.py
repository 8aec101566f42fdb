"""The Monte Carlo defaults over long runs, beside the textbook's settings: `learning.py --long`."""

import gymnasium
import numpy as np
from joblib import Parallel, delayed

from montecontrol import MonteCarloAgent
from montecontrol.analysis import exact_return, model_of

# For each id: the episodes and the seeds.
ROWS = {
    "CartPole-v1": (2000, 100),
    "Acrobot-v1": (50_000, 10),
    "MountainCar-v0": (200_000, 10),
    "Taxi-v4": (200_000, 10),
    "FrozenLake-v1": (200_000, 10),
    "FrozenLake8x8-v1": (200_000, 10),
    "CliffWalking-v1": (200_000, 10),
    "Blackjack-v1": (5_000_000, 10),
}
SHORT = (5000, 20_000)


def textbook(env_id):
    """Plain first-visit means, epsilon 0.1, and 6 uniform bins over the space's bounds."""
    space = gymnasium.make(env_id).observation_space
    settings = {"estimator": "first-visit", "improver": "epsilon-greedy:epsilon=0.1"}
    settings["max_steps"] = gymnasium.spec(env_id).max_episode_steps or 1000
    if isinstance(space, gymnasium.spaces.Box):
        low, high = (np.nan_to_num(bound, posinf=3, neginf=-3) for bound in (space.low, space.high))
        settings["discretizer"] = {"name": "uniform", "low": low, "high": high}
    return settings


def score(agent, env_id):
    """Exact where the model is known; else 100 greedy episodes in Gymnasium's own environment."""
    if model_of(agent.env) is not None:
        return exact_return(agent)
    return MonteCarloAgent(gymnasium.make(env_id), start_from=agent).evaluate(100, 10_000).mean


def scores(env_id, settings, seed, budgets):
    agent, found = MonteCarloAgent(env_id, **settings, masks=False, seed=seed), {}
    for budget in sorted(budgets):
        agent.train(budget - agent.episodes)
        found[budget] = score(agent, env_id)
    return [found[budget] for budget in budgets]


def cell(env_id, results):
    if env_id == "CartPole-v1":
        return f"{(results >= 475).sum()} seeds"
    return f"{np.median(results):.4g} ({results.min():.4g})"


def main(ids):
    print("| Environment | Settings | 5,000 | 20,000 | Full run | Episodes |")
    print("|---" * 6 + "|")
    for env_id in (row for row in ROWS if row.startswith(tuple(ids) or "")):
        episodes, seeds = ROWS[env_id]
        for name, settings in {"defaults": {}, "textbook": textbook(env_id)}.items():
            runs = (delayed(scores)(env_id, settings, s, (*SHORT, episodes)) for s in range(seeds))
            cells = [cell(env_id, column) for column in np.array(Parallel(-1)(runs)).T]
            print(
                "|",
                " | ".join(["" if settings else env_id, name, *cells, f"{episodes:,}"]),
                "|",
                flush=True,
            )
