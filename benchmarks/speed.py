"""Training steps per second, on one core and warm."""

import importlib.util
import itertools
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
from baselines import BOUNDS, EPSILON, bins, c_loop, no_learner, plain_python
from measuring import medians, on_one_core, ratio

from montecontrol.agents import MonteCarloAgent
from montecontrol.plugins import EpsilonGreedy, Linear, Uniform

sys.path.append(str(Path(__file__).parents[1] / "examples" / "plugin"))
from montecontrol_example import Ranked

LONG, SHORT = 50_000, 400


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
    return {
        "discretizer": Uniform(6, -BOUNDS, BOUNDS, outer=True),
        "estimator": "every-visit",
        "improver": EpsilonGreedy(Linear(EPSILON, 0, episodes)),
        "gamma": 1,
        "engine": "compiled",
    }


def ours(episodes, env="CartPole-v1", **changes):
    agent = MonteCarloAgent(env, **settings(episodes) | changes, seed=0)
    started = time.perf_counter()
    return agent.train(episodes).steps / (time.perf_counter() - started)


def main(folder):
    in_c = c_loop(folder)
    defaults = {"discretizer": None, "estimator": None, "improver": None, "gamma": 0.99}
    plain = {
        "improver": PlainImprover(),
        "estimator": PlainEstimator(),
        "discretizer": PlainDiscretizer(),
    }
    contenders = {
        "C loop": lambda: in_c(LONG),
        "compiled": lambda: ours(LONG),
        "default agent": lambda: ours(LONG, **defaults),
        "tutorial's improver": lambda: ours(LONG, improver=Ranked()),
        "plain Python loop": lambda: plain_python(SHORT),
        "Gymnasium, no learner": lambda: no_learner(50_000),
        "gymnasium.Env object": lambda: ours(SHORT, gymnasium.make("CartPole-v1")),
        "Blackjack": lambda: ours(3_000_000, "Blackjack-v1", discretizer="identity"),
        "Blackjack, plain Python loop": lambda: plain_python(10_000, "Blackjack-v1", tuple),
    }
    for pair in itertools.product(("lambda-return", "every-entry"), ("forest", "adaptive")):
        parts = defaults | {"estimator": pair[0], "discretizer": pair[1]}
        contenders[", ".join(pair)] = lambda parts=parts: ours(2000, **parts)
    for kind in plain:
        contenders[f"plain {kind}"] = lambda k=kind: ours(SHORT, engine="auto", **{k: plain[k]})
    targets = [
        ("compiled", "C loop", 0.7),
        ("compiled", "plain Python loop", 150),
        ("default agent", "compiled", 0.5),
        ("lambda-return, forest", "lambda-return, adaptive", 1 / 16),
        ("every-entry, forest", "every-entry, adaptive", 1 / 16),
        ("tutorial's improver", "compiled", 0.5),
        ("gymnasium.Env object", "Gymnasium, no learner", 0.7),
        *((f"plain {kind}", "plain Python loop", 0.25) for kind in plain),
        ("Blackjack", "Blackjack, plain Python loop", 200),
    ]
    if importlib.util.find_spec("gymnax"):
        from on_gymnax import on_gymnax

        contenders["gymnax"] = lambda: on_gymnax(LONG)
        targets.insert(1, ("compiled", "gymnax", 1.3))
    speeds = medians(contenders, "steps/s")
    for name, baseline, target in targets:
        ratio(f"{name} / {baseline}", speeds[name] / speeds[baseline], at_least=target)


if __name__ == "__main__":
    on_one_core()
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
