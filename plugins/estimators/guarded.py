"""Safe policy improvement while learning: keep to a baseline rule until there is evidence."""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from ...core import (
    Bools,
    Choice,
    Episode,
    Floats,
    InputError,
    Ints,
    ReturnEstimator,
    Table,
    Task,
    array_field,
    compilable,
    integers,
    number,
    require,
    validated_field,
)
from ...core.capabilities import declared, set_up
from ..improvers.epsilon import epsilon_greedy
from .monte_carlo import FirstVisit

Z_SCORE, MIN_RETURNS = 2.5, 4
"""Evidence is a lead of so many standard errors, with at least so many returns on each side."""
NO_RETURNS = 1e-9
"""The count of a value that only ranks an action, since 0 would mean that it has none."""


@compilable(strict=True)
@attrs.define(eq=False)
class Guarded:
    """What `start_from=function` uses as its estimator and its improver.

    Another estimator learns as usual, in a table of its own. The agent's table gets the value of
    the baseline's action, and for every other action a lower confidence bound, so that the greedy
    action leaves the baseline only on good evidence. To gather that, a few steps try the action
    with the highest upper bound.

    Args:
        estimator: The one that learns.
        baseline: The number of the baseline's action in each cell; repeated if there are more.
        epsilon: The share of steps that try another action.
    """

    estimator: ReturnEstimator = attrs.field(
        factory=FirstVisit, validator=lambda _, __, value: require("estimator", value)
    )
    baseline: Ints = validated_field((0,), integers)
    epsilon: float = validated_field(0.1, number, 0, 1)

    learned: Table = array_field()
    """The estimator's table. Its arrays are columns of the agent's."""
    masks: Bools = array_field()
    policy_values: Floats = array_field()
    """The estimator's column of that name, which gets the agent's values; or no rows."""

    on_policy_only: ClassVar[bool] = True
    bootstraps: ClassVar[bool] = True
    waivers: ClassVar[dict[str, str]] = dict.fromkeys(
        ("first-returns", "fixed-point", "converges", "only-visited", "prefers-better"),
        "Its values are lower bounds, and it favours the baseline.",
    )

    def setup(self, task: Task) -> None:
        if not ((self.baseline >= 0) & (self.baseline < task.actions)).all():
            raise InputError(f"baseline must hold actions' numbers, from 0 to {task.actions - 1}.")
        set_up(self.estimator, attrs.evolve(task, evaluates_policy=True))
        self.policy_values = dict(task.columns).get("policy_values", np.zeros((0, task.actions)))
        self.masks = np.zeros((task.max_steps + 1, task.actions), bool)
        values, counts, weights, variances = (
            task.column(f"learned_{name}") for name in ("values", "counts", "weights", "variances")
        )
        self.learned = Table(values, counts, weights, np.zeros(task.cells, np.int64), variances)

    def __getattr__(self, name: str) -> Any:
        """It learns when and what its estimator does, so those optional members are its own too."""
        if name not in ("update_every", "lookback", "reserve", "target"):
            raise AttributeError(name)
        return getattr(self.estimator, name, None)

    @property
    def supports(self) -> tuple[str, ...]:
        return declared(self.estimator, "supports")

    def update(self, table: Table, episode: Episode) -> None:
        for t in range(len(episode.places)):
            cell = int(episode.places[t, 0])
            if cell >= 0 and table.counts[cell, self.baseline[cell % len(self.baseline)]] < 1:
                self.rank_actions(table, cell)  # The baseline's action has no return there yet.
        if len(self.policy_values):
            self.estimator.update(self.learned, episode)
        else:
            self.estimator.update(self.learned, self.with_only_greedy_actions(table, episode))
        for cell in episode.cells:
            self.rank_actions(table, int(cell))

    def with_only_greedy_actions(self, table: Table, episode: Episode) -> Episode:
        """The episode, as if no other action were legal.

        An estimator that looks ahead to the best action then evaluates the guarded policy. Else it
        would credit one change with further changes that the agent does not make.
        """
        masks, e = self.masks[: len(episode.places)], episode
        for t in range(len(masks)):
            greedy = table.best(e.places[t], e.masks[t], True) if e.places[t, 0] >= 0 else -1
            for a in range(masks.shape[1]):
                masks[t, a] = a == greedy
        return Episode(
            e.number, e.gamma, e.observations, e.cells, e.actions, e.rewards, e.first_pair,
            e.first_cell, e.behaviour, e.target, e.places, masks, e.raw_rewards,
            e.final_observation, e.terminated, e.bootstraps, e.discounts, e.rng, e.final_value,
            e.final_probabilities, e.last, e.start,
        )  # fmt: skip

    def rank_actions(self, table: Table, cell: int) -> None:
        """Write a cell's values into the agent's table, each less what is in doubt."""
        learned, usual = self.learned, int(self.baseline[cell % len(self.baseline)])
        base = float(learned.values[cell, usual])
        if learned.counts[cell, usual] == 0:  # It stays first, but may be illegal here.
            for value in learned.values[cell]:
                base = max(base, value + 1e-6 * abs(value) + 1e-50)
        just_below = base - 1e-9 * abs(base) - 1e-100
        for a in range(learned.values.shape[1]):
            value, count = base, float(learned.counts[cell, a])
            if a != usual:
                bound = base
                if count > 0:
                    bound = learned.values[cell, a] - Z_SCORE * self.standard_error(cell, a, usual)
                proven = min(count, learned.counts[cell, usual]) >= MIN_RETURNS and bound > base
                value = bound if proven else min(bound, just_below)
            table.assign(cell, a, value, max(count, NO_RETURNS), learned.variances[cell, a])
            if len(self.policy_values):
                self.policy_values[cell, a] = value

    def standard_error(self, cell: int, action: int, usual: int) -> float:
        """Of the gap between the two. A few returns are taken to vary as the baseline's do."""
        counts, variances = self.learned.counts[cell], self.learned.variances[cell]
        borrowed = variances[usual] * counts[usual] / counts[action]
        return math.sqrt(max(variances[action], borrowed) + variances[usual])

    def exploration(self, choice: Choice) -> float:
        return self.epsilon

    def probabilities(self, choice: Choice, out: Floats) -> None:
        """The greedy action or, with probability epsilon, the likeliest to beat it."""
        learned, cell, greedy = self.learned, choice.cell, -1
        usual = int(self.baseline[cell % len(self.baseline)])
        for a in range(len(out)):
            if choice.mask[a] and (greedy < 0 or choice.values[a] > choice.values[greedy]):
                greedy = a
            out[a] = math.inf
            if learned.counts[cell, a] > 1:
                out[a] = learned.values[cell, a] + Z_SCORE * self.standard_error(cell, a, usual)
        out[greedy] = -math.inf
        epsilon_greedy(out, choice.mask, 0.0, out)
        for a in range(len(out)):
            out[a] = self.epsilon * out[a] + (1 - self.epsilon) * (a == greedy)

    def report(self, table: Table) -> list[str]:
        visited = np.flatnonzero(table.visits)
        usual = self.baseline[visited % len(self.baseline)]
        changed = np.count_nonzero(table.values[visited].argmax(axis=1) != usual)
        return [f"It leaves the rule that it began from in {changed:,} of {len(visited):,} cells."]
