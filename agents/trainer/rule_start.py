"""`start_from=function`: an agent that acts as the user's rule does, until it knows better."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import attrs
import numpy as np

from ...core import Actions, Axes, Bools, Floats, InputError, Ints, Registry, Task, default_registry
from ...core.capabilities import declared, has, obeys_masks
from ...core.records import Element
from ...core.registry.specs import is_spec
from ...envs import make_env
from ...plugins.estimators.guarded import NO_RETURNS, Guarded
from ..observations import players_of
from ..recipes.settings import Settings
from ..rollouts import Chooser, FunctionPolicy
from .components import AgentComponents
from .sampling import Sampler

Rule = Callable[..., Element]
MAX_LISTED = 200_000
"""With up to so many observations, the rule is asked about each at the start, and never again."""
MAX_ACTIONS, MAX_LEVELS, MAX_PAIRS, SAMPLES = 1000, 41, 4_000_000, 1000
ATTEMPTS = 100
"""A rule whose answer varies in so many calls is random, and so cannot be told from another."""


def start_from_rule(
    rule: Rule, env: Any, given: Mapping[str, Any], asked: Settings, registry: Registry | None
) -> AgentComponents:
    """Components whose greedy policy is the rule's, with `Guarded` around the estimator."""
    if given["discretizer"] is not None or given["improver"] is not None:
        raise InputError(
            "start_from=function brings its own discretizer and improver. Leave those out."
        )
    spaces = make_env(env, registry, None, asked.reset_options, asked.wrappers)
    axes, levels = Axes.of(spaces.observation_space), asked.action_levels
    levels = _fine_levels(Axes.of(spaces.action_space)) if levels is None else levels
    actions = Actions.of(spaces.action_space, levels)

    build = functools.partial((registry or default_registry()).build, "estimator")
    usual = "planning" if asked.continuing else "first-visit:recency=1"
    estimator: Any = usual if given["estimator"] is None else given["estimator"]
    if is_spec(estimator):
        estimator = build(estimator)
    if declared(estimator, "hands_over") and not axes.discrete.all():
        # It leaves the method to us. The cells will be coarse bins, in which a plan is confidently
        # wrong, whereas sampled returns are not.
        estimator = build(usual)
    if has(estimator, "kept_steps"):
        raise InputError(
            "start_from=function compares actions cell by cell, and this estimator needs features. "
            "Leave `estimator` out, or leave the function out and `compare` the two afterwards."
        )

    masked = obeys_masks(spaces) if asked.masks is None else asked.masks
    needs_mask = masked and FunctionPolicy(rule).takes_mask
    listed = (
        None if needs_mask else _list_actions(_chooser(rule, spaces, axes, actions), axes, actions)
    )
    guarded = Guarded(estimator, np.arange(actions.count) if listed is None else listed)
    discretizer = CellsByRule(rule) if listed is None else "identity"
    learners = {"discretizer": discretizer, "estimator": guarded, "improver": guarded}
    asked = attrs.evolve(asked, action_levels=levels, untried="zero")
    components = AgentComponents.of(env, learners, asked, registry)
    cells = np.arange(len(guarded.baseline))
    components.table.values[cells, guarded.baseline] = 1e-100  # Just above an untried action's 0.
    components.table.counts[cells, guarded.baseline] = NO_RETURNS
    return components


def require_same_rule(rule: Rule, components: AgentComponents) -> None:
    """Refuse a rule that acts otherwise than the one from which a loaded agent began.

    Raises:
        InputError: If it does, or if the agent began from no function.
    """
    axes, actions, cells = components.task.axes, components.actions, components.discretizer
    if isinstance(cells, CellsByRule):
        examples = ((np.array(row), np.array(legal), a) for row, legal, a in cells.examples)
    elif isinstance(guarded := components.estimator, Guarded) and axes.countable:
        examples = zip(_all_rows(axes), itertools.repeat(actions.mask(None)), guarded.baseline)
    else:
        raise InputError("It did not begin from a function. Leave start_from out.")
    choose = _chooser(rule, components.env, axes, actions)
    for row, legal, action in examples:
        answers = (choose(row, legal) for _ in range(ATTEMPTS))
        if (first := next(answers)) != action and all(other == first for other in answers):
            raise InputError(
                f"It began from another function: at {axes.unflatten(row)!r}, that gave "
                f"{actions.nth(action)!r}, and this start_from gives {actions.nth(first)!r}."
            )


def _all_rows(axes: Axes) -> Floats:
    return axes.low + np.indices(axes.shape).reshape(len(axes), -1).T


def _fine_levels(axes: Axes) -> int | Literal["all"]:
    """So many levels that the nearest is close to any quantity that the rule gives."""
    if axes.countable and axes.count <= MAX_ACTIONS:
        return "all"
    return int(np.clip(MAX_ACTIONS ** (1 / len(axes)), 3, MAX_LEVELS))


def _chooser(rule: Rule, env: object, axes: Axes, actions: Actions) -> Chooser:
    return FunctionPolicy(rule).chooser(axes, actions, players_of(env), nearest=True)


def _list_actions(choose: Chooser, axes: Axes, actions: Actions) -> Ints | None:
    """The rule's action in each cell of `identity`; None if it cannot be asked about them all."""
    if not axes.countable or axes.count > min(MAX_LISTED, MAX_PAIRS // actions.count):
        return None
    try:
        return np.array([choose(row, actions.mask(None)) for row in _all_rows(axes)])
    except InputError:  # It may know only the observations that can occur.
        return None


@attrs.define(eq=False)
class CellsByRule:
    """A discretizer with a cell for each pair of a place and the action that the rule takes there.

    So the rule is constant within a cell, and other actions are compared with it fairly. An axis
    of whole numbers, or with few values, is taken as it is, and any other is cut at its quantiles
    under the rule. Cell `slot x actions + action` has the rule's `action`; slot 0 is for places
    that have not been learned from, or for which there is no more room. A rule that takes the
    mask is asked with it, so one place may have a cell for each of the rule's answers.
    """

    rule: Rule = attrs.field(converter=functools.partial)
    """A partial, so that a checkpoint saves nothing that a callable object holds."""
    cells: int = attrs.field(init=False, default=0)
    task: Task = attrs.field(init=False, default=None)
    edges: list[Floats | None] = attrs.field(init=False, factory=list)
    slots: dict[tuple[float, ...], int] = attrs.field(init=False, factory=dict)
    used: list[int] = attrs.field(init=False, factory=list)
    """By the rule's action, the slots that have been given out."""
    examples: list[tuple[list[float], list[bool], int]] = attrs.field(init=False, factory=list)
    """An observation, its mask and the rule's action from each of the first slots."""
    choose: Chooser = attrs.field(init=False, default=None)
    takes_mask: bool = attrs.field(init=False, default=False)

    title = "start_from=function"

    def setup(self, task: Task) -> None:
        self.task, axes, actions, sample = task, task.axes, task.actions, task.sample
        assert task.action_set
        env = sample.env if isinstance(sample, Sampler) else None
        self.choose = _chooser(self.rule, env, axes, task.action_set)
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
