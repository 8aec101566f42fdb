"""Installed in a clean environment, and used from a folder that has its own envs/ and agents/.

uv does the installing, since it links files from its cache and can choose the lowest versions.
Each test keeps to one environment, because Python compiles every library anew in each.
"""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from pages import ROOT, follow

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
NOT_SHIPPED = ("benchmarks", "build", "examples", "tests")
DEVELOPERS_EXTRAS = ("test", "lint", "bench", "docs")
SCRIPTS = {
    "parquet": """
from montecontrol import MonteCarloAgent
from montecontrol.offline import read_log, write_log
import pandas
assert read_log(pandas.read_parquet("shop.parquet", dtype_backend="pyarrow"), "day").rows > 0
player = MonteCarloAgent("gridworld", seed=0, engine="python")
write_log("walks.parquet", [player.play() for _ in range(3)], player)
assert read_log("walks.parquet").episodes == 3
""",
    "minari": """
from montecontrol.offline import read_log
assert read_log("minari/hdf5-v0").rows == read_log("minari/arrow-v0").rows == 2
""",
    "gif": """
from montecontrol import MonteCarloAgent
from montecontrol.analysis import plots
from PIL import Image
plots.write_gif(MonteCarloAgent("CartPole-v1", seed=0, engine="python"), "pole.gif")
assert Image.open("pole.gif").n_frames > 1
""",
    "games": """
from montecontrol import MonteCarloAgent
assert len(MonteCarloAgent("tictactoe_v3", seed=0, engine="python").train(2)) == 2
""",
    "dask": """
from distributed import Client
from montecontrol.agents import Experiment
from montecontrol.analysis import Study
with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
    results = Study(Experiment(env="gridworld", episodes=5), seeds=2).run(workers=client)
assert [run.error for run in results.runs] == [None, None]
""",
    "tune": "",
}
"""What each of the users' extras is for, beyond the code on its page."""
PAGES = {"games": "docs/guides/games.md", "tune": "docs/guides/tuning.md"}


def run(*command, env=None):
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def uv():
    """Runs uv with the indexes and certificates that pip is configured to use."""
    pip = dict(
        line.split("=", 1)
        for line in run(sys.executable, "-m", "pip", "config", "list").splitlines()
    )
    env = {"UV_INDEX_STRATEGY": "unsafe-best-match", "UV_PYTHON_DOWNLOADS": "never"}
    for option, variable, separator in [
        ("index-url", "UV_DEFAULT_INDEX", " "),
        ("extra-index-url", "UV_EXTRA_INDEX_URL", " "),
        ("find-links", "UV_FIND_LINKS", ","),
        ("cert", "SSL_CERT_FILE", " "),
    ]:
        for section in ("global", "install", ":env:"):  # The last counts.
            if value := pip.get(f"{section}.{option}"):
                env[variable] = separator.join(ast.literal_eval(value).split())
    return lambda *arguments: run(sys.executable, "-m", "uv", *arguments, env=env | os.environ)


@pytest.fixture
def bin_folder(tmp_path, uv, monkeypatch):
    """Of a new environment. A copy of the source is in `source`, so that no build dirties ours."""
    for variable in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(variable, raising=False)
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "tests")
    shutil.copytree(ROOT, "source", ignore=left_out)
    uv("venv", "--python", sys.executable, "clean")
    for name in ("envs", "agents", "core", "plugins"):
        Path(name).mkdir()
        Path(name, "__init__.py").write_text("raise SystemExit('Ours was imported.')")
    return tmp_path / "clean" / "bin"


def test_every_package_is_listed_for_the_build():
    found = {
        ".".join(it.relative_to(ROOT).parent.parts) for it in ROOT.glob("[a-z]*/**/__init__.py")
    }
    ours = {f"montecontrol.{name}" for name in found if not name.startswith(NOT_SHIPPED)}
    assert set(PROJECT["tool"]["setuptools"]["packages"]) == {"montecontrol", *ours}


@pytest.mark.slow
def test_from_a_git_url_with_the_tutorials_package(uv, bin_folder):
    git = ("git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "."), ("commit", "-m", "All")):
        run(*git, *command)
    install = ("pip", "install", "--python", bin_folder / "python")
    uv(*install, f"git+{Path('source').resolve().as_uri()}")
    train = (bin_folder / "montecontrol", "train", "cartpole", "--json", "--seed", "0")
    summary = json.loads(run(*train, "--engine", "compiled"))
    assert summary["greedy_return"] >= 475 and summary["engine"] == "compiled"

    shutil.copytree(ROOT / "examples", "examples")
    uv(*install, "pytest", "./examples/plugin")  # The page's own line for pip.
    out = follow(ROOT / "docs/guides/tutorial.md", bin_folder, skip=("pip",))
    assert "Components      Hashed, Polynomial, Ranked" in out
    assert "Exact return" in out


@pytest.mark.slow
def test_a_wheel_on_the_lowest_versions_runs_the_readme_and_each_extra_alone(
    uv, bin_folder, monkeypatch
):
    uv("build", "--wheel", "--out-dir", ".", "source")
    python = bin_folder / "python"

    def install(*more):
        """Afterwards the environment has nothing that these requirements do not need."""
        lowest = ("--resolution", "lowest-direct", "--only-binary", ":all:", "--exact")
        project = (*Path().glob("*.whl"), "--requirements", "source/pyproject.toml")
        uv("pip", "install", "--python", python, *lowest, *project, *more)

    install()
    follow(ROOT / "README.md", bin_folder, skip=("make", "pip"))

    extras = PROJECT["project"]["optional-dependencies"]
    assert SCRIPTS.keys() == {name for name in extras if not name.startswith(DEVELOPERS_EXTRAS)}
    write_logs(monkeypatch)
    for extra, script in SCRIPTS.items():
        install("--extra", extra)
        run(python, "-c", script)
        if extra in PAGES:
            follow(ROOT / PAGES[extra], bin_folder, skip=("pip",))

    # The reader of tables leans most on what one version of pandas does.
    install("--extra", "parquet", "pytest>=8.2")
    run(
        python,
        "-m",
        "pytest",
        "-x",
        "-p",
        "no:cacheprovider",
        ROOT / "tests/support/test_tabular.py",
    )


def write_logs(monkeypatch):
    import gymnasium
    import minari
    import numpy as np
    from minari.data_collector import EpisodeBuffer

    pd.read_csv(ROOT / "examples/logs/shop.csv").to_parquet("shop.parquet")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("minari").resolve()))
    ends = {"terminations": [False, True], "truncations": [False, False]}
    steps = {"observations": np.array([0, 4, 5]), "actions": np.array([1, 2]), "rewards": [0, 0]}
    for form in ("hdf5", "arrow"):
        episodes, lake = [EpisodeBuffer(**steps, **ends)], gymnasium.make("FrozenLake-v1")
        with pytest.warns(UserWarning):  # It misses an author and the like.
            minari.create_dataset_from_buffers(f"{form}-v0", episodes, lake, data_format=form)
