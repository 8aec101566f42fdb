import csv
import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import trained
from scipy import stats

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Study, exact_return, statistics
from montecontrol.core import InputError
from montecontrol.plugins import EpsilonGreedy

BASE = Experiment(env="gridworld:slip=0.3", episodes=40, max_steps=20, engine="python")
STUDY = Study(BASE, grid={"estimator": ["first-visit", "every-visit"]}, seeds=5)


def test_interquartile_mean():
    assert statistics.interquartile_mean([1, 2, 3, 4, 5, 6, 7, 100]) == 4.5


def test_chance_of_beating_is_mann_whitneys():
    ours, theirs = np.random.default_rng(0).integers(6, size=(2, 30))
    expected = stats.mannwhitneyu(ours, theirs).statistic / 900
    assert statistics.chance_of_beating(ours, theirs) == pytest.approx(expected)


def test_the_interval_covers_the_truth_about_as_often_as_it_says():
    samples = np.random.default_rng(0).normal(size=(100, 30))
    covered = sum(low <= 0 <= high for low, high in map(statistics.bootstrap_interval, samples))
    assert 88 <= covered <= 99


def test_each_run_is_the_agent_that_it_names():
    results = STUDY.run(workers=1)
    agent = MonteCarloAgent(BASE.env, estimator="every-visit", max_steps=20, seed=3)
    run = results.finished("estimator=every-visit")[3]
    assert run.score == exact_return(trained(agent, 40))
    assert run.curve_returns == agent.history.returns.tolist()


def test_one_worker_two_workers_and_dask_agree():
    from distributed import LocalCluster

    alone = STUDY.run(workers=1)
    with LocalCluster(n_workers=2, threads_per_worker=2, dashboard_address=None) as cluster:
        on_dask = STUDY.run(scheduler=cluster.scheduler_address)
    for other in (STUDY.run(workers=2), on_dask):
        assert (other.runs, other.table) == (alone.runs, alone.table)


def test_a_restarted_study_does_only_what_is_missing():
    def interrupt(done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        STUDY.run("out", workers=1, progress=interrupt)
    counts = []
    results = STUDY.run("out", workers=1, progress=lambda done, total: counts.append(done))
    assert counts == [5, 6, 7, 8, 9, 10]
    assert results.runs == STUDY.run(workers=1).runs


def test_kept_runs_serve_only_the_experiment_that_made_them():
    study = Study(BASE.changed({"env": 'gridworld:map="maze.txt"'}), seeds=2)
    for maze, best in (("S.G", -1), ("S..G", -2)):
        Path("maze.txt").write_text(maze)
        assert study.run("out", workers=1).scores("base").tolist() == [best] * 2


def test_a_folder_holds_enough_to_run_it_again():
    Path("maze.txt").write_text("S.#\n..G")
    variants = {"maze": {"env": 'gridworld:map="maze.txt"'}, "any": {"exploring_starts": "state"}}
    first = Study(BASE, variants, {"gamma": [0.9, 1]}, seeds=[7, 9]).run("out", workers=1)
    Path("maze.txt").unlink()
    again = Study.of("out/resolved.toml")
    assert again.run(workers=1).runs == first.runs
    again.run("out", workers=1, progress=lambda *_: pytest.fail("A kept run was repeated."))


SCRIPT = """
from montecontrol.agents import Experiment
from montecontrol.analysis import Study
class Always:
    def probabilities(self, choice, out):
        out[{}] = 1
base = Experiment(env='gridworld:map="S.G"', improver=Always(), episodes=3, max_steps=5)
runs = Study(base, seeds=1).run("out", 1, progress=lambda *_: print("ran")).runs
print(runs[0].curve_returns[0])
"""


def test_an_edited_plugin_is_run_again(python):
    for action, printed in ((3, ["ran", "-1.0"]), (3, ["-1.0"]), (1, ["ran", "-5.0"])):
        Path("script.py").write_text(SCRIPT.format(action))
        assert python("script.py").stdout.split() == printed


def test_a_failed_or_dead_run_does_not_sink_the_rest():
    class Raises:
        def probabilities(self, choice, out):
            raise ZeroDivisionError("oops")

    class Dies:
        def probabilities(self, choice, out):
            os._exit(1)

    improvers = {"sound": EpsilonGreedy(), "raises": Raises(), "dies": Dies()}
    variants = {name: {"improver": improver} for name, improver in improvers.items()}
    results = Study(BASE, variants, seeds=2).run("out", workers=2)
    assert [(row["runs"], row["failed"]) for row in results.table] == [(2, 0), (0, 2), (0, 2)]
    errors = {run.error for run in results.failures}
    assert errors == {"ZeroDivisionError: oops", "Its worker process died."}


def test_a_bad_variant_is_refused_before_any_run():
    with pytest.raises(InputError, match="Did you mean 'epsilon'"):
        Study(BASE, grid={"improver.epsilom": [0.1]}).run("out")
    assert not Path("out").exists()


def test_what_a_study_keeps_does_not_grow_with_the_episodes():
    study = Study(Experiment(env="Blackjack-v1", episodes=10**6), seeds=3)
    study.run(workers=1)
    tracemalloc.start()
    results = study.run(workers=1)
    assert len(results.runs[0].curve_returns) == 100
    kept = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/history.py")])
    tracemalloc.stop()
    assert sum(trace.size for trace in kept.traces) < 10**5


FILE = """
env = "gridworld"
episodes = 30
[study]
seeds = 3
grid.gamma = [0.5, 0.9]
[study.variants]
"=1+1 [red]$x^{$" = { improver = "softmax" }
plain = { improver.epsilon = 0.3 }
"""


def test_the_command_and_its_files_keep_names_as_text(cli):
    Path("study.toml").write_text(FILE)
    assert "=1+1 [red]$x^{$ gamma=0.5" in cli("study", "study.toml", "--out", "out").stdout
    printed = json.loads(cli("study", "study.toml", "--out", "out", "--json").stdout)
    assert printed["runs"] == json.loads(Path("out/study.json").read_text())["runs"]
    with open("out/runs.csv") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["score"]) for row in rows] == [run["score"] for run in printed["runs"]]
    assert (len(rows), rows[0]["variant"][:5]) == (12, "'=1+1")
