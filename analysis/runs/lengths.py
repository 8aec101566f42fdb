"""How long a run trains: a number of episodes, or of steps."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ...agents import Experiment, MonteCarloAgent
from ...core import InputError

Callback = Callable[[MonteCarloAgent], object]


class RunLength(NamedTuple):
    total: int
    unit: Literal["episodes", "steps"]

    @classmethod
    def of(cls, experiment: Experiment) -> "RunLength":
        if experiment.steps:
            return cls(experiment.steps, "steps")
        return cls(experiment.episodes, "episodes")

    def done(self, agent: MonteCarloAgent) -> int:
        """How far the agent has come, in this unit."""
        return agent.steps if self.unit == "steps" else agent.episodes

    def train(self, agent: MonteCarloAgent, **hooks: Any) -> None:
        """Train until `total` is reached. `hooks` are further arguments of `agent.train`."""
        agent.train(**{self.unit: self.total - self.done(agent)}, **hooks)


def length_keys(episodes: int | None, steps: int | None) -> dict[str, int]:
    """The changes to an experiment that give it this length, if one is given."""
    if episodes is not None and steps is not None:
        raise InputError("Give episodes or steps, not both.")
    return {k: v for k, v in {"episodes": episodes, "steps": steps}.items() if v is not None}
