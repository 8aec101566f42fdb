"""Runs in folders, and what may happen to them."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import Run
from montecontrol.analysis.runs.folder import locked
from montecontrol.core import InputError

posix = pytest.mark.skipif(sys.platform == "win32", reason="It sends signals.")


def test_a_folder_holds_enough_to_run_it_again(cli):
    Path("maze.txt").write_text("S.#\n..G\n")
    cli("train", 'gridworld:map="maze.txt",slip=0.2', "--episodes", 40, "--out", "first")
    Path("maze.txt").unlink()
    shutil.move("first", "moved")
    cli("train", "moved/experiment.toml", "--out", "second")
    agent = Run.open("moved").agent
    assert_same(agent, Run.open("second").agent)
    record = tomllib.loads(Path("moved/experiment.toml").read_text())
    assert (record["seed"], record["versions"]["numpy"]) == (agent.seed, np.__version__)
    with open("moved/curve.csv") as file:
        assert [float(row["return"]) for row in csv.DictReader(file)] == list(agent.history.returns)


def test_a_run_is_never_overwritten(cli):
    Run.start("run", "gridworld").finish(10)
    before = Path("run/checkpoint.npz").read_bytes()
    assert "montecontrol resume run" in cli("train", "taxi", "--out", "run", status=2).stderr
    with locked(Path("run")):
        assert "Another process" in cli("resume", "run", status=2).stderr
    with pytest.raises(InputError, match="10 episodes already"):
        Run.open("run").finish(5)
    assert Path("run/checkpoint.npz").read_bytes() == before


def test_a_run_that_went_on_elsewhere_is_not_set_back():
    stale = Run.start("run", "gridworld")
    Run.open("run").finish(50)
    with pytest.raises(InputError, match="since it was opened"):
        stale.finish(20)
    assert Run.open("run").agent.episodes == 50


def test_resume_lengthens_and_evaluate_scores(cli):
    cli("train", "gridworld", "--episodes", 100, "--seed", 3, "--out", "run")
    cli("resume", "run", "--episodes", 1000)
    straight = trained(MonteCarloAgent.from_recipe("gridworld", seed=3), 1000)
    assert_same(Run.open("run").agent, straight)
    for saved in ("run", "run/checkpoint.npz"):
        summary = json.loads(cli("evaluate", saved, "--episodes", 30, "--json").stdout)
        assert summary["greedy_return"] == straight.evaluate(30).mean


OWN_ENV = """
import gymnasium
gymnasium.register("Own-v0", "gymnasium.envs.toy_text:FrozenLakeEnv", max_episode_steps=30)
"""


def test_a_module_is_imported_only_when_the_user_names_it(cli):
    Path("own.py").write_text(OWN_ENV)
    cli("train", "own:Own-v0:is_slippery=false", "--episodes", 20, "--out", "run")
    assert "--env" in cli("resume", "run", status=2).stderr
    summary = json.loads(cli("resume", "run", "--env", "own:Own-v0", "--json").stdout)
    assert summary["optimal_return"] == 1  # So the ice is still not slippery.


def start(*arguments):
    """Returns once the command has written a new checkpoint."""

    def stamp():
        checkpoint = Path("run/checkpoint.npz")
        return checkpoint.exists() and checkpoint.stat().st_mtime_ns

    before, command = stamp(), [sys.executable, "-m", "montecontrol.cli", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while stamp() == before:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return process


SLOWLY = ("--engine", "python", "--checkpoint-every", 0)
ENDLESS = ("train", "CartPole-v1", "--seed", 0, "--episodes", 10**6, "--out", "run", *SLOWLY)


def assert_finishes_as_if_never_stopped():
    run = Run.open("run", engine="compiled")
    assert run.agent.episodes > 0
    run.finish(total := run.agent.episodes + 100)
    assert_same(Run.open("run").agent, trained(MonteCarloAgent("CartPole-v1", seed=0), total))


@posix
@pytest.mark.parametrize("times", [5, pytest.param(50, marks=pytest.mark.slow)])
def test_killed_at_random_moments(times):
    for count, pause in enumerate(np.random.default_rng(0).uniform(0, 0.25, times)):
        with start(*(("resume", "run", *SLOWLY) if count else ENDLESS)) as process:
            time.sleep(pause)
            process.kill()
    assert_finishes_as_if_never_stopped()
    assert not list(Path("run").glob("*.partial"))


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_every_finished_episode(number):
    with start(*ENDLESS) as process:
        time.sleep(0.5)
        process.send_signal(number)
        message = process.stderr.read().decode()
    assert process.returncode == 128 + number
    assert f"{Run.open('run').agent.episodes:,} episodes were finished" in message
    assert_finishes_as_if_never_stopped()
