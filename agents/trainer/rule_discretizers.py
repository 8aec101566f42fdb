"""The discretizers of `start_from=function`, for a rule that must be asked at every step."""

import functools
import math
from collections.abc import Callable

import attrs
import numpy as np

from ...core import Actions, Axes, Bools, Examples, Floats, Ints, Task
from ...core.records import Element
from ...plugins.discretizers.ramps import Ramps
from ..observations import players_of
from ..rollouts import Chooser, FunctionPolicy
from .sampling import Sampler

Rule = Callable[..., Element]
MAX_PAIRS, SAMPLES = 4_000_000, 1000


def chooser_of(rule: Rule, env: object, axes: Axes, actions: Actions) -> Chooser:
    """The rule, from a flat observation and a mask to the number of the nearest action."""
    return FunctionPolicy(rule).chooser(axes, actions, players_of(env), nearest=True)


@attrs.define(eq=False)
class ByRule:
    """What the two have in common: a rule, and some of its answers by which to know it again."""

    rule: Rule = attrs.field(converter=functools.partial)
    """A partial, so that a checkpoint saves nothing that a callable object holds."""
    cells: int = attrs.field(init=False, default=0)
    task: Task = attrs.field(init=False, default=None)
    examples: list[tuple[list[float], list[bool], int]] = attrs.field(init=False, factory=list)
    """Early observations, each with its mask and the rule's action."""
    choose: Chooser = attrs.field(init=False, default=None)

    title = "start_from=function"

    def setup(self, task: Task) -> None:
        assert task.action_set
        env = task.sample.env if isinstance(task.sample, Sampler) else None
        self.task, self.choose = task, chooser_of(self.rule, env, task.axes, task.action_set)


@attrs.define(eq=False)
class FeaturesByRule(ByRule):
    """Ramps, and then a feature for each action, which is 1 for the one that the rule takes."""

    ramps: Ramps = attrs.field(init=False, factory=Ramps)
    any_action: Bools = attrs.field(init=False, default=None)

    def setup(self, task: Task) -> None:
        super().setup(task)
        self.ramps.setup(task)
        self.cells, self.any_action = self.ramps.cells + task.actions, np.ones(task.actions, bool)

    def features(self, observation: Floats, out: Floats) -> None:
        self.ramps.features(observation, out)
        out[self.ramps.cells + self.choose(observation, self.any_action)] = 1.0

    def feature_matrix(self, observations: Floats) -> Floats:
        return self.ramps.feature_matrix(observations)

    def baseline_actions(self, observations: Floats) -> Ints:
        return np.array([self.choose(row, self.any_action) for row in observations])

    def adapt(self, examples: Examples, rng: np.random.Generator) -> None:
        self.ramps.adapt(examples, rng)

    def admit(self, observation: Floats) -> None:
        if len(self.examples) < SAMPLES:
            action = self.choose(observation, self.any_action)
            self.examples.append((observation.tolist(), self.any_action.tolist(), action))


@attrs.define(eq=False)
class CellsByRule(ByRule):
    """A discretizer with a cell for each pair of a place and the action that the rule takes there.

    So the rule is constant within a cell, and other actions are compared with it fairly. An axis
    of whole numbers, or with few values, is taken as it is, and any other is cut at its quantiles
    under the rule. Cell `slot x actions + action` has the rule's `action`; slot 0 is for places
    that have not been learned from, or for which there is no more room. A rule that takes the
    mask is asked with it, so one place may have a cell for each of the rule's answers.
    """

    edges: list[Floats | None] = attrs.field(init=False, factory=list)
    slots: dict[tuple[float, ...], int] = attrs.field(init=False, factory=dict)
    used: list[int] = attrs.field(init=False, factory=list)
    """By the rule's action, the slots that have been given out."""
    takes_mask: bool = attrs.field(init=False, default=False)

    def setup(self, task: Task) -> None:
        super().setup(task)
        axes, actions, sample = task.axes, task.actions, task.sample
        self.takes_mask = FunctionPolicy(self.rule).takes_mask
        self.cells = actions * int(np.clip(MAX_PAIRS // actions**2, 2, 20_000))
        self.used, self.edges = [0] * actions, [None] * len(axes)
        if axes.discrete.all():
            return
        rows = (
            sample(SAMPLES, self._legal_action) if isinstance(sample, Sampler) else sample(SAMPLES)
        )
        real = [i for i, x in enumerate(rows.T) if (x % 1).any() and len(np.unique(x)) > 30]
        bins = int(np.clip(math.pow(500, 1 / max(len(real), 1)), 2, 20))
        for axis in real:
            self.edges[axis] = np.quantile(rows[:, axis], np.arange(1, bins) / bins)

    def cell(self, observation: Floats, mask: Bools | None = None) -> int:
        action, key = self._key(observation, mask)
        return self.slots.get(key, 0) * self.task.actions + action

    def admit(self, observation: Floats, mask: Bools | None = None) -> None:
        action, key = self._key(observation, mask)
        if key not in self.slots and (self.used[action] + 2) * self.task.actions <= self.cells:
            self.used[action] += 1
            self.slots[key] = self.used[action]
            if len(self.examples) < SAMPLES:
                self.examples.append((observation.tolist(), self._shown(mask).tolist(), action))

    def _shown(self, mask: Bools | None) -> Bools:
        """The mask that the rule is held to. One that cannot see it may give any action."""
        known = self.takes_mask and mask is not None and mask.any()
        return np.asarray(mask) if known else np.ones(self.task.actions, bool)

    def _key(self, row: Floats, mask: Bools | None) -> tuple[int, tuple[float, ...]]:
        action = self.choose(row, self._shown(mask))
        places = zip(row.tolist(), self.edges, strict=True)
        return action, (action, *(x if e is None else int(e.searchsorted(x)) for x, e in places))

    def _legal_action(self, row: Floats, legal: Bools) -> int:
        action = self.choose(row, self._shown(legal))
        return action if legal[action] else int(legal.argmax())


BY_RULE = {cls.__name__: cls for cls in (CellsByRule, FeaturesByRule)}
