"""The commands `rule` and `compare`."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from montecontrol.cli import app

MINE = """
def base_stock(observation, level):
    return min(max(level - sum(observation), 0), 15)

def today(observation):
    return base_stock(observation, 10)
"""


def run(line, status=0):
    Path("mine.py").write_text(MINE)
    result = CliRunner().invoke(app, line.split())
    assert result.exit_code == status, result.output
    return result


def test_rules_are_found_fitted_kept_and_compared():
    task = "lost-sales --continuing --max-steps 100"
    found = json.loads(run(f"rule {task} --steps 8000 --out a.json --out a.py --json").stdout)
    assert found["steps"] <= 8000
    same = json.loads(run(f"compare {task} a.json a.py --episodes 2 --json").stdout)
    assert same["gain"] == 0
    fit = "--fit mine.py:base_stock --range level=0:30 --steps 6000 --out b.py"
    assert "action = base_stock(observation, level=1" in run(f"rule {task} {fit}").stdout
    said = run(f"compare {task} b.py mine.py:today --episodes 10 --plot gain.png").stdout
    assert said.startswith("b.py gains")
    assert Path("gain.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rule lost-sales --fit mine.py:base_stock", "--range"),
        ("rule lost-sales --fit mine.py:base_stock --range level=3", "NAME=LOW:HIGH"),
        (
            "rule lost-sales --fit mine.py:base_stock --range level=0:3 --out mine.py",
            "this command reads",
        ),
        ("rule lost-sales --out rule.txt", ".json or .py"),
        ("rule lost-sales --out nowhere/rule.py", "no folder"),
        ("compare lost-sales mine.py:missing mine.py:today", "no function 'missing'"),
        ("compare lost-sales nothing mine.py:today", "nothing"),
        ("compare lost-sales gone.py mine.py:today", "Cannot import gone.py"),
        ("compare lost-sales gone:act mine.py:today", "Cannot import gone"),
    ],
)
def test_bad_input_exits_with_2(line, message):
    assert message in run(line, status=2).stderr
