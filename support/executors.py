"""The one way to run jobs side by side: an `Executor` on this machine or on a Dask cluster.

Each thread, here or on the cluster, hands its jobs to one new loky process. So no module is left
over from earlier work, no two jobs share a global generator, and a crash fails one job alone.
"""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, NamedTuple, ParamSpec, TypeAlias, TypeVar

import cloudpickle

from ..core.errors import ComponentError, InputError, integer
from .user_modules import assign_module_values, module_values, unimportable_modules

if TYPE_CHECKING:
    from distributed import Client

Workers: TypeAlias = "int | str | Client | None"
P = ParamSpec("P")
T = TypeVar("T")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
IDLE_SECONDS = 600
"""An idle process exits after this time, as one on a cluster must if its caller was killed."""


@contextlib.contextmanager
def open_executor(workers: Workers) -> Iterator[Executor]:
    """An executor whose processes end with the `with` block, however that ends.

    Jobs travel by cloudpickle, so lambdas and the classes of a script or a notebook go too, and
    so do values that were assigned to the user's modules. Let a job return plain data: unpickling
    a script's class replaces its methods with copies.

    Args:
        workers: how many new processes; a Dask client or its scheduler's address; or None, to run
            each job in this process as it is submitted.

    Yields:
        The executor. A job whose process dies raises `BrokenExecutor`, and the others go on.

    Raises:
        InputError: if `workers` is none of these, or the scheduler cannot be reached.
    """
    if workers is None:
        yield _InlineExecutor()
        return
    with contextlib.ExitStack() as cleanup:
        pool_id = uuid.uuid4().hex
        if isinstance(workers, str):
            workers = cleanup.enter_context(_connect(workers))
        if not isinstance(workers, int) and hasattr(workers, "get_executor"):
            threads = workers.get_executor(pure=False)
            cleanup.callback(_stop_on_cluster, workers, threads, pool_id)
        else:
            threads = ThreadPoolExecutor(integer("workers", workers, 1))
            cleanup.callback(_stop_processes, pool_id)
            cleanup.callback(threads.shutdown, wait=False, cancel_futures=True)
        for name in unimportable_modules() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            cleanup.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        yield _ProcessPerThreadExecutor(threads, pool_id)


def adopt_callers_values() -> None:
    """In a job, apply the caller's `module_values` to the user's modules imported so far."""
    assign_module_values(_callers_values)


class _Caller(NamedTuple):
    """The context that a new process inherits from the process that opened the executor."""

    pool_id: str
    folder: str
    path: list[str]
    module_values: dict[str, bytes]


class _InlineExecutor(Executor):
    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class _ProcessPerThreadExecutor(Executor):
    def __init__(self, threads: Executor, pool_id: str) -> None:
        values = {name: cloudpickle.dumps(each) for name, each in module_values().items()}
        path = [os.path.abspath(entry) for entry in sys.path]
        self._threads, self._caller = threads, _Caller(pool_id, os.getcwd(), path, values)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        job = cloudpickle.dumps((fn, args, kwargs))  # Only the last process imports its modules.
        return self._threads.submit(_run_in_own_process, self._caller, job)  # pyright: ignore[reportReturnType]


class _Process:
    """One loky process, which exits when the pipe to its parent closes."""

    def __init__(self, caller: _Caller) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        multiprocessing.current_process().daemon = False  # Dask's workers may have no children.
        reader, self._pipe = multiprocessing.Pipe(duplex=False)
        self.executor = ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            initializer=_set_up,
            initargs=(reader, caller),
            env=ONE_THREAD | os.environ,
        )

    def stop(self) -> None:
        self.executor.shutdown(kill_workers=True)
        self._pipe.close()


_lock = threading.Lock()
_processes: dict[str, dict[int, _Process]] = {}
"""The live processes, by pool id and thread id."""
_stopped: set[str] = set()
_callers_values: dict[str, bytes] = {}


def _run_in_own_process(caller: _Caller, job: bytes) -> object:
    thread = threading.get_ident()
    with _lock:
        if caller.pool_id in _stopped:
            raise BrokenExecutor("The executor has been closed.")
        processes = _processes.setdefault(caller.pool_id, {})
        if thread not in processes:
            processes[thread] = _Process(caller)
        future = processes[thread].executor.submit(_call, job)
    try:
        return future.result()
    except BrokenExecutor:
        with _lock:
            processes.pop(thread, None)
        raise


def _stop_processes(pool_id: str) -> None:
    with _lock:
        _stopped.add(pool_id)
        processes = list(_processes.pop(pool_id, {}).values())
    for process in processes:
        process.stop()


def _stop_on_cluster(client: "Client", threads: Executor, pool_id: str) -> None:
    if client.status == "running":
        threads.shutdown(wait=False)
        client.run(_stop_processes, pool_id, on_error="ignore")


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. In the clone: pip install ".[dask]"') from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None


def _set_up(parent: Connection, caller: _Caller) -> None:
    """Makes a new process import as the caller does, and leave Ctrl-C and stdout to the caller."""

    def exit_with_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            parent.recv()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    sys.path += [entry for entry in caller.path if entry not in sys.path]
    if os.path.isdir(caller.folder):
        os.chdir(caller.folder)
    _callers_values.update(caller.module_values)


def _call(job: bytes) -> object:
    function, args, kwargs = pickle.loads(job)
    adopt_callers_values()
    try:
        return function(*args, **kwargs)
    except Exception as error:
        try:
            pickle.loads(cloudpickle.dumps(error))
        except Exception:  # It could not reach the caller as it is, so its words go instead.
            raise ComponentError(f"{type(error).__name__}: {error}") from error
        raise
