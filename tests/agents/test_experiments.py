"""Recipes, TOML files, and the files that they name."""

import json
from pathlib import Path

import attrs
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from helpers import assert_same, trained

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import suboptimal_states
from montecontrol.core import InputError


@pytest.mark.slow
def test_cartpole_textbook_as_published():
    agent, early, late = MonteCarloAgent.from_recipe("cartpole-textbook"), 0, 0
    for seed in range(100):
        agent.reset(seed)
        returns = agent.train(4000).returns
        early += returns[:100].max() == 200
        late += returns[2000:].mean() >= 195
    assert early >= 90
    assert late >= 88


def optimal_seeds(recipe):
    agent, optimal = MonteCarloAgent.from_recipe(recipe, engine="compiled"), 0
    for seed in range(100):
        agent.reset(seed)
        optimal += not len(suboptimal_states(trained(agent, 1000)))
    return optimal


@pytest.mark.slow
def test_gridworld_textbook_is_optimal_on_some_seeds_only():
    assert 0 < optimal_seeds("gridworld-textbook") < 50


@pytest.mark.slow
def test_gridworld_is_optimal_on_every_seed():
    assert optimal_seeds("gridworld") == 100


EXPERIMENT = """\
# Café maze
episodes = 30
seed = 1
improver = "softmax:temperature=0.5"

[env]
name = "gridworld"
map = "maze.txt"
"""
MAZE = "S.#\n..G\n"


def written(encoding="utf-8", newline="\n"):
    Path("in").mkdir(exist_ok=True)
    for name, text in {"maze.toml": EXPERIMENT, "maze.txt": MAZE}.items():
        Path("in", name).write_text(text, encoding, newline=newline)
    return "in/maze.toml"


def test_files_are_found_from_the_experiment_and_read_as_windows_saves_them():
    expected = MonteCarloAgent(
        {"name": "gridworld", "map": MAZE}, improver="softmax:temperature=0.5", seed=1
    )
    trained(expected, 30)
    for saved in (("utf-8", "\n"), ("utf-8-sig", "\r\n")):
        assert_same(trained(MonteCarloAgent.from_recipe(written(*saved)), 30), expected)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_as_the_cause(encoding):
    with pytest.raises(InputError, match=r"maze\.toml is not UTF-8"):
        Experiment.read(written(encoding))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('env = "taxi"\nepisode = 5', "Did you mean 'episodes'"),
        ('env = "taxi"\ngamma = "0.9"', "gamma must be a finite number"),
        ('env = "taxi"\nepisodes = 1.5', "episodes must be a whole number"),
        ('env = "taxi"\n[improver]\nepsilon = 0.1', "needs a `name`"),
        ('env = "taxi"\n[improver]\nname = "softmax"\ntemprature = 1', "mean 'temperature'"),
        ('env =\xa0"taxi"', r"line is 'env =\\xa0"),
        ('env = "taxi"\n[versions]\ngamma = 0.5', r"gamma is under \[versions\]"),
        ("episodes = 5", "env is required"),
        ('[env]\nname = "gridworld"\nmap = "C:\\Users\\maze.txt"', "single quotes"),
        ('[env]\nname = "gridworld"\nmap = "none.txt"', "Cannot read none.txt"),
    ],
)
def test_a_bad_file_names_the_cause(text, message):
    Path("bad.toml").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        MonteCarloAgent.from_recipe("bad.toml")


@pytest.mark.slow
def test_flags_override_the_file(command, undrawn):
    summary = json.loads(command("train", written(), "--episodes", 7, "--json").stdout)
    assert (summary["episodes"], summary["seed"], summary["improver"]) == (7, 1, "Softmax")


TENSOR = """\
episodes = 3000
seed = 0
[env]
name = "matrix"
transitions = "T.npy"
axes = "{}"
rewards = "R.npy"
"""


@pytest.mark.slow
def test_the_tutorials_tensor_from_the_command_line(command, undrawn):
    tensor = np.zeros((16, 16, 4))
    for state in range(16):
        for action, move in enumerate([(-1, 0), (0, -1), (1, 0), (0, 1)]):
            row, column = np.clip(np.add(divmod(state, 4), move), 0, 3)
            tensor[state if state in (0, 15) else 4 * row + column, state, action] = 1
    np.save("T.npy", tensor)
    np.save("R.npy", [0] + [-1] * 14 + [0])
    Path("grid.toml").write_text(TENSOR.format("next,state,action"))
    summary = json.loads(command("train", "grid.toml", "--json").stdout)
    assert summary["exact_return"] == pytest.approx(-1) == summary["optimal_return"]
    Path("grid.toml").write_text(TENSOR.format("state,next,action"))
    assert 'would fit axes = "next,state,action"' in command("train", "grid.toml", status=2).stderr


def test_changing_an_option_of_a_default_closes_the_environment_that_it_looked_at():
    closed = []

    @attrs.define
    class Closing:
        observation_space = action_space = Discrete(2)

        def reset(self, observation, rng):
            observation[0] = 0

        def step(self, action, observation, rng):
            return 0.0, True, False

        def close(self):
            closed.append(self)

    changed = Experiment(env=Closing()).changed({"estimator.recency": 1})
    assert changed.estimator == {"name": "first-visit", "recency": 1}
    assert len(closed) == 1
