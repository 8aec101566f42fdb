"""Time to a solved task, against Stable-Baselines3's PPO and DQN, and against our last release.

Each run is a process of its own, with one thread. Its clock starts after the imports, takes in
compiling, and leaves out scoring. It stops when the greedy policy meets Gymnasium's threshold.
"""

import argparse
import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import ratio, release

# For each task, how many times sooner than the faster peer each of our contenders should be.
TARGETS = {
    "CartPole-v1": {"object": 3, "twin": 10},
    "Acrobot-v1": {"object": 3, "twin": 10},
    "LunarLander-v3": {"object": 10},
}
TITLES = {
    "object": "Gymnasium's object, empty cache",
    "twin": "the twin, cached",
    "release": "that in the last release",
    "ppo": "PPO",
    "dqn": "DQN",
}
PEERS, PEER_CAP_FACTOR, OUR_CAP = ("ppo", "dqn"), 10.5, 120
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def run(contender, task, seed, cap, cache):
    peer = contender in PEERS
    script = Path(__file__).with_name("race_peers.py" if peer else "race_ours.py")
    command = [options.peers if peer else sys.executable, script, contender, task, seed, cap]
    version = release() if contender == "release" else contextlib.nullcontext(os.environ)
    with tempfile.TemporaryDirectory() as empty, version as env:
        env = env | ONE_THREAD | {"NUMBA_CACHE_DIR": cache or empty}
        return json.loads(subprocess.check_output(map(str, command), env=env).splitlines()[-1])


def run_seeds(contender, task, cap):
    """The median of the seconds, and whether that is a time to solve and not just a lower bound."""
    results = []

    def attempt(seed):
        # Once most have failed, the rest cannot bring the median below their time.
        if 2 * sum(not result["solved"] for result in results) <= options.seeds:
            results.append(run(contender, task, seed, cap, cache if contender == "twin" else None))

    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(options.jobs) as pool:
        if contender == "twin":
            run(contender, task, 0, 0, cache)
        list(pool.map(attempt, range(options.seeds)))
    skipped = [0] * (options.seeds - len(results))
    seconds = statistics.median([result["seconds"] for result in results] + skipped)
    steps = statistics.median(result["steps"] for result in results)
    at_worst = [result["seconds"] if result["solved"] else math.inf for result in results]
    exact = not skipped and statistics.median(at_worst) == seconds
    solved = f"{sum(result['solved'] for result in results)} of {len(results)} solved"
    bound = "" if exact else "over "
    print(
        f"{task + ', ' + TITLES[contender]:52}{bound + f'{seconds:.2f}':>14} s, "
        f"{bound}{steps:,.0f} steps; {solved}, cap {cap:.1f} s",
        flush=True,
    )
    return seconds, exact


def race(task):
    ours = {
        name: run_seeds(name, task, OUR_CAP) for name in TARGETS[task] if name in options.contenders
    }
    if "release" in options.contenders and "object" in ours:
        then, _ = run_seeds("release", task, OUR_CAP)
        ratio(f"{task}, object: times sooner than it", then / ours["object"][0], at_least=1)
    cap, peers = (
        PEER_CAP_FACTOR * max((seconds for seconds, _ in ours.values()), default=OUR_CAP),
        [],
    )
    for name in (name for name in PEERS if name in options.contenders):
        peers.append(run_seeds(name, task, options.cap or cap))
        cap = min(cap, peers[-1][0])  # Only the faster peer counts.
    for name, (seconds, solved) in ours.items() if peers else ():
        best, exact = min(peers)
        what = f"{task}, {name}: {'' if exact else 'at least '}times sooner"
        ratio(what, best / seconds if solved else 0, at_least=TARGETS[task][name])
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, help="a Python with Stable-Baselines3")
    parser.add_argument("--tasks", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--contenders", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=1, help="how many runs at a time")
    parser.add_argument(
        "--cap",
        type=float,
        help=f"a peer's seconds; else {PEER_CAP_FACTOR} times our median, or a faster peer's",
    )
    options = parser.parse_args()
    for task in options.tasks:
        race(task)
