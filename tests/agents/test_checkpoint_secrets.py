"""A checkpoint holds nothing that the environment merely read, and the run still goes on."""

import itertools
import os
import tempfile
import uuid
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same, trained
from users import Shop

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import CheckpointError

pytestmark = pytest.mark.filterwarnings("error::UserWarning:montecontrol")

TOKEN = "made-up-token-123"
NAMES = [f"customer{n}@example.invalid" for n in range(9)]
SALARIES = np.arange(100) * 1234.5678 + 0.321


@pytest.fixture(autouse=True)
def _surroundings(_in_a_folder_of_its_own, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    Path("names.txt").write_text("\n".join(NAMES))
    np.save("salaries.npy", SALARIES)


def names():
    return Path("names.txt").read_text().split()


class Reads(Shop):
    def __init__(self):
        self.token, self.names = os.environ["SHOP_TOKEN"], names()
        self.salaries, self.folder, self.day = np.load("salaries.npy"), os.getcwd(), 0

    def pay(self):
        self.day += 1
        return self.day


class CountsBesideItsToken(Shop):
    def __init__(self):
        self.session = {"header": f"Bearer {os.environ['SHOP_TOKEN']}", "calls": 0}

    def pay(self):
        self.session["calls"] += 1
        return self.session["calls"]


class Serves(Reads):
    def __init__(self):
        super().__init__()
        self.records = [{"name": n, "salary": s} for n, s in zip(NAMES, SALARIES, strict=False)]
        self.array, self.visits = np.array(self.names), {}

    def pay(self):
        self.np_random.shuffle(self.names)
        self.np_random.shuffle(self.array)
        self.name, self.record = self.array[0], self.records[self.day % 9]
        self.visits[self.name] = self.visits.get(self.name, 0) + 1
        self.week = self.salaries[self.day % 90 :][:7]
        return super().pay() + NAMES.index(self.names[0]) + self.visits[self.name]


class Client:
    def __init__(self, token):
        self.token, self.calls = token, 0


class ReadsInReset(Shop):
    def __init__(self):
        self.names, self.day = None, 0

    def reset(self, *, seed=None, options=None):
        if self.names is None:
            self.names, self.salaries = names(), np.load("salaries.npy")
            self.client = Client(os.environ["SHOP_TOKEN"])
        self.log = os.path.abspath(f"day-{self.day}.log")
        return super().reset(seed=seed)

    def pay(self):
        self.day += 1
        self.name = self.names[self.day % 9]
        return self.day + NAMES.index(self.name) + round(self.salaries[self.day % 9])


class Draws(Reads):
    def __init__(self):
        super().__init__()
        self.prices = np.random.default_rng().random(3)
        np.random.default_rng().shuffle(self.names)
        self.scratch, self.ticket = tempfile.mkdtemp(dir="."), f"ticket-{uuid.uuid4()}"

    def pay(self):
        return super().pay() + self.prices[0] + NAMES.index(self.names[0])


def registered(cls, monkeypatch):
    monkeypatch.setitem(gym.registry, "Mine-v0", gym.envs.registration.EnvSpec("Mine-v0", cls))
    return "Mine-v0"


def assert_nothing_leaked(path):
    held = Path(path).read_bytes()
    texts = [TOKEN, "example.invalid", "ticket-", os.getcwd(), "1234.88"]
    secrets = [text.encode(code) for text in texts for code in ("utf-8", "utf-32-le")]
    secrets += [salary.tobytes() for salary in SALARIES]
    assert [secret for secret in secrets if secret in held] == []


READERS = [Reads, CountsBesideItsToken, Serves, ReadsInReset]


@pytest.mark.parametrize(
    ("cls", "by_id"), [*itertools.product(READERS, [False, True]), (Draws, True)]
)
def test_what_was_read_is_not_saved(cls, by_id, monkeypatch):
    agent = trained(MonteCarloAgent(registered(cls, monkeypatch) if by_id else cls(), seed=0), 12)
    again = agent
    for _ in range(2):
        again.save("agent.npz")
        assert_nothing_leaked("agent.npz")
        again = MonteCarloAgent.load("agent.npz", None if by_id else cls())
        assert_same(trained(again, 12), trained(agent, 12))


def test_a_map_is_saved_without_its_folder():
    (path := Path("maze.txt").resolve()).write_text("S.G\n")
    agent = trained(MonteCarloAgent(f"gridworld:map={path}", seed=0), 5)
    agent.save("agent.npz")
    assert_nothing_leaked("agent.npz")
    path.unlink()
    assert_same(trained(MonteCarloAgent.load("agent.npz"), 5), trained(agent, 5))


class Yard(Shop):
    """Its constructor resets it, and each reset draws a web of objects."""

    def __init__(self):
        self.reset()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        tracks = [Client(n % 3) for n in range(20)]
        self.wagons = [Client(tracks[n]) for n in self.np_random.integers(20, size=40)]
        self.first, self.days = self.wagons[0], getattr(self, "days", 0) + 1
        return 0, {}

    def pay(self):
        return self.days + sum(wagon.token.token for wagon in self.wagons)


@pytest.mark.parametrize("by_id", [False, True])
def test_an_environment_whose_constructor_resets_it_loads(by_id, monkeypatch):
    agent = trained(MonteCarloAgent(registered(Yard, monkeypatch) if by_id else Yard(), seed=0), 5)
    agent.save("agent.npz")
    again = MonteCarloAgent.load("agent.npz", None if by_id else Yard())
    assert_same(trained(again, 5), trained(agent, 5))


def test_text_that_a_constructor_draws_is_saved_only_if_it_is_declared(monkeypatch):
    class Riddle(Shop):
        def __init__(self):
            self.word = uuid.uuid4().hex

        def pay(self):
            return int(self.word[:5], 16)

    trained(MonteCarloAgent(registered(Riddle, monkeypatch), seed=0), 5).save("agent.npz")
    with pytest.raises(CheckpointError, match=r"Riddle\.word.*state_attributes"):
        MonteCarloAgent.load("agent.npz")
    Riddle.state_attributes = ["word"]
    (agent := trained(MonteCarloAgent("Mine-v0", seed=0), 5)).save("agent.npz")
    assert_same(trained(MonteCarloAgent.load("agent.npz"), 5), trained(agent, 5))
