import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
os.environ |= {"MPLBACKEND": "Agg", "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
# The tests run side by side, a process to a core.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# A shell starts background jobs with Ctrl-C ignored, and their children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture
def python():
    """Runs `python ARGUMENTS...` in a new process, which must exit with `status`."""

    def run(*arguments, status=0, **env):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def cli(python):
    return lambda *arguments, **more: python("-m", "montecontrol.cli", *arguments, **more)


@pytest.fixture
def command():
    """Like `cli`, in this process and so at a tenth of the cost."""
    from typer.testing import CliRunner

    from montecontrol.cli import app

    def run(*arguments, status=0):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    on_termination = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, on_termination)


@pytest.fixture
def no_workers(monkeypatch):
    """A study's runs take place in this process. What they import or read then goes unnoticed."""
    from montecontrol.analysis.studies import runner
    from montecontrol.support.executors import open_executor

    nothing = SimpleNamespace(inputs=lambda: {"files": {}, "packages": {}, "values": {}})
    monkeypatch.setattr(runner, "open_executor", lambda workers: open_executor(None))
    monkeypatch.setattr(runner, "_input_recorder", lambda: nothing)


@pytest.fixture
def undrawn(monkeypatch):
    """No curve is drawn, which is most of what a short run or study costs."""
    from montecontrol.analysis import plots

    for module in (plots, plots.curves):
        monkeypatch.setattr(module, "save", lambda *_: None)
