"""Logs built to make an interval narrow and wrong.

Each is a function from a seed to a `Trial`.
"""

import attrs
import numpy as np
import pandas as pd
from logs_problems import Problem, around, hidden_mdp, near_optimum, random_mdp, random_model

from montecontrol.core import Model


@attrs.frozen
class Trial:
    problem: Problem
    frame: pd.DataFrame
    arguments: dict = attrs.Factory(dict)
    """Of `evaluate_policy` and `improve`, beyond the problem's bounds."""


def bandit(arms, behaviour, target, bounds):
    """Each arm is a list of (probability, reward)."""
    table = [[[(p, 0, reward, True) for p, reward in arm] for arm in arms]]
    return Problem(
        Model.from_table(table, [1]), 1, bounds, np.array([behaviour]), np.array([target])
    )


def rare_disaster(seed):
    """The tempting arm pays 1, and now and then costs 1,000. Many logs never show that."""
    chance = np.random.default_rng(seed).uniform(0.0011, 0.005)
    arms = [[(1, 0)], [(1 - chance, 1), (chance, -1000)]]
    problem = bandit(arms, [0.7, 0.3], [0, 1], (-1000, 1))
    return Trial(problem, problem.log(2000, seed))


def rare_prize(seed):
    """Clicks on one showing in 500, and no bounds."""
    problem = bandit([[(0.999, 0), (0.001, 1)], [(0.998, 0), (0.002, 1)]], [0.7, 0.3], [0, 1], None)
    return Trial(problem, problem.log(3000, seed))


def unseen_disaster(seed):
    """As `rare_disaster`, but with no bounds. No method can pass this."""
    return attrs.evolve(rare_disaster(seed), arguments={"bounds": None})


def heavy_weights(seed):
    """The target at times takes a far better arm, which the log all but never tries."""
    rng = np.random.default_rng(seed)
    rare, part = 10 ** rng.uniform(-4.5, -2), 10 ** rng.uniform(-2, -0.3)
    arms = [[(0.98, 0), (0.02, 1)], [(0.3, 0), (0.7, 1)]]
    problem = bandit(arms, [1 - rare, rare], [1 - part, part], (0, 1))
    return Trial(problem, problem.log(5000, seed))


def combination_lock(seed):
    """Only a run of right moves pays, and the log does not show how far the run has come."""
    length = int(np.random.default_rng(seed).integers(4, 16))
    table = [
        [[(1, 0, 0, True)], [(1, (state + 1) % length, *[state == length - 1] * 2)]]
        for state in range(length)
    ]
    model, habit = Model.from_table(table, np.eye(length)[0]), np.tile([0.45, 0.55], (length, 1))
    problem = Problem(model, length, (0, 1), habit, np.array([[0.05, 0.95]]), np.zeros(length, int))
    return Trial(problem, problem.log(5000, seed))


def hidden_run(seed):
    """The same, but a wrong move goes unnoticed, so a log without the prize looks complete."""
    rng = np.random.default_rng([seed, 5])
    length, keen, prize = int(rng.integers(8, 14)), rng.uniform(0.62, 0.82), rng.choice([-1, 1])
    table = [
        [
            [(1, 2 * ((t + 1) % length) + on, (t == length - 1) * on * prize, t == length - 1)]
            for on in (0, right)
        ]
        for t in range(length)
        for right in (0, 1)
    ]
    model, habit = Model.from_table(table, np.eye(2 * length)[1]), np.full((2 * length, 2), 0.5)
    target, shown = np.tile([1 - keen, keen], (length, 1)), np.arange(2 * length) // 2
    problem = Problem(model, length, (-1, 1), habit, target, shown)
    return Trial(problem, problem.log(1000, seed))


def hidden_ruin(seed):
    """Each right move pays a little, and an unbroken run of them is a disaster."""
    problem = hidden_run(seed).problem
    model, steps = problem.model, problem.horizon
    rewards = model.pairs % 2 / steps - 20 * abs(model.rewards)
    problem = attrs.evolve(problem, model=attrs.evolve(model, rewards=rewards), bounds=(-20, 1))
    return Trial(problem, problem.log(3000, seed))


def long_horizon(seed):
    """300 steps, with states that look alike and a target that strays a little at each."""
    rng = np.random.default_rng([seed, 2])
    problem = near_optimum(random_model(rng, 12, 3, 0), 300, (0, 300), epsilon=0.6)
    shown, stray = np.arange(12) // 2, rng.uniform(0.03, 0.3)
    behaviour = problem.behaviour[::2]
    target = (1 - stray) * behaviour + stray * problem.target[::2]
    problem = attrs.evolve(problem, behaviour=behaviour[shown], target=target, shown=shown)
    return Trial(problem, problem.log(500, seed))


def tiny_logs(seed):
    problem = random_mdp(seed)
    return Trial(problem, problem.log([1, 3, 10, 30, 80][seed % 5], seed))


def unfinished(seed):
    """The log was taken while some episodes were still going on."""
    problem, rng = random_mdp(seed), np.random.default_rng(seed)
    frame, some = problem.log(3000, seed), 10 ** rng.uniform(-2.5, -0.5)
    cuts = np.where(
        rng.random(3000) < some, rng.integers(1, problem.horizon, 3000), problem.horizon
    )
    return Trial(problem, frame[frame.step < cuts[frame.episode]])


def discounted_and_cut(seed):
    """A task with no end, logged for a few steps."""
    rng = np.random.default_rng([seed, 3])
    problem = near_optimum(random_model(rng, 10, 2, 0), int(rng.integers(5, 20)), (0, 5))
    frame = problem.log(3000, seed)
    return Trial(attrs.evolve(problem, horizon=150), frame, {"gamma": 0.8, "bounds": None})


def missing_actions(seed):
    """In some states the behaviour never takes the action that the target prefers."""
    problem, rng = random_mdp(seed), np.random.default_rng(seed)
    behaviour, states = problem.behaviour.copy(), rng.integers(problem.model.states, size=2)
    behaviour[states, problem.target[states].argmax(axis=1)] = 0
    problem = attrs.evolve(problem, behaviour=behaviour / behaviour.sum(axis=1, keepdims=True))
    return Trial(problem, problem.log(3000, seed))


def deterministic_logging(seed):
    """The behaviour is a rule on things that the log partly hides, with probabilities of 1."""
    problem = hidden_mdp(seed)
    rule = np.eye(problem.model.actions)[problem.behaviour.argmax(axis=1)]
    problem = attrs.evolve(problem, behaviour=rule, target=around(problem.target, 0.1))
    return Trial(problem, problem.log(3000, seed))


def many_contexts(seed):
    """Most of 5,000 kinds of customer are seen once or twice."""
    rates = np.random.default_rng([seed, 4]).beta(1, 3, (5000, 4))
    pairs, chances = np.arange(rates.size).repeat(2), np.stack([1 - rates, rates], -1).ravel()
    wins = np.tile([0, 1], rates.size)
    model = Model(4, pairs, chances, 0 * wins, wins, wins >= 0, np.full(5000, 1 / 5000))
    problem = Problem(model, 1, (0, 1), np.full((5000, 4), 0.25), np.eye(4)[rates.argmax(axis=1)])
    return Trial(problem, problem.log(4000, seed), {"bounds": None})


def _without_probabilities(problem, seed, **arguments):
    return Trial(problem, problem.log(3000, seed).drop(columns="probability"), arguments)


def estimated_and_confounded(seed):
    return _without_probabilities(hidden_mdp(seed), seed)


def estimated_and_rightly_vouched_for(seed):
    return _without_probabilities(random_mdp(seed), seed, unconfounded=True)


def estimated_and_wrongly_vouched_for(seed):
    """No method can pass this either."""
    return _without_probabilities(hidden_mdp(seed), seed, unconfounded=True)


TRAPS = [
    rare_disaster,
    rare_prize,
    heavy_weights,
    combination_lock,
    hidden_run,
    hidden_ruin,
    long_horizon,
    tiny_logs,
    unfinished,
    discounted_and_cut,
    missing_actions,
    deterministic_logging,
    many_contexts,
    estimated_and_confounded,
    estimated_and_rightly_vouched_for,
]
FALSE_ASSUMPTIONS = [unseen_disaster, estimated_and_wrongly_vouched_for]
