"""The calls beside the training loop, each as a ratio of processor times within this run.

python benchmarks/interfaces.py
"""

import functools
import runpy
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from montecontrol import MonteCarloAgent, Trajectory

AGENTS = {
    "default, Taxi": ("Taxi-v4", None),
    "default, Blackjack": ("Blackjack-v1", None),
    "default, CartPole": ("CartPole-v1", None),
    "forest, CartPole": ("CartPole-v1", "lambda-return"),
    "forest, Pendulum": ("Pendulum-v1", "lambda-return"),
}
STEPS, CALLS, ROUNDS = 8000, 2000, 3


def seconds(*jobs):
    """For each job, its time over the calls or steps that it returns. They take turns."""
    times = np.zeros((ROUNDS, len(jobs)))
    for turn, number in np.ndindex(times.shape):
        started = time.process_time()
        count = jobs[number]()
        times[turn, number] = (time.process_time() - started) / count
    return times.min(axis=0)


def ask(call, observations):
    for observation in observations:
        call(observation)
    return len(observations)


def own_loop(agent, env):
    steps = 0
    while steps < STEPS:
        observation, info = env.reset(seed=agent.episodes)
        observations, actions, rewards, over = [observation], [], [], False
        while not over:
            actions.append(agent.explore(observation, info.get("action_mask")))
            observation, reward, terminated, truncated, info = env.step(actions[-1])
            observations.append(observation)
            rewards.append(reward)
            over = terminated or truncated
        agent.learn(Trajectory(observations, actions, rewards, terminated=terminated))
        steps += len(actions)
    return steps


def replay(env, episodes):
    """Bare stepping: the agent's own actions, with nobody choosing them."""
    for seed, actions in enumerate(episodes):
        env.reset(seed=seed)
        for action in actions:
            env.step(action)
    return sum(map(len, episodes))


def greedy_episodes(agent, env):
    observations, episodes = [], []
    while len(observations) < STEPS // 2:
        (observation, info), over = env.reset(seed=len(episodes)), False
        episodes.append(actions := [])
        while not over:
            observations.append(observation)
            actions.append(agent.act(observation, info.get("action_mask")))
            observation, _, terminated, truncated, info = env.step(actions[-1])
            over = terminated or truncated
    return observations[:CALLS], episodes


def measure(name, estimator):
    make = functools.partial(MonteCarloAgent, estimator=estimator, seed=0, engine="compiled")
    env, agent, own = gym.make(name), make(gym.make(name)), make(gym.make(name))
    train, loop = seconds(lambda: agent.train(steps=STEPS).steps, lambda: own_loop(own, env))
    observations, episodes = greedy_episodes(agent, env)
    with tempfile.TemporaryDirectory() as folder:
        agent.export(path := Path(folder, "policy.py"))
        exported = runpy.run_path(str(path))["act"]
    calls = agent.act, exported, agent.probabilities, agent.action_values
    act, module, probabilities, values = seconds(
        *(functools.partial(ask, call, observations) for call in calls)
    )
    evaluate, bare = seconds(
        lambda: agent.evaluate(max(50, len(episodes))).steps, lambda: replay(env, episodes)
    )
    return 1e6 * act, act / module, probabilities / act, values / act, loop / train, bare / evaluate


def main():
    rows = (
        "act, in microseconds",
        "act / its exported module (at most 1)",
        "probabilities / act (at most 2)",
        "action_values / act (at most 2)",
        "own loop / train (at most 1.5)",
        "evaluate's speed / bare stepping (forest: 0.7)",
    )
    figures = np.transpose([measure(*arguments) for arguments in AGENTS.values()])
    print(" " * 47, *(f"{name:>19}" for name in AGENTS))
    for title, row in zip(rows, figures, strict=True):
        print(f"{title:<47}", *(f"{figure:19.2f}" for figure in row))


if __name__ == "__main__":
    main()
