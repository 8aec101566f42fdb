import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_json_is_one_object_and_nothing_else(cli, command):
    summary = json.loads(cli("train", "FrozenLake-v1", "--episodes", 50, "--json").stdout)
    promised = {"episodes", "steps", "train_seconds", "engine", "seed", "greedy_return"}
    assert promised | {"exact_return"} <= summary.keys()
    assert summary["optimal_return"] == pytest.approx(0.744190, abs=1e-6)
    again = command("train", "FrozenLake-v1", "--episodes", 50, "--json", "--seed", summary["seed"])
    assert json.loads(again.stdout)["steps"] == summary["steps"]


def test_the_summary_of_a_grid(command):
    out = command("train", "gridworld", "--seed", 0).stdout
    assert "Exact return    -1," in out
    assert "knows the time left" in out
    assert out.splitlines()[-4].startswith("* < <")


def test_the_summary_names_the_twin_the_limit_and_the_bins(command):
    bins = "uniform:low=-0.1,high=0.1"
    flags = ("--episodes", 3, "--max-steps", 20, "--discretizer", bins)
    out = command("train", "MountainCar-v0", *flags).stdout
    assert "native twin" in out
    assert "hit by 3 training and 100 greedy episodes" in out
    assert "of 36 cells" in out
    assert "Axis 0 was outside its bounds" in out
    assert out.startswith("The policy scores -20: no better than acting at random (-20)")


def test_steps_levels_and_a_task_that_never_ends(command):
    flags = ("--continuing", "--steps", 55, "--max-steps", 10, "--action-levels", "-1,0.5")
    out = command("train", "Pendulum-v1", *flags, "--engine", "python").stdout
    assert "Trained         55 steps" in out
    assert "Greedy per step" in out
    assert "(-1, 0.5)" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train cartpol", "Did you mean 'cartpole'"),
        ("train CartPole-v1 --discretizer uniform", "needs bounds"),
        ("train MountainCar-v0 --discretizer uniform:bins=100000", "too large"),
        ("train taxi --gamma 1.5", "gamma"),
        ("train taxi --improver epsilon-greedy:epsilon=2", "epsilon"),
        ("train taxi --improver softmax:temperature=.5", "not .1"),
        ("train taxi --episodes 0", "episodes"),
        ("train taxi --episodes 5 --steps 5", "not both"),
        ("train Pendulum-v1 --action-levels few", "action_levels"),
        ("train taxi --watch", "--watch needs"),
        ("train none.toml", "Cannot read none.toml"),
        ("train nowhere:Env-v0", "nowhere"),
        ("train \x1b[2J", "\\x1b"),
        ("resume nothing", "holds no run"),
        ("study taxi --vary gamma", "KEY=VALUE"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, arguments, message):
    done = command(*arguments.split(), status=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n"), os.listdir()) == ("", 1, [])


def test_plugins_lists_options_and_packages(command):
    out = command("plugins").stdout
    assert "epsilon=0.1" in out
    assert "gridworld-textbook" in out
    assert "[montecontrol]" in out


@pytest.mark.parametrize("arguments", ["--help", "plugins", "train gridworld"])
def test_small_jobs_do_not_import_numba(python, arguments):
    imports = python("-X", "importtime", "-m", "montecontrol.cli", *arguments.split()).stderr
    assert "typer" in imports
    assert "numba" not in imports


def test_watch_off_a_terminal(command):
    out = command("train", "gridworld-textbook", "--watch").stdout
    assert "Episode 100. The last episode was" in out
    assert out.count("Episode ") == 10


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
@pytest.mark.parametrize(("flags", "shown"), [([], "Training"), (["--watch"], "Episode 7.")])
def test_on_a_terminal(flags, shown):
    command = [sys.executable, "-m", "montecontrol.cli", "train", "gridworld", "--episodes", "10"]
    spawn = f"import pty; pty.spawn({command + flags!r})"
    env = os.environ | {"TERM": "xterm"}
    out = subprocess.check_output([sys.executable, "-c", spawn], input="", text=True, env=env)
    assert shown in out
    assert "Greedy return" in out
    assert not list(Path().iterdir())
