import csv
import itertools
import json
import shutil
from pathlib import Path

import attrs
import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from helpers import trained
from matplotlib.figure import Figure
from pages import ROOT
from scipy import stats

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Study, StudyResults, exact_return, plots, statistics
from montecontrol.core import InputError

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


@pytest.fixture(scope="module")
def results():
    return STUDY.run(workers=1)


def test_each_run_is_the_agent_that_it_names(results):
    agent = MonteCarloAgent(BASE.env, estimator="every-visit", max_steps=20, seed=3)
    run = results.finished("estimator=every-visit")[3]
    assert run.score == exact_return(trained(agent, 40))
    assert run.curve_returns == agent.history.returns.tolist()


def test_the_table_shows_what_an_estimator_brings_along(results):
    assert results.differences == []
    saved = StudyResults.read(ROOT / "tests/data/version-3/study")  # It varies the estimator alone.
    assert saved.differences == ["untried", "improver"]
    _, sarsa = saved.table
    assert (sarsa["untried"], sarsa["improver"]) == ("zero", "epsilon-greedy:epsilon=0.1")


@pytest.mark.slow
def test_one_worker_two_workers_and_dask_agree(results):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None) as cluster:
        on_dask = STUDY.run(scheduler=cluster.scheduler_address)
    for other in (STUDY.run(workers=2), on_dask):
        assert (other.runs, other.table) == (results.runs, results.table)


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers", "undrawn")
def test_a_restarted_study_does_only_what_is_missing(results):
    def interrupt(done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        STUDY.run("out", workers=1, progress=interrupt)
    counts = []
    again = STUDY.run("out", workers=1, progress=lambda done, total: counts.append(done))
    assert counts == [5, 6, 7, 8, 9, 10]
    assert again.runs == results.runs


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers", "undrawn")
def test_kept_runs_serve_only_the_experiment_that_made_them():
    study = Study(BASE.changed({"env": 'gridworld:map="maze.txt"'}), seeds=2)
    for maze, best in (("S.G", -1), ("S..G", -2)):
        Path("maze.txt").write_text(maze)
        assert study.run("out", workers=1).scores("base").tolist() == [best] * 2


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers", "undrawn")
def test_a_folder_holds_enough_to_run_it_again():
    Path("maze.txt").write_text("S.#\n..G")
    variants = {"maze": {"env": 'gridworld:map="maze.txt"'}, "any": {"exploring_starts": "state"}}
    first = Study(BASE, variants, {"gamma": [0.9, 1]}, seeds=[7, 9]).run("out", workers=1)
    Path("maze.txt").unlink()
    again = Study.of("out/resolved.toml")
    assert again.run(workers=1).runs == first.runs
    again.run("out", workers=1, progress=lambda *_: pytest.fail("A kept run was repeated."))


def test_a_bad_variant_is_refused_before_any_run():
    with pytest.raises(InputError, match="Did you mean 'epsilon'"):
        Study(BASE, grid={"improver.epsilom": [0.1]}).run("out")
    assert not Path("out").exists()


@pytest.mark.usefixtures("no_workers", "undrawn")
def test_what_a_study_keeps_does_not_grow_with_the_episodes():
    [run] = Study(BASE.changed({"episodes": 1001}), seeds=1).run(workers=1).runs
    assert (len(run.curve_returns), len(run.greedy_scores)) == (100, 21)


FILE = """
env = "gridworld"
episodes = 30
[study]
seeds = 3
grid.gamma = [0.5, 0.9]
[study.variants]
"=1+1 [red]$x^{$" = { improver = "softmax" }
"\\u03b5" = { improver.epsilon = 0.3 }
"""


@pytest.mark.slow
def test_the_command_and_its_files_keep_names_as_text(cli, command, undrawn):
    Path("study.toml").write_text(FILE)
    shown = cli(
        "study", "study.toml", "--out", "out", "--workers", 1, PYTHONIOENCODING="cp1252"
    ).stdout
    assert "=1+1 [red]$x^{$ gamma=0.5" in shown
    assert "\\u03b5 gamma=0.9" in shown
    printed = json.loads(command("study", "study.toml", "--out", "out", "--json").stdout)
    assert printed["runs"] == json.loads(Path("out/study.json").read_text())["runs"]
    with open("out/runs.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["score"]) for row in rows] == [run["score"] for run in printed["runs"]]
    assert (len(rows), rows[0]["variant"][:5]) == (12, "'=1+1")
    assert [row["gamma"] for row in rows[:6:3]] == ["0.5", "0.9"]
    assert rows[0]["method"].startswith("'=1+1")
    assert len(StudyResults.read("out").curve("=1+1 [red]$x^{$ gamma=0.5")[0]) == 30


def test_the_greedy_curve_is_the_score_of_the_agent_as_it_then_was(results):
    agent = MonteCarloAgent(BASE.env, estimator="first-visit", max_steps=20, seed=1)
    runs = results.finished("estimator=first-visit")
    for steps, score in zip(runs[1].greedy_steps, runs[1].greedy_scores, strict=True):
        assert (steps, score) == (agent.history.steps, pytest.approx(exact_return(agent)))
        agent.train(2)
    assert agent.episodes == 42
    steps, middle, low, high = results.greedy_curve("estimator=first-visit")
    for at in (0, len(steps) // 2, -1):
        latest = [run.greedy_scores[sum(run.greedy_steps <= steps[at]) - 1] for run in runs]
        assert middle[at] == pytest.approx(stats.trim_mean(latest, 0.25))
        assert [low[at], high[at]] == sorted(latest)[1:4:2]
    assert middle[-1] == results.table[0]["iqm"]


@pytest.mark.usefixtures("no_workers", "undrawn")
def test_scoring_on_the_way_leaves_training_as_it_was():
    def made():
        return gymnasium.wrappers.NormalizeObservation(gymnasium.make("CartPole-v1"))

    base = Experiment(env=made(), episodes=10, engine="python")
    results = Study(base, seeds=1, greedy_episodes=2, scorings=5).run(workers=1)
    agent = trained(MonteCarloAgent(made(), seed=0, engine="python"), 10)
    assert results.runs[0].curve_returns == agent.history.returns.tolist()
    assert results.runs[0].score == agent.evaluate(2).mean
    assert results.table[0]["threshold"] == 475


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers", "undrawn")
def test_environments_are_ranked_apart_and_pooled_only_once_scaled():
    small, large = "gridworld:slip=0.3", "gridworld:slip=0.3,step_reward=-1024"
    variants = {
        "plain": {"improver": "epsilon-greedy"},
        "short": {"improver": "epsilon-greedy", "grid": {"episodes": [1, 3]}},
    }
    results = Study(BASE, variants, {"env": [small, large]}, seeds=3).run("out", workers=1)
    assert [len(names) for names in results.environments.values()] == [3, 3]
    for row in results.table:
        assert {row["variant"], *row["beats"]} == set(results.environments[row["environment"]])
    # One problem in two units: the aggregate is what either gives, on a scale from 0 to 1.
    runs = [run for run in results.runs if run.variant in results.environments[small]]
    low, high = min(min(run.greedy_scores) for run in runs), max(run.score for run in runs)
    for row, name in zip(results.aggregate, results.environments[small], strict=True):
        scaled = (results.scores(name) - low) / (high - low)
        assert row["iqm"] == pytest.approx(stats.trim_mean([*scaled, *scaled], 0.25))
        assert row["iqm_low"] <= row["iqm"] <= row["iqm_high"]
    methods = ["plain", "short episodes=1", "short episodes=3"]
    assert [row["method"] for row in results.aggregate] == methods
    again = Study.of("out/resolved.toml").run("out", progress=lambda *_: pytest.fail("It ran."))
    for other in (again, StudyResults.read("out")):
        assert (other.runs, other.as_dict()) == (results.runs, results.as_dict())


def test_a_released_folder_is_read_back():
    results = StudyResults.read(ROOT / "tests/data/version-1/study")
    then = json.loads((ROOT / "tests/data/version-1/study/study.json").read_text())["variants"]
    for row, old in zip(results.table, then, strict=True):
        assert row.items() >= old.items()
    assert [len(results.curve("gamma=0.5")[0]), len(results.greedy_curve("gamma=0.5")[0])] == [
        60,
        0,
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers", "undrawn")
def test_flags_hold_over_a_resolved_file_and_names_stay_true(command):
    shutil.copytree(ROOT / "tests/data/version-1/study", "old")
    command(
        "study", "old/resolved.toml", "--episodes", 7, "--gamma", 0.25, "--seeds", 1, "--out", "new"
    )
    ran = json.loads(Path("new/study.json").read_text())["experiments"]
    assert [(table["episodes"], table["gamma"]) for table in ran.values()] == [(7, 0.25)] * 2
    assert all(name.endswith("gamma=0.25") for name in ran)


def test_a_fixed_key_replaces_its_axis_of_the_grid():
    base = BASE.changed({"study": {"grid": {"gamma": [0.1, 0.2]}}})
    [(name, experiment)] = Study.of(base, gamma=0.5).experiments().items()
    assert (name, experiment.gamma) == ("gamma=0.5", 0.5)
    base = BASE.changed({"study": {"variants": {"gamma=0.1": {"columns": {"gamma": 0.1}}}}})
    assert list(Study.of(base, gamma=0.5).experiments()) == ["gamma=0.1 gamma=0.5"]


@pytest.mark.usefixtures("no_workers", "undrawn")
def test_an_environments_own_threshold_counts():
    Path("own_pole.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('OwnPole-v0', 'gymnasium.envs.classic_control:CartPoleEnv',\n"
        "                   reward_threshold=5, max_episode_steps=8)"
    )
    bare = CartPoleEnv()
    bare.reward_threshold = 1000
    envs = ["own_pole:OwnPole-v0", gymnasium.make("Acrobot-v1"), bare, "CartPole-v1"]
    base = Experiment(env="cartpole", episodes=1, engine="python")
    variants = {str(number): {"env": env} for number, env in enumerate(envs)}
    variants["shortened"] = {"env": "CartPole-v1", "max_steps": 30}
    table = Study(base, variants, seeds=1, greedy_episodes=1, scorings=0).run(workers=1).table
    assert [row["threshold"] for row in table] == [5, -100, 1000, 475, None]
    assert [row["solved"] for row in table] == [1, 0, 0, 0, None]


@pytest.mark.usefixtures("no_workers", "undrawn")
def test_a_long_episode_is_played_whole_and_a_cut_one_is_reported():
    class Long(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            self.left = 1500
            return 0, {}

        def step(self, action):
            self.left -= 1
            return 0, 100.0 * (not self.left), not self.left, False, {}

    base = Experiment(env=Long(), episodes=1, engine="python")
    circles = {"env": "CliffWalking-v1", "improver": "fixed"}
    study = Study(base, {"long": {}, "circles": circles}, seeds=1, greedy_episodes=1, scorings=0)
    long, cut = study.run(workers=1).table
    assert (long["iqm"], long["capped"]) == (100, 0)
    assert cut["capped"] > 0


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers", "undrawn")
def test_a_policy_that_circles_is_not_played_again_and_again():
    class Circles(gymnasium.Env):
        """Training ends each episode, by the action that costs more."""

        observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, -float(action), bool(action), False, {}

    base = Experiment(env=Circles(), episodes=200, gamma=0.1, improver="fixed", engine="python")
    [run] = Study(base, seeds=1, greedy_episodes=1).run(workers=1).runs
    assert (len(run.greedy_scores), run.capped) == (2, 1)


def test_early_scores_that_dwarf_the_final_ones_do_not_flatten_the_picture(results):
    runs = [attrs.evolve(run, greedy_scores=[-1e4, *run.greedy_scores[1:]]) for run in results.runs]
    scales = [
        plots.plot_study(each, Figure().add_subplot(), by="steps").get_yscale()
        for each in (results, attrs.evolve(results, runs=runs))
    ]
    assert scales == ["linear", "symlog"]


def test_a_recipe_that_does_not_suit_a_variant_is_named_up_front():
    grid = {"estimator": ["weighted"]}
    with pytest.raises(InputError, match=r"taken as the recipe.*'greedy'.*gridworld:$"):
        Study("gridworld", grid=grid).run()
    [bare] = Study("gridworld:", grid=grid).experiments().values()
    assert bare.agent().train(3).steps


def test_a_generator_is_read_once():
    study = Study(BASE, {"a": {}, "b": {}}, {"gamma": (g / 10 for g in (1, 2))}, iter([4, 5]))
    for _ in range(2):
        assert [e.gamma for e in study.experiments().values()] == [0.1, 0.2, 0.1, 0.2]


@pytest.mark.parametrize(
    "grid",
    [
        {"episodes": itertools.count(1)},
        {"episodes": range(1, 10**15)},
        {"episodes": range(1001), "max_steps": range(1001)},  # Building even one would fail.
    ],
)
def test_a_grid_past_the_limit_is_refused_before_it_is_built(grid):
    with pytest.raises(InputError, match="at most 1,000,000 runs"):
        Study(BASE, grid=grid, seeds=1).run()
