"""`fit_rule`: tunes the numbers in a user's own function."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral

import numpy as np

from ..agents.rollouts import FunctionPolicy
from ..core import Element, Floats, InputError, integer, number
from ..envs import EnvLike
from ..support.executors import Workers
from .arguments import require_own_units, simulator_for
from .rule import Rule
from .running import run_search
from .search import Search
from .significance import PairedTest
from .simplifying import shortest
from .trials import Progress, progress_bar

TOLERANCES = 0.03, 0.01, 0.003, 0.001, 1e-4, 1e-6
"""How far rounding may move a real parameter, as a share of its range."""
MAX_CANDIDATES = 256
Ranges = Mapping[str, tuple[float, float]]


def fit_rule(
    env: EnvLike,
    function: Callable[..., Element],
    ranges: Ranges,
    steps: int = 300_000,
    seed: int = 0,
    *,
    continuing: bool = False,
    max_steps: int | None = None,
    masks: bool | None = None,
    workers: Workers = None,
    progress: Progress = False,
) -> Rule:
    """Find the best values for the parameters of your own rule.

    Ctrl-C ends the search early, and the best values so far are scored and returned.

    Args:
        env: a registered name, a Gymnasium id, a `gymnasium.Env` or an `Environment`. A copy plays.
        function: `function(observation, **parameters)` gives an action. It gets `action_mask=`
            too, if it has that parameter.
        ranges: each parameter's (low, high), both included. It is whole if both are integers, as
            in (0, 40), and otherwise real, as in (0.0, 1.0).
        steps: the most that may be taken in the environment, the rule's score included.
        seed: fixes the result.
        continuing: whether the task never ends, so that the reward per step counts.
        max_steps: an episode's time limit. In a continuing task, a number of steps in which the
            start is forgotten: 1,000 by default.
        masks: whether the environment's legal actions count. By default they do.
        workers: a number of processes, or a Dask client. The result does not depend on it.
        progress: True for a bar, or a function of the steps taken and their total.

    Returns:
        The rule, with its `parameters` and its score on fresh seeds.

    Raises:
        InputError: if an argument cannot be used, an episode never ends, or `steps` are too few.
        ComponentError: if the function raises or gives an illegal action. It names the parameters
            and the observation.
    """
    family, steps = Family(function, ranges), integer("steps", steps, 1, 2**53)
    simulator = simulator_for(env, (), continuing, max_steps, masks)
    require_own_units(simulator.env)
    with Search.open(simulator, seed, workers, steps) as search:
        middle = family.at(np.full(len(ranges), 0.5))
        with progress_bar(progress, steps, "Fitting the rule") as search.on_progress:
            return run_search(search, middle, _improvements(search, family))


class Family:
    """A function with the ranges of its parameters. A point in the unit cube picks their values.

    Raises:
        InputError: unless the function takes an observation and these parameters.
    """

    def __init__(self, function: Callable[..., Element], ranges: Ranges) -> None:
        if not (isinstance(ranges, Mapping) and ranges):
            raise InputError(f"ranges must be a dict such as {{'level': (0, 40)}}, not {ranges!r}.")
        for name, ends in ranges.items():
            if not (isinstance(ends, tuple | list) and len(ends) == 2):
                raise InputError(f"The range of {name} must be (low, high), not {ends!r}.")
            number(f"The high end of {name}", ends[1], number(f"The low end of {name}", ends[0]))
        FunctionPolicy(function, dict.fromkeys(ranges, 0)).checked()
        self.function, self.names = function, list(ranges)
        self.low, self.high = np.array(list(ranges.values()), float).T
        self.whole = np.array([all(isinstance(x, Integral) for x in ranges[n]) for n in ranges])

    def at(self, point: Floats, tolerance: float = TOLERANCES[-1]) -> FunctionPolicy:
        """The function at a point, with real values rounded. Whole ones get equal shares."""
        values: list[float] = []
        for share, low, high, whole in zip(point, self.low, self.high, self.whole, strict=True):
            if whole:
                values.append(int(np.clip(math.floor(low + share * (high - low + 1)), low, high)))
            else:
                value = shortest(low + share * (high - low), tolerance * (high - low))
                values.append(float(np.clip(value, low, high)))
        return FunctionPolicy(self.function, dict(zip(self.names, values, strict=True)))

    def point_of(self, player: FunctionPolicy) -> Floats:
        """Where these values lie."""
        values = np.array(list(player.parameters.values()))
        widths = self.high - self.low + self.whole
        return (values - self.low + self.whole / 2) / np.where(widths > 0, widths, 1)

    def neighbours(self, point: Floats) -> list[Floats]:
        """The point, and those at which one whole parameter, or two, differ by 1."""
        moves = np.diag(1 / (self.high - self.low + 1))[self.whole]
        signed = [*moves, *-moves]
        pairs = itertools.combinations(signed, 2) if len(moves) <= 3 else ()
        return [point, *(point + move for move in signed), *(point + a + b for a, b in pairs)]


def _improvements(search: Search, family: Family) -> Iterator[FunctionPolicy]:
    """Race points from all over the ranges, tune the winner, then settle its last digits."""
    from scipy.stats import qmc

    count, dimensions = min(search.affordable(search.left / 4), MAX_CANDIDATES), len(family.names)
    points = qmc.Halton(dimensions, rng=search.rng).random(count)
    candidates = [family.at(point) for point in points]
    best = candidates[0]
    for best in search.leaders(candidates, search.left / 4):
        yield best

    spread = min(max(count ** (-1 / dimensions), 0.05), 0.25)
    cube = np.tile([0.0, 1.0], (dimensions, 1))
    point = search.tune(family.at, family.point_of(best), spread, 0.55 * search.left, cube)
    yield family.at(point, TOLERANCES[-2])

    rivals = [*map(family.at, family.neighbours(point)), best]
    best = search.race(rivals, search.left * (0.9 if family.whole.all() else 0.5))
    yield best

    if not family.whole.all():
        versions = [family.at(family.point_of(best), tolerance) for tolerance in TOLERANCES]
        yield PairedTest(search, best, 0.9 * search.left).first_as_good(versions) or best
