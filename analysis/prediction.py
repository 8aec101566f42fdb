"""Prediction: the values of a fixed policy (Sutton & Barto, sections 5.1, 5.5 and 6.1)."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ..agents import MonteCarloAgent
from ..agents.rollouts import FunctionPolicy
from ..core import (
    Actions,
    Axes,
    Bools,
    Choice,
    ComponentError,
    Element,
    Environment,
    Estimates,
    Floats,
    InputError,
    PolicyImprover,
    Registry,
    ReturnEstimator,
    Spec,
    Table,
    default_registry,
    display_name,
    duplicate,
    is_spec,
    number,
)
from ..core.capabilities import declared, has, obeys_masks, time_limit
from ..envs import EnvLike, make_env
from ..plugins import Fixed

PolicyLike = MonteCarloAgent | Callable | Mapping | ArrayLike | PolicyImprover | Spec

LONGEST_EPISODE = 100_000
"""Episodes are played past the time limit, up to so many steps."""
NEGLIGIBLE_DISCOUNT = 1e-9
"""Episodes may stop once gamma ** steps is this small: later rewards no longer count."""
TRUNCATION_HINT = 'To count the time limit as the end, pass truncation="terminal".'


@attrs.frozen(eq=False)
class Prediction:
    """What `predict` returns. The estimates follow the agent: `agent.train(n)` refines them."""

    agent: MonteCarloAgent
    whole_episodes: bool = False
    """Whether the values are undiscounted returns of whole episodes, so none may be truncated."""

    @property
    def v(self) -> Estimates:
        """The state values, by cell."""
        return self._estimates()[0]

    @property
    def q(self) -> Estimates:
        """The action values, by cell and action."""
        return self._estimates()[1]

    def value(self, observation: Element) -> float:
        """Look up the estimated value of a state.

        Args:
            observation: an element of the observation space.

        Returns:
            The value. Until the observation has been learned from it is NaN, or `untried` if that
            was given as a number.

        Raises:
            InputError: if whole episodes are needed, and one was truncated.
        """
        return float(self.v.values[self.agent.cell(observation)])

    def standard_error(self, observation: Element) -> float:
        """Look up the standard error of `value(observation)`.

        Args:
            observation: an element of the observation space.

        Returns:
            The standard error; NaN unless the value is a plain mean of independent returns.

        Raises:
            InputError: if whole episodes are needed, and one was truncated.
        """
        return float(self.v.standard_errors[self.agent.cell(observation)])

    def check_not_truncated(self) -> None:
        """Raise InputError if whole episodes are needed, and one was cut short."""
        history = self.agent.history
        if self.whole_episodes and (cut := history.truncated).any():
            raise InputError(
                f"Episode {cut.argmax():,} was cut short after {history.lengths[cut.argmax()]:,} "
                f"steps, so its return is not known. {TRUNCATION_HINT} Or give gamma below 1."
            )

    def _estimates(self) -> tuple[Estimates, Estimates]:
        self.check_not_truncated()
        agent, estimator = self.agent, self.agent.estimator
        if has(estimator, "estimates"):
            v, q = estimator.estimates(agent.table)
        else:
            v, q = _estimates_from_q(agent)
        if not isinstance(initial := agent.settings.untried, str):
            v.values[v.counts == 0] = initial
        # The errors hold only if every return comes from one distribution.
        bootstrapped = agent.settings.truncation == "bootstrap" and agent.history.truncated.any()
        if bootstrapped or not declared(agent.target or agent.improver, "unchanging"):
            v, q = (attrs.evolve(x, standard_errors=np.full_like(x.values, np.nan)) for x in (v, q))
        return v, q


def predict(
    env: EnvLike,
    policy: PolicyLike,
    episodes: int,
    *,
    behaviour: PolicyLike | None = None,
    estimator: ReturnEstimator | Spec = "ordinary",
    gamma: float = 1.0,
    registry: Registry | None = None,
    **settings: Any,
) -> Prediction:
    """Estimate V and Q of a fixed policy, from its own episodes or from those of another.

    Episodes are played past the time limit, unless `max_steps` or `truncation` is given.

    Args:
        env: as for `MonteCarloAgent`.
        policy: an agent; a function or a dictionary from observations to actions or
            probabilities; an array by cell, as `Fixed` takes it; or an improver.
        episodes: how many to play.
        behaviour: the policy that plays them, in any of those forms. By default, `policy`.
        estimator: with `behaviour`, it must have a `target` option. Without `behaviour`,
            "ordinary", "weighted" and "per-decision" are each the plain first-visit mean, and
            "td" is TD(0).
        gamma: the discount.
        registry: where names are looked up.
        **settings: further arguments of the agent.

    Returns:
        The estimates, and the agent that holds them.

    Raises:
        InputError: if the cells are not fixed, a policy does not fit the spaces, or at gamma 1 an
            episode does not end.
    """
    registry, gamma = registry or default_registry(), number("gamma", gamma, 0, 1)
    wrappers, reset_options = settings.get("wrappers"), settings.get("reset_options")
    environment = make_env(env, registry, None, reset_options, wrappers)
    if "discretizer" not in settings:
        if not Axes.of(environment.observation_space).countable:
            raise InputError("Prediction on continuous observations needs a fixed `discretizer`.")
        settings["discretizer"] = "identity"
    if settings.get("action_levels") is None:  # Skip the search for a grid of actions.
        is_agent = isinstance(policy, MonteCarloAgent)
        settings["action_levels"] = policy.settings.action_levels if is_agent else "all"
    default_truncation = settings.get("truncation") is None
    if limit_raised := default_truncation and settings.get("max_steps") is None:
        settings["max_steps"] = _raised_limit(time_limit(environment) or 1000, gamma)
    target = improver = _as_improver(policy, environment, settings, registry, strict=True)
    if behaviour is not None:
        improver = _as_improver(behaviour, environment, settings, registry, strict=False)
    estimator = _with_target(estimator, target, behaviour is not None, registry)
    parts: dict[str, Any] = {"estimator": estimator, "improver": improver}
    agent = MonteCarloAgent(env, gamma=gamma, registry=registry, **parts, **settings)
    prediction = Prediction(agent, whole_episodes=default_truncation and gamma == 1)
    try:
        agent.train(episodes, progress=_checker(prediction))
    except ComponentError as error:
        if limit_raised and time_limit(environment):
            error.add_note(f"Episodes were played past the time limit. {TRUNCATION_HINT}")
        raise
    return prediction


def _raised_limit(limit: int, gamma: float) -> int:
    """A step limit so far past the environment's that the rewards beyond it no longer count."""
    if gamma == 1:
        return max(limit, LONGEST_EPISODE)
    fading = math.log(NEGLIGIBLE_DISCOUNT) / math.log(max(gamma, NEGLIGIBLE_DISCOUNT))
    return max(limit, min(limit + round(fading), LONGEST_EPISODE))


def _with_target(given: Any, target: PolicyImprover, off_policy: bool, registry: Registry) -> Any:
    """A new estimator, from a spec or an object, with `target` as its target policy."""
    estimator = registry.build("estimator", given) if is_spec(given) else duplicate(given)
    if hasattr(estimator, "target"):
        object.__setattr__(estimator, "target", duplicate(target))
    elif off_policy:
        raise InputError(
            f"The estimator {display_name(estimator)} has no `target`, so it cannot learn from "
            "another policy's episodes. Use 'ordinary', 'weighted' or 'per-decision'."
        )
    return estimator


@attrs.frozen
class _FunctionImprover:
    """An improver that calls a function at each step, as the action mask is known only then."""

    policy: FunctionPolicy
    axes: Axes
    actions: Actions

    unchanging = True

    def probabilities(self, choice: Choice, out: Floats) -> None:
        out[:] = self.distribution(self.axes.unflatten(choice.observation), choice.mask)

    def distribution(self, observation: Element, legal: Bools) -> Floats:
        return self.actions.distribution(self.policy.ask(observation, self.actions.as_mask(legal)))

    def __deepcopy__(self, memo: object) -> "_FunctionImprover":
        return self


def _as_improver(
    given: Any, env: Environment, settings: dict[str, Any], registry: Registry, strict: bool
) -> PolicyImprover:
    given = given.act if isinstance(given, MonteCarloAgent) else given
    if isinstance(given, str) or (isinstance(given, Mapping) and "name" in given):
        return registry.build("improver", given)
    if isinstance(given, Mapping):  # From observations to actions.
        given = functools.partial(_look_up, given)
    if hasattr(given, "probabilities"):
        return given
    if not callable(given):
        return Fixed(given, strict)
    if settings["discretizer"] != "identity":
        raise InputError("With a discretizer, give the policy as an array by cell.")
    axes = Axes.of(env.observation_space)
    actions = Actions.of(env.action_space, settings["action_levels"])
    masked = obeys_masks(env) if settings.get("masks") is None else settings["masks"]
    improver = _FunctionImprover(FunctionPolicy(given), axes, actions)
    if masked and improver.policy.takes_mask:
        return improver
    rows = Table.zeros(axes.count, actions.count).values  # It refuses a space that is too large.
    for cell in range(axes.count):
        rows[cell] = improver.distribution(axes.nth(cell), np.ones(actions.count, bool))
    return Fixed(rows, strict)


def _look_up(policy: Mapping[Any, Any], observation: Element) -> Any:
    key = tuple(observation.tolist()) if isinstance(observation, np.ndarray) else observation
    try:
        return policy[key]
    except (KeyError, TypeError):
        raise InputError(f"The policy has no entry for the observation {key!r}.") from None


def _checker(prediction: Prediction) -> Callable[[MonteCarloAgent], None]:
    """A function for training to call, which refuses a truncated episode and cells that change."""
    refusal = "Prediction needs single cells that stay as they are: 'uniform' or 'quantile'."
    agent = prediction.agent
    if agent.task.overlap > 1:
        raise InputError(refusal)
    probes = agent.task.sample(100) if has(agent.discretizer, "refine") else ()
    cells = [agent.cell_of_row(row) for row in probes]

    def check(agent: MonteCarloAgent) -> None:
        prediction.check_not_truncated()
        if cells != [agent.cell_of_row(row) for row in probes]:
            raise InputError(refusal)

    return check


def _estimates_from_q(agent: MonteCarloAgent) -> tuple[Estimates, Estimates]:
    """V and Q from an estimator that keeps only Q.

    V weighs each action by the target policy or, without one, by how often it was taken.
    """
    table, counts = agent.table, agent.table.counts
    shares = counts if agent.target is None else getattr(agent.target, "rows", np.nan)
    shares = np.broadcast_to(shares, counts.shape)
    with np.errstate(invalid="ignore"):
        q = np.where(counts > 0, table.values, np.nan)
        v = np.where(shares == 0, 0, shares * q).sum(axis=1) / shares.sum(axis=1)
    return _without_errors(v, counts.sum(axis=1)), _without_errors(q, counts.copy())


def _without_errors(values: Floats, counts: Floats) -> Estimates:
    return Estimates(values, counts, np.full_like(values, np.nan), np.full_like(values, np.nan))
