"""What earlier releases saved still opens, whole, and what their docs showed can be imported."""

import importlib
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from pages import ROOT

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import Run, Study, StudyResults, solve
from montecontrol.rules import Rule

pytestmark = pytest.mark.usefixtures("no_workers", "undrawn")

SAVED = ROOT / "tests/data/version-1"
CHECKPOINTS = sorted({file.stem for file in SAVED.glob("*.npz")} - {"expected"})
SAVED_2 = ROOT / "tests/data/version-2"
CHECKPOINTS_2 = sorted({file.stem for file in SAVED_2.glob("*.npz")} - {"expected"})
OBJECTS = runpy.run_path(SAVED_2 / "shops.py")["OBJECTS"]
SAVED_3 = ROOT / "tests/data/version-3"
CHECKPOINTS_3 = sorted({file.stem for file in SAVED_3.glob("*.npz")} - {"expected"})
TASKS = runpy.run_path(SAVED_3 / "tasks.py")
NAMES = {
    "agents": "Experiment History MonteCarloAgent",
    "analysis": "Run Study UnboundedError exact_return plots policy_value predict solve "
    "suboptimal_states summarize",
    "analysis.plots": "plot_blackjack plot_curve plot_grid plot_slice plot_study plot_visits show "
    "write_gif",
    "conformance": "check conformance_tests",
    "conformance.strategies": "choices episodes masks mdps observations value_rows",
    "core": "Choice ComponentError Discretizer Environment Episode Model PolicyImprover Registry "
    "ReturnEstimator Schedule Table Task array_field compilable default_registry hookimpl register",
    "core.protocols": "Discretizer Environment PolicyImprover ReturnEstimator Schedule",
    "core.records": "Choice Episode Task",
    "envs": "FiniteMDP GridWorld MatrixMDP",
    "plugins": "Adaptive EpsilonGreedy EveryVisit FirstVisit Linear Uniform Weighted scheduled",
}


def expected(folder, name):
    with np.load(folder / "expected.npz") as file:
        return {key.split("/")[1]: file[key] for key in file if key.startswith(f"{name}/")}


def assert_as_saved(agent, name):
    then = expected(SAVED, name)
    for key in ("values", "counts", "weights", "visits"):
        np.testing.assert_array_equal(getattr(agent.table, key), then[key])
    for key in ("returns", "lengths", "truncated", "epsilon"):
        np.testing.assert_array_equal(getattr(agent.history, key), then[key])
    actions = [agent.act(agent.task.axes.unflatten(row)) for row in then["rows"]]
    assert actions == then["actions"].tolist()
    if "state_values" in then:
        np.testing.assert_array_equal(agent.estimator.states.values[:, 0], then["state_values"])
        sizes = agent.estimator.pair_moments.effective_sample_size
        np.testing.assert_array_equal(sizes, then["sample_sizes"])


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_checkpoint_opens_and_trains_on(name):
    agent = MonteCarloAgent.load(SAVED / f"{name}.npz")
    assert_as_saved(agent, name)
    agent.save("again.npz")
    again = MonteCarloAgent.load("again.npz")
    assert_as_saved(again, name)
    assert agent.train(20).returns.tolist() == again.train(20).returns.tolist()
    assert agent.episodes == 80


def test_a_run_opens_and_goes_on():
    run = Run.open(shutil.copytree(SAVED / "run", "run"))
    assert_as_saved(run.agent, "run")
    assert run.finish(100)["episodes"] == 100


def test_a_matrix_is_read_as_it_was_when_it_was_saved():
    folder = shutil.copytree(SAVED / "matrices", Path("matrices"))
    then = json.loads((folder / "values.json").read_text())
    envs = [(name, MonteCarloAgent.load(folder / f"{name}.npz").env) for name in then]
    run = Run.open(folder / "run")
    assert run.finish(5)["episodes"] == 5
    for name, env in [*envs, ("square", run.agent.env), ("square", Run.open(run.folder).agent.env)]:
        np.testing.assert_allclose(solve(env, 0.9).action_values, then[name])


def assert_whole(agent, folder, name):
    then = expected(folder, name)
    for key in ("values", "counts", "weights", "visits", "variances"):
        np.testing.assert_array_equal(getattr(agent.table, key), then[key])
    for key in ("returns", "lengths", "truncated", "epsilon"):
        np.testing.assert_array_equal(getattr(agent.history, key), then[key])
    columns = {key for key in then if key.startswith("column ")}
    for key in columns - {"column reward_offsets"}:  # That served a guard of `lambda-return`.
        np.testing.assert_array_equal(agent.task.columns[key.removeprefix("column ")], then[key])
    levels = [agent.actions.row(number) for number in range(agent.task.actions)]
    np.testing.assert_array_equal(levels, then["levels"])
    legal = np.ones(agent.task.actions, bool)
    assert [agent.greedy_at(row, legal) for row in then["rows"]] == then["greedy"].tolist()
    if "evaluation" in then:
        np.testing.assert_allclose(agent.evaluate(5).returns, then["evaluation"])
    return then


@pytest.mark.parametrize("name", CHECKPOINTS_2)
def test_a_checkpoint_of_format_2_opens_and_plays_the_episode_that_came_next(name):
    make = OBJECTS.get(name, lambda: None)
    MonteCarloAgent.load(SAVED_2 / f"{name}.npz", make()).save("again.npz")
    for path in (SAVED_2 / f"{name}.npz", "again.npz"):
        agent = MonteCarloAgent.load(path, make())
        then = assert_whole(agent, SAVED_2, name)
        if agent.env is not None:
            assert agent.train(1).returns[0] == pytest.approx(then["next_return"])


@pytest.mark.parametrize("name", CHECKPOINTS_3)
def test_a_checkpoint_of_format_3_opens_and_plays_the_episode_that_came_next(name):
    def load(path):
        env = TASKS["OBJECTS"].get(name, lambda: None)()
        return MonteCarloAgent.load(path, env, start_from=TASKS["FUNCTIONS"].get(name))

    load(SAVED_3 / f"{name}.npz").save("again.npz")
    for path in (SAVED_3 / f"{name}.npz", "again.npz"):
        agent = load(path)
        then = assert_whole(agent, SAVED_3, name)
        assert agent.steps == then["steps"]
        assert agent.train(1).returns[0] == pytest.approx(then["next_return"])
    agent.train(steps=min(agent.steps, 600) + 150)  # Past the next review of `auto`.
    assert np.isfinite(agent.table.values).all()


@pytest.mark.parametrize(("name", "function"), [("found", None), ("fitted", TASKS["top_up"])])
def test_a_saved_rule_acts_and_scores_as_it_did(name, function):
    rule = Rule.load(SAVED_3 / f"{name}-rule.json", function)
    then = expected(SAVED_3, f"{name}-rule")
    assert [rule(observation) for observation in then["observations"]] == then["actions"].tolist()
    assert [rule.score.mean, rule.score.low, rule.score.high] == then["score"].tolist()


@pytest.mark.parametrize(("saved", "taken"), [(SAVED_2, [5, 10, 20]), (SAVED_3, [5, 10])])
def test_a_run_opens_with_its_snapshots_and_goes_on(saved, taken):
    run = Run.open(shutil.copytree(saved / "run", "run"))
    assert_whole(run.agent, saved, "run")
    assert [episodes for episodes, _ in run.snapshots()][:5] == [1, 2, *taken]
    assert run.finish(50)["episodes"] == 50


@pytest.mark.parametrize("saved", [SAVED_2, SAVED_3], ids=["format 2", "format 3"])
def test_a_study_is_read(saved):
    results = StudyResults.read(shutil.copytree(saved / "study", "study"))
    then = json.loads((saved / "study/study.json").read_text())["runs"]
    assert [run.score for run in results.runs] == [run["score"] for run in then]


@pytest.mark.parametrize("saved", [SAVED, SAVED_2, SAVED_3], ids=lambda folder: folder.name)
def test_a_study_runs_again_to_the_same_scores(saved):
    shutil.copytree(saved / "study", "study")
    then = [json.loads(file.read_text()) for file in (saved / "study/runs").iterdir()]
    results = Study.of("study/resolved.toml").run("study", workers=1)
    scores = {(run.variant, run.seed): run.score for run in results.runs}
    assert scores == pytest.approx({(run["variant"], run["seed"]): run["score"] for run in then})


@pytest.mark.parametrize("module", NAMES)
def test_the_documented_names_import(module):
    importlib.import_module(f"montecontrol.{module}")
    exec(f"from montecontrol.{module} import {NAMES[module].replace(' ', ', ')}", {})
