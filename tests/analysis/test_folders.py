"""A folder loses nothing that other work, or the user, put there; damage to it is named."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from pages import ROOT

from montecontrol.agents import Experiment
from montecontrol.analysis import Run, Study, StudyResults, Tuning
from montecontrol.core import InputError

pytestmark = pytest.mark.usefixtures("no_workers", "undrawn")

BASE = Experiment(env="gridworld", episodes=5, max_steps=10, engine="python")
STUDY = Study(BASE, seeds=2, scorings=2)
TUNING = Tuning(BASE, {"gamma": [0.5, 0.9]}, trials=1, seeds=1, held_out=5)
SAVED = ROOT / "tests/data"


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def assert_refused(work, message, folder="out"):
    before = contents(folder)
    with pytest.raises(InputError, match=message):
        work(folder)
    assert contents(folder) == before


def start(folder):
    return Run.start(folder, BASE)


@pytest.mark.parametrize(
    ("work", "name"),
    [
        *((STUDY.run, name) for name in ("curves.csv", "study.json", "resolved.toml")),
        *((TUNING.run, name) for name in ("trials.csv", "best.toml", "tuning.json", "curves.csv")),
        *((start, name) for name in ("curve.csv", "code.json", "checkpoint.npz", "study.json")),
        (STUDY.run, "experiment.toml"),
        (lambda out: StudyResults.read(SAVED / "version-2/study").write(out), "greedy.csv"),
    ],
)
def test_a_users_file_is_never_replaced(work, name):
    Path("out").mkdir()
    Path("out", name).write_text("[1]")
    assert_refused(work, f"already holds {name}")


def test_a_table_is_written_beside_the_users_own_of_that_name():
    Path("out").mkdir()
    Path("out/runs.csv").write_text("mine")
    for _ in range(2):
        StudyResults.read(SAVED / "version-2/study").write("out")
        assert Path("out/runs.csv").read_text() == "mine"
        assert Path("out/study-runs.csv").read_text().startswith("variant,")


@pytest.mark.slow
def test_a_study_may_be_extended_but_not_replaced():
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    STUDY.run("out", workers=1)
    for changes in ({"env": "taxi"}, {"episodes": 6}, {"exploring_starts": "state"}):
        other = Study(BASE.changed(changes), seeds=2)
        assert_refused(other.run, "holds other work")
    assert_refused(Study(BASE, seeds=1).run, "which had the seed 1")
    assert_refused(TUNING.run, "holds other work")
    assert_refused(start, "holds other work")
    done = []
    Study(BASE, seeds=3, scorings=2).run("out", 1, progress=lambda count, _: done.append(count))
    assert (done, len(StudyResults.read("out").runs)) == ([3], 3)
    assert Path("out/notes.txt").read_text() == "mine"


def test_a_study_of_an_earlier_release_is_not_replaced():
    shutil.copytree(SAVED / "version-2/study", "out")
    assert_refused(STUDY.run, "holds other work")


@pytest.mark.slow
def test_a_search_may_be_extended_and_names_no_path_of_this_machine():
    Path("maze.txt").write_text("S.G")
    base = BASE.changed({"env": 'gridworld:map="maze.txt"'})

    def search(trials, gammas=(0.5, 0.9)):
        return Tuning(base, {"gamma": gammas}, trials, seeds=1, held_out=5)

    for trials in (1, 2):
        search(trials).run("out", workers=1)
    assert len(json.loads(Path("out/tuning.json").read_text())["trials"]) == 3
    for other in (search(1), search(2, [0.1]), STUDY):
        assert_refused(other.run, "holds other work")
    here = Path.cwd().name.encode()
    assert [file for file, data in contents("out").items() if here in data] == []
    Path("maze.txt").unlink()
    assert StudyResults.read("out").experiments["start"].located(None).agent().train(1).steps


@pytest.mark.parametrize(
    ("version", "name"), [(1, "curves.csv"), (2, "curves.csv"), (2, "greedy.csv")]
)
@pytest.mark.parametrize("kept", [0, 0.5, -1, None])
def test_a_shortened_or_missing_curve_is_named(version, name, kept):
    file = shutil.copytree(SAVED / f"version-{version}/study", Path("out")) / name
    lines = file.read_text().splitlines(keepends=True)
    if kept is None:
        file.unlink()
    else:
        file.write_text("".join(lines[: -1 if kept < 0 else int(kept * len(lines))]))
    assert_refused(StudyResults.read, f"damaged.*{name}")


@pytest.mark.parametrize("finished", [True, False])
def test_a_trained_run_without_its_checkpoint_does_not_pass_as_untrained(finished):
    start("out").finish()
    for name in ("checkpoint.npz", *(() if finished else ("summary.json", "curve.csv"))):
        Path("out", name).unlink()
    shutil.rmtree("out/snapshots")
    assert_refused(Run.open, "checkpoint.npz is gone")


def test_an_untrained_run_does_not_replace_a_policy(command):
    start("out")
    Path("policy.py").write_text("good")
    assert "learned nothing" in command("export", "out", "policy.py", status=2).stderr
    assert Path("policy.py").read_text() == "good"


@pytest.mark.parametrize("trained", [True, False])
def test_resume_takes_no_file_from_outside_its_folder(trained):
    Path("private.txt").write_text("private")
    run = start("out")
    if trained:
        run.finish()
    for record in Path("out").glob("*experiment.toml"):
        record.write_text('start_from = "../private.txt"\n' + record.read_text())
    assert_refused(lambda out: Run.open(out).finish(9), "outside the folder")


@pytest.mark.skipif(sys.platform == "win32", reason="It makes links.")
@pytest.mark.parametrize("name", ["summary.json", "snapshots/10.npz", "code.json"])
def test_resume_writes_through_no_link(name):
    start("out").finish()
    Path("mine.txt").write_text("[]")
    Path("out", name).unlink(missing_ok=True)
    Path("out", name).symlink_to(Path("mine.txt").resolve())
    assert_refused(lambda out: Run.open(out).finish(10), "is a link")


def test_what_a_killed_writer_left_is_removed():
    start("out").finish()
    left = [Path("out", f"{name}.0123abcd.partial") for name in (".curve.csv", "snapshots/.5.npz")]
    for file in left:
        file.touch()
    Run.open("out").finish()
    assert not any(file.exists() for file in left)


def test_a_run_does_not_go_on_from_anothers_checkpoint():
    Run.start("out", BASE.changed({"seed": 1})).finish()
    BASE.agent(seed=2).save("out/checkpoint.npz")
    assert_refused(lambda out: Run.open(out).finish(9), "seed = 2")
