"""Monte Carlo prediction: the values of a fixed policy (Sutton & Barto, sections 5.1 and 5.5)."""

from typing import Any

import attrs
import numpy as np

from ..agents import MonteCarloAgent
from ..core import Axes, InputError, Registry, Table, default_registry
from ..core.actions import Actions
from ..core.arrays import Floats
from ..core.kinds import is_a
from ..core.registry.specs import is_spec, parse_spec
from ..core.table import check_table_size
from ..core.validation import one_of
from ..envs import make_env
from ..plugins import Fixed
from ..plugins.estimators.importance import Moments


@attrs.frozen(eq=False)
class Estimates:
    values: Floats
    """NaN where there has been no return."""
    counts: Floats
    standard_errors: Floats
    """NaN where there is no valid one."""
    effective_sample_sizes: Floats


@attrs.frozen(eq=False)
class Prediction:
    """A live view: `prediction.agent.train(n)` improves it."""

    agent: MonteCarloAgent

    @property
    def v(self) -> Estimates:
        """By cell."""
        estimator = self.agent.estimator
        columns = self._estimates(estimator.states, estimator.state_moments)
        return Estimates(*(column[:, 0] for column in attrs.astuple(columns, recurse=False)))

    @property
    def q(self) -> Estimates:
        """By cell and action."""
        return self._estimates(self.agent.table, self.agent.estimator.pair_moments)

    def value(self, observation: Any) -> float:
        return float(self.v.values[self.agent.cell(observation)])

    def standard_error(self, observation: Any) -> float:
        return float(self.v.standard_errors[self.agent.cell(observation)])

    def _estimates(self, table: Table, moments: Moments) -> Estimates:
        agent = self.agent
        # Only a plain mean of independent terms, all of one distribution, has the usual error.
        valid = not (
            agent.estimator.weighted
            or agent.estimator.every_visit
            or not isinstance(agent.target, Fixed)
            or (agent.settings.truncation == "bootstrap" and agent.history.truncated.any())
        )
        return Estimates(
            np.where(table.counts > 0, table.values, np.nan),
            table.counts.copy(),
            np.where(valid, moments.standard_errors(table.counts), np.nan),
            moments.effective_sample_size,
        )


def predict(
    env: Any,
    policy: Any,
    episodes: int,
    *,
    behaviour: Any = None,
    estimator: str = "ordinary",
    gamma: float = 1.0,
    registry: Registry | None = None,
    **settings: Any,
) -> Prediction:
    """Estimate V and Q of `policy`, from its own episodes or from those of `behaviour`.

    A policy is a function from an observation to an action's number or to probabilities, an
    array as `Fixed` takes it, or an improver. `estimator` is a spec of "ordinary", "weighted" or
    "per-decision"; on a policy's own episodes each is the plain first-visit mean. `settings` are
    further arguments of the agent.
    """
    registry = registry or default_registry()
    name, options = parse_spec(estimator)
    one_of("estimator for prediction", name, ("ordinary", "weighted", "per-decision"))
    made = make_env(env, registry, settings.get("max_steps"))
    if "discretizer" not in settings:
        if not Axes.of(made.observation_space).countable:
            raise InputError("Prediction on continuous observations needs a fixed `discretizer`.")
        settings["discretizer"] = "identity"

    def improver(given: Any) -> Any:
        if is_spec(given):
            return registry.build("improver", given)
        if is_a("improver", given):
            return given
        if callable(given):
            if settings["discretizer"] != "identity":
                raise InputError("With a discretizer, give the policy as an array by cell.")
            return Fixed(_tabulate(given, made))
        return Fixed(given)

    target = improver(policy)
    agent = MonteCarloAgent(
        env if is_spec(env) else made,
        estimator={"name": name, **options, "target": target},
        improver=target if behaviour is None else improver(behaviour),
        gamma=gamma,
        registry=registry,
        **settings,
    )
    if hasattr(agent.discretizer, "boxes"):
        raise InputError("Prediction needs cells that stay as they are: 'uniform' or 'quantile'.")
    agent.train(episodes)
    return Prediction(agent)


def _tabulate(policy: Any, env: Any) -> Any:
    axes, actions = Axes.of(env.observation_space), Actions.of(env.action_space).count
    check_table_size(axes.count, actions)
    answers = (policy(axes.nth(cell)) for cell in range(axes.count))
    return [a if np.ndim(a) else (np.arange(actions) == a) * 1.0 for a in answers]
