"""Evaluation changes nothing, a load goes on where the save was, and what is passed stands."""

import collections
import dataclasses
import datetime
import itertools
import pickle
import random
import socket
import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import scipy.stats
from gymnasium import spaces
from gymnasium.utils import EzPickle
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TransformReward
from helpers import assert_same, trained
from users import Holding, Shop, Walker

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import CheckpointError, InputError
from montecontrol.envs.copying import copy_env, pack_env

pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore:.*[sS]wig", "error::UserWarning:montecontrol"
)


def agent_on(env, episodes=20, **options):
    return trained(MonteCarloAgent(env, seed=0, engine="python", **options), episodes)


def reloaded(agent, env=None, **given):
    agent.save("agent.npz")
    return MonteCarloAgent.load("agent.npz", env, **given)


def scores(agent, episodes=3):
    return agent.evaluate(episodes).returns.tolist()


@dataclasses.dataclass
class Machine:
    wear: int = 0


def worn(machines):
    machines[1].wear += 1
    return machines[1].wear


def counted(counter):
    counter["calls"] += 1
    return counter["calls"]


def queued(queue):
    queue.append(queue[-1] + 1)
    return sum(queue)


def next_day(days):
    days[0] += datetime.timedelta(1)
    return days[0].day


def counter():
    calls = 0

    def count():
        nonlocal calls
        calls += 1
        return calls

    return count


def rows():
    Path("rows.txt").write_text("".join(f"{n}\n" for n in range(1, 500)))
    return open("rows.txt")


class Viewer(Shop):
    def __init__(self):
        self.state = np.zeros(4)
        self.position = self.state[2:]

    def pay(self):
        self.state += 1
        return self.position[0]


class Rebuilt(Walker, EzPickle):
    def __init__(self):
        Walker.__init__(self)
        EzPickle.__init__(self)


def reading_the_original():
    walker = Walker()
    return TransformReward(walker, lambda reward: reward * walker.cursor)


REMEMBERING = {
    "data set": Walker,
    "normalized": lambda: NormalizeReward(NormalizeObservation(gym.make("CartPole-v1"))),
    "view": Viewer,
    "EzPickle": Rebuilt,
    "lambda": reading_the_original,
    "objects": lambda: Holding(lambda: [Machine(), Machine()], worn),
    "Counter": lambda: Holding(collections.Counter, counted),
    "deque": lambda: Holding(lambda: collections.deque([1], 3), queued),
    "Generator": lambda: Holding(lambda: np.random.default_rng(1), lambda rng: rng.random()),
    "RandomState": lambda: Holding(lambda: np.random.RandomState(1), lambda rng: rng.rand()),
    "Random": lambda: Holding(lambda: random.Random(1), lambda rng: rng.random()),
    "space": lambda: Holding(
        lambda: spaces.Dict(n=spaces.Discrete(99), seed=1), lambda space: space.sample()["n"]
    ),
    "SciPy": lambda: Holding(
        lambda: (scipy.stats.poisson(5), np.random.default_rng(1)),
        lambda x: x[0].rvs(random_state=x[1]),
    ),
    "date": lambda: Holding(lambda: [datetime.date.min], next_day),
    "closure": lambda: Holding(counter, lambda count: count()),
    "inner environment": lambda: Holding(Walker, lambda walker: walker.step(1)[1]),
    "file": lambda: Holding(rows, lambda file: file.readline()),
    "lock": lambda: Holding(threading.Lock, lambda lock: lock.acquire() + bool(lock.release())),
    "Box2D": lambda: gym.make("LunarLander-v3", max_episode_steps=15, enable_wind=True),
}


@pytest.mark.parametrize("make", REMEMBERING.values(), ids=REMEMBERING)
def test_evaluating_and_loading_leave_a_run_as_it_would_have_been(make):
    whole, agent = agent_on(make(), 30), agent_on(make(), 10)
    assert scores(agent) == scores(agent)
    for _ in range(2):
        before, agent = scores(agent), reloaded(agent, make())
        assert scores(agent) == before
        agent.train(10)
    assert_same(agent, whole)


@pytest.mark.parametrize("copied", [copy_env, lambda env: pickle.loads(pack_env(env))])
@pytest.mark.parametrize("kind", REMEMBERING)
def test_a_copy_does_what_the_original_then_does(kind, copied):
    def play(env):
        return [(env.reset(seed=seed) and env.step(1))[1] for seed in range(3)]

    env = REMEMBERING[kind]()
    play(env)
    assert play(copied(env)) == play(env)


def test_an_evaluation_goes_on_from_the_cursor():
    agent = agent_on(walker := Walker())
    assert (scores(agent), walker.cursor) == ([21, 22, 23], 20)


def test_a_copy_keeps_later_changes_that_ezpickle_would_lose():
    env = gym.make("LunarLander-v3")
    env.reset(seed=0)
    env.unwrapped.gravity = -1.0
    copy = copy_env(env)
    assert copy.reset(seed=1)[0].tolist() == env.reset(seed=1)[0].tolist()
    assert copy.unwrapped.world.gravity.y == -1


def test_a_lambda_that_reads_a_global_environment_follows_the_copy():
    script = {"TransformReward": TransformReward, "env": Walker()}
    exec("env = TransformReward(env, lambda reward: reward and env.unwrapped.cursor)", script)
    assert scores(agent_on(script["env"])) == [21, 22, 23]


def test_a_copy_writes_nothing_to_a_log_and_a_loaded_agent_does():
    with open("log.txt", "w") as log:
        env = Walker()
        env.log, step = log, env.step.__func__
        env.__class__ = type(
            "Logged", (Walker,), {"step": lambda s, a: s.log.write("x") and step(s, a)}
        )
        agent = agent_on(env)
        scores(agent)
        agent.save("agent.npz")
        agent.train(1)
        MonteCarloAgent.load("agent.npz", env).train(5)
    assert Path("log.txt").read_text() == "x" * 26


@pytest.mark.parametrize("env", ["LunarLander-v3", "MiniGrid-DoorKey-5x5-v0"])
def test_what_reset_builds_anew_need_not_be_saved(env):
    from minigrid.wrappers import ImgObsWrapper

    given = {"wrappers": [ImgObsWrapper]} if "Grid" in env else {}
    agent = agent_on(env, 3, max_steps=20, **given)
    again = reloaded(agent, **given)
    assert scores(again) == scores(agent)
    assert_same(trained(again, 3), trained(agent, 3))


class Process(Shop):
    """As with SimPy, each episode has generators of its own."""

    def reset(self, *, seed=None, options=None):
        self.events = (n for n in itertools.count(7))
        return super().reset(seed=seed)

    def pay(self):
        return next(self.events)


def test_a_generator_that_reset_replaces_is_no_obstacle():
    assert scores(reloaded(agent_on(Process()), Process())) == [7, 7, 7]


def test_a_generator_that_lasts_trains_and_is_refused_by_name():
    def make():
        return Holding(lambda: (n for n in itertools.count()), next)

    agent = agent_on(make())
    with pytest.raises(InputError, match=r"Holding\.thing holds a generator"):
        agent.evaluate()
    with pytest.raises(CheckpointError, match=r"Holding\.thing, which cannot be restored"):
        reloaded(agent, make())
    env = make()
    env.stateless_attributes = ["thing"]
    assert_same(reloaded(agent, env), agent)


def test_what_can_be_copied_but_not_saved_is_refused_at_the_load():
    def make():
        return Holding(lambda: iter(range(999)), next)

    agent = agent_on(make())
    assert scores(agent) == scores(agent)
    with pytest.raises(CheckpointError, match=r"Holding\.thing"):
        reloaded(agent, make())


def test_a_socket_trains_and_loads_and_is_shared_only_if_declared():
    near, far = socket.socketpair()
    with near, far:
        env = Holding(lambda: near, lambda line: line.send(b"x"))
        env.observation_space = spaces.Box(0, 1, ())
        agent = agent_on(env, discretizer="quantile:samples=20")
        with pytest.raises(InputError, match=r"Holding\.thing holds a socket"):
            agent.evaluate()
        assert reloaded(agent, env).train(1).lengths.tolist() == [1]
        env.stateless_attributes = ["thing"]
        assert scores(agent) == [1, 1, 1]


class Native:
    observation_space, action_space = Shop.observation_space, Shop.action_space

    def __init__(self, price=1):
        self.pay, self.sold = np.array([0.0, price]), np.zeros(1)

    def reset(self, observation, rng):
        observation[0] = 0

    def step(self, action, observation, rng):
        self.sold += 1
        return self.pay[action] * self.sold[0], True, False


class Drifting(Shop):
    def __init__(self, price=1):
        self.level = np.array([price - 1.0])

    def pay(self):
        self.level += 1
        return self.level[0]


@pytest.mark.parametrize("cls", [Walker, Native, Drifting])
def test_what_is_passed_is_honoured_and_left_unaltered(cls):
    agent = agent_on(cls())
    for price, first in ((1, 21), (50, 50)):
        env = cls(price=price)
        before = pickle.dumps(env)
        assert scores(reloaded(agent, env, env_state=price == 1), 1) == [first]
        assert pickle.dumps(env) == before


def test_another_problem_is_taken_as_it_is_where_nothing_carries_over():
    class Priced(Shop):
        def __init__(self, price=1):
            self.prices, self.sales = np.array([price]), 0

        def pay(self):
            self.sales += 1
            return self.prices[0]

    with pytest.warns(UserWarning, match="another prices .* without its saved sales"):
        assert scores(reloaded(agent_on(Priced()), Priced(50)), 1) == [50]


def test_a_start_that_was_drawn_cannot_be_told_from_one_that_was_chosen_until_it_is_declared():
    agent, env = agent_on(Drifting()), Drifting(50)
    with pytest.raises(CheckpointError, match=r"another level .*`state_attributes`"):
        reloaded(agent, env)
    env.state_attributes = ["level"]
    assert scores(reloaded(agent, env), 1) == [21]


def test_state_that_matters_is_never_dropped_without_a_word():
    def logging_to(path):
        env = Walker()
        env.log = path
        return env

    agent, env = agent_on(logging_to("monday")), logging_to("tuesday")
    with pytest.raises(CheckpointError, match=r"another log .* saved state \(cursor, row\)"):
        reloaded(agent, env)
    env.stateless_attributes = ["log"]
    assert scores(reloaded(agent, env)) == scores(agent)


def test_sampling_from_its_spaces_does_not_make_another_problem():
    old, new = Walker(), Walker()
    old.action_space, new.action_space = spaces.Discrete(2), spaces.Discrete(2)
    new.action_space.sample()
    assert scores(reloaded(agent_on(old), new)) == [21, 22, 23]


def test_the_global_generators_repeat_in_an_evaluation_and_are_left_as_they_were():
    def draw(_=None):
        return np.random.rand() + random.random()

    agent = agent_on(Holding(int, draw))
    states = np.random.get_state(), random.getstate()
    assert scores(agent) == scores(reloaded(agent, Holding(int, draw)))
    assert len(set(scores(agent))) == 3
    np.testing.assert_equal((np.random.get_state(), random.getstate()), states)


def test_an_object_that_was_used_before_is_restored_too():
    env = Walker()
    agent_on(env, 5)
    agent = agent_on(env)
    agent.save("agent.npz")
    agent.train(7)
    for given in (Walker(), env):
        assert scores(MonteCarloAgent.load("agent.npz", given), 1) == [26]
    assert env.cursor == 32


def test_frozen_statistics_come_back_whatever_else_differs():
    env = NormalizeObservation(gym.make("CartPole-v1"))
    agent_on(env)
    env.update_running_mean = False
    again = reloaded(
        agent_on(env), NormalizeObservation(gym.make("CartPole-v1", max_episode_steps=9))
    )
    assert again.env.env.obs_rms.mean.tolist() == env.obs_rms.mean.tolist()


def test_a_random_lake_is_the_same_lake_after_each_load():
    agent = agent_on({"name": "FrozenLake-v1", "map_name": None})
    again = reloaded(reloaded(agent))
    assert again.env.env.unwrapped.desc.tolist() == agent.env.env.unwrapped.desc.tolist()
    assert_same(trained(again, 50), trained(agent, 50))


def test_an_id_that_now_means_something_else_is_honoured(monkeypatch):
    def register(price):
        spec = gym.envs.registration.EnvSpec("Walker-v0", Walker, kwargs={"price": price})
        monkeypatch.setitem(gym.registry, "Walker-v0", spec)

    register(1)
    agent = agent_on("Walker-v0")
    assert scores(reloaded(agent), 1) == [21]
    assert scores(reloaded(agent, "Walker-v0:price=50", env_state=False), 1) == [50]
    register(7)
    with pytest.raises(CheckpointError, match="another rows"), pytest.warns(match="made again"):
        reloaded(agent)
    assert scores(reloaded(agent, env_state=False), 1) == [7]


def test_wrappers_and_options_come_back_with_their_state():
    given = {"wrappers": ["NormalizeObservation"], "reset_options": {"low": 0.0, "high": 0.1}}
    agent = agent_on("CartPole-v1", **given)
    assert_same(trained(reloaded(agent), 10), trained(agent, 10))


def test_a_load_imports_no_wrapper_and_asks_for_one_that_is_not_data(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("my_wrappers.py").write_text("from gymnasium.wrappers import NormalizeReward as Mine")
    for wrappers in (["my_wrappers:Mine"], [NormalizeReward]):
        agent = agent_on("CartPole-v1", wrappers=wrappers)
        sys.modules.pop("my_wrappers", None)
        with pytest.raises(CheckpointError, match="wrappers="):
            reloaded(agent)
        assert "my_wrappers" not in sys.modules
        assert scores(reloaded(agent, wrappers=wrappers)) == scores(agent)
    sys.modules.pop("my_wrappers", None)
