"""`start_from=function`: an agent that acts as the user's rule does, until it knows better."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any, Literal

import attrs
import numpy as np

from ...core import Actions, Axes, Floats, InputError, Ints, Registry, default_registry
from ...core.capabilities import declared, has, obeys_masks
from ...core.registry.specs import is_spec
from ...envs import make_env
from ...plugins.estimators.guarded import NO_RETURNS, Guarded
from ...plugins.spaces import are_labels
from ..recipes.settings import Settings
from ..rollouts import Chooser, FunctionPolicy
from .components import AgentComponents
from .rule_discretizers import MAX_PAIRS, ByRule, CellsByRule, FeaturesByRule, Rule, chooser_of

MAX_LISTED = 200_000
"""With up to so many observations, the rule is asked about each at the start, and never again."""
MAX_ACTIONS, MAX_LEVELS = 1000, 41
ATTEMPTS = 100
"""A rule whose answer varies in so many calls is random, and so cannot be told from another."""


def start_from_rule(
    rule: Rule, env: Any, given: Mapping[str, Any], asked: Settings, registry: Registry | None
) -> AgentComponents:
    """Components whose greedy policy is the rule's, and which leave it only on evidence.

    An estimator of cells is put inside `Guarded`. One of features does its own guarding.
    """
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
    masked = obeys_masks(spaces) if asked.masks is None else asked.masks
    needs_mask = masked and FunctionPolicy(rule).takes_mask
    choose = chooser_of(rule, spaces, axes, actions)
    listed = None if needs_mask else _list_actions(choose, axes, actions)
    asked = attrs.evolve(asked, action_levels=levels)
    if declared(estimator, "hands_over"):  # It leaves the method to us.
        if listed is None and not (needs_mask or are_labels(axes)):
            estimator = build("least-squares")
        elif not axes.discrete.all():  # A plan on coarse cells would be confidently wrong.
            estimator = build(usual)
    if has(estimator, "kept_steps"):
        if needs_mask:
            raise InputError(
                "This estimator needs features, which cannot depend on the mask. Take "
                "`action_mask` out of the start_from function, or leave `estimator` out."
            )
        learners = {"discretizer": FeaturesByRule(rule), "estimator": estimator}
        components = AgentComponents.of(env, learners, asked, registry)
        components.table.values[-actions.count :] = np.eye(actions.count)
        components.table.counts[...] = 1.0
        return components

    guarded = Guarded(estimator, np.arange(actions.count) if listed is None else listed)
    discretizer = CellsByRule(rule) if listed is None else "identity"
    learners = {"discretizer": discretizer, "estimator": guarded, "improver": guarded}
    components = AgentComponents.of(env, learners, attrs.evolve(asked, untried="zero"), registry)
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
    if isinstance(cells, ByRule):
        examples = ((np.array(row), np.array(legal), a) for row, legal, a in cells.examples)
    elif isinstance(guarded := components.estimator, Guarded) and axes.countable:
        examples = zip(_all_rows(axes), itertools.repeat(actions.mask(None)), guarded.baseline)
    else:
        raise InputError("It did not begin from a function. Leave start_from out.")
    choose = chooser_of(rule, components.env, axes, actions)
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


def _list_actions(choose: Chooser, axes: Axes, actions: Actions) -> Ints | None:
    """The rule's action in each cell of `identity`; None if it cannot be asked about them all."""
    if not axes.countable or axes.count > min(MAX_LISTED, MAX_PAIRS // actions.count):
        return None
    try:
        return np.array([choose(row, actions.mask(None)) for row in _all_rows(axes)])
    except InputError:  # It may know only the observations that can occur.
        return None
