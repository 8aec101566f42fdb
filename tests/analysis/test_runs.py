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
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from helpers import assert_same, trained
from pages import ROOT
from users import Walker

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run, output
from montecontrol.analysis.folders import RUN, locked
from montecontrol.analysis.runs import snapshots
from montecontrol.core import InputError

pytestmark = pytest.mark.usefixtures("undrawn")

posix = pytest.mark.skipif(sys.platform == "win32", reason="It sends signals.")


@pytest.mark.slow
def test_a_folder_holds_enough_to_run_it_again(command):
    Path("maze.txt").write_text("S.#\n..G\n")
    command("train", 'gridworld:map="maze.txt",slip=0.2', "--episodes", 40, "--out", "first")
    Path("maze.txt").unlink()
    shutil.move("first", "moved")
    command("train", "moved/experiment.toml", "--out", "second")
    agent = Run.open("moved").agent
    assert_same(agent, Run.open("second").agent)
    record = tomllib.loads(Path("moved/experiment.toml").read_text())
    assert (record["seed"], record["versions"]["numpy"]) == (agent.seed, np.__version__)
    with open("moved/curve.csv") as file:
        assert [float(row["return"]) for row in csv.DictReader(file)] == list(agent.history.returns)


@pytest.mark.slow
def test_a_run_is_never_overwritten(command):
    Run.start("run", "gridworld").finish(10)
    before = Path("run/checkpoint.npz").read_bytes()
    assert "montecontrol resume run" in command("train", "taxi", "--out", "run", status=2).stderr
    with locked(Path("run"), RUN):
        assert "Another process" in command("resume", "run", status=2).stderr
    with pytest.raises(InputError, match="10 episodes already"):
        Run.open("run").finish(5)
    assert Path("run/checkpoint.npz").read_bytes() == before


def test_a_run_that_went_on_elsewhere_is_not_set_back():
    stale = Run.start("run", "gridworld")
    Run.open("run").finish(50)
    with pytest.raises(InputError, match="since it was opened"):
        stale.finish(20)
    assert Run.open("run").agent.episodes == 50


@pytest.mark.slow
def test_resume_lengthens_and_evaluate_scores(command):
    command("train", "gridworld", "--episodes", 100, "--seed", 3, "--out", "run")
    command("resume", "run", "--episodes", 1000)
    straight = trained(MonteCarloAgent.from_recipe("gridworld", seed=3), 1000)
    assert_same(Run.open("run").agent, straight)
    for saved in ("run", "run/checkpoint.npz"):
        summary = json.loads(command("evaluate", saved, "--episodes", 30, "--json").stdout)
        assert summary["greedy_return"] == straight.evaluate(30).mean


OWN_ENV = """
import gymnasium
gymnasium.register("Own-v0", "gymnasium.envs.toy_text:FrozenLakeEnv", max_episode_steps=30)
"""


@pytest.mark.slow
def test_a_module_is_imported_only_when_the_user_names_it(cli, command):
    Path("own.py").write_text(OWN_ENV)
    cli("train", "own:Own-v0:is_slippery=false", "--episodes", 20, "--out", "run")
    assert "--env" in command("resume", "run", status=2).stderr
    assert "own" not in sys.modules
    summary = json.loads(cli("resume", "run", "--env", "own:Own-v0", "--json").stdout)
    assert summary["optimal_return"] == 1  # So the ice is still not slippery.


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("experiment.toml", "gamma = 0.99", "gamma = 0.5", "ran with gamma = 0.99"),
        ("experiment.toml", "seed = 1", "seed = 2", "ran with seed = 1"),
        ("experiment.toml", "recency=3", "recency=1", "estimator"),
        ("experiment.toml", "scale=60", "scale=6", "improver"),
        ("experiment.toml", "slip = 0.1", "slip = 0.2", "'slip': 0.1"),
        ("data/a238d091/maze.txt", "#", ".", "maze.txt has been edited"),
    ],
)
def test_an_edited_record_is_refused_until_the_edit_is_undone(released, file, old, new, message):
    shutil.copytree(ROOT / "tests/data/version-1/run", "run")
    if not released:
        Run.open("run").finish(61)
    original = Path("run", file).read_bytes()
    edit(f"run/{file}", old, new)
    with pytest.raises(InputError, match=message):
        Run.open("run").finish(70)
    Path("run", file).write_bytes(original)
    assert Run.open("run").agent.episodes < 62
    assert Run.open("run").finish(62)["episodes"] == 62


def test_a_run_goes_on_with_mended_code_and_says_so(monkeypatch):
    Path("mended.py").write_text("PRICE = 1")
    monkeypatch.syspath_prepend(Path.cwd())
    __import__("mended")
    Run.start("run", "gridworld").finish(10)
    assert not any("code" in note for note in Run.open("run").finish(20)["notes"])
    edit("mended.py", "1", "2")
    for episodes in (30, 40):
        notes = Run.open("run").finish(episodes)["notes"]
        assert notes.count("The code of mended changed after 20 episodes.") == 1
    del sys.modules["mended"]


def test_a_warm_start_needs_none_of_the_old_environments_state():
    trained(MonteCarloAgent(Walker(), seed=0), 20).save("old.npz")
    agent = Experiment(env=Walker(price=50), start_from="old.npz").agent()
    assert agent.evaluate(1).mean == 50


def test_edited_episodes_are_obeyed_and_an_old_summary_does_not_outlive_its_run():
    Run.start("run", "gridworld").finish(10)
    edit("run/experiment.toml", "episodes = 10\n", "episodes = 30\n")
    with pytest.raises(ZeroDivisionError):
        Run.open("run").finish(callback=lambda agent: 1 / 0, every=20)
    assert not Path("run/summary.json").exists()
    assert Run.open("run").finish()["episodes"] == 30


def test_a_run_goes_on_only_in_the_environment_that_it_records():
    lake = "FrozenLake-v1:is_slippery=false"
    Run.start("run", Experiment(env=lake, episodes=5))
    others = ["FrozenLake-v1:is_slippery=true", gymnasium.make("FrozenLake-v1")]
    for same in (lake, "FrozenLake-v1", gymnasium.make("FrozenLake-v1", is_slippery=False)):
        for other in others:
            with pytest.raises(InputError, match="only as it began"):
                Run.open("run", other).finish(20)
        assert Run.open("run", same).finish()["optimal_return"] == 1
    assert Run.open("run", others[0]).agent.evaluate(1).steps  # It may still be tried there.


WRAPPED = """
env = "CartPole-v1"
episodes = 3
seed = 0
engine = "python"
reset_options = { low = -0.2, high = -0.19 }
wrappers = [{ name = "scaling:Scaled", by = 3 }]
axis_names = ["x", "v", "=angle", "spin"]
action_names = ["left", "right"]
"""
SCALING = """
import gymnasium
def Scaled(env, by):
    return gymnasium.wrappers.TransformReward(env, lambda reward: by * reward)
"""


@pytest.mark.slow
def test_options_wrappers_and_names_survive_the_folder(command):
    Path("scaling.py").write_text(SCALING)
    Path("pole.toml").write_text(WRAPPED)
    Run.start("run", "pole.toml")
    for episodes in (3, 4):  # Before the first checkpoint, and after.
        with pytest.raises(InputError, match="--wrapper"):
            Run.open("run")
        Run.open("run", wrappers=["scaling:Scaled"]).finish(episodes)
    command("resume", "run", "--episodes", 6, "--wrapper", "scaling:Scaled")
    agent = Run.open("run", wrappers=["scaling:Scaled"]).agent
    assert_same(agent, trained(MonteCarloAgent.from_recipe("pole.toml"), 6))
    assert agent.history.returns.tolist() == (3 * agent.history.lengths).tolist()
    assert agent.settings == MonteCarloAgent.from_recipe("run/experiment.toml").settings
    assert agent.settings.axis_names[2] == "=angle"
    with pytest.raises(InputError, match="ran with the wrappers"), pytest.warns(match="func"):
        Run.open("run", wrappers=["scaling:Scaled:by=2"]).finish(9)
    del sys.modules["scaling"]


@pytest.mark.slow
def test_a_warm_start_is_recorded_and_can_be_repeated_without_its_source(command):
    first = Experiment(env="gridworld", gamma=0.8, improver="softmax", episodes=30, max_steps=20)
    Run.start("first", first).finish()
    flags = ("--episodes", 10, "--seed", 1, "--max-steps", 20, "--start-from", "first")
    command("train", "gridworld:slip=0.1", *flags, "--out", "warm")
    source = Run.open("first").agent
    expected = MonteCarloAgent("gridworld:slip=0.1", seed=1, max_steps=20, start_from=source)
    shutil.rmtree("first")
    run = Run.open("warm")
    assert_same(run.agent, trained(expected, 10))
    assert (run.experiment.gamma, Path(run.experiment.start_from).is_file()) == (0.8, True)
    assert_same(trained(Experiment.read("warm/experiment.toml").agent(), 10), expected)
    assert_same(trained(MonteCarloAgent.from_recipe("warm/experiment.toml"), 10), expected)
    warmer = Experiment(env="gridworld", start_from="warm").changed({"improver.temperature": 2})
    assert warmer.improver["name"] == "softmax"


def test_snapshots_are_the_policy_as_it_then_was_however_the_run_was_stopped(monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_KEPT", 4)
    experiment = Experiment(env="CartPole-v1", discretizer="adaptive:patience=2", seed=0)
    run = Run.start("run", experiment.changed({"engine": "python", "episodes": 30}))

    def interrupt(agent):
        if agent.episodes == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run.finish(progress=interrupt)
    (run := Run.open("run")).finish()
    agent, seen = experiment.agent(engine="python"), []
    rows = np.random.default_rng(0).normal(0, 0.1, (50, 4))
    for episodes, past in run.snapshots():
        seen.append(trained(agent, episodes - agent.episodes).episodes)
        for row in rows:
            np.testing.assert_array_equal(past.values_at(row), agent.values_at(row))
    assert seen == [2, 5, 10, 20]
    assert_same(run.agent, trained(agent, 10))


def test_a_hint_is_quoted_for_the_systems_shell(monkeypatch):
    Run.start("my run", "gridworld")
    with pytest.raises(InputError, match="resume 'my run'"):
        Run.start("my run", "gridworld")
    monkeypatch.setattr(output, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(InputError, match='resume "my run"'):
        Run.start("my run", "gridworld")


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
@pytest.mark.slow
def test_killed_at_random_moments():
    for count, pause in enumerate(np.random.default_rng(0).uniform(0, 0.25, 5)):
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
