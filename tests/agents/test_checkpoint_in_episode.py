"""A run that is saved inside an episode, or in a task that never ends, goes on exactly."""

import collections
import dataclasses
import enum
import functools
import heapq
import itertools
import socket
import typing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from gymnasium.wrappers import (
    DtypeObservation,
    FlattenObservation,
    FrameStackObservation,
    NormalizeReward,
    RecordEpisodeStatistics,
    TimeLimit,
)
from helpers import assert_same
from hypothesis import given, settings
from hypothesis import strategies as st

from montecontrol import MonteCarloAgent
from montecontrol.core import CheckpointError

pytestmark = pytest.mark.filterwarnings("ignore:.*[sS]wig", "error:The e:UserWarning")

FOR_EVER = {"continuing": True, "estimator": "q-learning", "max_steps": 20}


class Store(gym.Env):
    """Stock and orders under way, all of it made by `reset`."""

    observation_space, action_space = Discrete(10), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.orders = 5, collections.deque([0, 0], maxlen=2)
        self.mean = self.np_random.uniform(1, 2)
        return self.stock, {}

    def step(self, action):
        self.stock = min(9, self.stock + self.orders[0])
        self.orders.append(action)
        sold = min(self.stock, int(self.np_random.poisson(self.mean)))
        self.stock -= sold
        mask = np.array([1, self.stock < 6, self.stock < 3], np.int8)
        return self.stock, 2.0 * sold - 0.1 * self.stock, False, False, {"action_mask": mask}


class Size(enum.Enum):
    SMALL, LARGE = 1, 3


class Shift(typing.NamedTuple):
    name: str
    speed: float


@dataclasses.dataclass
class Job:
    name: str
    size: Size
    done: float = 0.0


class Workshop(gym.Env):
    """A discrete-event simulator: a heap of callbacks, and jobs that several lists share."""

    observation_space, action_space = Discrete(6), Discrete(2)

    def __init__(self):
        self.shifts = [Shift("day", 1.0), Shift("night", 0.5)]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.now, self.events, self.ticket = 0.0, [], itertools.count()
        self.queue, self.serving, self.shift = [], None, self.shifts[0]
        self.served = collections.defaultdict(int)
        self.arrive()
        return 1, {}

    def arrive(self):
        number = next(self.ticket)
        self.queue.append(Job(f"job-{number}", Size(int(self.np_random.choice([1, 3])))))
        heapq.heappush(self.events, (self.now + self.np_random.exponential(3), number, self.arrive))

    def step(self, action):
        self.now, self.shift = self.now + 1, self.shifts[int(self.now) // 7 % 2]
        while self.events[0][0] <= self.now:
            heapq.heappop(self.events)[2]()
        self.serving = self.serving or (self.queue[-action] if self.queue else None)
        if self.serving:
            self.serving.done += self.shift.speed
            if self.serving.done >= self.serving.size.value:
                self.served[self.serving.size] += 1
                self.queue, self.serving = [j for j in self.queue if j is not self.serving], None
        left = sum(job.size.value - job.done for job in self.queue)
        return min(5, len(self.queue)), self.served[Size.LARGE] / self.now - left, False, False, {}


def used(env):
    env.reset(seed=7)
    env.step(0)
    return env


def wrapped():
    return RecordEpisodeStatistics(NormalizeReward(FrameStackObservation(Store(), 2)))


def assert_goes_on(make, stops, first=None, **arguments):
    """Saved and loaded at each stop, it is the agent that trained straight through."""
    whole, agent = (MonteCarloAgent((first or make)(), seed=0, **arguments) for _ in range(2))
    for steps in stops:
        agent.train(steps=steps)
        agent.save("agent.npz")
        env = make()
        agent = MonteCarloAgent.load("agent.npz", None if isinstance(env, str) else env)
    agent.train(steps=90)
    whole.train(steps=sum(stops) + 90)
    assert_same(agent, whole)


MAKERS = {
    "store": Store,
    "wrapped": wrapped,
    "workshop": Workshop,
    "native": lambda: "access-control",
    "observation alone": lambda: "lost-sales",
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_task_that_never_ends_goes_on(make):
    assert_goes_on(make, [33, 7, 1], **FOR_EVER)


@pytest.mark.parametrize("cls", [Store, Workshop])
def test_it_goes_on_in_a_new_object_if_the_old_one_had_been_used(cls):
    def make():
        return TimeLimit(cls(), 30)

    assert_goes_on(make, [33, 7], first=lambda: used(make()))


def as_floats():
    """The space suggests a forest, but the observations recur."""
    return DtypeObservation(FlattenObservation(Store()), np.float32)


@pytest.mark.parametrize("continuing", [False, True])
def test_auto_goes_on_from_either_side_of_its_change_of_method(continuing):
    arguments = {"estimator": "auto", "continuing": continuing, "max_steps": 20, "engine": "python"}
    began_with = type(MonteCarloAgent(as_floats(), **arguments).discretizer)
    assert_goes_on(as_floats, [53, 120], **arguments)
    assert type(MonteCarloAgent.load("agent.npz", as_floats()).discretizer) is not began_with


@pytest.mark.parametrize("estimator", ["planning", "sarsa", "n-step:n=3", "lambda-return"])
def test_each_estimator_goes_on_with_the_steps_that_it_has_yet_to_learn_from(estimator):
    assert_goes_on(Store, [33, 1], estimator=estimator, max_steps=20, engine="python")


def lean(observation, spin=0.5):
    return int(observation[2] + spin * observation[3] > 0)


@dataclasses.dataclass
class Leaning:
    spin: float
    token: str = "made-up-token"

    def __call__(self, observation):
        return lean(observation, self.spin)


@pytest.mark.parametrize("rule", [lean, functools.partial(lean, spin=0.1), Leaning(0.1)])
def test_an_agent_that_began_from_a_function_asks_for_it_and_goes_on(rule):
    agent = MonteCarloAgent("CartPole-v1", start_from=rule, max_steps=20, seed=0)
    agent.train(steps=33)
    agent.save("agent.npz")
    assert b"made-up-token" not in Path("agent.npz").read_bytes()
    with pytest.raises(CheckpointError, match="start_from=rule"):
        MonteCarloAgent.load("agent.npz")
    again = MonteCarloAgent.load("agent.npz", start_from=rule)
    for each in (agent, again):
        each.train(steps=60)
    assert_same(again, agent)


def test_it_goes_on_in_the_very_object_that_has_since_moved_on():
    class Idle(Store):
        """While it waits, its orders are as its constructor left them."""

        def __init__(self):
            self.orders, self.days = collections.deque([0, 0], maxlen=2), 0

        def step(self, action):
            self.days += 1
            return super().step(2 * (self.days > 14))

    agent = MonteCarloAgent(env := Idle(), seed=0, **FOR_EVER)
    agent.train(steps=14)
    agent.save("agent.npz")
    agent.train(steps=30)
    again = MonteCarloAgent.load("agent.npz", env)
    again.train(steps=30)
    assert_same(again, agent)


@pytest.mark.parametrize(
    "env", ["CartPole-v1", "taxi", "blackjack", "Taxi-v4:is_rainy=true", "tictactoe_v3"]
)
def test_an_episode_goes_on(env):
    assert_goes_on(lambda: env, [3, 30, 1])


@pytest.mark.parametrize(
    ("env", "arguments", "cause"),
    [("LunarLander-v3", {}, "LunarLander.world"), (Store(), {"env_state": False}, None)],
)
def test_an_episode_that_cannot_go_on_gives_way_to_a_new_one(env, arguments, cause, recwarn):
    agent = MonteCarloAgent(env, max_steps=20, seed=0)
    agent.train(steps=25)
    agent.save("agent.npz")
    again = MonteCarloAgent.load("agent.npz", None if cause else Store(), **arguments)
    said = [str(warning.message) for warning in recwarn if "under way" in str(warning.message)]
    assert [cause in text for text in said] == [True] * bool(cause)
    again.train(steps=19)
    assert again.episodes == 1
    again.train(steps=1)
    assert again.history.lengths.tolist() == [20, 20]


def test_a_connection_is_never_stepped_from_the_middle_of_an_episode_or_disturbed_by_a_save():
    near, far = socket.socketpair()

    class Remote(Store):
        stateless_attributes = ("line",)

        def __init__(self):
            self.line = near

        def reset(self, *, seed=None, options=None):
            self.line.send(b"r")
            return super().reset(seed=seed)

    with near, far:
        agent = MonteCarloAgent(used(Remote()), max_steps=20, seed=0)
        agent.train(steps=5)
        far.recv(99)
        agent.save("agent.npz")
        near.send(b".")
        assert far.recv(99) == b"."
        with pytest.warns(UserWarning, match=r"because of Remote\.line"):
            MonteCarloAgent.load("agent.npz", used(Remote()))


@dataclasses.dataclass(eq=False)
class Box:
    """A name that Gymnasium has too."""

    held: list


class Web(gym.Env):
    """Runs a program that makes, links, moves and changes values, and pays a sum of them all."""

    observation_space, action_space = Discrete(1), Discrete(1)

    def __init__(self, program):
        self.program, self.clock = tuple(program), 0
        self.grid = np.zeros((3, 2))
        self.a, self.b, self.c = [1], Box([2]), self.grid[1]
        self.d = {"first": self.a, "second": Box([3])}

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        verb, target, source = self.program[self.clock % len(self.program)]
        self.clock += 1
        value = getattr(self, source)
        if verb == "add":
            add(value)
        else:
            setattr(self, target, VERBS[verb](self, value))
        return 0, float(total([self.grid, self.a, self.b, self.c, self.d]) % 9973), False, False, {}


VERBS = {
    "link": lambda env, value: value,
    "list": lambda env, value: [env.clock, value],
    "tuple": lambda env, value: (value, env.clock),
    "box": lambda env, value: Box([value]),
    "deque": lambda env, value: collections.deque([value], 2),
    "row": lambda env, value: env.grid[env.clock % 3],
    "part": lambda env, value: next((x for x in parts(value)[::-1] if parts(x)), [0]),
}


def parts(value):
    if isinstance(value, Box | dict):
        return [value.held] if isinstance(value, Box) else list(value.values())
    return list(value) if isinstance(value, list | tuple | collections.deque | np.ndarray) else []


def add(value):
    if isinstance(value, np.ndarray):
        value += 1
    elif isinstance(value, list | collections.deque):
        value.append(1)
    else:
        add(parts(value)[0])


def total(value, depth=0):
    if not parts(value) or depth > 5:
        return value if np.isscalar(value) else 0
    return sum((k + 2) * total(part, depth + 1) for k, part in enumerate(parts(value)))


NAMES = st.sampled_from("abcd")


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(st.sampled_from(["add", "add", *VERBS]), NAMES, NAMES), min_size=1, max_size=7
    ),
    st.integers(1, 7),
)
def test_whatever_the_state_shares_is_still_shared(program, steps):
    agent = MonteCarloAgent(Web(program), seed=0, **FOR_EVER)
    agent.train(steps=steps)
    agent.save("agent.npz")
    again = MonteCarloAgent.load("agent.npz", Web(program))
    for name in "abcd":
        agent.env.env.program = again.env.env.program = (("add", name, name),)
        assert again.env.env.step(0) == agent.env.env.step(0)
