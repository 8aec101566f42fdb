"""Fills in the blanks of the loop's error messages, which compiled code cannot do."""

import re
from collections.abc import Mapping

import numpy as np

from ...core import ComponentError
from ...core.components import display_name, is_compilable, is_strict
from ..control import messages
from ..control.loop import Loop
from .components import AgentComponents
from .engine import nested


def explain_loop_error(error: Exception, components: AgentComponents, loop: Loop) -> None:
    """Complete an error that came out of the loop, before its update is taken back."""
    buffer, learner = loop.buffer, loop.learner
    behaviour, target = learner.target.behaviour, learner.target.policy
    t = _first_invalid_step(loop) if str(error) == messages.BAD_UPDATE else int(buffer.step[0])
    playing = loop.plays and not (loop.learns and learner.update_is_due(buffer))
    facts = components.learners | {
        "env": components.env,
        "target_improver": components.target,
        "observation": loop.actor.observation if playing else buffer.observations[t],
        "reward": buffer.rewards[t],
        "last_cell": str(components.task.cells - 1),
    }
    for name, policy in {"behaviour": behaviour, "target": target}.items():
        slot = 0 if policy.every_step else policy.slot_of_cell[buffer.cells[t]]
        facts[name] = policy.probabilities[slot]
    for policy in (loop.policy, behaviour, target):
        if policy.answer_refused[0]:
            asked = components.improver if policy in (loop.policy, behaviour) else components.target
            facts |= {"asked": asked, "answer": policy.answer}
            policy.answer_refused[0] = False
    explain(error, facts, f"Stopped in episode {buffer.number[0]}, step {t}.")


def explain(error: Exception, facts: Mapping[str, object], where: str) -> None:
    """Fill each `{blank}` of a `ComponentError` from `facts`, and add `where` to any error."""

    def fill(blank: re.Match[str]) -> str:
        fact = facts.get(blank[1], blank[0])
        if isinstance(fact, np.ndarray | np.generic):
            return np.array2string(np.asarray(fact), separator=", ", threshold=20)
        return fact if isinstance(fact, str) else display_name(fact)

    if isinstance(error, ComponentError):
        error.args = (re.sub(r"{(\w+)}", fill, str(error)) + f" {where}",)
    else:
        error.add_note(where)


def name_compiled_plugins(error: Exception, components: AgentComponents) -> None:
    """Compiled code has no traceback, so add a note on whose code was compiled."""
    parts = nested(components.env, *components.learners.values())
    names = {display_name(c) for c in parts if is_compilable(c) and not is_strict(type(c))}
    if names and not isinstance(error, ComponentError):
        error.add_note(
            f"The compiled code includes {' and '.join(sorted(names))}. "
            'Run with the engine "python" to see the line.'
        )


def _first_invalid_step(loop: Loop) -> int:
    """The first new step whose pair the update has spoilt; or else the latest step."""
    buffer, table = loop.buffer, loop.learner.table
    for t in range(buffer.learned[0], buffer.length[0]):
        for cell in buffer.places[t]:
            if not (table.is_valid(cell, buffer.actions[t]) and table.columns.is_valid(cell)):
                return t
    return int(buffer.step[0])
