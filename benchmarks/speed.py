"""Training steps per second, on one core and warm. Each group is measured in turns."""

import importlib.util
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
from baselines import BOUNDS, EPSILON, bare_stepping, bins, c_loop, plain_python
from measuring import medians, on_one_core, ratio

from montecontrol.agents import MonteCarloAgent
from montecontrol.plugins import EpsilonGreedy, Linear, Uniform

sys.path.append(str(Path(__file__).parents[1] / "examples" / "plugin"))
from montecontrol_example import Ranked

LONG, SHORT = 50_000, 400
ON_OBJECTS = {
    "CartPole-v1": ("every-visit", "q-learning"),
    "FrozenLake8x8-v1": ("q-learning", "planning"),
    "Taxi-v4": ("q-learning", "planning"),
}


class PlainImprover:
    def probabilities(self, choice, out):
        out += 0.1 / len(out)
        out[choice.values.argmax()] += 0.9


class PlainEstimator:
    def update(self, table, episode):
        g = 0.0
        for t in reversed(range(len(episode.cells))):
            g = episode.rewards[t] + episode.gamma * g
            table.add(episode.cells[t], episode.actions[t], g)


class PlainDiscretizer:
    cells = 6**4

    def cell(self, observation):
        a, b, c, d = bins(observation)
        return ((a * 6 + b) * 6 + c) * 6 + d


def settings(episodes):
    """The method that the baselines use."""
    return {
        "discretizer": Uniform(6, -BOUNDS, BOUNDS, outer=True),
        "estimator": "every-visit",
        "improver": EpsilonGreedy(Linear(EPSILON, 0, episodes)),
        "gamma": 1,
        "engine": "compiled",
    }


def train(episodes, env="CartPole-v1", **changes):
    return speed(MonteCarloAgent(env, **settings(episodes) | changes, seed=0), episodes=episodes)


def speed(agent, **job):
    started = time.process_time()
    return agent.train(**job).steps / (time.process_time() - started)


def compare(contenders, *targets):
    """Each target is a contender, its baseline, and the least ratio of their speeds."""
    speeds = medians(contenders, "steps/s", rounds=3)
    for name, baseline, target in targets:
        ratio(f"{name} / {baseline}", speeds[name] / speeds[baseline], at_least=target)
    print(flush=True)


def compiled():
    with tempfile.TemporaryDirectory() as folder:
        in_c = c_loop(folder)
        contenders = {
            "C loop": lambda: in_c(LONG),
            "plain Python loop": lambda: plain_python(SHORT),
            "compiled": lambda: train(LONG),
            "default agent": lambda: speed(MonteCarloAgent("CartPole-v1", seed=0), episodes=LONG),
            "a compiled plugin": lambda: train(LONG, improver=Ranked()),
        }
        targets = [
            ("compiled", "C loop", 0.8),
            ("compiled", "plain Python loop", 150),
            ("default agent", "compiled", 0.5),
            ("a compiled plugin", "compiled", 0.5),
        ]
        if importlib.util.find_spec("gymnax"):
            from on_gymnax import on_gymnax

            contenders["gymnax"] = lambda: on_gymnax(LONG)
            targets.append(("compiled", "gymnax", 1.3))
        compare(contenders, *targets)


def forest():
    def with_cells(discretizer):
        agent = MonteCarloAgent("CartPole-v1", discretizer, "lambda-return", seed=0)
        return speed(agent, episodes=2000)

    contenders = {name: partial(with_cells, name) for name in ("forest", "adaptive")}
    compare(contenders, ("forest", "adaptive", 1 / 16))


def plain_plugins():
    plugins = {
        "improver": PlainImprover(),
        "estimator": PlainEstimator(),
        "discretizer": PlainDiscretizer(),
    }
    contenders = {
        f"a plain {kind}": partial(train, 5 * SHORT, engine="auto", **{kind: plugin})
        for kind, plugin in plugins.items()
    }
    targets = [(name, "plain Python loop", 0.8) for name in contenders]
    compare(contenders | {"plain Python loop": lambda: plain_python(SHORT)}, *targets)


def gymnasium_objects():
    def on_object(env_id, estimator):
        agent = MonteCarloAgent(gymnasium.make(env_id), estimator=estimator, seed=0)
        return speed(agent, steps=100_000)

    for env_id, estimators in ON_OBJECTS.items():
        contenders = {f"{env_id}, {name}": partial(on_object, env_id, name) for name in estimators}
        targets = [(name, "bare stepping", 0.6) for name in contenders]
        compare(contenders | {"bare stepping": partial(bare_stepping, env_id)}, *targets)


GROUPS = {group.__name__: group for group in (compiled, forest, plain_plugins, gymnasium_objects)}

if __name__ == "__main__":
    on_one_core()
    for name in sys.argv[1:] or GROUPS:
        GROUPS[name]()
