"""Measures contenders side by side, and prints ratios beside their targets."""

import contextlib
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

ROUNDS = 5
RELEASE = "d0f4a87"


def on_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def medians(contenders, unit, rounds=ROUNDS):
    """They take turns, so that a busy moment hits all alike. A first round only warms up."""
    turns = [{name: run() for name, run in contenders.items()} for _ in range(rounds + 1)]
    found = {name: statistics.median(turn[name] for turn in turns[1:]) for name in contenders}
    for name, median in found.items():
        print(f"{name:52}{median:>14,.{0 if median > 999 else 3}f} {unit}")
    print()
    return found


def ratio(what, value, at_least=None, at_most=None):
    met = value >= at_least if at_most is None else value <= at_most
    target = f"at least {at_least}" if at_most is None else f"at most {at_most}"
    print(f"{what:52}{value:>14.3f} {target}: {'met' if met else 'MISSED'}")


@contextlib.contextmanager
def release():
    """Unpack the last release from git, and give the environment in which Python imports it."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.zip")
        command = ["git", "archive", "--prefix=montecontrol/", "--output", archive, RELEASE]
        subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
        shutil.unpack_archive(archive, folder)
        yield os.environ | {"PYTHONPATH": folder}
