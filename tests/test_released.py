"""What 0.1.0 saved still opens, whole, and what its docs showed can still be imported."""

import importlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pages import ROOT

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import Run, Study, solve

SAVED = ROOT / "tests/data/version-1"
CHECKPOINTS = sorted({file.stem for file in SAVED.glob("*.npz")} - {"expected"})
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


def assert_as_saved(agent, name):
    with np.load(SAVED / "expected.npz") as file:
        then = {key.split("/")[1]: file[key] for key in file if key.startswith(f"{name}/")}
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


def test_a_study_runs_again_to_the_same_scores():
    shutil.copytree(SAVED / "study", "study")
    then = [json.loads(file.read_text()) for file in (SAVED / "study/runs").iterdir()]
    results = Study.of("study/resolved.toml").run("study", workers=1)
    scores = {(run.variant, run.seed): run.score for run in results.runs}
    assert scores == pytest.approx({(run["variant"], run["seed"]): run["score"] for run in then})


@pytest.mark.parametrize("module", NAMES)
def test_the_documented_names_import(module):
    importlib.import_module(f"montecontrol.{module}")
    exec(f"from montecontrol.{module} import {NAMES[module].replace(' ', ', ')}", {})
