"""Jobs give the same answers wherever they run, and their processes leave nothing behind."""

import importlib
import os
import sys
import time
from concurrent.futures import BrokenExecutor
from pathlib import Path

import psutil
import pytest

from montecontrol.core import InputError
from montecontrol.support.executors import open_executor
from montecontrol.support.user_modules import file_origin


class Till:
    rate = 3


def check_jobs(workers):
    """Returns the id of the last process."""
    with open_executor(workers) as executor:
        assert list(executor.map(lambda n: n * Till.rate, range(4))) == [0, 3, 6, 9]
        assert isinstance(executor.submit(lambda: 1 / 0).exception(), ZeroDivisionError)
        if workers is not None:
            assert isinstance(executor.submit(os._exit, 1).exception(), BrokenExecutor)
        pid = executor.submit(os.getpid).result()
        executor.submit(time.sleep, 0 if workers is None else 600)
    return pid


def test_with_no_workers_jobs_run_in_this_process():
    assert check_jobs(None) == os.getpid()


def test_a_crash_fails_one_job_and_no_process_outlives_the_block():
    assert not psutil.pid_exists(check_jobs(1))


@pytest.mark.slow
def test_a_dask_client_does_the_same():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        assert not psutil.pid_exists(check_jobs(client))
        assert client.status == "running"


@pytest.mark.parametrize("workers", [0, 1.5, True])
def test_a_bad_count_is_refused(workers):
    with pytest.raises(InputError, match="workers"), open_executor(workers):
        pass


class ValveError(Exception):
    def __init__(self, valve, bar):
        super().__init__(f"valve {valve} burst at {bar} bar")


def test_an_error_that_cannot_be_unpickled_keeps_its_words():
    def job():
        raise ValveError(4, 12)

    with open_executor(1) as executor:
        assert str(executor.submit(job).exception()) == "ValveError: valve 4 burst at 12 bar"


def test_the_standard_library_is_known_through_a_link():
    Path("lib").symlink_to(Path(os.__file__).parent)
    assert file_origin(os.path.abspath("lib/statistics.py")) == "python"
    assert file_origin(os.path.abspath("statistics.py")) == "user"


def test_a_value_that_was_assigned_to_a_module_goes_too(monkeypatch):
    Path("tariff.py").write_text("PRICE = 1\ndef price():\n    return PRICE")
    monkeypatch.syspath_prepend(Path.cwd())
    tariff = importlib.import_module("tariff")
    tariff.PRICE = 5
    with open_executor(1) as executor:
        assert executor.submit(tariff.price).result() == 5
    del sys.modules["tariff"]
