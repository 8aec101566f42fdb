"""Whatever a plugin holds comes back from a checkpoint as it was, or is refused by name."""

import collections
import dataclasses
import enum

import numpy as np
import pytest
from helpers import trained

from montecontrol import MonteCarloAgent
from montecontrol.core import CheckpointError

Pair = collections.namedtuple("Pair", "cell action")
Phase = enum.Enum("Phase", "EARLY LATE")


@dataclasses.dataclass
class Branch:
    total: float
    parent: "Branch | None" = None
    children: list = dataclasses.field(default_factory=list)


class Tally(dict):
    pass


class Price(float):
    pass


class Keeper:
    """An estimator whose state a test sets, as if it had been learned."""

    def setup(self, task):
        self.held, self.grid, self.step = None, np.zeros((3, 2)), self.explore
        self.row = self.grid[0]
        self.best = self.latest = np.zeros(2)
        self.windows = collections.defaultdict(lambda: collections.deque(maxlen=2))

    def update(self, table, episode):
        pass

    def explore(self):
        pass

    def exploit(self):
        pass


def reloaded(**state):
    agent = MonteCarloAgent("gridworld", estimator=Keeper(), seed=0, engine="python")
    for name, value in state.items():
        setattr(agent.estimator, name, value(agent.estimator) if callable(value) else value)
    trained(agent, 1).save("agent.npz")
    return MonteCarloAgent.load("agent.npz", estimator=Keeper()).estimator


@pytest.mark.parametrize(
    "value",
    [
        collections.deque([1.0, 2.0], maxlen=3),
        collections.deque(),
        collections.Counter("abca"),
        collections.OrderedDict(b=1, a=2),
        collections.defaultdict(list, {1: [2]}),
        {Pair(1, 2): Phase.LATE},
        Branch(1.5),
        frozenset([(1, 2)]),
        np.str_("up"),
        np.datetime64("2020-01-01"),
    ],
    ids=repr,
)
def test_a_value_made_while_learning_keeps_its_class(value):
    assert repr(reloaded(held={"key": [value]}).held) == repr({"key": [value]})


def test_a_subclass_keeps_its_attributes():
    (tally := Tally(a=1)).updates = 7
    again = reloaded(held=tally).held
    assert (type(again), again, again.updates) == (Tally, {"a": 1}, 7)


def test_a_factory_of_the_constructor_goes_on():
    again = reloaded(held=lambda keeper: keeper.windows[0].extend([1, 2, 3]))
    assert (list(again.windows[0]), again.windows[0].maxlen, again.windows[1].maxlen) == (
        [2, 3],
        2,
        2,
    )


def test_what_was_one_object_is_one_and_what_was_two_is_two():
    root = Branch(1.0)
    root.children.append(Branch(2.0, root))
    again = reloaded(held=[root, root.children[0]], best=np.ones(2), row=lambda it: it.grid[2])
    assert again.held[0].children[0] is again.held[1] and again.held[1].parent is again.held[0]
    assert (again.best.tolist(), again.latest.tolist()) == ([1, 1], [0, 0])
    again.row += 5
    assert again.grid.tolist() == [[0, 0], [0, 0], [5, 5]]


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"step": lambda keeper: keeper.exploit}, r"Keeper\.step held exploit\(\)"),
        ({"held": [range(3)]}, r"Keeper\.held held range\(0, 3\)"),
        ({"held": Price(2)}, r"Cannot save Keeper\.held, a Price"),
        ({"held": np.ma.masked_array([1.0], [True])}, r"Keeper\.held.* MaskedArray"),
        ({"held": collections.defaultdict(lambda: 1)}, r"Keeper\.held\.default_factory"),
    ],
)
def test_anything_else_is_refused_by_name(state, message):
    with pytest.raises(CheckpointError, match=message):
        reloaded(**state)
