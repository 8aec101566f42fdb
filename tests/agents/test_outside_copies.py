"""Built-ins have no privileges: copied out of the package, `auto` and `guarded` behave the same."""

import ast
import importlib
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from helpers import assert_same

from montecontrol import MonteCarloAgent, plugins

PUBLIC = ("core", "core.capabilities", "core.returns", "plugins")


def public_home(name):
    for package in PUBLIC:
        module = importlib.import_module(f"montecontrol.{package}")
        if name in getattr(module, "__all__", vars(module)):
            return module.__name__
    return None


def copy_out(module):
    """Write the module as a user's own, which imports only public names, and return its name.

    A helper of its own in `plugins` is copied too. Any other inner name fails the test.
    """
    source = importlib.import_module(module)
    tree, lines = ast.parse(Path(source.__file__).read_text("utf-8")), []
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.level:
            origin = importlib.util.resolve_name("." * node.level + node.module, source.__package__)
            for alias in node.names:
                if not (home := public_home(alias.name)):
                    assert origin.startswith("montecontrol.plugins."), f"{origin}.{alias.name}"
                    home = copy_out(origin)
                lines.append(f"from {home} import {alias.name}")
        else:
            lines.append(ast.unparse(node))
    name = "my_" + module.rpartition(".")[2]
    Path(f"{name}.py").write_text("\n".join(lines), "utf-8")
    return name


@pytest.fixture
def outside(monkeypatch, tmp_path):
    def load(cls):
        name = copy_out(cls.__module__)
        monkeypatch.syspath_prepend(tmp_path)
        return getattr(importlib.import_module(name), cls.__name__)

    yield load
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]


def as_floats():
    """Labels in a Box, on which `auto` has to change its method."""
    space = gym.spaces.Box(0, 15, (1,))
    return gym.wrappers.TransformObservation(gym.make("FrozenLake-v1"), lambda s: [s + 0.0], space)


def test_auto(outside):
    mine = outside(plugins.Auto)
    ours, theirs = (
        MonteCarloAgent(as_floats(), estimator=cls(), seed=0, engine="python")
        for cls in (plugins.Auto, mine)
    )
    first = type(theirs.discretizer)
    for agent in (ours, theirs):
        agent.train(steps=1200)
    assert type(theirs.estimator) is mine
    assert type(theirs.discretizer) is not first
    assert_same(ours, theirs)
    assert ours.policy_table().equals(theirs.policy_table())
    assert ours.estimator.report(ours.table) == theirs.estimator.report(theirs.table)


def test_guarded(outside):
    agents = []
    for cls in (plugins.Guarded, outside(plugins.Guarded)):
        both = cls(plugins.QLearning(), baseline=[1])
        agents.append(MonteCarloAgent("Blackjack-v1", None, both, both, seed=0, engine="python"))
        agents[-1].train(300)
    assert_same(*agents)
    assert agents[0].policy_table().equals(agents[1].policy_table())
