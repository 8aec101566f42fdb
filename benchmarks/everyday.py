"""How well a method learns the everyday problems, as a Markdown table.

A score is 0 for the best constant action and 1 for the optimum. A cell has the median over the
seeds, the worst seed in brackets, and the mean seconds of CPU that training took. Name problems to
run only those. `ppo` needs Stable-Baselines3 and SciPy, and not montecontrol.
"""

import argparse
import time

import gymnasium
import numpy as np
from everyday_problems import OPEN, SET_ASIDE
from everyday_scores import owners_score, score

PERIOD = 1000
"""PPO needs episodes, so for it a problem that never ends is cut after so many steps."""


def agent(kind, method, seed, budgets):
    """Yield the policy after each budget of steps, as the next two do."""
    from montecontrol import MonteCarloAgent

    options = {"continuing": True} if kind.continuing else {"gamma": 1}
    learner = MonteCarloAgent(kind(), estimator=method, seed=seed, **options)
    for steps in budgets:
        learner.train(steps=steps - learner.steps)
        yield learner.act


def rule(kind, method, seed, budgets):
    from montecontrol import find_rule

    for steps in budgets:
        yield find_rule(kind(), steps=steps, continuing=kind.continuing, seed=seed)


def ppo(kind, method, seed, budgets):
    """As it comes, with normalised observations and rewards, and actions from -1 to 1."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    flat = gymnasium.wrappers.FlattenObservation(gymnasium.wrappers.TimeLimit(kind(), PERIOD))
    boxed = isinstance(flat.action_space, gymnasium.spaces.Box)
    env = gymnasium.wrappers.RescaleAction(flat, np.float32(-1), np.float32(1)) if boxed else flat
    gamma = 0.99 if kind.continuing else 1.0
    scaled = VecNormalize(DummyVecEnv([lambda: env]), gamma=gamma)
    model = PPO("MlpPolicy", scaled, gamma=gamma, seed=seed, device="cpu")

    def act(observation):
        seen = scaled.normalize_obs(flat.observation(observation))
        action, _ = model.predict(seen, deterministic=True)
        return env.action(action) if boxed else action

    for steps in budgets:
        model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
        yield act


def run(kind, method, seed, budgets):
    """For each budget, the score and the seconds of CPU spent on training so far."""
    policies = {"find_rule": rule, "ppo": ppo}.get(method, agent)(kind, method, seed, budgets)
    found, seconds, started = [], 0.0, time.process_time()
    for policy in policies:
        seconds += time.process_time() - started
        found.append((score(kind, policy), seconds))
        started = time.process_time()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--set-aside", action="store_true", help="the half that is for measuring")
    parser.add_argument("--method", default="auto", help="an estimator, find_rule or ppo")
    parser.add_argument("--steps", type=int, nargs="+", default=[100_000])
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    columns = ["Problem", "Owner's rule", *(f"{steps:,} steps" for steps in options.steps)]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    rows = []
    for kind in SET_ASIDE if options.set_aside else OPEN:
        if kind.__name__.startswith(tuple(options.names) or ""):
            runs = [run(kind, options.method, seed, options.steps) for seed in range(options.seeds)]
            scores, seconds = np.transpose(runs)
            rows.append([owners_score(kind), *np.median(scores, axis=1)])
            cells = [
                f"{np.median(each):.3f} ({each.min():.2f}), {spent.mean():.1f} s"
                for each, spent in zip(scores, seconds, strict=True)
            ]
            print(f"| {kind.__name__} | {rows[-1][0]:.2f} |", " | ".join(cells), "|", flush=True)
    print("| Mean |", " | ".join(f"{mean:.3f}" for mean in np.mean(rows, axis=0)), "|")


if __name__ == "__main__":
    main()
