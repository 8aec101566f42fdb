"""`Estimate` and `Improvement`: printed, shown in a notebook, plotted, or turned into JSON."""

import html
import json
import math
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .proposed_policy import TablePolicy

SHOWN_ROWS = 10
"""The number of rows of a table that are printed."""

Block = str | pd.DataFrame


class _Printable:
    """Shows a result's sentences and tables in a terminal and in a notebook."""

    def _blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(map(_as_text, self._blocks())).strip()

    def _repr_html_(self) -> str:
        blocks = "".join(map(_as_html, self._blocks()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{blocks}</div>'

    def to_dict(self) -> dict[str, Any]:
        """Returns the fields, fit for JSON: what is unbounded or undefined is None."""
        return json.loads(json.dumps(self, default=_for_json), parse_constant=lambda _: None)


@attrs.frozen
class MethodEstimate:
    """One method's estimate. It has an interval only where the weights allow one."""

    value: float
    low: float | None = None
    high: float | None = None
    error: float | None = None
    """The standard error, which unlike the interval allows for nothing that the log lacks."""


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Estimate(_Printable):
    """A policy's value by the evidence of a log, as `evaluate_policy` returns it."""

    value: float
    """The recommended estimate of the policy's mean return."""
    low: float
    high: float
    """The interval's ends; infinite where the log sets none."""
    confidence: float
    reason: str | None
    """Why the interval is wide or unbounded; None if the log answers the question well."""
    estimates: dict[str, MethodEstimate]
    """Ordinary, weighted, per-decision, doubly robust and fitted model."""
    behaviour: float
    """The mean logged return."""
    episodes: int
    effective_sample_size: float
    """The number of on-policy episodes that would be as informative as the log."""
    estimated_probabilities: bool
    """Whether the log lacks probabilities, so that they were estimated."""
    departures: pd.DataFrame
    """Where the policy takes an action that the log lacks, and how often in an episode."""
    notes: tuple[str, ...]

    def _blocks(self) -> list[Block]:
        interval = f"{_percent(self.confidence)} interval"
        if self.estimated_probabilities and self.reason is None:
            interval = f"nominal {interval}"
        width = self.high - self.low
        if math.isfinite(width):
            value, low, high = (_format_number(x, width) for x in (self.value, self.low, self.high))
            blocks: list[Block] = [f"The policy is worth {value} ({interval}: {low} to {high})."]
            blocks += [f"The interval is wide because {self.reason}."] if self.reason else []
        else:
            blocks = [
                f"The log cannot tell what the policy is worth: {self.reason}.",
                f"The interval is unbounded, and {_format_number(self.value)} is only a guess. "
                "Bounds on the return would give it ends.",
            ]
        table = pd.DataFrame(
            [(name, it.value, it.error, it.low, it.high) for name, it in self.estimates.items()],
            columns=["estimate", "value", "error", "low", "high"],
        )
        blocks += [
            f"The logged behaviour earned {_format_number(self.behaviour, width)}. The effective "
            f"sample size is {self.effective_sample_size:,.0f}, of {self.episodes:,} episodes.",
            table.dropna(axis=1, how="all"),
        ]
        return [*blocks, *_titled("Where the policy leaves the log", self.departures), *self.notes]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the estimates with their intervals.

        Args:
            ax: the Matplotlib axes to draw on; by default new ones.

        Returns:
            Those axes.
        """
        from .plots import plot_intervals

        shown = {"recommended": self, **self.estimates}
        rows = {name: (it.value, it.low, it.high) for name, it in shown.items()}
        return plot_intervals(rows, self.behaviour, str(self._blocks()[0]), "Mean return", ax)


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Improvement(_Printable):
    """The test of a proposed policy against the logged behaviour, as `improve` returns it."""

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
    `before` and `after`, its `advantage` by the model with a standard `error`, and how often the
    proposal's half of the log shows the two. The guarantee is for the whole policy, not a row."""
    notes: tuple[str, ...]

    def _blocks(self) -> list[Block]:
        scale, sure = self.gain - self.low, f"{_percent(self.confidence)} confidence"
        gain, low = _format_number(self.gain, scale), _format_number(self.low, scale)
        sure = f"nominal {sure}" if self.estimated_probabilities else sure
        logged = f"The logged behaviour earned {_format_number(self.behaviour, scale)}."
        if not self.accepted:
            blocks = [f"The log shows no safe gain: {self.reason}.", logged]
            if math.isfinite(self.low):
                blocks.append(f"A proposal seemed to gain {gain}, but it could be {low}.")
            return [*blocks, *self.notes]
        return [
            f"A better policy: it gains {gain} an episode, and at least {low} with {sure}.",
            f"{logged} The test had {self.tested:,} other episodes than the proposal, with an "
            f"effective sample size of {self.effective_sample_size:,.0f}.",
            *_titled("What changes", self.changes),
            *self.notes,
        ]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the gain with its lower bound.

        Args:
            ax: the Matplotlib axes to draw on; by default new ones.

        Returns:
            Those axes.
        """
        from .plots import plot_intervals

        rows = {"proposal": (self.gain, self.low, math.inf)}
        return plot_intervals(rows, 0, str(self._blocks()[0]), "Gain in mean return", ax)


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def _format_number(x: float, scale: float = math.inf) -> str:
    """Writes a number with the digits that an uncertainty of `scale` leaves worth reading."""
    if not 1e-9 < scale < 1e12:
        return f"{x:.4g}" if abs(x) < 1000 or abs(x) > 1e12 else f"{x:,.0f}"
    return f"{x:,.{max(0, 2 - math.floor(math.log10(scale)))}f}"


def _titled(title: str, table: pd.DataFrame) -> list[Block]:
    cut = f" (the first {SHOWN_ROWS} of {len(table):,})" if len(table) > SHOWN_ROWS else ""
    return [f"{title}{cut}:", table.head(SHOWN_ROWS)] if len(table) else []


def _as_text(block: Block) -> str:
    return block if isinstance(block, str) else f"\n{block.map(_cell).to_string(index=False)}\n"


def _as_html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{html.escape(block)}</p>"
    return block.map(_cell).to_html(index=False)


def _cell(entry: object) -> str:
    """An entry of a table, as text."""
    if isinstance(entry, float):
        return "" if math.isnan(entry) else _format_number(entry)
    return str(entry)


def _for_json(item: Any) -> object:
    """What `json` cannot write by itself, in a form that it can."""
    if attrs.has(type(item)):
        return attrs.asdict(item, recurse=False, filter=lambda field, _: field.name != "policy")
    if isinstance(item, pd.DataFrame):
        return [dict(zip(item, row, strict=True)) for row in item.itertuples(index=False)]
    return item.item() if isinstance(item, np.number | np.bool_) else str(item)
