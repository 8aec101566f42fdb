"""Runs a study's jobs on an executor, unless its folder has their results already."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent import futures
from pathlib import Path

import attrs
import gymnasium

from ...agents import MonteCarloAgent
from ...support.executors import Workers, adopt_callers_values, open_executor
from ...support.randomness import seeded_global_rngs
from ...support.user_modules import edited_modules, imported_modules
from . import pickling
from .cache import InputRecorder, Inputs, RunCache, job_digest
from .jobs import Job, RunResult

CLUSTER_QUEUE = 1000
"""How many runs wait on a cluster at a time."""


Outcome = tuple[RunResult, Inputs | None]
"""A run's result, and what it read if that was recorded."""
Submit = Callable[[str, int], futures.Future[Outcome]]
Progress = Callable[[int, int], object]


@attrs.define
class Runner:
    """Submits jobs to a pool of processes or a Dask cluster, a bounded number at a time."""

    _executor: futures.Executor
    _queue_length: int
    folder: Path | None
    _progress: Progress | None
    planned: int = 0
    """How many runs there will be in all, if that is more than one call of `run` shows."""
    _done: int = 0

    @classmethod
    @contextlib.contextmanager
    def open(
        cls, out: str | Path | None, workers: Workers, progress: Progress | None
    ) -> Iterator["Runner"]:
        """Start or connect to the workers. The arguments are those of `Study.run`."""
        import joblib

        workers = joblib.cpu_count() if workers is None else workers
        queue_length = 2 * workers if isinstance(workers, int) else CLUSTER_QUEUE
        with open_executor(workers) as executor:
            yield cls(executor, queue_length, None if out is None else Path(out), progress)

    def prepare(self, jobs: Mapping[str, Job]) -> dict[str, tuple[str, bytes]]:
        """Each job's digest and pickle. A job that cannot be pickled is refused here, early."""
        return {name: (job_digest(job), pickling.dumps(job)) for name, job in jobs.items()}

    def run(self, prepared: Mapping[str, tuple[str, bytes]], seeds: list[int]) -> list[RunResult]:
        """Every job on every seed. After each new run, `progress` is told how many are done."""
        cache, edited = self.folder and RunCache(self.folder / "runs"), edited_modules()
        pairs, done = [(name, seed) for seed in seeds for name in prepared], {}
        for name, seed in pairs:
            if cache and (result := cache.get(prepared[name][0], name, seed)):
                done[name, seed] = result

        def submit(name: str, seed: int) -> futures.Future[Outcome]:
            return self._executor.submit(_run, prepared[name][1], name, seed, edited, bool(cache))

        missing = [pair for pair in pairs if pair not in done]
        for result, inputs in _as_completed(submit, missing, self._queue_length):
            done[result.variant, result.seed] = result
            if cache and inputs:
                cache.put(prepared[result.variant][0], result, inputs)
            if self._progress:
                self._progress(self._done + len(done), self.planned or len(pairs))
        self._done += len(done)
        return [done[name, seed] for name in prepared for seed in seeds]


def _as_completed(submit: Submit, pairs: list[tuple[str, int]], queue: int) -> Iterator[Outcome]:
    """Run each pair of a variant and a seed, with at most `queue` of them submitted at a time."""
    waiting, submitted, suspects = iter(pairs), {}, []
    while True:
        for pair in itertools.islice(waiting, queue - len(submitted)):
            submitted[submit(*pair)] = pair
        if not submitted:
            break
        for future in futures.wait(submitted, return_when=futures.FIRST_COMPLETED).done:
            pair = submitted.pop(future)
            if future.cancelled():
                raise ConnectionError("The Dask scheduler has gone, or cancelled the study.")
            if (error := future.exception()) is None:
                yield future.result()
            elif (killed := type(error).__name__ == "KilledWorker") and queue > 1:
                suspects.append(pair)
            elif killed or isinstance(error, futures.BrokenExecutor):
                yield RunResult(*pair, error="Its worker process died."), None
            else:
                yield RunResult(*pair, error=f"{type(error).__name__}: {error}"), None
    # When a worker keeps dying, Dask blames every run that it held, so retry those one at a time.
    if suspects:
        yield from _as_completed(submit, suspects, 1)


_input_recorder = functools.cache(InputRecorder)


def _run(
    pickled: bytes, variant: str, seed: int, edited: set[str], records_inputs: bool
) -> Outcome:
    """One run, in a worker process. A user's exception may not unpickle, so it returns as text."""
    recorder = _input_recorder() if records_inputs else None
    try:
        job, agent = _make_agent(pickled, seed, edited)
        with contextlib.ExitStack() as cleanup, seeded_global_rngs(seed):
            if isinstance(job.experiment.env, gymnasium.Env):
                cleanup.callback(job.experiment.env.close)  # It is this run's own copy.
            cleanup.enter_context(agent)
            if recorder:
                recorder.inputs()  # Now, as a module may be edited while the run lasts.
            return job.run(agent, variant), recorder and recorder.inputs()
    except (Exception, SystemExit) as error:
        return RunResult(variant, seed, error=f"{type(error).__name__}: {error}"), None


def _make_agent(pickled: bytes, seed: int, edited: set[str]) -> tuple[Job, MonteCarloAgent]:
    """Unpickle a job and make its agent.

    If that imports any of the user's modules, they take the calling process's global values, and
    the agent is made again.
    """
    while True:
        imported = imported_modules("user").keys()
        job: Job = pickling.loads(pickled)
        # The caller's registration counts, unless it may come from a module that has been edited.
        if (spec := job.gym_spec) and not (spec.id in gymnasium.registry and imported & edited):
            gymnasium.registry[spec.id] = spec
        # The caller has shown the warnings.
        with warnings.catch_warnings(action="ignore"), seeded_global_rngs(0):
            agent = job.experiment.agent(job.registry, seed=seed)
        if imported_modules("user").keys() <= imported:
            return job, agent
        agent.close()
        adopt_callers_values()
