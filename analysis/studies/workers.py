"""Carries runs out in processes of their own, here or on a Dask cluster.

Each study starts new ones, so no module, registration or class is left over from the last. A
process has one run at a time, so its death is that run's alone.
"""

import contextlib
import functools
import itertools
import os
import pickle
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures

from ...core import InputError
from ...core.validation import integer
from .plans import Outcome
from .serving import Answer, Job

Work = Callable[[Iterable[Job]], Iterator[Answer]]

# The pipes are set aside before anything can print into them. Ctrl-C is the caller's to handle.
START = f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
pipes = open(os.dup(0), "rb"), open(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from {Job.__module__} import serve
serve(*pipes)
"""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
DIED = "Its worker process died."

_lock = threading.Lock()
_processes: dict[tuple[str, int], "subprocess.Popen[bytes]"] = {}
"""By study and thread."""


@contextlib.contextmanager
def working(workers: int | None, scheduler: str | None) -> Iterator[Work]:
    """Yields a function from jobs to their answers, each as soon as it is known."""
    import joblib

    count = joblib.cpu_count() if workers is None else integer("workers", workers, 1)
    study, ahead = uuid.uuid4().hex, 1000 if scheduler else count
    with _cluster(study, scheduler) if scheduler else _threads(study, count) as executor:
        yield functools.partial(_work, executor, study, ahead)


def _work(
    executor: futures.Executor, study: str, ahead: int, jobs: Iterable[Job]
) -> Iterator[Answer]:
    jobs, sent, suspects = iter(jobs), {}, []
    while True:
        for job in itertools.islice(jobs, ahead - len(sent)):
            sent[executor.submit(_delegate, study, pickle.dumps(job))] = job
        if not sent:
            break
        for future in futures.wait(sent, return_when=futures.FIRST_COMPLETED).done:
            job = sent.pop(future)
            if future.cancelled():
                raise ConnectionError("The Dask scheduler has gone, or cancelled the study.")
            if (error := future.exception()) is None:
                yield future.result()
            elif type(error).__name__ != "KilledWorker":
                yield _failed(job, f"{type(error).__name__}: {error}")
            elif ahead > 1:
                suspects.append(job)
            else:
                yield _failed(job, DIED)
    # When one of its own workers keeps dying, Dask blames every run that it held. Each goes alone.
    if suspects:
        yield from _work(executor, study, 1, suspects)


def _failed(job: Job, cause: str) -> Answer:
    return Answer(Outcome(job.variant, job.seed, error=cause), {}, set(), set())


def _delegate(study: str, packed: bytes) -> Answer:
    """Hands a job to this thread's process, and waits."""
    key = study, threading.get_ident()
    with _lock:
        if key not in _processes:
            command = [sys.executable, "-u", "-c", START, *map(str, sys.path)]
            pipe, env = subprocess.PIPE, ONE_THREAD | dict(os.environ)
            _processes[key] = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env)
        process = _processes[key]
    # A client that was killed has left its process behind on this thread of the cluster.
    _end(lambda other: other[1] == key[1] and other != key)
    assert process.stdin and process.stdout
    try:
        process.stdin.write(packed)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except (OSError, EOFError, ValueError, pickle.UnpicklingError):
        _end(lambda other: other == key)
        return _failed(pickle.loads(packed), DIED)


def _end(which: Callable[[tuple[str, int]], bool]) -> None:
    with _lock:
        ending = [_processes.pop(key) for key in list(_processes) if which(key)]
    for process in ending:
        with contextlib.suppress(OSError), process:
            process.kill()


def _dismiss(study: str) -> None:
    _end(lambda key: key[0] == study)


@contextlib.contextmanager
def _threads(study: str, count: int) -> Iterator[futures.Executor]:
    executor = futures.ThreadPoolExecutor(count)
    try:
        yield executor
    finally:
        # A thread may be just starting its process, so this goes on until all have stopped.
        stopping = threading.Thread(target=executor.shutdown, kwargs={"cancel_futures": True})
        stopping.start()
        while stopping.is_alive():
            _dismiss(study)
            stopping.join(0.05)
        _dismiss(study)


@contextlib.contextmanager
def _cluster(study: str, address: str) -> Iterator[futures.Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. In the clone: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        executor = client.get_executor(pure=False)
        try:
            yield executor
        finally:
            if client.status == "running":
                executor.shutdown(wait=False)
                client.run(_dismiss, study, on_error="ignore")
