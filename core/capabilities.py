"""The optional methods and attributes that a component may have beyond its protocol.

Most plugins need at most `setup`. A component has a capability by having its members, which
`implements(component, Capability)` tests. `CAPABILITIES` and `ATTRIBUTES` list them by kind, so
that the conformance kit can catch a misspelt name.
"""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, Protocol, TypeGuard, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .actions import Actions
from .arrays import Bools, Floats, Ints
from .components import attributes
from .grid import Grid
from .kinds import is_a
from .model import Model
from .protocols import Environment, PolicyImprover, ReturnEstimator
from .records import Choice, Episode, Estimates, Task
from .spaces import Axes
from .table import Table
from .validation import integer

T = TypeVar("T")


class SetsUp(Protocol):
    def setup(self, task: Task, /) -> None:
        """Allocate what it needs. Called once, on the agent's own copy, and never compiled."""
        ...


class Reports(Protocol):
    def report(self, table: Table, /) -> list[str]:
        """Lines for the summary."""
        ...


class StartsAnywhere(Protocol):
    def reset_anywhere(self, observation: Floats, rng: Generator, /) -> None:
        """Start in a random state, for exploring starts."""
        ...


class StartsAt(Protocol):
    def reset_to(self, observation: Floats, rng: Generator, /) -> None:
        """Start in the state that `observation` shows."""
        ...


class HasMasks(Protocol):
    def legal_actions(self, observation: Floats, mask: Bools, /) -> None:
        """Clear the actions that are not legal now, in a mask of all true."""
        ...


class HasModel(Protocol):
    def model(self) -> Model | None:
        """Its dynamics, if they are known."""
        ...


class TakesLevels(Protocol):
    def use_levels(self, actions: Actions, /) -> None:
        """Learn what each action's number means, in a space with continuous axes."""
        ...


class Freezes(Protocol):
    def freeze(self) -> None:
        """Stop adapting, as running statistics do. Called on the copy that is evaluated."""
        ...


class Closes(Protocol):
    def close(self) -> None:
        """Let go of windows, files and processes."""
        ...


class Overlaps(Protocol):
    """A discretizer that puts each observation in several cells at once."""

    @property
    def overlap(self) -> int:
        """In how many. Read once, after `setup`."""
        ...

    def cells_of(self, observation: Floats, out: Ints, /) -> None:
        """Fill `out` with that many different cells. The first is what `cell` gives."""
        ...


class Admits(Protocol):
    def admit(self, observation: Floats, /) -> None:
        """Give the observation a cell of its own. Called before it is learned from."""
        ...


class Refines(Protocol):
    def refine(self, table: Table, episode: Episode, /) -> None:
        """After an update, perhaps give part of a cell a new number, with `table.split`."""
        ...


class HasDefaults(Protocol):
    def defaults(self, axes: Axes, /) -> Mapping[str, str | Mapping[str, Any]]:
        """Specs of the "discretizer" and "improver" that suit this estimator on such a space."""
        ...


class Predicts(Protocol):
    def estimates(self, table: Table, /) -> tuple[Estimates, Estimates]:
        """V and Q for `predict`, with the errors that they have if episodes are independent."""
        ...


class ReservesMemory(Protocol):
    def reserve(self, steps: int, /) -> None:
        """Grow its arrays, so that they have room for so many more steps. Never compiled."""
        ...


class KnowsConfidence(Protocol):
    def confidence(self, table: Table, cells: Ints, /) -> Floats:
        """For each cell, the probability that its greedy action is optimal; NaN if too little is
        known. The policy table's verdicts then rest on this."""
        ...


class StoredEpisode(NamedTuple):
    """T steps, with flat observations and numbered actions. `masks` has T + 1 rows too."""

    observations: Floats
    actions: Ints
    rewards: Floats
    masks: Bools
    terminated: bool


class ChangesMethod(Protocol):
    """An estimator that may hand over to another, as `auto` does. None of this is compiled."""

    def next_review(self) -> int:
        """It is reviewed at the end of the first episode that reaches so many steps."""
        ...

    def review(self, table: Table, steps: int, /) -> ReturnEstimator | None:
        """The estimator that is to take over, with its own defaults; or None to go on."""
        ...

    def stored_episodes(self) -> Iterable[StoredEpisode]:
        """What the new estimator is to learn from first."""
        ...


class BeginsEpisodes(Protocol):
    def begin_episode(self, number: int, rng: Generator, /) -> None:
        """Decide something for the whole episode."""
        ...


class TellsExploration(Protocol):
    def exploration(self, choice: Choice, /) -> float:
        """Its epsilon or the like, for the learning curve."""
        ...


class HasMarginal(Protocol):
    def marginal(self, choice: Choice, out: Floats, /) -> None:
        """If it draws at random for the episode, its probabilities before that draw."""
        ...


class HasLayout(Protocol):
    def grid_layout(self) -> Grid | None:
        """How its states lie on a grid, if they do."""
        ...


class DescribesStates(Protocol):
    def describe_state(self, state: int, /) -> Mapping[str, int | str] | None:
        """What a state of a Discrete space stands for, such as {"row": 2}, for reports."""
        ...


class HasRoutes(Protocol):
    def floor_plan(self) -> NDArray[np.str_]:
        """A picture's background, in the symbols of `Grid.cells`, with row 0 on top."""
        ...

    def route(self, observations: Floats, /) -> Floats:
        """An episode as (row, column) points on that plan, with a row of NaN at each jump."""
        ...


class RendersOnACopy(Protocol):
    def for_rendering(self) -> Environment:
        """A copy that can `render`, to be reset, stepped and closed in place of this one."""
        ...


class Renders(Protocol):
    def render(self, observation: Floats, /) -> NDArray[np.uint8] | None:
        """A picture of the current state, as height x width x 3."""
        ...


class FormatsPolicy(Protocol):
    def format_policy(self, actions: Ints, /) -> str | None:
        """A policy, one action for each state of the model, as text."""
        ...


class HasRanges(Protocol):
    """A discretizer that puts an observation in one cell, and can say what each cell holds."""

    def ranges(self, cells: Ints, /) -> Floats:
        """For each of these visited cells and each axis, a (low, high).

        The cell holds `low <= x < high`, infinite where it is open, or one value alone where
        `low == high`. A cell that no ranges describe is all NaN.
        """
        ...


class HasLandmarks(Protocol):
    """A discretizer whose cells overlap, or are not boxes. Its policy is listed at points."""

    def landmarks(self, table: Table, /) -> Floats:
        """Observations, one a row, spread over the places that the agent has visited."""
        ...


class HasSource(Protocol):
    """A discretizer that can write its lookup down, for an exported policy."""

    def source(self) -> str:
        """Python that needs only the standard library, and holds its own data.

        It defines `cell(x)` or, if cells overlap, `cells_of(x)`, which returns a list. `x` is a
        flattened observation, as a list of finite floats. The answer is exactly the
        discretizer's own, in the same order. The names that the rest of the module uses are
        `act`, `flatten`, `legal`, `numbers`, `values_at` and those that start with `POLICY_`.
        """
        ...


_SHARED = (SetsUp, Reports)
CAPABILITIES: dict[str, tuple[type, ...]] = {
    "environment": (
        *(StartsAnywhere, StartsAt, HasMasks, HasModel, TakesLevels),
        *(Renders, RendersOnACopy, FormatsPolicy, HasLayout, HasRoutes, Freezes, Closes),
        DescribesStates,
    ),
    "discretizer": (*_SHARED, Overlaps, Admits, Refines, HasRanges, HasLandmarks, HasSource),
    "estimator": (*_SHARED, HasDefaults, Predicts, ReservesMemory, KnowsConfidence, ChangesMethod),
    "improver": (*_SHARED, BeginsEpisodes, TellsExploration, HasMarginal),
    "schedule": (SetsUp,),
}


@functools.cache
def members(ability: type) -> tuple[str, ...]:
    return tuple(name for name in vars(ability) if not name.startswith("_"))


def implements(component: object, ability: type[T]) -> TypeGuard[T]:
    """It asks the object itself, so an adapter can have an ability only at times."""
    return all(getattr(component, name, None) is not None for name in members(ability))


def set_up(component: T, task: Task, done: set[int] | None = None) -> T:
    """Call `setup` on the component's schedules, on itself and on its target, each once."""
    done = set() if done is None else done
    if id(component) not in done:
        done.add(id(component))
        for held in attributes(component).values():
            if is_a("schedule", held):
                set_up(held, task, done)
        if implements(component, SetsUp):
            component.setup(task)
        if is_a("estimator", component) and (target := target_of(component)) is not None:
            set_up(target, task, done)
    return component


def time_limit(env: object) -> int | None:
    """`max_steps`: an environment's time limit, which the agent applies."""
    return getattr(env, "max_steps", None)


def keeps_time(env: object) -> bool:
    """`keeps_time`: it truncates by itself, so its limit can be shortened but not lengthened."""
    return bool(getattr(env, "keeps_time", False))


def obeys_masks(env: object) -> bool:
    """Whether its masks count by default, which `masks_on_request = True` turns off."""
    return implements(env, HasMasks) and not getattr(env, "masks_on_request", False)


def layout_of(env: object) -> Grid | None:
    return env.grid_layout() if implements(env, HasLayout) else None


def overlap_of(discretizer: object) -> int:
    return discretizer.overlap if implements(discretizer, Overlaps) else 1


def target_of(estimator: object) -> PolicyImprover | None:
    """`target`: the improver whose values an off-policy estimator learns."""
    return getattr(estimator, "target", None)


def player_axis_of(env: object) -> int | None:
    """`player_axis`: in a two-player game, the axis of an observation that says who is to move."""
    return getattr(env, "player_axis", None)


def update_interval(estimator: object) -> int | None:
    """`update_every`: the steps between its updates. None means at each episode's end."""
    steps = getattr(estimator, "update_every", None)
    return None if steps is None else integer("update_every", steps, 1, 2**53)


def lookback_of(estimator: object) -> int:
    """`lookback`: how many earlier steps it wants to see again before each segment."""
    return integer("lookback", getattr(estimator, "lookback", 0), 0, 2**53)


def takes_several_cells(estimator: object) -> bool:
    """`several_cells = True`: its `update` passes all of a step's cells to the table's methods."""
    return bool(_claim_about_update(estimator, "several_cells"))


def supports(estimator: object, kind: Literal["continuing", "games"]) -> bool:
    """`supports`: the kinds of task, beyond one player's episodes, that its `update` can learn."""
    return kind in (_claim_about_update(estimator, "supports") or ())


def _claim_about_update(estimator: object, name: str) -> Any:
    """An attribute that describes `update`. A subclass with another `update` must repeat it."""
    for cls in type(estimator).__mro__:
        if name in vars(cls):
            return getattr(estimator, name)
        if "update" in vars(cls):
            break
    return None


def limit_of(estimator: object) -> Any:
    """`converges_to`: "policy", "optimum", or a method from the kit's `Problem` to its values."""
    return getattr(estimator, "converges_to", None)


def is_on_policy_only(improver: object) -> bool:
    """`on_policy_only = True`: it can never be the behaviour of an off-policy estimator."""
    return bool(getattr(improver, "on_policy_only", False))


def is_unchanging(improver: object) -> bool:
    """`unchanging = True`: its policy depends neither on the values nor on the episode."""
    return bool(getattr(improver, "unchanging", False))


def asks_every_step(improver: object) -> bool:
    """`every_step = True`: it is asked at every step, and not once for each cell and episode."""
    return bool(getattr(improver, "every_step", False))


ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "environment": (
        "max_steps",
        "keeps_time",
        "masks_on_request",
        "player_axis",
        "reward_threshold",
        "axis_names",
        "action_names",
    ),
    "discretizer": ("tunable",),
    "estimator": (
        "update_every",
        "lookback",
        "supports",
        "target",
        "several_cells",
        "converges_to",
        "bootstraps",
        "tunable",
    ),
    "improver": ("on_policy_only", "every_step", "unchanging", "tunable"),
    "schedule": (),
}
"""The abilities that are a plain attribute. The contracts say what each means."""
