import csv
import json
import tomllib
from pathlib import Path
from typing import ClassVar

import attrs
import gymnasium
import numpy as np
import pytest
from scipy import stats

from montecontrol.agents import Experiment
from montecontrol.analysis.folders import resolved
from montecontrol.analysis.studies import Tuning
from montecontrol.analysis.studies.ranges import usual_ranges
from montecontrol.core import InputError, Registry

pytestmark = pytest.mark.usefixtures("undrawn")

# Without a discount above 0, no step is better than another until the goal is next door.
POOR = """
env = 'gridworld:map="S...G",goal_reward=10'
episodes = 30
max_steps = 20
gamma = 0.0
improver = "epsilon-greedy:epsilon=0"
engine = "python"

[tune]
trials = 6
seeds = 2
held_out = 8
"""


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers")
def test_a_poor_setting_is_improved_on_unseen_seeds_and_train_runs_the_result(command):
    Path("poor.toml").write_text(POOR)
    found = json.loads(
        command("tune", "poor.toml", "--out", "out", "--workers", 1, "--json").stdout
    )
    assert found["improved"]
    assert found["tuned"] > found["start"] + 10
    assert not {*found["search_seeds"]} & {*found["held_out_seeds"]}
    assert tomllib.loads(Path("out/best.toml").read_text())["gamma"] == found["winner"]["gamma"]
    with open("out/runs.csv") as file:
        last = list(csv.DictReader(file))[-1]
    summary = json.loads(command("train", "out/best.toml", "--seed", last["seed"], "--json").stdout)
    assert summary["exact_return"] == float(last["score"])


def lottery():
    class Lottery(gymnasium.Env):
        """Nothing that the agent does matters, but its actions stir the luck."""

        observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(9)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return 0, self.np_random.normal(size=9)[action], True, False, {}

    gymnasium.register("Lottery-v0", Lottery)
    return Experiment(env="Lottery-v0", episodes=30, improver="softmax", engine="python")


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers")
def test_no_gain_is_claimed_for_a_winner_that_was_only_lucky():
    results = Tuning(lottery(), trials=12, seeds=2, held_out=10, greedy_episodes=1).run(workers=1)
    del gymnasium.registry["Lottery-v0"]
    assert results.winner.score > results.trials[0].score
    assert not results.improved
    assert results.best == results.held_out.experiments["start"]
    paired = stats.ttest_rel(*map(results.held_out.scores, ("tuned", "start")))
    assert results.gain[1:] == pytest.approx(tuple(paired.confidence_interval()))


@pytest.mark.slow
def test_a_search_goes_on_from_its_folder_as_if_never_stopped():
    def interrupt(done, total):
        if done == 23:
            raise KeyboardInterrupt

    Path("poor.toml").write_text(POOR)
    tuning, counts = Tuning.of("poor.toml", trials=16), []
    with pytest.raises(KeyboardInterrupt):
        tuning.run("out", workers=1, progress=interrupt)
    resumed = tuning.run("out", workers=1, progress=lambda done, total: counts.append(done))
    assert counts[0] == 24
    assert resumed.as_dict() == tuning.run(workers=2).as_dict()


@pytest.mark.slow
@pytest.mark.usefixtures("no_workers")
def test_a_plugin_declares_its_ranges_and_a_failed_trial_is_passed_over():
    @attrs.define
    class Picks:
        arm: int = 0
        tunable: ClassVar = {"arm": {"low": 0, "high": 4}}

        def probabilities(self, choice, out):
            out[self.arm] = 1  # There is no action 4.

    (registry := Registry()).register("picks", Picks)
    env = {"name": "gridworld", "map": "SG"}
    base = Experiment(env=env, improver="picks", episodes=2, max_steps=5)
    results = Tuning(base, trials=10, seeds=1, held_out=5, registry=registry).run(workers=1)
    assert results.best.improver == {"name": "picks", "arm": 3}
    assert {trial.changes["improver.arm"] for trial in results.trials if trial.error} == {4}
    np.testing.assert_allclose(results.gain, 5)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"improver": {"epsilom": [0.1]}}, "Did you mean 'epsilon'"),
        ({"gamma": {"low": 0.9, "high": 0.5}}, "low below high"),
        ({"gamma": {"low": 0, "high": 1, "log": True}}, "above 0"),
        ({"gamma": {"min": 0, "max": 1}}, "list of choices or"),
        ({"gamma": 0.5}, "list of choices or"),
        ({"env": {"slip": [0, 0.1]}}, "easier problem"),
    ],
)
@pytest.mark.usefixtures("no_workers")
def test_a_bad_range_is_refused_before_any_run(ranges, message):
    with pytest.raises(InputError, match=message):
        Tuning("gridworld:", ranges).run("out")
    assert not Path("out").exists()


BUILT_IN = Registry(installed=False)


@pytest.mark.parametrize("kind", ["discretizer", "estimator", "improver"])
def test_the_ends_of_every_usual_range_are_allowed(kind):
    searched = set()
    for name in BUILT_IN.names(kind):
        env = "gridworld" if name in ("identity", "seen") else "mountain-car"
        needs = {"estimator": "least-squares"} if name in ("ramps", "fourier", "uncertain") else {}
        base = Experiment(env=env, max_steps=5, **needs, **{kind: name})
        start = resolved(base, base.agent())
        for key, span in usual_ranges(start, BUILT_IN).items():
            if key.startswith(kind):
                searched.add(name)
                for value in span.values:
                    start.changed({key: value}).agent()
            else:  # A search sets the option on a component that the user did not name.
                base.changed({key: span.values[0]}).agent()
    assert len(searched) >= 3
