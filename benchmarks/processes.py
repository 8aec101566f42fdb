"""Whole processes: starting up, reusing machine code, and a study on two cores."""

import subprocess
import sys
import time
from pathlib import Path

from measuring import medians, ratio
from speed import settings

from montecontrol.agents import Experiment
from montecontrol.analysis import Study

COMMAND = Path(sys.executable).with_name("montecontrol")
COUNT_COMPILATIONS = """
from numba.core import event
from montecontrol.agents import MonteCarloAgent
with event.install_recorder("numba:compile") as recorder:
    MonteCarloAgent("CartPole-v1", engine="compiled").train(100)
print(len(recorder.buffer))
"""


def seconds(*command):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def study_seconds(workers):
    study = Study(Experiment(env="CartPole-v1", episodes=20_000, **settings(20_000)), seeds=30)
    started = time.perf_counter()
    study.run(workers=workers)
    return time.perf_counter() - started


if __name__ == "__main__":
    limits = {"--help": 3, "plugins": 3, "train gridworld": 6}
    starts = {"import gymnasium": lambda: seconds(sys.executable, "-c", "import gymnasium")}
    starts |= {line: lambda line=line: seconds(COMMAND, *line.split()) for line in limits}
    took = medians(starts, "s", rounds=9)
    studies = {f"study, {n} at a time": lambda n=n: study_seconds(n) for n in (1, 2)}
    one, two = medians(studies, "s", rounds=3).values()
    for line, limit in limits.items():
        ratio(f"{line} / import gymnasium", took[line] / took["import gymnasium"], at_most=limit)
    ratio("study on two cores / on one", one / two, at_least=1.7)
    counts = [subprocess.check_output([sys.executable, "-c", COUNT_COMPILATIONS]) for _ in "12"]
    ratio("compilations in a second process", int(counts[1]), at_most=0)
