"""How long people wait for the compiler, against the release a75c92c.

`waiting.py [PYTHON]`, where PYTHON has that release. Without it, the release is installed from this
repository's history into a temporary environment.
"""

import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from measuring import medians, on_one_core, ratio

RELEASE, ROOT = "a75c92c", Path(__file__).resolve().parents[1]
TRAIN = ("-m", "montecontrol.cli", "train", "CartPole-v1", "--episodes", "5000")
CHECK = ("-m", "montecontrol.cli", "check", "softmax")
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


def install_release(folder):
    archive = folder / "release.zip"
    subprocess.run(["git", "archive", "--output", archive, RELEASE], cwd=ROOT, check=True)
    venv.create(folder / "release", with_pip=True)
    python = folder / "release" / Path(sys.executable).parent.name / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", archive], check=True)
    return python


def seconds(python, arguments, runs=1):
    """Of the last of some runs, which start with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.py").write_text(SCRIPT)
        env = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        for _ in range(runs):
            started = time.perf_counter()
            subprocess.check_output([python, *arguments], cwd=folder, env=env)
        return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        now = sys.executable
        then = Path(sys.argv[1]).absolute() if sys.argv[1:] else install_release(Path(folder))
        on_one_core()
        contenders = {
            "train, empty cache": lambda: seconds(now, TRAIN),
            f"the same at {RELEASE}": lambda: seconds(then, TRAIN),
            "a script with a plugin, run again": lambda: seconds(now, ["script.py"], runs=2),
            "its first run": lambda: seconds(now, ["script.py"]),
            "check softmax, empty cache": lambda: seconds(now, CHECK),
            f"that check at {RELEASE}": lambda: seconds(then, CHECK),
        }
        took = list(medians(contenders, "s", rounds=3).items())
    for (what, ours), (other, theirs), target in zip(
        took[::2], took[1::2], (0.7, 0.3, 0.5), strict=True
    ):
        ratio(f"{what} / {other}", ours / theirs, at_most=target)
