"""Inventory control with lost sales (Zipkin, 2008)."""

import functools
import math

import attrs
import numpy as np
from gymnasium import spaces

from ...core import Floats, Model, compilable, integer, number, validated_field

MAX_OUTCOMES = 5_000_000
"""A larger model is not built."""


@compilable(strict=True)
@attrs.define(eq=False)
class LostSales:
    """Order stock each period, against a Poisson demand. Use it with `continuing=True`.

    The observation is the stock on hand, then each order under way, the soonest first. The action
    is the number of units to order. Each unit left at the end of a period costs 1. A period draws
    one random number whatever the action, so rollouts from one seed meet the same demands.

    Args:
        lead_time: an order arrives this many periods later, before that period's demand.
        penalty: the cost of each unit of demand that is not met.
        demand: the mean demand in a period.
        max_order: the largest order.
        max_stock: the storage capacity. Arrivals beyond it are thrown away.
    """

    lead_time: int = validated_field(2, integer, 1, 100)
    penalty: float = validated_field(4.0, number, 0)
    demand: float = validated_field(5.0, number, 0, 500)
    max_order: int = validated_field(15, integer, 1)
    max_stock: int = validated_field(40, integer, 1)
    max_steps: int | None = validated_field(None, integer, 1)

    cumulative: Floats = attrs.field(init=False, repr=False)
    """The probability of each demand or less."""

    def __attrs_post_init__(self) -> None:
        self.cumulative = _poisson(self.demand).cumsum()

    @property
    def axis_names(self) -> tuple[str, ...]:
        return "stock", *(f"due_in_{periods}" for periods in range(1, self.lead_time))

    @property
    def observation_space(self) -> spaces.MultiDiscrete:
        return spaces.MultiDiscrete(list(self._shape()))

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.max_order + 1)

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        for axis in range(len(observation)):
            observation[axis] = 0

    def reset_anywhere(self, observation: Floats, rng: np.random.Generator) -> None:
        for axis in range(len(observation)):
            most = self.max_order if axis else self.max_stock
            observation[axis] = int(rng.random() * (most + 1))

    def reset_to(self, observation: Floats, rng: np.random.Generator) -> None:
        """The observation is the whole state."""

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        u, demand = rng.random(), 0
        while demand < len(self.cumulative) - 1 and self.cumulative[demand] <= u:
            demand += 1
        left, lost = max(observation[0] - demand, 0.0), max(demand - observation[0], 0.0)
        last = len(observation) - 1
        for axis in range(last):
            observation[axis] = observation[axis + 1]
        observation[last] = action
        observation[0] = min(observation[0] + left, float(self.max_stock))
        return -(left + self.penalty * lost), False, False

    def model(self) -> Model | None:
        """The model; None if it would have more than 5,000,000 outcomes."""
        shape, actions = self._shape(), self.max_order + 1
        if math.prod(shape) * actions * len(self.cumulative) > MAX_OUTCOMES:
            return None
        return _model(shape, actions, self.demand, self.penalty)

    def _shape(self) -> tuple[int, ...]:
        return self.max_stock + 1, *[self.max_order + 1] * (self.lead_time - 1)


def _poisson(mean: float) -> Floats:
    """The probability of each demand. The last stands for all the rest, under 1e-10 together."""
    chances = [math.exp(-mean)]
    while 1 - math.fsum(chances) > 1e-10:
        chances.append(chances[-1] * mean / len(chances))
    return np.array([*chances[:-1], 1 - math.fsum(chances[:-1])])


@functools.lru_cache(maxsize=1)
def _model(shape: tuple[int, ...], actions: int, mean: float, penalty: float) -> Model:
    chances, states = _poisson(mean), math.prod(shape)
    stock, arriving, *due, demand = np.indices((*shape, actions, len(chances)), sparse=True)
    left, lost = np.maximum(stock - demand, 0), np.maximum(demand - stock, 0)
    after = np.ravel_multi_index((left + arriving, *due), shape, mode="clip")
    return Model(
        actions=actions,
        pairs=np.arange(states * actions).repeat(len(chances)),
        probabilities=np.tile(chances, states * actions),
        next_states=after.ravel(),
        rewards=np.broadcast_to(-(left + penalty * lost), after.shape).ravel(),
        ends=np.zeros(after.size, bool),
        start=np.arange(states) == 0,
        observations=np.indices(shape).reshape(len(shape), -1).T,
    )
