"""The recurrences agree with the sums that define them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from montecontrol.core.returns import discounted_return, lambda_return, n_step_return

NUMBERS = st.floats(-100, 100)
STEPS = st.lists(st.tuples(NUMBERS, st.floats(-1, 1), NUMBERS), min_size=1, max_size=8)
"""The reward, the discount and the next state's value of each step."""


def by_definition(rewards, discounts, value):
    reach = np.cumprod([1, *discounts])
    return reach[:-1] @ rewards + reach[-1] * value


@given(STEPS)
def test_a_return_is_the_discounted_sum_of_the_rewards(steps):
    (rewards, discounts, _), g = np.transpose(steps), 0.0
    for reward, discount, _ in reversed(steps):
        g = discounted_return(reward, discount, g)
    assert g == pytest.approx(by_definition(rewards, discounts, 0), abs=1e-9)


@given(STEPS, st.data())
def test_an_n_step_return_ends_on_the_value(steps, data):
    rewards, discounts, values = np.transpose(steps)
    t = data.draw(st.integers(0, len(steps) - 1))
    n = data.draw(st.integers(1, len(steps) - t))
    expected = by_definition(rewards[t : t + n], discounts[t : t + n], values[0])
    assert n_step_return(rewards, discounts, t, n, values[0]) == pytest.approx(expected, abs=1e-9)


@given(STEPS, st.floats(0, 1))
def test_the_lambda_return_is_the_books_mean_of_n_step_returns(steps, lam):
    (rewards, discounts, values), length = np.transpose(steps), len(steps)
    g = values[-1]
    for reward, discount, value in reversed(steps):
        g = lambda_return(reward, discount, value, g, lam)
    returns = [
        by_definition(rewards[: n + 1], discounts[: n + 1], values[n]) for n in range(length)
    ]
    weights = [(1 - lam) * lam**n for n in range(length - 1)] + [lam ** (length - 1)]
    assert g == pytest.approx(np.dot(weights, returns), abs=1e-9)
