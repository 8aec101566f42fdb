"""The answers, as they are printed, shown in a notebook and given to other programs."""

import html
import math
from typing import TYPE_CHECKING, Any

import attrs
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .proposal import TablePolicy

SHOWN = 10
"""Rows of a table, in print."""

Part = str | pd.DataFrame


class _Readable:
    def parts(self) -> list[Part]:
        """Sentences and tables."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(
            part if isinstance(part, str) else f"\n{_shown(part).to_string(index=False)}\n"
            for part in self.parts()
        ).strip()

    def _repr_html_(self) -> str:
        parts = [
            f"<p>{html.escape(it)}</p>" if isinstance(it, str) else _shown(it).to_html(index=False)
            for it in self.parts()
        ]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON: what is unbounded or undefined is None."""
        return _plain(self)


@attrs.frozen
class Figure:
    """One method's estimate. It has an interval only where the weights allow one."""

    value: float
    low: float | None = None
    high: float | None = None
    error: float | None = None
    """The standard error, which unlike the interval allows for nothing that the log lacks."""


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Estimate(_Readable):
    """What `evaluate_policy` gives."""

    value: float
    """The recommended estimate of the policy's mean return."""
    low: float
    high: float
    """The interval's ends; infinite where the log sets none."""
    confidence: float
    reason: str | None
    """Why the interval is wide or unbounded; None if the log answers the question well."""
    estimates: dict[str, Figure]
    """Ordinary, weighted, per-decision, doubly robust and fitted model."""
    behaviour: float
    """The mean logged return."""
    episodes: int
    effective_sample_size: float
    estimated_probabilities: bool
    departures: pd.DataFrame
    """Where the policy takes an action that the log lacks: the 1,000 likeliest states."""
    notes: tuple[str, ...]

    def parts(self) -> list[Part]:
        interval = f"{percent(self.confidence)} interval"
        if self.estimated_probabilities and self.reason is None:
            interval = f"nominal {interval}"
        width = self.high - self.low
        if math.isfinite(width):
            value, low, high = (figure(x, width) for x in (self.value, self.low, self.high))
            parts: list[Part] = [f"The policy is worth {value} ({interval}: {low} to {high})."]
            parts += [f"The interval is wide because {self.reason}."] if self.reason else []
        else:
            parts = [
                f"The log cannot tell what the policy is worth: {self.reason}.",
                f"The interval is unbounded, and {figure(self.value)} is only a guess. Bounds on "
                "the return would give it ends.",
            ]
        table = pd.DataFrame(
            [(name, it.value, it.error, it.low, it.high) for name, it in self.estimates.items()],
            columns=["estimate", "value", "error", "low", "high"],
        )
        parts += [
            f"The logged behaviour earned {figure(self.behaviour, width)}. The effective sample "
            f"size is {self.effective_sample_size:,.0f}, of {self.episodes:,} episodes.",
            table.dropna(axis=1, how="all"),
        ]
        if len(self.departures):
            parts += [_heading("Where the policy leaves the log", self.departures), self.departures]
        return [*parts, *self.notes]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the estimates with their intervals, on Matplotlib axes, which it returns."""
        from .pictures import plot_intervals

        rows = [(name, it.value, it.low, it.high) for name, it in self.estimates.items()]
        rows.insert(0, ("recommended", self.value, self.low, self.high))
        mark = ("logged behaviour", self.behaviour)
        return plot_intervals(rows, mark, str(self.parts()[0]), "Mean return", ax)


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Improvement(_Readable):
    """What `improve` gives."""

    policy: "TablePolicy | None" = None
    """From an observation to probabilities; None unless it is accepted."""
    accepted: bool = attrs.field(
        init=False, default=attrs.Factory(lambda self: self.policy is not None, takes_self=True)
    )
    gain: float = 0.0
    """The proposal's mean return less the behaviour's, as the test estimates it."""
    low: float = -math.inf
    """The gain is at least this, with the `confidence`."""
    confidence: float
    reason: str | None
    """Why no policy is accepted."""
    behaviour: float
    """The mean logged return."""
    tested: int = 0
    """How many episodes the test had."""
    effective_sample_size: float = 0.0
    estimated_probabilities: bool
    changes: pd.DataFrame = attrs.field(factory=pd.DataFrame)
    """For each state that changed: the `action` that gains `instead_of` which, its probability
    `before` and `after`, its `advantage` by the model with a standard `error`, and their tries."""
    notes: tuple[str, ...]

    def parts(self) -> list[Part]:
        scale, sure = self.gain - self.low, f"{percent(self.confidence)} confidence"
        gain, low = figure(self.gain, scale), figure(self.low, scale)
        sure = f"nominal {sure}" if self.estimated_probabilities else sure
        logged = f"The logged behaviour earned {figure(self.behaviour, scale)}."
        if not self.accepted:
            parts = [f"The log shows no safe gain: {self.reason}.", logged]
            if math.isfinite(self.low):
                parts.append(f"A proposal seemed to gain {gain}, but it could be {low}.")
            return [*parts, *self.notes]
        return [
            f"A better policy: it gains {gain} an episode, and at least {low} with {sure}.",
            f"{logged} The test had {self.tested:,} other episodes than the proposal, with an "
            f"effective sample size of {self.effective_sample_size:,.0f}.",
            _heading("What changes", self.changes),
            self.changes,
            *self.notes,
        ]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the gain with its lower bound, on Matplotlib axes, which it returns."""
        from .pictures import plot_intervals

        rows, mark = [("proposal", self.gain, self.low, math.inf)], ("logged behaviour", 0)
        return plot_intervals(rows, mark, str(self.parts()[0]), "Gain in mean return", ax)


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def figure(x: float, scale: float = math.inf) -> str:
    """With the digits that an uncertainty of `scale` leaves worth reading."""
    if not 1e-9 < scale < 1e12:
        return f"{x:.4g}" if abs(x) < 1000 or abs(x) > 1e12 else f"{x:,.0f}"
    return f"{x:,.{max(0, 2 - math.floor(math.log10(scale)))}f}"


def _heading(text: str, table: pd.DataFrame) -> str:
    return f"{text} (the first {SHOWN} of {len(table):,}):" if len(table) > SHOWN else f"{text}:"


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    def text(entry: Any) -> str:
        return "" if entry != entry else figure(entry) if isinstance(entry, float) else str(entry)

    return table.head(SHOWN).map(text)


def _plain(item: Any) -> Any:
    if attrs.has(type(item)):
        item = attrs.asdict(item, recurse=False, filter=lambda field, _: field.name != "policy")
    if isinstance(item, pd.DataFrame):
        item = [dict(zip(item, row, strict=True)) for row in item.itertuples(index=False)]
    if isinstance(item, dict):
        return {name: _plain(part) for name, part in item.items()}
    if isinstance(item, list | tuple):
        return [_plain(part) for part in item]
    if isinstance(item, float):
        return float(item) if math.isfinite(item) else None
    return item if item is None or isinstance(item, int | str) else str(item)
