"""Carries a study's runs out, in this process, in others, or on a Dask cluster."""

import contextlib
import functools
import pickle
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from typing import Any, NamedTuple

import attrs
import gymnasium

from ...agents import Experiment
from ...core import InputError, Registry
from ...core.registry.specs import is_spec, parse_spec
from ...core.validation import whole
from ..exact.solver import exact_return, model_of
from ..statistics import block_means
from .results import Outcome

CURVE_POINTS = 100


class Job(NamedTuple):
    variant: str
    seed: int


@attrs.frozen(eq=False)
class Plan:
    """All that a worker needs, names that were registered in a script included."""

    experiment: Experiment
    greedy_episodes: int
    registry: Registry
    gym_spec: Any = attrs.field(init=False)

    @gym_spec.default  # pyright: ignore[reportAttributeAccessIssue]
    def _find_gym_spec(self) -> Any:
        env = self.experiment.env
        return gymnasium.registry.get(parse_spec(env)[0]) if is_spec(env) else None

    def carry_out(self, job: Job) -> Outcome:
        if self.gym_spec:
            gymnasium.registry.setdefault(self.gym_spec.id, self.gym_spec)
        agent = self.experiment.agent(self.registry, seed=job.seed)
        history = agent.train(self.experiment.episodes)
        known = model_of(agent.env) is not None
        score = exact_return(agent) if known else agent.evaluate(self.greedy_episodes).mean
        ends, means = block_means(history.returns, CURVE_POINTS)
        return Outcome(*job, score, history.steps, ends.tolist(), means.tolist())


@functools.lru_cache(maxsize=64)
def _unpacked(packed: bytes, thread: int) -> Plan:
    """Unpacking a script's classes again would make them new, and so compile them again."""
    return pickle.loads(packed)


def _attempt(packed: bytes, job: Job) -> tuple[Job, Outcome]:
    try:
        return job, _unpacked(packed, threading.get_ident()).carry_out(job)
    except Exception as error:
        return job, Outcome(*job, error=f"{type(error).__name__}: {error}")


def work(
    plans: dict[str, Plan], jobs: list[Job], workers: int | None, scheduler: str | None
) -> Iterator[tuple[Job, Outcome]]:
    """Each job's outcome, as soon as it is known."""
    import cloudpickle
    import joblib

    count = joblib.cpu_count() if workers is None else whole("workers", workers, 1)
    try:
        packed = {name: cloudpickle.dumps(plan) for name, plan in plans.items()}
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"A component cannot be sent to workers: {error}.") from None

    def attempts(batch: list[Job]) -> Any:
        parallel = joblib.Parallel(-1 if scheduler else count, return_as="generator_unordered")
        return parallel(joblib.delayed(_attempt)(packed[job.variant], job) for job in batch)

    pending, suspects = dict.fromkeys(jobs), 0
    with _cluster(scheduler) if scheduler and jobs else contextlib.nullcontext():
        while pending:
            # After a worker has died, the runs that it may have held go alone, to find which.
            batch = [next(iter(pending))] if suspects else list(pending)
            suspects = max(0, suspects - 1)
            try:
                for job, outcome in attempts(batch):
                    del pending[job]
                    yield job, outcome
            except Exception as error:
                if not (
                    isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"
                ):
                    raise
                if len(batch) > 1:
                    suspects = 2 * count
                else:
                    del pending[batch[0]]
                    yield batch[0], Outcome(*batch[0], error="Its worker process died.")


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[None]:
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. In the clone: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield
