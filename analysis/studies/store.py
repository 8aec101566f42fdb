"""Keeps a study's finished runs, each under a name that changes with whatever made it."""

import contextlib
import hashlib
import inspect
import json
import pickle
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from ...agents import MonteCarloAgent
from ...agents.runtime.engine import nested
from ...core import InputError
from ...core.files import read_text
from .. import output
from .results import Outcome
from .workers import Job, Plan


def fingerprint(plan: Plan, agent: MonteCarloAgent) -> str:
    """Of the experiment, the files that it names, and the methods of the agent's components."""
    experiment = attrs.evolve(plan.experiment, engine="auto")
    for key, file in experiment.files(plan.registry):
        experiment = experiment.changed({key: hashlib.sha256(file.read_bytes()).hexdigest()})
    env = getattr(getattr(agent.env, "env", None), "unwrapped", agent.env)
    parts = nested(env, agent.discretizer, agent.estimator, agent.improver)
    code = [source for part in parts for source in _sources(type(part))]
    what = [experiment.table(), plan.greedy_episodes, code, output.versions()["montecontrol"]]
    text = json.dumps(what, sort_keys=True, default=_digest)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def keep(outcome: Outcome, file: Path) -> None:
    output.write_json(file, attrs.asdict(outcome))


def kept(job: Job, file: Path) -> Outcome:
    try:
        return Outcome(**json.loads(read_text(file)) | {"variant": job.variant})
    except (ValueError, TypeError):
        raise InputError(f"{file} is damaged. Delete it, and that run will be repeated.") from None


def _sources(cls: type) -> Iterator[str]:
    for _, method in inspect.getmembers_static(cls, inspect.isfunction):
        with contextlib.suppress(OSError):  # It was typed at a prompt.
            yield inspect.getsource(method)


def _digest(value: Any) -> Any:
    import joblib

    try:
        return joblib.hash(value)
    except pickle.PicklingError:
        return uuid.uuid4().hex  # Nothing tells whether it is as before, so no run is reused.
