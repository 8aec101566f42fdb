"""The inside of a worker process: it carries out runs until its caller goes, however that goes."""

import os
import pickle
import queue
import threading
import warnings
from typing import BinaryIO, NamedTuple

import gymnasium

from ...agents import MonteCarloAgent
from ...envs.global_rng import seeded_global_rngs
from .. import sources
from .plans import Outcome, Plan
from .shipping import unpack
from .surroundings import Surroundings


class Job(NamedTuple):
    variant: str
    seed: int
    plan: bytes
    surroundings: Surroundings


class Answer(NamedTuple):
    outcome: Outcome
    files: dict[str, str | None]
    """The user's files that it used, each with its stamp at the time."""
    modules: set[str]
    """The user's modules that it used."""
    packages: set[str]
    """The top-level names of those, and of the installed ones."""


def serve(jobs: BinaryIO, answers: BinaryIO) -> None:
    waiting: queue.SimpleQueue[Job] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(jobs))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    witness = sources.Witness()
    while True:
        outcome = _attempt(waiting.get(), witness)
        packages = {name.partition(".")[0] for name, _, _ in sources.modules()}
        pickle.dump(Answer(outcome, witness.files(), set(sources.own_modules()), packages), answers)
        answers.flush()


def _attempt(job: Job, witness: sources.Witness) -> Outcome:
    try:
        plan, agent = _set_up(job)
        witness.files()  # Now, as a file may be edited while the run lasts.
        try:
            with seeded_global_rngs(job.seed):
                return plan.carry_out(agent, job.variant)
        finally:
            agent.close()
            if isinstance(plan.experiment.env, gymnasium.Env):
                plan.experiment.env.close()  # It is this run's own copy.
    except (Exception, SystemExit) as error:
        return Outcome(job.variant, job.seed, error=f"{type(error).__name__}: {error}")


def _set_up(job: Job) -> tuple[Plan, MonteCarloAgent]:
    """Making an agent may import the user's modules. It is then made again, with their values."""
    while True:
        known = job.surroundings.enter()
        plan: Plan = unpack(job.plan)
        if spec := plan.gym_spec:
            gymnasium.registry.setdefault(spec.id, spec)
            if not known & job.surroundings.edited:
                gymnasium.registry[spec.id] = spec
        # The caller has shown the warnings.
        with warnings.catch_warnings(action="ignore"), seeded_global_rngs(0):
            agent = plan.experiment.agent(plan.registry, seed=job.seed)
        if sources.own_modules().keys() <= known:
            return plan, agent
        agent.close()
