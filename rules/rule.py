"""A rule: a small policy that prints as what it runs, and knows how well it plays."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ..agents import read_legal
from ..agents.rollouts import FunctionPolicy
from ..core import Element, InputError, Mask
from ..support.outputs import MODULE
from ..support.text import printable
from .comparison import Comparison
from .exporting import tree_source
from .function_source import function_source
from .intervals import Score
from .policies import Act, act_of
from .printing import Printer, source_of, worked
from .saving import read_rule, write_rule
from .spaces import Spaces
from .tree import Tree, count_leaves


@attrs.frozen(eq=False, repr=False)
class Rule:
    """What `find_rule` and `fit_rule` return. `act` gives its action, and so does calling it.

    Attributes:
        body: the tree that was found, or the user's function with the fitted values.
        spaces: the observations and actions that it was made for.
        score: its mean on seeds that played no part in the search, with a 95% interval.
        steps: how many the search and the score took in the environment.
        against_teacher: its comparison with the teacher on those seeds, if it was given one.
        interrupted: whether Ctrl-C ended the search early.
        problem: the name of the environment that it was made for.
        examples: a few flattened observations that it met there.
    """

    body: Tree | FunctionPolicy
    spaces: Spaces
    score: Score
    steps: int
    against_teacher: Comparison | None = None
    interrupted: bool = False
    problem: str = ""
    examples: Sequence[Sequence[float]] = ()

    def act(self, observation: Element, action_mask: Mask = None) -> Element:
        """The rule's action, ready for `env.step`.

        Args:
            observation: as the environment gives it.
            action_mask: the legal actions. By default, the observation's "action_mask", if it has
                one. Where a found rule's action is not legal, it takes the nearest that is.

        Raises:
            InputError: if the observation or the mask has another form, or no action is legal.
            ComponentError: if a fitted function raises or gives an illegal action.
        """
        spaces, legal = self.spaces, None
        if self.leaves and not np.isfinite(spaces.observation.flatten(observation)).all():
            raise InputError(f"An observation must be finite, not {observation!r}.")
        if action_mask is not None or spaces.masked:
            legal = read_legal(spaces.numbered, observation, action_mask, spaces.masked)
        return self._act(observation, legal)

    __call__ = act

    @functools.cached_property
    def leaves(self) -> int | None:
        """How many a found rule has. None for a fitted one."""
        return None if isinstance(self.body, FunctionPolicy) else count_leaves(self.body)

    @property
    def parameters(self) -> dict[str, float]:
        """The values of a fitted rule. Empty for a found one."""
        return dict(self.body.parameters) if isinstance(self.body, FunctionPolicy) else {}

    @property
    def text(self) -> str:
        """The lines that run, in the user's own names. `str(rule)` adds the score."""
        if isinstance(self.body, FunctionPolicy):
            return f"action = {printable(self.body.call)}"
        inputs = [printable(name) for name in self.spaces.axis_names]
        outputs = [printable(name) for name in self.spaces.action_axis_names]
        return "\n".join(Printer(self.spaces, inputs, outputs).lines(self.body))

    @property
    def source(self) -> str:
        """`text` and, before it, the lines of a fitted rule's function, if they are known."""
        return "\n\n".join(filter(None, [source_of(self.body), self.text]))

    def explain(self, observation: Element) -> list[str]:
        """Work a found rule through by hand, with an observation's numbers in place of its names.

        Args:
            observation: as the environment gives it.

        Returns:
            Each test and formula that is reached, with its result. A fitted rule has none.

        Raises:
            InputError: if the observation has another form.
        """
        row = self.spaces.observation.flatten(observation)
        return [] if isinstance(self.body, FunctionPolicy) else worked(self.body, self.spaces, row)

    def save(self, path: str | Path) -> None:
        """Write the rule and its figures as JSON. Of a fitted rule it keeps no code.

        Args:
            path: by custom, a name that ends in .json, by which `compare` knows a rule.
        """
        write_rule(path, self)

    @classmethod
    def load(cls, path: str | Path, function: Callable[..., Element] | None = None) -> "Rule":
        """Read a saved rule. It runs no code from the file.

        Args:
            path: what `save` wrote.
            function: for a fitted rule, the function that was fitted.

        Raises:
            InputError: if the file is no rule, or a fitted rule's function is not given.
        """
        return cls(**read_rule(path, function))

    def export(self, path: str | Path) -> None:
        """Write a Python module whose `act(observation)` is the rule.

        A found rule's needs only the standard library, and gives a list in place of an array.
        A fitted rule's holds the source of the function, and of what that refers to.

        Args:
            path: a name that ends in .py.

        Raises:
            InputError: if the name is another, a file that is no exported policy would be
                replaced, or a fitted function's source cannot be written.
        """
        if isinstance(self.body, FunctionPolicy):
            source = function_source(self.body, self.spaces)
        else:
            source = tree_source(self.body, self.spaces)
        head = f'"""A rule from montecontrol. It scores {self.score}."""'
        MODULE.write_text(path, f"{head}\n\n\n{source}")

    def as_dict(self) -> dict[str, Any]:
        """The text and the figures as plain data, for JSON."""
        return {
            "text": self.text,
            "leaves": self.leaves,
            "parameters": self.parameters,
            "score": attrs.asdict(self.score),
            "against_teacher": self.against_teacher and self.against_teacher.as_dict(),
            "steps": self.steps,
            "interrupted": self.interrupted,
        }

    def __str__(self) -> str:
        notes = [f"Scores {self.score} on fresh seeds."]
        if self.against_teacher:
            notes.append(str(self.against_teacher))
        if self.interrupted:
            notes.append("The search was interrupted, so a better or smaller rule may exist.")
        return "\n".join([self.text, *(f"# {note}" for note in notes)])

    __repr__ = __str__

    @functools.cached_property
    def _act(self) -> Act:
        return act_of(self.body, None, self.spaces)
