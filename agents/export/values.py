"""`ReadableAgent`, the protocol that exports depend on, and what they ask of its table."""

from typing import Protocol

import numpy as np

from ...core import Bools, Discretizer, Floats, Ints, PolicyImprover, ReturnEstimator, Table
from ...core.capabilities import declared, has, target_of
from ..observations import GreedyAgent
from ..recipes.settings import Settings
from ..trainer.history import History

FEW_RETURNS = 20
"""An action with fewer returns is hardly tried."""


class ReadableAgent(GreedyAgent, Protocol):
    """The members of `MonteCarloAgent` that tables, maps and exports use. See it for each."""

    @property
    def settings(self) -> Settings: ...
    @property
    def table(self) -> Table: ...
    @property
    def discretizer(self) -> Discretizer: ...
    @property
    def estimator(self) -> ReturnEstimator: ...
    @property
    def improver(self) -> PolicyImprover: ...
    @property
    def history(self) -> History: ...
    def cells_of_row(self, row: Floats) -> Ints: ...
    def values_at(self, row: Floats) -> tuple[Floats, Floats]: ...


def has_own_cells(agent: ReadableAgent) -> bool:
    """Whether each observation lies in one cell alone, whose row of the table has its values."""
    return not (agent.task.linear or has(agent.discretizer, "cells_of"))


def seems_masked(agent: ReadableAgent, values: Floats, counts: Floats) -> Bools:
    """The table keeps no masks, but an action that is preferred and never taken was masked."""
    settings = agent.settings
    chooses = agent.env is not None and not declared(agent.improver, "unchanging")
    if not (settings.masks and chooses and target_of(agent.estimator) is None):
        return np.zeros(counts.shape, bool)
    outranked = ((values < settings.initial_value) | (counts == 0)).all(axis=-1, keepdims=True)
    often = counts.max(axis=-1, keepdims=True) >= FEW_RETURNS
    return (counts == 0) & often & (outranked | (settings.untried == "first"))
