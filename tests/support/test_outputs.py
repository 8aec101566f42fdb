"""A file that the user named is replaced only by another of its kind."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pages import ROOT
from PIL import Image
from typer.testing import CliRunner

from montecontrol import MonteCarloAgent
from montecontrol.analysis import plots, write_report
from montecontrol.cli import app
from montecontrol.core import InputError
from montecontrol.core.registry.specs import parse_spec
from montecontrol.offline import improve, read_log, write_log
from montecontrol.rules import Rule

SAVED = ROOT / "tests/data/version-3"


@pytest.fixture(scope="module")
def writers(tmp_path_factory):
    """By a name for its file, each call that writes one."""
    agent = MonteCarloAgent("gridworld", max_steps=8, seed=0, engine="python")
    agent.train(20)
    episodes, rule = [agent.play() for _ in range(3)], Rule.load(SAVED / "found-rule.json")
    coins = np.random.default_rng(0).integers(2, size=400)
    frame = pd.DataFrame({"episode": range(400), "state": 0, "action": coins, "reward": coins})
    proposal = improve(read_log(frame.assign(probability=0.5)), bounds=(0, 1)).policy
    return {
        "checkpoint.npz": agent.save,
        "module-of-agent.py": agent.export,
        "module-of-rule.py": rule.export,
        "rule.json": rule.save,
        "table-of-agent.csv": agent.export,
        "table-of-log.csv": proposal.export,
        "log.csv": lambda path: write_log(path, episodes, agent),
        "log.parquet": lambda path: write_log(path, episodes, agent),
        "picture.png": lambda path: plots.save(lambda _, ax: None, None, path),
        "animation.gif": lambda path: plots.write_gif(agent, path),
        "page.html": lambda path: write_report(rule, path),
    }


def test_each_writer_replaces_its_own_kind_and_no_other(writers):
    for name, write in writers.items():
        write(name)
    for name, write in writers.items():
        for other in writers:
            target = Path(shutil.copy(other, f"target{Path(name).suffix}"))
            if Path(other).stem.split("-")[0] == Path(name).stem.split("-")[0]:
                write(target)
                continue
            with pytest.raises(InputError, match="exists, and is not"):
                write(target)
            assert target.read_bytes() == Path(other).read_bytes()


def test_a_users_file_of_the_same_form_is_kept(writers):
    for name in ("log.csv", "table-of-log.csv"):
        writers[name](name)
        pd.read_csv(name).to_csv(name, index=False)
    writers["log.parquet"]("log.parquet")
    pd.read_parquet("log.parquet").to_parquet("log.parquet")
    writers["table-of-agent.csv"](table := "table-of-agent.csv")
    pd.read_csv(table).assign(approved=True).to_csv(table, index=False)
    Figure().savefig("picture.png")
    Image.new("P", (4, 4)).save("animation.gif")
    np.savez("checkpoint.npz", prices=[1, 2])
    Path("module-of-agent.py").write_text("import montecontrol\n")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    for file, data in before.items():
        with pytest.raises(InputError, match="Choose another name"):
            writers[file.name](file)
        assert file.read_bytes() == data


def test_an_empty_file_and_those_of_the_last_release_are_replaced(writers):
    Path("empty").touch()
    writers["checkpoint.npz"]("empty")
    writers["checkpoint.npz"](shutil.copy(SAVED / "sarsa.npz", "."))
    writers["picture.png"](shutil.copy(SAVED / "run/curve.png", "."))
    assert MonteCarloAgent.load("empty").episodes == MonteCarloAgent.load("sarsa.npz").episodes


@pytest.mark.parametrize("name", ["picture.png", "animation.gif", "log.csv", "module-of-rule.py"])
def test_a_suffix_must_say_what_the_file_is(writers, name):
    with pytest.raises(InputError, match="end its name in"):
        writers[name]("file.pdf")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rule cartpole --teacher ours.py --out ours.py", "this command reads"),
        ("rule cartpole --teacher ours:act --out ./ours.py", "this command reads"),
        ("rule cartpole --teacher ours.json --out ours.json", "this command reads"),
        ("rule cartpole --fit ours.py:act --range k=0:1 --out ours.py", "this command reads"),
        ("rule cartpole --out mine.py", "is not a policy's module"),
        ("compare cartpole mine.py ours.py --plot mine.py", "end its name in .png"),
    ],
)
def test_a_command_refuses_before_it_works(writers, command, message):
    writers["module-of-rule.py"]("ours.py")
    writers["rule.json"]("ours.json")
    Path("mine.py").write_text("def act(observation):\n    return 0\n")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == 2 and message in result.stderr and not result.stdout
    assert before == {file: file.read_bytes() for file in Path().iterdir()}


@pytest.mark.parametrize("path", [r".\new\t.txt", r"..\u1.txt", r"\\nas\maps\b.txt", "a/🙂.txt"])
def test_a_path_in_a_spec_needs_no_quotes(path):
    assert parse_spec(f"gridworld:map={path},slip=0.5")[1] == {"map": path, "slip": 0.5}
