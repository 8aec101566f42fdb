"""What the loop's guards say. Compiled code cannot format text, so the blanks are filled here."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core import ComponentError
from ...core.components import is_compilable, title
from .compiler.layout import is_built_in

BAD_OBSERVATION = "The environment {env} gave an observation that is not finite: {observation}."
BAD_REWARD = "The environment {env} gave a reward that is not finite: {reward}."
NO_ACTION = "The environment {env} allows no action, though the episode has not ended."
ILLEGAL_OPENING = "The environment {env} does not allow the opening action."
BAD_CELL = (
    "The discretizer {discretizer} has no cell from 0 to {last_cell} for {observation}. "
    "Either it is out of range, or the observation is outside its space."
)
BAD_BEHAVIOUR = (
    "The improver {improver} gave the probabilities {behaviour}. They must be non-negative, "
    "sum to 1, and be 0 on masked actions; and be written into `out`, not returned."
)
BAD_TARGET = (
    "The target improver {target_improver} gave the probabilities {target}. They must be "
    "non-negative, sum to 1, and be 0 on masked actions."
)
NO_COVERAGE = (
    "The behaviour policy {improver} gave {behaviour}, which does not cover the target policy "
    "{target_improver}'s {target}. Off-policy learning needs a chance of every action that the "
    "target may take: keep epsilon above 0."
)
BAD_UPDATE = "The estimator {estimator} made a value, count or weight that is not finite."


def explain(error: Exception, facts: dict[str, Any], where: str) -> Exception:
    """The error to raise for one that came out of the loop."""
    if not isinstance(error, ComponentError):
        error.add_note(where)
        return error

    def fill(blank: re.Match[str]) -> str:
        fact = facts.get(blank[1], blank[0])
        if isinstance(fact, np.ndarray | np.generic):
            return np.array2string(np.asarray(fact), separator=", ", threshold=20)
        return fact if isinstance(fact, str) else title(fact)

    return ComponentError(re.sub(r"{(\w+)}", fill, str(error)) + f" {where}")


def name_suspects(error: Exception, components: Iterable[Any]) -> None:
    """Compiled code has no traceback, so say whose code was compiled."""
    names = {title(c) for c in components if is_compilable(c) and not is_built_in(type(c))}
    if names and not isinstance(error, ComponentError):
        error.add_note(
            f"The compiled code includes {' and '.join(sorted(names))}. "
            'Run with the engine "python" to see the line.'
        )
