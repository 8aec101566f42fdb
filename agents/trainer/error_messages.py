"""Fills in the blanks of what a guard said, which compiled code cannot do."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core import ComponentError
from ...core.components import display_name, is_compilable
from ..compiler.layout import is_built_in
from ..control.loop import Loop
from .components import AgentComponents


def facts_of(parts: AgentComponents, loop: Loop) -> dict[str, Any]:
    """What the blanks stand for, at the step where the loop stopped."""
    trace, learner, t = loop.trace, loop.learner, loop.trace.step[0]
    playing = trace.length[0] == 0
    facts = {
        "env": parts.env,
        "discretizer": parts.discretizer,
        "estimator": parts.estimator,
        "improver": parts.improver,
        "target_improver": parts.target,
        "observation": loop.actor.observation if playing else trace.observations[t],
        "reward": trace.rewards[t],
        "last_cell": str(parts.task.cells - 1),
    }
    for name, policy in {"behaviour": learner.behaviour, "target": learner.target}.items():
        facts[name] = policy.chances[0 if policy.every_step else policy.slots[trace.cells[t]]]
    asked = (
        (loop.policy, parts.improver),
        (learner.behaviour, parts.improver),
        (learner.target, parts.target),
    )
    for policy, improver in asked:
        if policy.refused[0]:
            facts |= {"asked": improver, "answer": policy.answer}
            policy.refused[0] = False
    return facts


def explain(error: Exception, facts: dict[str, Any], where: str) -> Exception:
    """The error to raise for one that came out of the loop."""
    if not isinstance(error, ComponentError):
        error.add_note(where)
        return error

    def fill(blank: re.Match[str]) -> str:
        fact = facts.get(blank[1], blank[0])
        if isinstance(fact, np.ndarray | np.generic):
            return np.array2string(np.asarray(fact), separator=", ", threshold=20)
        return fact if isinstance(fact, str) else display_name(fact)

    return ComponentError(re.sub(r"{(\w+)}", fill, str(error)) + f" {where}")


def name_suspects(error: Exception, components: Iterable[Any]) -> None:
    """Compiled code has no traceback, so say whose code was compiled."""
    names = {display_name(c) for c in components if is_compilable(c) and not is_built_in(type(c))}
    if names and not isinstance(error, ComponentError):
        error.add_note(
            f"The compiled code includes {' and '.join(sorted(names))}. "
            'Run with the engine "python" to see the line.'
        )
