"""Evaluation and improvement from logs, against exact values.

python benchmarks/logs.py [targets] [traps] [bandit]     (all, if none is named)

`targets` and `bandit` fetch two public data sets with pip, into the temporary folder.
"""

import functools
import sys
import tempfile

import logs_problems as problems
import numpy as np
import pandas as pd
from logs_traps import FALSE_ASSUMPTIONS, TRAPS, Trial

from montecontrol.offline import evaluate_policy, improve, read_log

LOGS, EPISODES = 100, 10_000
TARGETS = {  # The greatest RMSE, and the least mean gain.
    problems.blackjack: (0.016, 0.08),
    problems.frozen_lake: (0.012, None),
    problems.taxi: (0.035, 14),
    problems.sepsis: (0.007, None),
    problems.hidden_lake: (None, None),
}
HEADER = "| Problem | RMSE | Covered | Median width | Accepted | Worse | Mean gain |\n" + "|---" * 7


def score(trial, exact):
    """The error, whether the interval covers, its width, and what `improve` truly gains."""
    problem, arguments = trial.problem, {"bounds": trial.problem.bounds} | trial.arguments
    log = read_log(trial.frame, actions=range(problem.model.actions))
    estimate = evaluate_policy(log, lambda state: problem.target[state], **arguments)
    result, (value, usual), gain = improve(log, **arguments), exact, 0
    if result.accepted:
        chances = np.array([result.policy(state) for state in range(problem.shown.max() + 1)])
        gain = problem.value(chances[problem.shown], arguments.get("gamma", 1)) - usual
    covered = estimate.low - 1e-9 <= value <= estimate.high + 1e-9
    return estimate.value - value, covered, estimate.high - estimate.low, result.accepted, gain


@functools.lru_cache(maxsize=1)
def exact_values(problem, gamma):
    return [problem.value(it, gamma) for it in (problem.target[problem.shown], problem.behaviour)]


def measure(name, trials, most_error=None, least_gain=None):
    scores = [score(it, exact_values(it.problem, it.arguments.get("gamma", 1))) for it in trials]
    errors, covered, widths, accepted, gains = np.array(scores, float).T
    error, worse = np.sqrt(np.mean(errors**2)), np.mean(gains < 0)
    met = covered.mean() >= 0.92 and worse <= 0.05
    met &= error <= (most_error or np.inf) and gains.mean() >= (least_gain or -np.inf)
    print(
        f"| {name.replace('_', ' ')} | {error:.3g} | {covered.mean():.0%} "
        f"| {np.median(widths):.3g} | {accepted.mean():.0%} | {100 * worse:g}% "
        f"| {gains.mean():.3g} |" + " MISSED" * (not met),
        flush=True,
    )


def targets():
    print(f"{HEADER}|")
    for make, limits in TARGETS.items():
        problem = make()
        trials = (Trial(problem, problem.log(EPISODES, seed)) for seed in range(LOGS))
        measure(make.__name__, trials, *limits)
    for make in (problems.random_mdp, problems.hidden_mdp):
        drawn = enumerate(map(make, range(LOGS)))
        measure(make.__name__, (Trial(it, it.log(EPISODES, seed)) for seed, it in drawn))


def traps():
    print(f"{HEADER}|")
    for trap in TRAPS:
        measure(trap.__name__, map(trap, range(2 * LOGS)))
    print("Where a stated assumption is false, and a miss is certain:")
    for trap in FALSE_ASSUMPTIONS:
        measure(trap.__name__, map(trap, range(2 * LOGS)))


def bandit():
    """The Open Bandit sample: a fashion shop's real logs, from two ways of choosing items."""
    names = {"action": "item_id", "reward": "click", "probability": "propensity_score"}
    with tempfile.TemporaryDirectory() as folder, problems.wheel("obp==0.4.1") as wheel:
        for campaign, items in {"all": 80, "men": 34, "women": 46}.items():
            file, tried = (
                wheel.extract(f"obp/dataset/obd/{way}/{campaign}/{campaign}.csv", folder)
                for way in ("bts", "random")
            )
            log = read_log(file, "position", episode=None, **names)
            uniform = np.full(items, 1 / items)
            found = evaluate_policy(log, lambda position, p=uniform: p, bounds=(0, 1))
            print(
                f"bts/{campaign}: ordinary {found.estimates['ordinary'].value:.6f}, weighted "
                f"{found.estimates['weighted'].value:.6f}, effective size "
                f"{found.effective_sample_size:.0f}; recommended {found.value:.4f} "
                f"({found.low:.4f} to {found.high:.4f}); random/{campaign} really earned "
                f"{pd.read_csv(tried).click.mean():.4f}"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (targets, traps, bandit)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
