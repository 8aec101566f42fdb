"""`read_log` against `pandas.read_csv`, and how a log's time and memory grow with its size.

python benchmarks/logs_speed.py
"""

import functools
import tempfile
import time
import tracemalloc
from pathlib import Path

import logs_problems as problems
import numpy as np
import pandas as pd
from measuring import medians, ratio

from montecontrol.offline import evaluate_policy, read_log

ROWS = 200_000
rng = np.random.default_rng(0)


def taxi(rows):
    """Whole numbers, in episodes of about 20 steps."""
    return problems.taxi().log(rows // 17, 0).sort_values(["episode", "step"]).head(rows)


def shop(rows):
    """Words, and episodes of four steps with text as their ids."""
    n = np.arange(rows)
    return pd.DataFrame(
        {
            "episode": [f"batch-{number}" for number in n // 4],
            "state": rng.choice(["low", "medium", "high"], rows),
            "action": rng.choice(["hold", "discount"], rows),
            "probability": 0.5,
            "reward": rng.gamma(2, 5, rows).round(2),
            "terminated": n % 4 == 3,
        }
    )


def clicks(rows):
    """Each row is an episode, with an id of its own."""
    state, action = rng.integers(50, size=(2, rows))
    frame = pd.DataFrame({"episode": np.arange(rows), "state": state, "action": action})
    return frame.assign(probability=rng.uniform(0.01, 0.1, rows), reward=rng.random(rows) < 0.1)


def sensors(rows):
    """Four measurements, and their values after each step."""
    n, readings = np.arange(rows), rng.normal(size=(4, rows + 1))
    frame = pd.DataFrame({"episode": n // 50, "step": n % 50, "action": n % 2, "reward": 1.0})
    for axis, values in enumerate(readings):
        frame[f"x{axis}"], frame[f"next_x{axis}"] = values[:-1], values[1:]
    return frame


def seconds(job, path):
    start = time.process_time()
    job(path)
    return time.process_time() - start


def megabytes(job, path):
    tracemalloc.start()
    job(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def estimate(path):
    evaluate_policy(read_log(path), lambda state: state % 6, bounds=(-2000, 20))


def compare(name, path, jobs):
    timed = {f"{name}: {job.__name__}": functools.partial(seconds, job, path) for job in jobs}
    theirs, ours, *rest = medians(timed, "s", rounds=3).values()
    ratio(f"{name}: read_log / pandas.read_csv", ours / theirs, at_most=3)
    return rest


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path, found = Path(folder) / "log.csv", []
        for make in (shop, clicks, sensors):
            make(ROWS).to_csv(path, index=False)
            compare(make.__name__, path, [pd.read_csv, read_log])
        for rows in (ROWS, 10 * ROWS):
            taxi(rows).to_csv(path, index=False)
            found.append(compare(f"taxi, {rows:,} rows", path, [pd.read_csv, read_log, estimate]))
            found[-1].append(megabytes(estimate, path))
    (time_small, memory_small), (time_large, memory_large) = found
    ratio("Ten times the rows: time to an estimate", time_large / time_small, at_most=12)
    ratio(
        f"Ten times the rows: memory ({memory_large:,.0f} MB)",
        memory_large / memory_small,
        at_most=12,
    )
