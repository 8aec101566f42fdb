"""Both engines give the same table, bit for bit, and "auto" chooses between them by work."""

import contextlib
import itertools
import json
import os
import pickle
import subprocess
import sys

import attrs
import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same, scheduled, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.agents.compiler import kernel_for
from montecontrol.agents.trainer import engine
from montecontrol.core import (
    CompileError,
    ComponentError,
    InputError,
    Registry,
    compilable,
    parse_spec,
)
from montecontrol.envs import MatrixMDP
from montecontrol.plugins import Constant, EpsilonGreedy

KINDS = ("discretizer", "estimator", "improver")
NAMES = {kind: Registry(installed=False).names(kind) for kind in KINDS}

# Which built-ins suit each other. Every combination that these do not rule out must train.
FEATURES, OVERLAPPING = {"ramps", "fourier"}, {"forest", "tiles"}
LINEAR = {"least-squares"}
OFF_POLICY = {"ordinary", "weighted", "per-decision", "discounting-aware"}
SINGLE_CELLS = OFF_POLICY | {"planning", "guarded"}
COVERING = {"epsilon-greedy", "optimistic", "softmax", "fixed"}

# Each case takes a compilation, so each has as many built-ins and settings of its own as it can.
MATRIX = {"name": "matrix", **MatrixMDP.example}
CASES = [
    ("CartPole-v1", None, None, None, {}),
    ("mountain-car", "uniform", "first-visit:alpha=0.1", "ucb", {"exploring_starts": "state"}),
    ("acrobot", "quantile", "weighted", scheduled("epsilon-greedy", "epsilon", "decay"), {}),
    ("gridworld", None, "every-visit", "episodic-epsilon", {"opening": [3, 1], "untried": "zero"}),
    ("taxi", None, "ordinary", scheduled("softmax", "temperature", "linear"), {"masks": True}),
    ("blackjack", None, "per-decision", "fixed", {"exploring_starts": "state-action"}),
    ("frozen-lake", None, "discounting-aware", "optimistic", {"truncation": "discard"}),
    ("cliff-walking", None, "td", scheduled("epsilon-greedy", "epsilon", "exponential"), {}),
    (MATRIX, None, "expected-sarsa", "greedy", {}),
    ("cartpole", "forest:trees=3", "lambda-return", None, {}),
    ("pendulum", "tiles:tilings=2", "lambda-return:steps=kesten", "thompson", {}),
    ("racetrack", "seen", "guarded", "uncertain", {}),
    (gym.make("Taxi-v4"), None, "auto", None, {"masks": True}),
]


def both_engines(*parts, episodes=40, **settings):
    python, compiled = (
        trained(MonteCarloAgent(*parts, **settings, max_steps=60, seed=0, engine=engine), episodes)
        for engine in ("python", "compiled")
    )
    assert (python.engine.compiled, compiled.engine.compiled) == (False, True)
    assert python.table.counts.any()
    assert kernel_for(compiled._trainer.runner.loop).cached
    assert_same(python, compiled)
    assert python.evaluate(5).returns.tolist() == compiled.evaluate(5).returns.tolist()


def refusal(discretizer=None, estimator="first-visit", improver=None):
    """The words with which a combination must be refused; None if it must train."""
    if discretizer in FEATURES and estimator not in LINEAR | {"auto"}:
        return "gives features"
    if discretizer and discretizer not in FEATURES and estimator in LINEAR:
        return "features"
    if discretizer in OVERLAPPING and estimator in SINGLE_CELLS:
        return "single cells"
    if improver and improver not in COVERING and estimator in OFF_POLICY:
        return "cover the target"
    return None


def test_the_default_agent_in_both_engines():
    both_engines("CartPole-v1")


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES[1:], ids=lambda case: f"{str(case[0])[:16]}+{case[2]}")
def test_every_built_in_in_both_engines(case):
    both_engines(*case[:4], **case[4])


def test_no_built_in_is_left_out_of_that():
    agents = (MonteCarloAgent(*case[:4], **case[4]) for case in CASES)
    specs = [spec for agent in agents for spec in agent.defaults.values()]
    # These have such tests of their own, in test_segments.py and in tests/plugins.
    elsewhere = {"sarsa", "q-learning", "n-step", "planning"} | FEATURES | LINEAR
    assert {parse_spec(spec)[0] for spec in specs} | elsewhere == set().union(*NAMES.values())


@pytest.mark.parametrize("kinds", list(itertools.combinations(KINDS, 2)), ids="+".join)
def test_every_combination_trains(kinds):
    """Components meet two at a time, so each pair is tried, with the default for the third."""
    for names in itertools.product(*(NAMES[kind] for kind in kinds)):
        parts = dict(zip(kinds, names, strict=True))
        words = refusal(**parts)
        refused = pytest.raises((InputError, ComponentError), match=words)
        with refused if words else contextlib.nullcontext():
            agent = MonteCarloAgent("gridworld", **parts, max_steps=8, seed=0, engine="python")
            assert len(agent.train(6)) == 6, parts
            assert agent.table.counts.any() or agent.task.linear, parts


def test_a_python_environment_gets_a_draft_and_then_optimised_code(monkeypatch):
    monkeypatch.setattr(engine, "WORTH_OPTIMISING", 0.1)
    python, auto = (
        MonteCarloAgent(gym.make("Taxi-v4"), seed=0, engine=name) for name in ("python", "auto")
    )
    auto.train(10**9, lambda agent: agent.episodes == 60, every=5)
    assert auto.engine.compiled
    assert_same(trained(python, 60), auto)


def test_a_compiled_agent_is_copied_and_plays_and_learns_by_turns():
    agent = trained(MonteCarloAgent("CartPole-v1", seed=0, engine="compiled"), 5)
    copy = pickle.loads(pickle.dumps(agent))
    for _ in range(20):
        copy.learn(copy.play())
    assert_same(trained(agent, 20), copy)


AUTO = """
import sys
from montecontrol.agents import MonteCarloAgent

agent = MonteCarloAgent("cartpole", seed=0)
agent.train(20)
assert "llvmlite" not in sys.modules
while not agent.engine.compiled:
    agent.train(1)
print(agent.engine.steps, "numba" in sys.modules)
"""


@pytest.mark.slow
def test_auto_adds_up_small_jobs_and_takes_cached_code_sooner(python, tmp_path):
    first, second = (python("-c", AUTO, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    (cold, imported), (warm, imported_again) = first.stdout.split(), second.stdout.split()
    assert 50_000 < int(cold) < 200_000
    assert int(warm) < 10_000
    assert (imported, imported_again, first.stderr) == ("True", "False", "")


@compilable
@attrs.define
class Even:
    def probabilities(self, choice, out):
        out[:] = 1 / len(out)


@compilable
@attrs.define
class Stack:
    overlap: int
    cells: int = 16

    def cell(self, observation):
        return 0

    def cells_of(self, observation, out):
        out[:] = np.arange(self.overlap)


def episodes_before_compiling(**parts):
    agent = MonteCarloAgent("cartpole", improver=Even(), seed=0, **parts)
    while not agent.engine.compiled:
        agent.train(1)
    return agent.episodes


def test_auto_weighs_a_step_by_its_cells_and_changes_over_at_a_fixed_episode(monkeypatch):
    monkeypatch.setattr(engine, "WORTH_COMPILING", 0.05)
    monkeypatch.setattr(engine.Kernel, "compile", lambda *_: None)
    monkeypatch.setattr(engine.Kernel, "__call__", lambda kernel: kernel.part.run())
    narrow, wide = (episodes_before_compiling(discretizer=Stack(n)) for n in (2, 16))
    assert narrow > 4 * wide
    assert episodes_before_compiling(discretizer=Stack(2)) == narrow


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="It needs a pseudo-terminal.")
@pytest.mark.slow
def test_a_terminal_is_told_of_a_compilation_but_not_of_loading(tmp_path):
    def shown():
        ours, theirs = os.openpty()
        arguments = "-m montecontrol.cli train gridworld --episodes 9 --engine compiled --json"
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command, text = [sys.executable, *arguments.split()], b""
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=env) as child:
            os.close(theirs)
            # It must be read all along, or the progress bar would fill it and stop the child.
            with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
                while more := terminal.read(10**6):
                    text += more
            assert json.load(child.stdout)["engine"] == "compiled"
        return b"Compiling" in text

    assert shown()
    assert not shown()


def test_with_numba_switched_off_all_runs_in_cpython(cli):
    arguments = ("train", "gridworld", "--engine", "compiled", "--json")
    assert json.loads(cli(*arguments, NUMBA_DISABLE_JIT="1").stdout)["engine"] == "python"


class Halving:
    def at(self, episode, visits):
        return 0.5 ** min(episode, 9)


class PlainBins:
    cells = 8

    def cell(self, observation):
        return (observation[1:] > 0) @ [1, 2, 4]

    def refine(self, table, episode):
        table.variances[episode.cells[-1]] += episode.final_observation[0] ** 2


class PlainOffPolicy:
    """It reads every kind of field of a segment, and changes the built-in that it holds."""

    update_every, lookback = 3, 1

    def __init__(self):
        self.target = EpsilonGreedy(0.2)

    def update(self, table, episode):
        self.target.epsilon = Constant(episode.rng.uniform(0.1, 0.5))
        for t in range(episode.start, len(episode.actions)):
            g = episode.rewards[t:].sum() * episode.discounts[t] + episode.observations[t, 0]
            g += episode.first_pair[t] + episode.masks[t].sum() + episode.last
            table.write(episode.places[t], episode.actions[t], g, episode.target[t])
            table.values[episode.cells[t], episode.actions[t]] += 1e-3


def in_both_engines_with_callbacks(*parts):
    python, auto = (
        MonteCarloAgent("cartpole", *parts, seed=0, engine=name) for name in ("python", "auto")
    )
    auto.train(10**9, lambda agent: True, every=40)
    assert auto.engine.compiled
    assert_same(trained(python, 40), auto)
    return auto


@pytest.mark.slow
def test_plain_components_are_called_back_from_the_compiled_loop():
    agent = in_both_engines_with_callbacks(PlainBins(), PlainOffPolicy(), "softmax")
    before = agent.table.values.copy()
    agent.estimator.target = None
    with pytest.raises(AttributeError, match="'epsilon'") as raised:
        agent.train(1)
    assert raised.traceback[-1].name == "update"
    assert (agent.table.values == before).all()


@pytest.mark.slow
def test_a_built_in_that_holds_a_plain_schedule_is_called_back():
    agent = in_both_engines_with_callbacks(None, None, EpsilonGreedy(Halving()))
    assert agent.history.epsilon[:3].tolist() == [1, 0.5, 0.25]


def test_the_compiled_engine_names_a_plain_component():
    with pytest.raises(CompileError, match="Halving is not marked @compilable"):
        MonteCarloAgent("gridworld", improver=EpsilonGreedy(Halving()), engine="compiled")
