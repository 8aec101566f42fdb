"""The score of `estimator="auto"` on DeepMind's behaviour suite, as a Markdown table.

It runs the whole sweep of the 20 experiments that need no MNIST, and scores the training episodes
with bsuite's own functions. Observations are an unbounded float Box. Give the start of some
experiments' names to run only those.

A finished setting is kept in --cache, so an interrupted run goes on where it stopped. Delete its
files when the code changes. The whole suite is over 100 million steps.
"""

import argparse
import importlib
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pandas as pd
from bsuite import bsuite, sweep
from bsuite.utils.wrappers import Logging

from montecontrol import MonteCarloAgent

EXPERIMENTS = [name for name in bsuite.EXPERIMENT_NAME_TO_ENVIRONMENT if "mnist" not in name]


class Rows(list):
    """A logger for bsuite."""

    write = list.append


class FromDmEnv(gymnasium.Env):
    def __init__(self, env):
        self.dm_env, shape = env, env.observation_spec().shape
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (int(np.prod(shape)),))
        self.action_space = gymnasium.spaces.Discrete(env.action_spec().num_values)

    def reset(self, *, seed=None, options=None):
        return self.dm_env.reset().observation.ravel(), {}

    def step(self, action):
        step = self.dm_env.step(action)
        return step.observation.ravel(), step.reward, step.last(), False, {}


def play(bsuite_id):
    """bsuite's log of the training episodes. It seeds most of its environments at random."""
    rows, experiment = Rows(), bsuite_id.split("/")[0]
    env = FromDmEnv(Logging(bsuite.load(experiment, sweep.SETTINGS[bsuite_id]), rows))
    agent = MonteCarloAgent(env, estimator="auto", seed=int(bsuite_id.split("/")[1]))
    agent.train(sweep.EPISODES[bsuite_id])
    # The log must hold the agent's own episodes, and no others.
    assert (rows[-1]["episode"], rows[-1]["steps"]) == (agent.episodes, agent.steps)
    return rows


def cached_log(cache, bsuite_id):
    path = cache / f"{bsuite_id.replace('/', '-')}.json"
    if not path.exists():
        path.write_text(json.dumps(play(bsuite_id), default=float))
    rows = json.loads(path.read_text())
    return pd.DataFrame(rows).assign(bsuite_id=bsuite_id, **sweep.SETTINGS[bsuite_id])


def score(experiment, logs):
    analysis = importlib.import_module(f"bsuite.experiments.{experiment}.analysis")
    # Deep sea's scorer calls Series.append, which pandas 2 removed.
    with mock.patch.object(pd.Series, "append", lambda a, b: pd.concat([a, b]), create=True):
        return float(analysis.score(pd.concat(logs, ignore_index=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--cache", type=Path, default=Path("runs/bsuite"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    print("| Experiment | Score |\n|---|---|")
    scores = []
    with ProcessPoolExecutor() as pool:
        for experiment in EXPERIMENTS:
            if experiment.startswith(tuple(options.names)):
                ids = [each for each in sweep.SWEEP if each.split("/")[0] == experiment]
                scores.append(score(experiment, pool.map(partial(cached_log, options.cache), ids)))
                print(f"| {experiment} | {scores[-1]:.3f} |", flush=True)
    print(f"| Mean of {len(scores)} | {np.mean(scores):.3f} |")


if __name__ == "__main__":
    main()
