"""How the exact solver grows with a model's size, and how long a forest's report takes."""

import functools
import tempfile
import time

from measuring import medians, on_one_core, ratio

from montecontrol.agents import Experiment
from montecontrol.analysis import Run, model_of, solve, write_report


def seconds(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def solver(name, options):
    models = [model_of(f"gridworld:rows={rows}{options}") for rows in (70, 221)]
    jobs = {
        f"solve, {name}, {model.states:,} cells": lambda model=model: seconds(lambda: solve(model))
        for model in models
    }
    small, large = medians(jobs, "s", rounds=3).values()
    ratio(f"Ten times the cells, {name}", large / small, at_most=10)


def report():
    forest = {"estimator": "lambda-return", "episodes": 300, "seed": 0}
    with tempfile.TemporaryDirectory() as folder:
        Run.start(folder, Experiment.find("CartPole-v1").changed(forest)).finish()
        job = functools.partial(write_report, folder, rule_steps=0)
        [taken] = medians({"A forest's report": lambda: seconds(job)}, "s", rounds=2).values()
    ratio("A forest's report without its rule, in seconds", taken, at_most=3)


if __name__ == "__main__":
    on_one_core()
    solver("a plain grid", "")
    solver("a slippery grid", ",slip=0.2")
    report()
