"""Runs, studies and searches of so many steps, and tasks that never end."""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same, mdp

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run, Study, StudyResults, Tuning, exact_return, summarize
from montecontrol.analysis.folders import resolved
from montecontrol.analysis.studies.ranges import usual_ranges
from montecontrol.core import InputError, default_registry

pytestmark = pytest.mark.usefixtures("no_workers", "undrawn")

QUEUE = Experiment(
    env="access-control",
    continuing=True,
    estimator="q-learning",
    max_steps=50,
    steps=520,
    engine="python",
)
GRID = Experiment(env="gridworld:slip=0.2", max_steps=20, steps=333, engine="python")


def stepped(agent, steps):
    agent.train(steps=steps)
    return agent


@pytest.mark.parametrize("experiment", [QUEUE, GRID], ids=["continuing", "episodic"])
def test_a_run_stops_inside_an_episode_and_goes_on_exactly(experiment):
    experiment = experiment.changed({"seed": 1})
    assert Run.start("run", experiment).finish()["steps"] == experiment.steps
    with pytest.raises(InputError, match=f"{experiment.steps} steps already"):
        Run.open("run").finish(steps=100)
    assert Run.open("run").finish(steps=777)["steps"] == 777
    run, straight = Run.open("run"), stepped(experiment.agent(), 777)
    assert_same(run.agent, straight)
    assert run.progress() == (777, 777, "steps")
    with open("run/curve.csv") as file:
        rows = [(int(row["steps"]), float(row["per_step"])) for row in csv.DictReader(file)]
    returns, lengths = straight.history.returns, straight.history.lengths
    assert rows == list(zip(lengths.cumsum(), returns / lengths, strict=True))
    agent = experiment.agent()
    for episodes, past in run.snapshots():
        agent.train(episodes - agent.episodes)
        np.testing.assert_array_equal(past.table.values, agent.table.values)


def test_the_summary_of_a_task_that_never_ends_is_per_step():
    # Staying pays 1 a step. Going round the two states pays 0 and then 6.
    env = mdp([[[(1, 0, 1, False)], [(1, 1, 0, False)]], [[(1, 0, 6, False)], [(1, 1, 0, False)]]])
    agent = stepped(MonteCarloAgent(env, continuing=True, max_steps=100, seed=0), 1000)
    summary = summarize(agent, 4)
    for key in ("score", "per_step", "exact_return", "optimal_return"):
        assert summary[key] == pytest.approx(3), key
    assert (summary["constant_score"], summary["warning"]) == (1, None)
    assert summary["random_score"] == pytest.approx(1.75, abs=0.1)
    assert not any("continuing" in note for note in summary["notes"])


@pytest.mark.slow
def test_a_study_by_steps_scores_the_reward_per_step_apart_from_returns():
    variants = {"queue": {}, "grid": {"env": GRID.env, "continuing": False}}
    results = Study(QUEUE, variants, seeds=2, scorings=4).run("out", workers=1)
    assert len(results.environments) == 2
    for name, experiment in results.experiments.items():
        agent, run = stepped(experiment.agent(seed=1), 520), results.finished(name)[1]
        assert run.score == pytest.approx(exact_return(agent))
        assert run.greedy_steps == [0, 130, 260, 390, 520]
        assert results.curve(name)[0][-1] == 520
    history = stepped(QUEUE.agent(seed=1), 520).history
    assert results.finished("queue")[1].curve_returns == (history.returns / 50).tolist()
    assert results.table[0]["threshold"] == pytest.approx(0.99 * 2.7476, abs=1e-3)
    assert StudyResults.read("out").runs == results.runs


@pytest.mark.slow
def test_a_search_of_a_task_that_never_ends_leaves_the_discount_alone():
    results = Tuning(QUEUE, trials=1, seeds=1, held_out=5).run(workers=1)
    assert "gamma" not in results.trials[1].changes
    assert results.trials[0].score == pytest.approx(exact_return(stepped(QUEUE.agent(seed=0), 520)))


def test_with_nothing_else_to_tune_the_estimator_is_searched():
    experiment = QUEUE.changed({"estimator": "planning"})
    ranges = usual_ranges(resolved(experiment, experiment.agent()), default_registry())
    assert {"planning", "q-learning"} <= {*ranges["estimator"].values}
    for name in ranges["estimator"].values:
        experiment.agent(estimator=name)


MACHINE = """
import gymnasium
class Machine(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wear = 0.0
        return 0, {}
    def step(self, replace):
        cost = 9.0 if replace else self.wear
        self.wear = 0.0 if replace else min(7.9, self.wear + self.np_random.random())
        return int(self.wear / 2), -cost, False, False, {}
gymnasium.register("Machine-v0", Machine)
"""


@pytest.mark.slow
def test_killed_in_the_middle_of_a_task_that_never_ends(command):
    Path("machine.py").write_text(MACHINE)
    env, checkpoint = "machine:Machine-v0", Path("run/checkpoint.npz")
    flags = ["--continuing", "--seed", "0", "--estimator", "q-learning", "--engine", "python"]
    train = ["train", env, *flags, "--steps", "1000000000", "--out", "run"]
    for arguments in (train, ["resume", "run", "--env", env]):
        line = [sys.executable, "-m", "montecontrol.cli", *arguments, "--checkpoint-every", "0"]
        with subprocess.Popen(line) as process:
            saves = set()
            while len(saves) < 4:
                assert process.poll() is None
                saves |= {checkpoint.stat().st_mtime_ns} if checkpoint.exists() else set()
                time.sleep(0.01)
            process.kill()
    done = Run.open("run", env).agent.steps
    assert done > 0
    said = command("resume", "run", "--env", env, "--steps", done + 1234, "--json").stdout
    straight = MonteCarloAgent(env, None, "q-learning", continuing=True, seed=0, engine="python")
    summary = json.loads(said)
    assert_same(Run.open("run", env).agent, stepped(straight, done + 1234))
    assert summary["per_step"] == straight.evaluate(summary["greedy_episodes"]).per_step
    del sys.modules["machine"]
