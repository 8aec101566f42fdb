"""Runs and studies of an estimator that changes its discretizer as it goes."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same, trained

from montecontrol.agents import Experiment
from montecontrol.analysis import Run, Study

pytestmark = pytest.mark.usefixtures("no_workers", "undrawn")

# Float observations suggest a forest, but these recur.
LAKE = Experiment(
    env="FrozenLake-v1",
    wrappers=[{"name": "FlattenObservation"}, {"name": "DtypeObservation", "dtype": "float32"}],
    estimator="auto",
    episodes=60,
    engine="python",
)


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*damaged")
def test_a_run_goes_on_across_the_change_and_says_what_was_chosen():
    experiment = LAKE.changed({"seed": 0})
    first = Run.start("run", experiment)
    began_with = type(first.agent.discretizer)
    first.finish(3)
    Run.open("run").finish(55)
    notes = Run.open("run").finish(60)["notes"]
    assert any(note.startswith("auto chose planning, since") for note in notes)
    run, straight = Run.open("run"), trained(experiment.agent(), 60)
    assert type(run.agent.discretizer) is not began_with
    assert_same(run.agent, straight)
    assert_same(trained(Experiment.read("run/experiment.toml").agent(), 60), straight)
    assert not {"discretizer", "improver"} & {
        *tomllib.loads(Path("run/experiment.toml").read_text())
    }
    for episodes, past in run.snapshots():
        assert past.evaluate(5).steps == trained(experiment.agent(), episodes).evaluate(5).steps


@pytest.mark.slow
def test_a_studys_run_is_the_agent_that_it_names():
    [run] = Study(LAKE, seeds=1, greedy_episodes=20, scorings=3).run(workers=1).runs
    agent = trained(LAKE.agent(seed=0), 60)
    assert run.curve_returns == agent.history.returns.tolist()
    assert (run.steps, run.score) == (agent.steps, agent.evaluate(20).mean)


def test_least_squares_is_recorded_whole_and_goes_on_exactly():
    pole = Experiment(env="CartPole-v1", estimator="least-squares", seed=0, engine="python")
    Run.start("run", pole.changed({"steps": 130, "max_steps": 25})).finish()
    Run.open("run").finish(steps=300)
    run = Run.open("run")
    assert (run.experiment.discretizer, run.experiment.improver) == ("ramps", "uncertain")
    (straight := run.experiment.agent()).train(steps=300)
    assert_same(run.agent, straight)
    (episodes, past), upright = list(run.snapshots())[-1], np.zeros(4)
    then = trained(run.experiment.agent(), episodes)
    np.testing.assert_array_equal(past.action_values(upright), then.action_values(upright))
