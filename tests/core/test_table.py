"""Properties of the table, and of its undo log."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from montecontrol.core import Table
from montecontrol.core.table.columns import Column, DeclaredColumns

CELLS, ACTIONS = 3, 2
RETURNS = st.floats(-1e3, 1e3)
WRITES = st.lists(
    st.tuples(
        st.sampled_from(["write", "add", "move", "assign", "column"]),
        st.integers(0, CELLS - 1),
        st.integers(0, ACTIONS - 1),
        RETURNS,
    ),
    max_size=20,
)


def apply(table, writes):
    for method, cell, action, value in writes:
        if method == "column":
            table.remember(cell, action)
            table.columns["extra"][cell, action] = value
        elif method in ("write", "move"):
            getattr(table, method)(np.array([cell]), action, value, 0.5)
        else:
            getattr(table, method)(cell, action, value, 2.0)


@given(st.lists(st.tuples(RETURNS, st.floats(0.01, 100)), min_size=1, max_size=20))
def test_a_value_is_the_weighted_mean_of_its_returns(returns):
    table = Table.zeros(1, 1)
    for g, weight in returns:
        table.write(np.array([0]), 0, g, weight)
    values, weights = np.transpose(returns)
    assert table.values[0, 0] == pytest.approx(np.average(values, weights=weights), abs=1e-8)
    assert table.counts[0, 0] == len(returns)


@given(st.lists(RETURNS, max_size=20), st.floats(0.01, 1))
def test_a_constant_step_gives_the_books_recency_weighted_average(targets, alpha):
    table = Table.zeros(1, 1)
    for target in targets:
        table.move(np.array([0]), 0, target, alpha)
    weights = alpha * (1 - alpha) ** np.arange(len(targets))[::-1]  # Equation 2.6.
    assert table.values[0, 0] == pytest.approx(weights @ targets, abs=1e-8)


@given(WRITES, WRITES)
def test_undo_takes_back_the_open_update_and_no_more(kept, undone):
    declared = DeclaredColumns({"extra": Column(np.zeros((CELLS, ACTIONS)), "pair", 0.0, "copy")})
    table = Table.zeros(CELLS, ACTIONS, declared, undo_capacity=CELLS * ACTIONS)
    table.undo_log.open()
    apply(table, kept)
    assert table.changes_are_valid()
    table.undo_log.close()
    before = copy.deepcopy(table)
    table.undo_log.open()
    apply(table, undone)
    table.undo()
    np.testing.assert_equal(table.arrays, before.arrays)


@given(WRITES, st.lists(st.booleans(), min_size=ACTIONS, max_size=ACTIONS).filter(any))
def test_the_best_action_is_the_first_highest_of_those_legal_and_tried(writes, mask):
    table, mask = Table.zeros(CELLS, ACTIONS), np.array(mask)
    apply(table, [write for write in writes if write[0] != "column"])
    tried = np.where(table.counts[0] > 0, table.values[0], -1e9)
    assert table.best(np.array([0]), mask, False) == np.where(mask, tried, -np.inf).argmax()
