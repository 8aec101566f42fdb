"""The maps of a run's page: a few views of the policy, each at several moments of training."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import attrs
import numpy as np

from ...agents import MonteCarloAgent, readable
from ...agents.readable import ValueMap
from ...agents.readable.naming import short
from ...agents.readable.subject import overlaps
from ...envs.finite.grid import LEGEND, MARKS
from ..exact import bounded_return, model_of
from .rendering import rounded

Snapshots = Callable[[], Iterable[tuple[int, MonteCarloAgent]]]

ENTRIES = 150_000
"""Action values in all the maps together: about 2.5 MB."""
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
    """Where the page draws each point of it, and what it calls that point."""


def maps_of(agent: MonteCarloAgent, snapshots: Snapshots, scored: bool) -> dict[str, Any]:
    """As page/map.js reads them. With `scored`, each moment has its exact return."""
    earlier = [episodes for episodes, _ in snapshots() if episodes < agent.episodes]
    room = ENTRIES // (LISTED if overlaps(agent) else min(agent.actions.count, LISTED))
    grid = agent.env.grid_layout() if hasattr(agent.env, "grid_layout") else None
    grid = grid if grid and grid.cells.size <= MAX_GRID else None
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
    called = readable.names(agent)
    arrows = ["↑←↓→"["^<v>".index(arrow)] for arrow in grid.arrows] if grid else []
    return {
        "actions": called.actions,
        "marks": arrows or _initials(called.actions),
        "episodes": [*sorted(kept), agent.episodes],
        "returns": returns,
        "views": [
            {"label": view.label, "held": view.last.held, "frames": own} | view.layout
            for view, own in zip(views, zip(*frames, strict=True), strict=True)
        ],
    }


def _views(agent: MonteCarloAgent) -> Iterator[View]:
    """The two axes that matter most; those again with a small third changed; then other pairs."""
    space, names = agent.task.axes, readable.names(agent).axes
    if len(space) == 1:
        yield _line_view(agent, names[0])
        return
    size = TICKS * 3 // 4 if overlaps(agent) else TICKS
    main = readable.value_map(agent, size=size)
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
            yield _plane_view(agent, readable.value_map(agent, pair, size=size))


def _plane_view(agent: MonteCarloAgent, last: ValueMap) -> View:
    space, names = agent.task.axes, readable.names(agent).axes
    (x, across), (y, up) = zip(last.axes, (last.x, last.y), strict=True)
    places = [f"{names[x]} = {short(a)}, {names[y]} = {short(b)}" for b in up for a in across]
    rulers = _ruler(names[x], across, space.discrete[x]), _ruler(names[y], up, space.discrete[y])
    held = f", at {last.held}" if last.held and space.discrete.all() else ""
    return View(f"{names[x]} and {names[y]}{held}", last, _layout(*rulers, places))


def _line_view(agent: MonteCarloAgent, name: str) -> View:
    """A strip; or, for many whole numbers, lines of them as in a calendar."""
    discrete = agent.task.axes.discrete[0]
    last = readable.value_map(agent, size=ALONG if discrete else 4 * TICKS)
    places = [f"{name} = {short(x)}" for x in last.x]
    if not discrete or len(last.x) <= TICKS:
        return View(name, last, _layout(_ruler(name, last.x, discrete), _ruler("", [0]), places))
    width = 10 if len(last.x) <= 200 else 20
    rulers = _ruler("", range(width)), _ruler(f"{name} at the start of the line", last.x[::width])
    return View(name, last, _layout(*rulers, places) | {"downwards": True})


def _grid_view(agent: MonteCarloAgent, grid: Any) -> View:
    (height, width), states = grid.cells.shape, np.arange(grid.cells.size, dtype=float)
    last = ValueMap.of(agent, [0], states, np.zeros(1), np.zeros(1))
    places = [f"state {s}: row {s // width}, column {s % width}" for s in range(len(states))]
    layout = _layout(_ruler("column", range(width)), _ruler("row", range(height)), places)
    ends = {s: LEGEND[cell] for s, cell in enumerate(grid.cells.flat) if cell in MARKS}
    return View("The grid", last, layout | {"downwards": True, "ends": ends})


def _ruler(name: str, ticks: Iterable[float], discrete: bool = True) -> dict[str, Any]:
    return {"name": name, "ticks": list(map(float, ticks)), "discrete": bool(discrete)}


def _layout(x: dict[str, Any], y: dict[str, Any], places: list[str]) -> dict[str, Any]:
    return {"x": x, "y": y, "places": places, "downwards": False, "ends": {}}


def _frame(moment: ValueMap) -> list[list[float | None]]:
    """For each point, (action, value, returns) for its best actions, the greedy one first."""
    shape = moment.actions.size, -1
    values, counts = (
        np.nan_to_num(moment.action_values).reshape(shape),
        moment.counts.reshape(shape),
    )
    frame = []
    for best, value, count in zip(moment.actions.ravel().tolist(), values, counts, strict=True):
        others = [a for a in np.argsort(-value, kind="stable").tolist() if count[a] and a != best]
        listed = [best, *others][: LISTED if best >= 0 else 0]
        frame.append([x for a in listed for x in (a, rounded(value[a]), int(np.ceil(count[a])))])
    return frame


def _initials(actions: list[str]) -> list[str]:
    """What to write in a square, so that colour is not the only sign; nothing, if none will do."""
    if max(map(len, actions)) <= 3:
        return actions
    for marks in ([action[:length] for action in actions] for length in (1, 2)):
        if len(set(marks)) == len(actions) and all(map(str.isalpha, marks)):
            return marks
    return [chr(ord("A") + number) for number in range(len(actions))] if len(actions) <= 26 else []
