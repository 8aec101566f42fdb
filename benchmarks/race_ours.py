"""One run of race.py: `race_ours.py object|twin|release TASK SEED CAP`."""

import sys

import gymnasium as gym
from race_rules import Referee

from montecontrol.agents import MonteCarloAgent

referee = Referee()
env = referee.task if sys.argv[1] == "twin" else gym.make(referee.task)
agent = MonteCarloAgent(env, estimator="lambda-return", seed=referee.seed)


def score(episodes, seed):
    return agent.evaluate(episodes, seed).mean


def is_over(agent):
    # Scoring any sooner might do the compiling, off the clock.
    return agent.engine.compiled and referee.is_over(agent.engine.steps, score)


agent.train(100_000, is_over, every=5)
referee.report()
