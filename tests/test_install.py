"""Installed in a clean environment, and used from a folder that has its own envs/ and agents/."""

import json
import shutil
import subprocess
import venv
from pathlib import Path

import pytest
from pages import ROOT, follow

pytestmark = pytest.mark.slow


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def bin_folder(tmp_path):
    """Of a new environment. A copy of the source is in `source`, so that no build dirties ours."""
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    shutil.copytree(ROOT, "source", ignore=left_out)
    venv.create("clean", with_pip=True)
    for name in ("envs", "agents", "core", "plugins"):
        Path(name).mkdir()
        Path(name, "__init__.py").write_text("raise SystemExit('Ours was imported.')")
    return tmp_path / "clean" / "bin"


def assert_trains_cartpole(bin_folder):
    train = (bin_folder / "montecontrol", "train", "cartpole", "--json", "--seed", "0")
    assert json.loads(run(*train))["greedy_return"] >= 475
    assert json.loads(run(*train, "--episodes", "50000"))["engine"] == "compiled"


def test_from_a_wheel_with_the_tutorials_package(bin_folder):
    run(bin_folder / "pip", "wheel", "--no-deps", "./source")
    run(bin_folder / "pip", "install", *Path().glob("*.whl"))
    assert_trains_cartpole(bin_folder)
    shutil.move("source/examples", "examples")
    out = follow(ROOT / "docs/tutorial.md", bin_folder)
    assert "Components      Hashed, Polynomial, Ranked" in out
    assert "Exact return" in out


def test_from_a_git_url(bin_folder):
    git = ("git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "."), ("commit", "-m", "All")):
        run(*git, *command)
    run(bin_folder / "pip", "install", f"git+{Path('source').resolve().as_uri()}")
    assert_trains_cartpole(bin_folder)
