"""A game is scored against a random player, as its returns against itself say nothing."""

import csv
import shutil
import sys

import pytest
from helpers import trained
from pages import ROOT

from montecontrol.agents import Experiment
from montecontrol.analysis import Run, Study, StudyResults, summarize
from montecontrol.cli.summaries import describe
from montecontrol.core.records.task_kinds import Game

NIM = Experiment(env="games:Nim", episodes=60, engine="python")


@pytest.fixture(autouse=True)
def _games():
    shutil.copy(ROOT / "benchmarks/games_rules.py", "games.py")
    yield
    sys.modules.pop("games", None)


@pytest.mark.slow
def test_the_curve_and_the_summary_give_each_seats_outcomes():
    experiment = NIM.changed({"seed": 0})
    summary = Run.start("run", experiment).finish()
    with open("run/curve.csv") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["episodes"]) for row in rows[::2]] == [1, 2, 5, 10, 20, 50, 60]
    then = trained(experiment.agent(), 20).evaluate(200).outcomes
    assert {row["seat"]: int(row["wins"]) for row in rows[8:10]} == {
        seat: counts["wins"] for seat, counts in then.items()
    }
    first, second = summary["outcomes"].values()
    assert sum(first.values()) == sum(second.values()) == 50
    lead = first["wins"] + second["wins"] - first["losses"] - second["losses"]
    assert summary["score"] == lead / 100
    assert describe(summary, Game(0)).count("losses against a random player") == 2


def test_a_player_that_has_not_learned_is_no_better_than_random():
    assert "than acting at random (0)" in summarize(NIM.agent(seed=0), 10)["warning"]


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_a_study_scores_wins_minus_losses():
    results = Study(NIM, seeds=1, scorings=2).run("out", workers=1)
    outcomes = trained(NIM.agent(seed=0), 60).evaluate().outcomes.values()
    [run] = StudyResults.read("out").runs
    assert run.score == sum(seat["wins"] - seat["losses"] for seat in outcomes) / 100
    assert (run.curve_episodes[-2:], run.curve_returns) == ([30, 60], run.greedy_scores)
    game = sys.modules["games"].Nim()
    as_object = Study(NIM.changed({"env": game}), seeds=1, scorings=2).run(workers=1)
    assert as_object.runs == results.runs
