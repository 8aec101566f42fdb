"""A study runs the user's code as it now is, in processes that leave nothing behind."""

import importlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.utils import EzPickle

from montecontrol.agents import Experiment
from montecontrol.analysis import Study

pytestmark = pytest.mark.usefixtures("undrawn")

# Each source of the reward is one digit of the score.
FILES = {
    "shop.py": """
import gymnasium, prices
CONSTANT = 1  # constant
class Bonus(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 10 * reward + 1  # wrapper
class Shop(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(1)
    def __init__(self, given):
        self.given = given
    @property
    def held(self):
        return 1  # property
    @staticmethod
    def fixed():
        return 1  # static
    def reset(self, *, seed=None, options=None):
        return 0, {}
    def step(self, action):
        import late
        with open("log.txt", "a") as log, open("demand.txt") as demand:
            digits = self.given, self.held, self.fixed(), CONSTANT, prices.price(), late.price()
            log.write("step")
            return 0, float("".join(map(str, digits)) + demand.read()[0]), True, False, {}
def make(given):
    return Bonus(Shop(given))
gymnasium.register("Shop-v0", "shop:make", reward_threshold=2e7, kwargs={"given": 1})  # kwargs
""",
    "prices.py": "def price():\n    return 1  # module\n",
    "late.py": "def price():\n    return 1  # lazy\n",
    "demand.txt": "1  # data",
}
SOURCES = ("kwargs", "property", "static", "constant", "module", "lazy", "data", "wrapper")


def edit(source):
    for name in FILES:
        lines = Path(name).read_text().split("\n")
        edited = ("2".join(x.rsplit("1", 1)) + " " if x.endswith(source) else x for x in lines)
        Path(name).write_text("\n".join(edited))


@pytest.fixture
def shop(monkeypatch):
    for name, text in FILES.items():
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(Path.cwd())
    yield importlib.import_module("shop")
    del gymnasium.registry["Shop-v0"]
    for name in ("shop", "prices", "late"):
        sys.modules.pop(name, None)


def scores(env, out=None, seeds=1, **where):
    """With how many runs were carried out."""
    ran, study = [], Study(Experiment(env=env, episodes=1), seeds=seeds, scorings=0)
    results = study.run(out, **{"workers": 1} | where, progress=lambda *_: ran.append(1))
    assert not results.failures
    return results.scores("base").tolist(), len(ran)


@pytest.mark.slow
def test_a_run_is_reused_only_while_all_that_it_used_is_unchanged(shop):
    assert scores("shop:Shop-v0", "out") == ([11111111], 1)
    Path("unused.py").write_text("")
    assert scores("shop:Shop-v0", "out") == ([11111111], 0)
    digits = dict.fromkeys(SOURCES, "1")
    for source in SOURCES:
        edit(source)
        digits[source] = "2"
        assert scores("shop:Shop-v0", "out") == ([int("".join(digits.values()))], 1), source


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*Overriding")
def test_workers_see_what_this_process_has_reloaded_registered_or_assigned(shop):
    assert scores("Shop-v0", workers=2)[0] == [11111111]
    edit("property")
    importlib.reload(shop)
    gymnasium.register("Shop-v0", "shop:make", kwargs={"given": 3})
    shop.CONSTANT = 4
    script = {"__name__": "__main__", "shop": shop}
    exec("shop.Bonus.reward = lambda self, reward: 10 * reward + 5", script)
    assert scores("Shop-v0", workers=2)[0] == [32141115]


@pytest.mark.slow
def test_an_assigned_value_counts_as_an_edit(shop):
    for shop.CONSTANT, ran in ((5, 1), (5, 0), (6, 1)):
        assert scores("Shop-v0", "out") == ([11101111 + 10000 * shop.CONSTANT], ran)


SCRIPT = """
import attrs, gymnasium
from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Study
PRICE, NAMES = {}, {{"a", "b", "c"}}
@attrs.frozen
class Till:
    rate: int = 1
class Shop(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(1)
    @property
    def price(self):
        return PRICE * Till().rate * ("a" in NAMES)
    def reset(self, *, seed=None, options=None):
        return 0, {{}}
    def step(self, action):
        return 0, self.price, True, False, {{}}
gymnasium.register("Shop-v0", Shop)
study = Study(Experiment(env="Shop-v0", episodes=1), seeds=1)
print(study.run("out", 1, progress=lambda *_: print("ran")).runs[0].score)
PRICE = 7
print(MonteCarloAgent(Shop()).evaluate(1).mean)
"""


@pytest.mark.slow
def test_a_scripts_constant_is_followed_and_its_class_is_left_alive(python):
    for price, printed in ((1, "ran 1.0 7.0"), (1, "1.0 7.0"), (2, "ran 2.0 7.0")):
        Path("script.py").write_text(SCRIPT.format(price))
        assert python("script.py").stdout.split() == printed.split()


def test_each_run_has_a_true_copy_of_an_object_and_of_its_class():
    class Counts(gymnasium.Env, EzPickle):
        observation_space = action_space = gymnasium.spaces.Discrete(1)
        steps = 0

        def __init__(self):
            EzPickle.__init__(self)
            self.days = 0

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            self.days += 1
            type(self).steps += 1000
            return 0, self.days + self.steps, True, False, {}

    env = Counts()
    env.days, step = 50, Counts.step
    runs = Study(Experiment(env=env, episodes=2), seeds=4, scorings=0).run(workers=1).runs
    assert [run.curve_returns for run in runs] == [[1051, 2052]] * 4
    assert (env.days, Counts.steps, Counts.step) == (50, 0, step)


def ending(how):
    class Ends:
        def probabilities(self, choice, out):
            how()

    return {"improver": Ends()}


GRID = Experiment(env="gridworld", episodes=5, max_steps=5, engine="python")


def test_a_failed_or_dead_run_does_not_sink_the_rest():
    ends = {"raises": lambda: 1 / 0, "exits": sys.exit, "dies": lambda: os._exit(1)}
    variants = {name: ending(how) for name, how in ends.items()} | {"sound": {}}
    results = Study(GRID, variants, seeds=1).run(workers=1)
    assert [row["runs"] for row in results.table] == [0, 0, 0, 1]
    errors = ["ZeroDivisionError: division by zero", "SystemExit: ", "Its worker process died."]
    assert [run.error for run in results.failures] == errors


@pytest.mark.slow
def test_a_cluster_of_one_thread_does_the_work_and_outlives_a_run_that_kills_it(shop):
    import dask
    from distributed import LocalCluster

    def kill_the_worker():
        assert os.environ["ON_THE_CLUSTER"]
        os.kill(os.getppid(), signal.SIGTERM)
        os._exit(1) if sys.platform == "win32" else time.sleep(60)

    size = {"n_workers": 1, "threads_per_worker": 1, "env": {"ON_THE_CLUSTER": "1"}}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(**size, dashboard_address=None, silence_logs=100) as cluster,
    ):
        address = cluster.scheduler_address
        assert scores("shop:Shop-v0", scheduler=address)[0] == [11111111]
        edit("module")
        assert scores("shop:Shop-v0", scheduler=address)[0] == [11112111]
        children = psutil.Process(cluster.workers[0].pid).children()
        assert all("resource_tracker" in " ".join(child.cmdline()) for child in children)
        variants = {"kills": ending(kill_the_worker), "sound": {}}
        results = Study(GRID, variants, seeds=1).run(scheduler=address)
    assert [run.error for run in results.runs] == ["Its worker process died.", None]


ENDLESS = """
import pathlib, time
from montecontrol.agents import Experiment
from montecontrol.analysis import Study
class Waits:
    def probabilities(self, choice, out):
        pathlib.Path("started").touch()
        time.sleep(600)
Study(Experiment(env="gridworld", improver=Waits()), seeds=1).run(workers=2)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It sends signals.")
@pytest.mark.parametrize("name", ["SIGKILL", pytest.param("SIGINT", marks=pytest.mark.slow)])
def test_no_worker_outlives_its_parent(name):
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stderr=subprocess.DEVNULL) as parent:
        while not Path("started").exists():
            assert parent.poll() is None
            time.sleep(0.02)
        workers = psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(getattr(signal, name))

    def left():
        return [w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE]

    for _ in range(200):
        time.sleep(0.05 * bool(left()))
    orphans = left()
    for orphan in orphans:
        orphan.kill()
    assert workers
    assert not orphans


def test_runs_that_draw_from_the_global_generators_follow_their_seeds():
    class Lottery(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, np.random.rand(), True, False, {}

    base = Experiment(env=Lottery(), episodes=5)
    runs = Study(base, {"one": {}, "two": {}}, seeds=2, scorings=0).run(workers=1).runs
    assert runs[0].curve_returns == runs[2].curve_returns != runs[1].curve_returns
