"""How long people wait for the compiler: whole processes, against the last release."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from measuring import medians, on_one_core, ratio, release

SCRIPT = """
import attrs
import numpy as np

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import compilable


@compilable
@attrs.define
class Ranked:
    def probabilities(self, choice, out):
        out[:] = choice.mask * 30.0 ** np.argsort(np.argsort(choice.values))
        out /= out.sum()


MonteCarloAgent("CartPole-v1", improver=Ranked(), seed=0, engine="compiled").train(1000)
"""
CASES = {
    "train, empty cache": ("-m montecontrol.cli train CartPole-v1 --episodes 5000", False),
    "check softmax, empty cache": ("-m montecontrol.cli check softmax", False),
    "a script with a plugin, run again": ("script.py", True),
}


def seconds(arguments, env, cache):
    """Of one process. Without a `cache` it gets an empty one."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.py").write_text(SCRIPT)
        env, started = env | {"NUMBA_CACHE_DIR": cache or folder}, time.perf_counter()
        subprocess.check_output([sys.executable, *arguments.split()], cwd=folder, env=env)
        return time.perf_counter() - started


if __name__ == "__main__":
    on_one_core()
    with release() as old, tempfile.TemporaryDirectory() as cache:
        for name, (arguments, warm) in CASES.items():
            contenders = {
                title: partial(seconds, arguments, env, warm and cache)
                for title, env in ((name, os.environ), ("the same in the last release", old))
            }
            now, then = medians(contenders, "s").values()
            ratio(f"{name} / the last release", now / then, at_most=1)
