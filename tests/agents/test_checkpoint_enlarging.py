"""What `load` does with a roomier `seen`, and with the function that an agent began from."""

import json

import numpy as np
import pytest
from helpers import trained

from montecontrol import MonteCarloAgent
from montecontrol.analysis import Run
from montecontrol.core import CheckpointError, ComponentError

pytestmark = pytest.mark.usefixtures("undrawn")

TAXI = {"max_steps": 20, "seed": 0, "engine": "python"}


@pytest.mark.parametrize("estimator", ["first-visit", "weighted", "planning", "auto"])
def test_with_more_cells_it_goes_on_as_one_that_always_had_them(estimator):
    small, large = (
        trained(MonteCarloAgent("Taxi-v4", f"seen:cells={cells}", estimator, **TAXI), 4)
        for cells in (90, 501)
    )
    small.save("agent.npz")
    again = trained(MonteCarloAgent.load("agent.npz", discretizer="seen:cells=501"), 30)
    assert again.discretizer.used[0] > 90
    np.testing.assert_array_equal(again.table.values, trained(large, 30).table.values)
    np.testing.assert_array_equal(again.table.counts, large.table.counts)
    with pytest.raises(CheckpointError, match="another cells"):
        MonteCarloAgent.load("agent.npz", discretizer="seen:cells=89")


def test_the_remedy_for_a_full_seen_works_with_resume_and_with_start_from(command):
    train = ("train", "Taxi-v4", "--episodes", 30, "--max-steps", 20, "--engine", "python")
    failed = command(
        *train, "--seed", 0, "--discretizer", "seen:cells=40", "--out", "run", status=1
    )
    assert "seen:cells=... as --discretizer to `montecontrol resume`" in failed.stderr
    full, more = Run.open("run").agent, ("--discretizer", "seen:cells=501")
    warm = MonteCarloAgent("Taxi-v4", more[1], start_from=full, **TAXI)
    for state in range(500):
        np.testing.assert_array_equal(warm.action_values(state), full.action_values(state))
    command(*train, *more, "--start-from", "run")
    assert json.loads(command("resume", "run", *more, "--json").stdout)["episodes"] == 30
    run = Run.open("run")
    assert run.agent.history.returns[: full.episodes].tolist() == full.history.returns.tolist()
    assert (run.experiment.discretizer["cells"], run.finish(31)["episodes"]) == (501, 31)
    with pytest.raises(ComponentError, match="is full"):
        full.train(30)


def toss(_, rng=np.random.default_rng(0)):  # noqa: B008
    return int(rng.random() < 0.2)


@pytest.mark.parametrize(
    ("env", "rule", "other"),
    [
        ("cartpole", lambda x: int(x[2] > 0), lambda x: int(x[2] > 0.02)),
        ("frozen-lake", lambda square: square % 4, lambda square: square % 4 * (square != 9)),
    ],
)
def test_only_a_function_that_acts_as_the_saved_one_did_is_taken(env, rule, other):
    agent = trained(MonteCarloAgent(env, start_from=rule, **TAXI), 5)
    agent.save("agent.npz")
    again = MonteCarloAgent.load("agent.npz", start_from=lambda x: rule(x))
    assert again.train(3).returns.tolist() == agent.train(3).returns.tolist()
    with pytest.raises(CheckpointError, match="began from another function: at "):
        MonteCarloAgent.load("agent.npz", start_from=other)


def test_a_random_function_is_not_taken_for_another():
    trained(MonteCarloAgent("cartpole", start_from=toss, **TAXI), 5).save("agent.npz")
    assert MonteCarloAgent.load("agent.npz", start_from=toss).episodes == 5
