"""Refuses, by name, components that do not suit each other or the task."""

from ...core import InputError, PolicyImprover, ReturnEstimator, Task
from ...core.capabilities import declared, supports, target_of, update_interval
from ...core.components import display_name
from ..recipes.settings import Settings


def check_compatible(
    task: Task, settings: Settings, estimator: ReturnEstimator, improver: PolicyImprover
) -> None:
    """Raise an `InputError` that names the cause, unless they can learn the task together."""
    name, discretizer = display_name(estimator), task.discretizer
    if target_of(estimator) is not None and declared(improver, "on_policy_only"):
        raise InputError(
            f"The improver {display_name(improver)} cannot cover the target policy of the "
            f"off-policy estimator {name}. Use 'epsilon-greedy' or 'softmax'."
        )
    if task.overlap > 1 and not declared(estimator, "several_cells"):
        raise InputError(
            f"The discretizer {display_name(discretizer)} puts an observation in {task.overlap} "
            f"cells, and the estimator {name} works with single cells. Use 'adaptive' or "
            "'uniform'; or, if it goes only through table.read and table.write, give it "
            "`several_cells = True`."
        )
    if task.linear and not declared(estimator, "takes_features"):
        raise InputError(
            f"The discretizer {display_name(discretizer)} gives features, and the estimator {name} "
            "works with cells. Use 'least-squares'; or, if it goes only through table.read_at and "
            "table.move_at, give it `takes_features = True`."
        )
    if task.linear and settings.initial_value:
        raise InputError(
            f"The discretizer {display_name(discretizer)} gives features, whose weights all start "
            "at 0. Leave `untried` out."
        )
    if not supports(estimator, (kind := task.kind).name):
        raise InputError(
            f'The estimator {name} {kind.needs}, give it `supports = ("{kind.name}",)`.'
        )
    if settings.truncation == "discard" and update_interval(estimator):
        raise InputError(
            f"The estimator {name} learns during an episode, so it cannot discard one that is cut "
            'short. Use truncation="bootstrap" or "terminal".'
        )
