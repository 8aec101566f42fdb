"""Intervals are honest whatever a simulator draws from, and whatever it remembers."""

import copy
import itertools
import random
import types

import gymnasium as gym
import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from montecontrol import compare, fit_rule
from montecontrol.rules.intervals import mean_interval

IN_MODULE = np.random.default_rng()
LIBRARY = types.ModuleType("library")
exec("import random\nown = random.Random()\ndef draw(): return own.random()", vars(LIBRARY))


class Deaf(random.Random):
    """Its `seed` does not reach its state, which `getstate` and `setstate` do."""

    def __init__(self, start=1):
        self.word = start

    def random(self):
        self.word = (self.word * 48271 + 11) % 2147483647
        return self.word / 2147483647

    def getstate(self):
        return self.word

    def setstate(self, word):
        self.word = word


HIDDEN = {"generator": Deaf(), "resets": itertools.count()}
"""No copy of a simulator has its own, and no seed reaches them."""


class Kiosk(gym.Env):
    """Three sales a day, whose size has a source of chance and a memory of earlier days."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(9)
    in_class = np.random.default_rng()

    def __init__(self, source, memory=None, start=1):
        self.source, self.memory, self.day, self.mood = source, memory, 0, 0.0
        self.parts = {"deep": [np.random.default_rng(start)]}
        kinds = {
            "legacy": np.random.RandomState,
            "modern": lambda: np.random.RandomState(np.random.PCG64()),
            "plain": random.Random,
            "deaf": lambda: Deaf(start * 7919),
        }
        self.own = kinds[source]() if source in kinds else None
        self.late, self.space = None, gym.spaces.Box(0, 1, ())

    def draw(self):
        if self.source == "late":
            self.late = self.late or np.random.default_rng()
        return {
            "seeded": lambda: self.np_random.random(),
            "numpy": lambda: np.random.random(),
            "random": lambda: random.random(),
            "deep": lambda: self.parts["deep"][0].random(),
            "module": lambda: IN_MODULE.random(),
            "library": lambda: LIBRARY.draw(),
            "class": lambda: self.in_class.random(),
            "space": lambda: float(self.space.sample()),
            "late": lambda: self.late.random(),
            "hidden": lambda: HIDDEN["generator"].random(),
        }.get(self.source, lambda: self.own.random())()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hour = 0
        self.day = next(HIDDEN["resets"]) if self.memory == "shared" else self.day + 1
        return 0, {}

    def step(self, stock):
        luck, self.hour = self.draw(), self.hour + 1
        self.mood += luck - 0.5
        past = {None: 0, "trend": self.day / 9, "mood": self.mood, "shared": 5 * (self.day % 2)}
        return 0, stock * (luck + past[self.memory]), self.hour == 3, False, {}


SEEDED = "seeded numpy random deep legacy modern plain module library class space late".split()  # noqa: SIM905


def twins(env, episodes, seed=0, **options):
    return compare(env, lambda _: 4, lambda _: 4, episodes, seed, **options)


@pytest.mark.parametrize("source", SEEDED)
def test_every_generator_that_takes_a_seed_is_paired_and_then_restored(source):
    def state():
        shared = IN_MODULE, LIBRARY.own, Kiosk.in_class, random.random.__self__
        return np.random.get_state()[1].tolist(), [copy.deepcopy(x).random() for x in shared]

    before, result = state(), twins(Kiosk(source), 6)
    assert (result.paired, result.independent) == (True, True)
    assert (result.gain, result.low, result.high) == (0, 0, 0)
    assert len(set(result.returns)) == 6
    assert state() == before
    assert twins(Kiosk(source), 6).returns.tolist() == result.returns.tolist()


@pytest.mark.parametrize(
    ("source", "memory", "paired"),
    [
        ("seeded", "trend", True),
        ("module", "mood", True),
        ("deaf", None, True),
        ("hidden", None, False),
        ("seeded", "shared", False),
    ],
)
def test_the_result_says_whether_it_was_paired_and_no_episode_comes_twice(source, memory, paired):
    result = twins(Kiosk(source, memory), 24)
    assert (result.paired, result.independent) == (paired, False)
    assert (result.returns == result.baseline_returns).all() == paired
    assert ("not paired" not in str(result)) == paired
    assert len(set(result.returns)) == 24


def test_two_copies_of_one_rule_differ_no_more_often_than_the_interval_allows():
    misses = []

    @settings(max_examples=60, derandomize=True, database=None)
    @given(
        st.sampled_from(["hidden", "deaf"]) | st.sampled_from(SEEDED),
        st.sampled_from([None, "trend", "mood", "shared"]),
        st.integers(1, 10**6),
    )
    def sample(source, memory, seed):
        result = twins(Kiosk(source, memory, seed), 16, seed)
        if not result.paired:
            misses.append(not result.low <= 0 <= result.high)

    sample()
    assert len(misses) >= 15
    assert np.mean(misses) <= 0.1


@pytest.mark.slow
@pytest.mark.parametrize("source", ["deep", "deaf"])
def test_workers_replay_no_generator(source):
    here, shared = (twins(Kiosk(source), 12, workers=count) for count in (None, 2))
    assert shared.returns.tolist() == here.returns.tolist()
    assert len(set(shared.returns)) == 12


def test_recorded_days_are_played_once_each_and_from_the_first():
    class Days(Kiosk):
        def step(self, stock):
            return 0, stock * [3, 1, 4, 1, 5, 9, 2, 6, 5, 3][(self.day - 1) % 10], True, False, {}

    result = compare(Days(None), lambda _: 2, lambda _: 1, 8)
    assert result.baseline_returns.tolist() == [3, 1, 4, 1, 5, 9, 2, 6]
    assert result.gain == result.baseline_mean


def test_a_search_ranks_its_candidates_from_the_same_starting_point():
    class Boom(Kiosk):
        def step(self, stock):
            return 0, 50 * self.day - abs(stock - 2), True, False, {}

    rule = fit_rule(Boom(None), lambda _, stock: stock, {"stock": (0, 8)}, steps=1500)
    assert rule.parameters == {"stock": 2}


def test_an_interval_allows_for_spells_of_like_episodes():
    noise = np.random.default_rng(0).normal(size=(200, 600))
    spells = scipy.signal.lfilter([1], [1, -0.95], noise)
    for independent, least, most in (True, 0, 0.5), (False, 0.93, 1):
        low, high = np.array([mean_interval(values, independent) for values in spells]).T
        assert least <= np.mean((low <= 0) & (high >= 0)) <= most
