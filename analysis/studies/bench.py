"""Where plans are carried out: on workers, unless a folder has their outcomes already."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import attrs

from .. import sources
from ..runs.folder import locked
from .plans import Outcome, Plan
from .serving import Job
from .shipping import pack, whole_modules
from .store import Store, fingerprint
from .surroundings import Surroundings
from .workers import Work, working


@attrs.frozen
class Parcel:
    """A plan as it stood when it was packed."""

    plan: bytes
    key: str


def parcels(plans: Mapping[str, Plan]) -> dict[str, Parcel]:
    with whole_modules(sources.unreachable()):
        return {name: Parcel(pack(plan), fingerprint(plan)) for name, plan in plans.items()}


@attrs.frozen
class Bench:
    _work: Work
    _surroundings: Surroundings
    _store: Store | None

    @classmethod
    @contextlib.contextmanager
    def open(
        cls, out: Path | None, workers: int | None, scheduler: str | None
    ) -> Iterator["Bench"]:
        surroundings = Surroundings.here()
        with working(workers, scheduler) as work:
            if out is None:
                yield cls(work, surroundings, None)
                return
            out.mkdir(parents=True, exist_ok=True)
            with locked(out):
                yield cls(work, surroundings, Store(out / "runs", surroundings))

    def run(
        self, parcels: Mapping[str, Parcel], seeds: list[int], tell: Callable[[int], object]
    ) -> list[Outcome]:
        """Every plan on every seed. After each new run, `tell` hears how many are done."""
        store, pairs = self._store, [(name, seed) for seed in seeds for name in parcels]
        done = {
            (name, seed): outcome
            for name, seed in pairs
            if store and (outcome := store.kept(parcels[name].key, name, seed))
        }
        missing = [pair for pair in pairs if pair not in done]
        jobs = (Job(name, seed, parcels[name].plan, self._surroundings) for name, seed in missing)
        for answer in self._work(jobs):
            outcome = done[answer.outcome.variant, answer.outcome.seed] = answer.outcome
            if store and not outcome.error:
                store.keep(parcels[outcome.variant].key, answer)
            tell(len(done))
        return [done[name, seed] for name in parcels for seed in seeds]
