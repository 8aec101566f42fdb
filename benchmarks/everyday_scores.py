"""Scores a policy on an everyday problem: 0 is the best constant action, and 1 the optimum.

A score comes from the problem's model, so it has no sampling error. Where states are continuous,
the model interpolates on a grid, and asks the policy at the grid's points.
"""

import functools
import itertools

import numpy as np
from gymnasium.spaces import Box, Discrete
from scipy import sparse

HORIZON = 2000
"""A problem that never ends is judged by its reward per step over so many, from its start."""
LEVELS = 41
"""Of a continuous action, for the optimum and the best constant."""


def choices(space):
    if isinstance(space, Box):
        return np.linspace(space.low, space.high, LEVELS).tolist()
    if isinstance(space, Discrete):
        return list(range(space.n))
    return list(itertools.product(*map(range, space.nvec)))


def states_of(problem):
    return list(itertools.product(*(np.asarray(axis).tolist() for axis in problem.grid)))


def on_grid(problem, states):
    """A matrix that shares each state among the corners of its box in the grid."""
    columns, shares = np.zeros((len(states), 1), int), np.ones((len(states), 1))
    for x, axis in zip(np.reshape(states, (-1, len(problem.grid))).T, problem.grid, strict=True):
        place = np.interp(x, axis, range(len(axis)))[:, None]
        below = np.minimum(place.astype(int), len(axis) - 2)
        columns = np.hstack([columns * len(axis) + below, columns * len(axis) + below + 1])
        shares = np.hstack([shares * (1 + below - place), shares * (place - below)])
    rows, size = np.nonzero(shares)[0], np.prod([len(axis) for axis in problem.grid])
    return sparse.csr_array(
        (shares[shares != 0], (rows, columns[shares != 0])), (len(states), size)
    )


def model(problem, actions):
    """The transition matrix and the expected rewards, given an action for each state."""
    rewards, rows, chances, following = np.zeros(len(actions)), [], [], []
    for row, (state, action) in enumerate(zip(states_of(problem), actions, strict=True)):
        for luck, chance in problem.luck:
            after, reward = problem.move(state, action, luck)
            rewards[row] += chance * reward
            if after:
                rows.append(row), chances.append(chance), following.append(after)
    moves = sparse.csr_array((chances, (rows, range(len(rows)))), (len(actions), len(rows)))
    return moves @ on_grid(problem, following), rewards


def worth(problem, transitions, rewards):
    """The expected return or, if the problem never ends, the reward per step."""
    share, total, onward = on_grid(problem, problem.starts).mean(axis=0), 0.0, transitions.T.tocsr()
    for _ in range(HORIZON):
        total, share = total + share @ rewards, onward @ share
        if not share.any():
            break
    return total / HORIZON if problem.continuing else total


@functools.cache
def references(kind):
    """What the best constant action earns, and what the policy from value iteration does."""
    problem = kind()
    count = len(states_of(problem))
    models = [model(problem, [action] * count) for action in choices(problem.action_space)]
    transitions = sparse.vstack([each for each, _ in models], format="csr")
    rewards, values = np.concatenate([each for _, each in models]), np.zeros(count)
    for _ in range(500):  # Half steps, since a problem with a clock is periodic.
        action_values = (rewards + transitions @ values).reshape(-1, count)
        values = (values + action_values.max(axis=0)) / 2
    best = action_values.argmax(axis=0) * count + np.arange(count)
    constant = max(worth(problem, *each) for each in models)
    return constant, worth(problem, transitions[best], rewards[best])


def score_actions(kind, actions):
    """The score of the policy that takes these actions, one for each of `states_of`."""
    constant, optimum = references(kind)
    problem, plain = kind(), [np.asarray(action).tolist() for action in actions]
    return (worth(problem, *model(problem, plain)) - constant) / (optimum - constant)


def score(kind, policy):
    """The score of a function from an observation to an action, on a class of problem."""
    problem = kind()
    return score_actions(kind, [policy(problem.show(state)) for state in states_of(problem)])


def owners_score(kind):
    problem = kind()
    return score_actions(kind, [problem.rule(state) for state in states_of(problem)])
