"""The maps of a run's page: a few views of the policy, each at several moments of training."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ...agents import MonteCarloAgent, readable
from ...conformance.exact import ExactScorer, model_of
from ...core import Floats, Grid
from ...core.capabilities import layout_of
from .rendering import counted, rounded
from .states import descriptions

Snapshots = Callable[[], Iterable[tuple[int, MonteCarloAgent]]]

Data = dict[str, Any]

MAX_ENTRIES = 120_000
"""Action values in all the maps together: about 2 MB."""
LISTED = 6
"""How many of a state's actions are listed, best first."""
TICKS, TICKS_IF_OVERLAPPING, TICKS_IF_ONE_AXIS = 40, 20, 1000
MAX_GRID, MAX_VIEWS = 20_000, 24
FEW_VALUES = 8
"""A third axis with at most this many values gets a view for each value."""
MAX_SCORED_STATES = 5000
"""A model with more states is too slow to score at every moment."""


@attrs.frozen(eq=False)
class View:
    """The observations that one pair of maps shows."""

    label: str
    rows: Floats
    """A flattened observation for each square, line by line."""
    x: dict[str, Any]
    y: dict[str, Any]
    held: str = ""
    """The values of the other axes, in words."""
    downwards: bool = False
    """Whether the first line is on top."""
    ground: Mapping[int, str] = attrs.Factory(dict)
    """For the squares of a grid on which nobody acts, "goal", "pit" or "wall"."""
    starts: Sequence[int] = ()


def maps_of(agent: MonteCarloAgent, snapshots: Snapshots, sample: Floats, scored: bool) -> Data:
    """The maps as page/map.js reads them. With `scored`, each moment has its exact return."""
    earlier = [episodes for episodes, _ in snapshots() if episodes < agent.episodes]
    quick = agent.task.overlap == 1
    room = MAX_ENTRIES // (min(agent.actions.count, LISTED) if quick else LISTED)
    grid = layout_of(agent.env)
    candidates = iter([_grid_view(agent, grid)]) if grid else _views(agent, sample)
    views = [next(candidates)]
    fit = max(1, room // len(views[0].rows))
    # Looking up overlapping cells is slow, so they get one view.
    more = min(MAX_VIEWS, fit // (len(earlier) + 1)) - 1 if quick else 0
    views += itertools.islice(candidates, max(0, more))
    kept = {earlier[int(i)] for i in np.linspace(0, len(earlier), fit)[:-1] if earlier}
    model = model_of(agent.env) if scored else None
    scored = model is not None and model.states <= MAX_SCORED_STATES

    shown = [attrs.asdict(view, filter=attrs.filters.exclude("rows")) for view in views]
    scores, past = [], (snapshot for episodes, snapshot in snapshots() if episodes in kept)
    for snapshot in itertools.chain(past, [agent]):
        scores.append(ExactScorer(snapshot).greedy_return() if scored else None)
        for view, data in zip(views, shown, strict=True):
            data.setdefault("frames", []).append(_frame(snapshot, view.rows))
    everywhere = readable.decisions_at(agent, np.vstack([view.rows for view in views]))
    names, verdicts = readable.names(agent), map(readable.VERDICTS.index, everywhere.verdicts)
    for view, data in zip(views, shown, strict=True):
        data["verdicts"] = list(itertools.islice(verdicts, len(view.rows)))
        if len(names.axes) == 1 and view.downwards:  # One axis is laid out in two dimensions.
            data |= {"axis": names.axes[0], "states": view.rows[:, 0].tolist()}
    listed = {a for data in shown for frame in data["frames"] for at in frame for a in at[::3]}
    arrows = ["↑←↓→"["^<v>".index(arrow)] for arrow in grid.arrows] if grid else []
    return {
        "actions": {action: names.actions[action] for action in sorted(listed)},
        "count": len(names.actions),
        "marks": arrows or _initials(names.actions),
        "moments": [trained_for(agent, entries) for entries in (*sorted(kept), None)],
        "scores": scores,
        "counted": not agent.task.linear,
        "verdicts": readable.VERDICTS,
        "views": shown,
    }


def trained_for(agent: MonteCarloAgent, entries: int | None = None) -> str:
    """The length of its training, or of so many entries of its history, in a unit that suits."""
    kind = agent.task.kind
    count = agent.episodes if kind.ends else agent.steps
    if entries is not None:
        count = entries if kind.ends else int(agent.history.lengths[:entries].sum())
    return counted(count, kind.unit)


def shows_all(agent: MonteCarloAgent) -> bool:
    """Whether the maps can show the whole policy, and not just slices of it."""
    return len(agent.task.axes) <= 2 + bool(_small_axes(agent) and agent.task.overlap == 1)


def _small_axes(agent: MonteCarloAgent) -> list[int]:
    space = agent.task.axes
    return np.flatnonzero(space.discrete & (space.high - space.low < FEW_VALUES)).tolist()


def _views(agent: MonteCarloAgent, sample: Floats) -> Iterator[View]:
    """Yield views of the two main axes, then at each value of a small third, then other pairs."""
    space = agent.task.axes
    if len(space) == 1:
        yield from _described_views(agent) or [_line_view(agent, sample)]
        return
    size = TICKS if agent.task.overlap == 1 else TICKS_IF_OVERLAPPING
    main = readable.value_map(agent, size=size, sample=sample)
    yield _plane_view(agent, main)
    others = [axis for axis in range(len(space)) if axis not in main.axes]
    small = [axis for axis in _small_axes(agent) if axis in others]
    for axis in small:
        for value in np.setdiff1d(np.arange(space.low[axis], space.high[axis] + 1), main.at[axis]):
            at = np.where(np.arange(len(space)) == axis, value, main.at)
            if (shown := readable.ValueMap.of(agent, main.axes, main.x, main.y, at)).counts.any():
                yield _plane_view(agent, shown)
    pairs = itertools.combinations([*main.axes, *(a for a in others if a not in small)], 2)
    for pair in itertools.islice(pairs, 1, 6):
        yield _plane_view(agent, readable.value_map(agent, pair, size=size, sample=sample))


def _plane_view(agent: MonteCarloAgent, shown: readable.ValueMap) -> View:
    space, names = agent.task.axes, readable.names(agent)
    x, y = (
        _axis(names.axes[axis], along, space.discrete[axis])
        | {"labels": [names.value(axis, tick) for tick in along]}
        for axis, along in zip(shown.axes, (shown.x, shown.y), strict=True)
    )
    at = f", at {shown.held}" if shown.held and len(space) < 5 else ""
    label = f"{x['name']} and {y['name']}{at}"
    return View(label, shown.rows.reshape(-1, len(space)), x, y, shown.held)


def _line_view(agent: MonteCarloAgent, sample: Floats) -> View:
    """A view of a single axis: a strip or, for many whole numbers, rows as in a calendar."""
    space, name = agent.task.axes, readable.names(agent).axes[0]
    size = TICKS_IF_ONE_AXIS if (discrete := space.discrete[0]) else 4 * TICKS
    limits = [(*space.low, *space.high)] if space.countable and space.count <= size else None
    ticks = readable.value_map(agent, limits=limits, size=size, sample=sample).x
    if not discrete or len(ticks) <= TICKS:
        return View(name, ticks[:, None], _axis(name, ticks, discrete), _axis("", [0]))
    width = 10 if len(ticks) <= 200 else 20
    y = _axis(f"{name} at the start of the line", ticks[::width])
    return View(name, ticks[:, None], _axis("", range(width)), y, downwards=True)


def _described_views(agent: MonteCarloAgent) -> list[View]:
    """Views from `describe_state`: two parts as rows and columns, one view for each other value."""
    space = agent.task.axes
    small = space.countable and space.count <= MAX_GRID
    states = np.arange(space.low[0], space.high[0] + 1) if small else np.zeros(0)
    described = descriptions(agent, states)
    if not described or [type(part) for part in described[0].values()][:2] != [int, int]:
        return []
    down, across, *others = described[0]
    rows, columns = (sorted({int(each[key]) for each in described}) for key in (down, across))
    planes: dict[str, dict[tuple[int | str, ...], float]] = {}
    for state, each in zip(states, described, strict=True):
        held = ", ".join(f"{key} = {each[key]}" for key in others)
        planes.setdefault(held, {})[each[down], each[across]] = state
    if any(len(plane) < len(rows) * len(columns) for plane in planes.values()):
        return []
    x, y, views = _axis(across, columns), _axis(down, rows), []
    for held, plane in planes.items():
        in_order = np.array([[plane[square]] for square in sorted(plane)])
        views.append(View(held, in_order, x, y, held, downwards=True))
    return [view for view in views if readable.decisions_at(agent, view.rows).known.any()]


def _grid_view(agent: MonteCarloAgent, grid: Grid) -> View:
    """A view of a grid; of a very large one, only evenly spaced rows and columns."""
    height, width = grid.cells.shape
    stride = next(k for k in itertools.count(1) if grid.cells[::k, ::k].size <= MAX_GRID)
    cells, every = grid.kinds[::stride, ::stride].ravel(), f" (one in {stride})" * (stride > 1)
    rows = grid.observations(agent.task.axes)[::stride, ::stride].reshape(len(cells), -1)
    x = _axis(f"column{every}", range(0, width, stride))
    y = _axis(f"row{every}", range(0, height, stride))
    ground = {n: kind for n, kind in enumerate(cells.tolist()) if kind not in ("floor", "start")}
    starts = np.flatnonzero(cells == "start")[:100].tolist()
    return View("the grid", rows, x, y, downwards=True, ground=ground, starts=starts)


def _axis(name: str, ticks: Iterable[float], discrete: bool = True) -> dict[str, Any]:
    return {"name": name, "ticks": list(map(float, ticks)), "discrete": bool(discrete)}


def _frame(agent: MonteCarloAgent, rows: Floats) -> list[list[float | None]]:
    """For each square, (action, value, returns) for its best actions, the greedy one first."""
    found = readable.decisions_at(agent, rows)
    actions = np.argsort(-found.scores, kind="stable")[:, :LISTED]
    values, counts = (np.take_along_axis(x, actions, 1) for x in (found.scores, found.counts))
    counts, listed = np.ceil(counts), (counts > 0) & np.isfinite(values)
    listed[:, 0] = found.known  # With untried="zero", the greedy action may be untried.
    columns = actions.tolist(), values.tolist(), counts.astype(int).tolist(), listed.tolist()
    return [
        [x for a, q, n, shown in zip(*square, strict=True) if shown for x in (a, rounded(q), n)]
        for square in zip(*columns, strict=True)
    ]


def _initials(actions: list[str]) -> list[str]:
    """A short mark for each action, so that colour is not the only sign; [] for too many."""
    if len(actions) > 100:
        return []
    if max(map(len, actions)) <= 3:
        return actions
    for marks in ([action[:length] for action in actions] for length in (1, 2)):
        if len(set(marks)) == len(actions) and all(map(str.isalpha, marks)):
            return marks
    return [chr(ord("A") + number) for number in range(len(actions))] if len(actions) <= 26 else []
