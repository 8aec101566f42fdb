"""The maps of a run's page: a few views of the policy, each at several moments of training."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import attrs
import numpy as np

from ...agents import MonteCarloAgent, export
from ...agents.export import ValueMap
from ...agents.export.subject import overlaps
from ...core.capabilities import layout_of
from ...core.grid import LEGEND, MARKS, Grid
from ..exact import bounded_return, model_of
from .rendering import rounded

Snapshots = Callable[[], Iterable[tuple[int, MonteCarloAgent]]]

ENTRIES = 120_000
"""Action values in all the maps together: about 2 MB."""
READ = 2_000_000
"""The most points by actions in one map."""
LISTED = 6
"""How many of a state's actions are listed, best first."""
TICKS, ALONG, MAX_GRID, MAX_VIEWS = 40, 1000, 20_000, 12
FEW = 8
"""A further axis with at most so many values gets a view for each."""
SCORED = 5000
"""A model with more states is too slow to score at every moment."""


@attrs.frozen
class View:
    label: str
    last: ValueMap
    """The map of the agent as it is now."""
    layout: dict[str, Any]
    """Where the page draws its points: the rulers `x` and `y`; for a single axis that is folded
    into lines, the `states`; and for a grid, which of them are `ends`."""


def maps_of(agent: MonteCarloAgent, snapshots: Snapshots, scored: bool) -> dict[str, Any]:
    """As page/map.js reads them. With `scored`, each moment has its exact return."""
    earlier = [episodes for episodes, _ in snapshots() if episodes < agent.episodes]
    room = ENTRIES // (LISTED if overlaps(agent) else min(agent.actions.count, LISTED))
    grid = layout_of(agent.env)
    candidates = iter([_grid_view(agent, grid)]) if grid else _views(agent)
    views = [next(candidates)]
    fit = max(1, room // views[0].last.actions.size)
    views += itertools.islice(candidates, max(0, min(MAX_VIEWS, fit // (len(earlier) + 1)) - 1))
    kept = {earlier[int(i)] for i in np.linspace(0, len(earlier), fit)[:-1] if earlier}
    model = model_of(agent.env) if scored else None

    frames, returns = [], []
    for then in itertools.chain((a for episodes, a in snapshots() if episodes in kept), [agent]):
        frames.append([_frame(v.last if then is agent else v.last.redrawn(then)) for v in views])
        returns.append(bounded_return(then) if model and model.states <= SCORED else None)
    called = export.names(agent).actions
    listed = {a for moment in frames for frame in moment for point in frame for a in point[::3]}
    arrows = ["↑←↓→"["^<v>".index(arrow)] for arrow in grid.arrows] if grid else []
    return {
        "actions": {action: called[action] for action in sorted(listed)},
        "count": len(called),
        "marks": arrows or _initials(called),
        "episodes": [*sorted(kept), agent.episodes],
        "returns": returns,
        "views": [
            {"label": view.label, "held": view.last.held, "frames": own} | view.layout
            for view, own in zip(views, zip(*frames, strict=True), strict=True)
        ],
    }


def _views(agent: MonteCarloAgent) -> Iterator[View]:
    """The two axes that matter most; those again with a small third changed; then other pairs."""
    space, names = agent.task.axes, export.names(agent).axes
    if len(space) == 1:
        yield _line_view(agent, names[0])
        return
    size = TICKS * 3 // 4 if overlaps(agent) else TICKS
    size = max(2, min(size, math.isqrt(READ // agent.actions.count)))
    main = export.value_map(agent, size=size)
    yield _plane_view(agent, main)
    others = [axis for axis in range(len(space)) if axis not in main.axes]
    small = [a for a in others if space.discrete[a] and space.high[a] - space.low[a] < FEW]
    for axis in small:
        for value in np.setdiff1d(np.arange(space.low[axis], space.high[axis] + 1), main.at[axis]):
            at = np.where(np.arange(len(space)) == axis, value, main.at)
            if ((view := ValueMap.of(agent, main.axes, main.x, main.y, at)).actions >= 0).any():
                yield _plane_view(agent, view)
    for pair in itertools.combinations([*main.axes, *(a for a in others if a not in small)], 2):
        if list(pair) != main.axes:
            yield _plane_view(agent, export.value_map(agent, pair, size=size))


def _plane_view(agent: MonteCarloAgent, last: ValueMap) -> View:
    space, names = agent.task.axes, export.names(agent).axes
    ticks = zip(last.axes, (last.x, last.y), strict=True)
    x, y = (_ruler(names[axis], along, space.discrete[axis]) for axis, along in ticks)
    held = f", at {last.held}" if last.held and space.discrete.all() and len(space) < 5 else ""
    return View(f"{x['name']} and {y['name']}{held}", last, {"x": x, "y": y})


def _line_view(agent: MonteCarloAgent, name: str) -> View:
    """A strip; or, for many whole numbers, lines of them as in a calendar."""
    space = agent.task.axes
    discrete, size = space.discrete[0], max(2, min(ALONG, READ // agent.actions.count))
    limits = [(*space.low, *space.high)] if space.countable and space.count <= size else None
    last = export.value_map(agent, limits=limits, size=size if discrete else min(size, 4 * TICKS))
    if not discrete or len(last.x) <= TICKS:
        return View(name, last, {"x": _ruler(name, last.x, discrete), "y": _ruler("", [0])})
    width = 10 if len(last.x) <= 200 else 20
    x, y = _ruler("", range(width)), _ruler(f"{name} at the start of the line", last.x[::width])
    return View(name, last, {"x": x, "y": y, "states": last.x.tolist()})


def _grid_view(agent: MonteCarloAgent, grid: Grid) -> View:
    """Of a very large grid, evenly spaced rows and columns."""
    height, width = grid.cells.shape
    stride = next(k for k in itertools.count(1) if grid.cells[::k, ::k].size <= MAX_GRID)
    states = np.arange(height * width).reshape(height, width)[::stride, ::stride].ravel()
    last = ValueMap.of(agent, [0], states.astype(float), np.zeros(1), np.zeros(1))
    every = f" (one in {stride})" if stride > 1 else ""
    x = _ruler(f"column{every}", range(0, width, stride))
    y = _ruler(f"row{every}", range(0, height, stride))
    ends = {n: LEGEND[cell] for n, cell in enumerate(grid.cells.flat[states]) if cell in MARKS}
    layout = {"x": x, "y": y, "states": states.tolist(), "ends": ends}
    return View(export.names(agent).axes[0], last, layout)


def _ruler(name: str, ticks: Iterable[float], discrete: bool = True) -> dict[str, Any]:
    return {"name": name, "ticks": list(map(float, ticks)), "discrete": bool(discrete)}


def _frame(moment: ValueMap) -> list[list[Any]]:
    """For each point, (action, value, returns) for its best actions, the greedy one first."""
    greedy = moment.actions.reshape(-1, 1)
    values = moment.action_values.reshape(len(greedy), -1)
    first = np.arange(values.shape[1]) == greedy
    actions = np.argsort(np.where(first, -np.inf, -values), kind="stable")[:, :LISTED]
    counts = np.take_along_axis(np.ceil(moment.counts).reshape(values.shape), actions, 1)
    values = np.nan_to_num(np.take_along_axis(values, actions, 1))
    columns = actions.tolist(), values.tolist(), counts.astype(int).tolist()
    return [
        [x for a, q, n in zip(*point, strict=True) if n or a == best for x in (a, rounded(q), n)]
        for best, *point in zip(greedy.ravel().tolist(), *columns, strict=True)
    ]


def _initials(actions: list[str]) -> list[str]:
    """What to write in a square, so that colour is not the only sign; nothing, if none will do."""
    if len(actions) > 100:
        return []
    if max(map(len, actions)) <= 3:
        return actions
    for marks in ([action[:length] for action in actions] for length in (1, 2)):
        if len(set(marks)) == len(actions) and all(map(str.isalpha, marks)):
            return marks
    return [chr(ord("A") + number) for number in range(len(actions))] if len(actions) <= 26 else []
