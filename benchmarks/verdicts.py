"""How often the policy table's "sure" is right, against exact answers.

python benchmarks/verdicts.py [FIRST_SEED [AGENT]]

Each entry is the share of rows that are sure, and how many of those are not optimal. The AGENT
`least-squares` has a table of its own, on problems whose observations are numbers.
"""

import collections
import sys

import numpy as np

from montecontrol import MonteCarloAgent
from montecontrol.agents import readable
from montecontrol.analysis import solve
from montecontrol.core import Model
from montecontrol.envs import AccessControl, Blackjack, FiniteMDP, LostSales, WindyGridWorld

AGENTS = {
    "the default": {},
    "`first-visit`": {"estimator": "first-visit"},
    "`first-visit`, exploring starts": {
        "estimator": "first-visit",
        "improver": "greedy",
        "exploring_starts": "state-action",
    },
    "`thompson`": {"improver": "thompson"},
    "`first-visit`, epsilon 0.5": {
        "estimator": "first-visit",
        "improver": "epsilon-greedy:epsilon=0.5",
    },
    "`every-visit`, epsilon 0.1": {"estimator": "every-visit", "improver": "epsilon-greedy"},
    "`weighted`": {"estimator": "weighted"},
    "`ordinary`": {"estimator": "ordinary"},
    "`planning`": {"estimator": "planning"},
}
STAGES = (1000, 10_000, 100_000, 500_000)
# States, successors of a pair, the chance that a step ends the episode, and the rewards' noise.
SHAPES = [(8, 8, 0.3, 1.0), (20, 3, 0.1, 0.5), (40, 2, 0.05, 0.0), (15, 1, 0.1, 0.0)]
SEEDS = 5
# Each with whether it never ends.
NUMERIC = {Blackjack: False, WindyGridWorld: False, AccessControl: True, LostSales: True}
STEPS = (5000, 20_000, 100_000)


def random_mdp(rng, states, successors, ending, noise, actions=4):
    def outcomes():
        reward, chances = rng.normal(), rng.dirichlet(np.ones(successors))
        return [
            (chance * share / 2, after, reward + sign * noise, over)
            for chance, after in zip(chances, rng.choice(states, successors, False), strict=True)
            for share, over in ((1 - ending, False), (ending, True))
            for sign in (-1, 1)
        ]

    table = [[outcomes() for _ in range(actions)] for _ in range(states)]
    return FiniteMDP(Model.from_table(table, np.full(states, 1 / states)))


def problems(first):
    for seed in range(first, first + SEEDS):
        yield "Blackjack", Blackjack(), seed
        for shape in SHAPES:
            yield "random MDPs", random_mdp(np.random.default_rng([seed, shape[0]]), *shape), seed


def judged(agent):
    """The table's verdicts, and whether each row's action is optimal."""
    model, table = agent.env.model(), agent.policy_table()
    state = {tuple(row): number for number, row in enumerate(model.observations.tolist())}
    states = [state[tuple(row)] for row in table[readable.axis_columns(agent)].to_numpy().tolist()]
    optimum = solve(model, agent.task.gamma, continuing=not agent.task.kind.ends)
    return table["verdict"].to_numpy(), optimum.best[states, table["action"]]


def tally(agent):
    verdicts, optimal = judged(agent)
    sure = verdicts == "sure"
    return np.array([len(sure), sure.sum(), optimal[sure].sum()])


def print_row(*titles, stages):
    cells = [f"{s / n:.0%} ({s - right} of {s:,})" for n, s, right in stages]
    print("|", " | ".join([*titles, *cells]), "|", flush=True)


def with_features(first):
    print("| Problem |", " | ".join(f"{n:,} steps" for n in STEPS), "|")
    print("|---" * (1 + len(STEPS)) + "|")
    for kind, continuing in NUMERIC.items():
        stages = np.zeros((len(STEPS), 3), int)
        for seed in range(first, first + SEEDS):
            agent = MonteCarloAgent(
                kind(), estimator="least-squares", continuing=continuing, seed=seed
            )
            for stage, steps in zip(stages, STEPS, strict=True):
                agent.train(steps=steps - agent.steps)
                stage += tally(agent)
        print_row(kind.__name__, stages=stages)


def main(first=300, only=""):
    if only == "least-squares":
        return with_features(int(first))
    print("| Agent | Problem |", " | ".join(f"{n:,} episodes" for n in STAGES), "|")
    print("|---" * (2 + len(STAGES)) + "|")
    for name, arguments in AGENTS.items():
        if only not in name:
            continue
        tallies = collections.defaultdict(lambda: np.zeros((len(STAGES), 3), int))
        for kind, env, seed in problems(int(first)):
            agent = MonteCarloAgent(env, seed=seed, **arguments)
            for stage, episodes in zip(tallies[kind], STAGES, strict=True):
                agent.train(episodes - agent.episodes)
                stage += tally(agent)
        for kind, stages in tallies.items():
            print_row(name, kind, stages=stages)


if __name__ == "__main__":
    main(*sys.argv[1:])
