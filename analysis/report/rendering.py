"""Fills the templates in page/, and formats numbers for them."""

import functools
import math
from importlib.metadata import version
from importlib.resources import files
from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    import jinja2

Tile = tuple[str, str, str]
"""A figure at the top of a page: its label, its value and a remark."""


@attrs.define
class Header:
    """What a page says first. The warnings stand above the headline; the notes are folded away."""

    headline: str
    detail: str
    figures: list[Tile] = attrs.Factory(list)
    warnings: list[str] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)


def render(template: str, name: str, header: Header, **context: object) -> str:
    """A whole page, with all text escaped.

    Each key of `context["data"]` goes into the page as JSON, with the script of that name.
    """
    from plotly.offline import get_plotlyjs

    defaults = {"data": {}, "facts": {}, "files": {}, "version": version("montecontrol")}
    page = _templates().get_template(template)
    return page.render(defaults | context, name=name, header=header, plotly=get_plotlyjs)


def figure(number: float | None, digits: int = 5) -> str:
    """Format a number for reading: `digits` significant digits, but the whole part in full."""
    if number is None or math.isnan(number):
        return "\N{EN DASH}"
    style = f",.{digits}g"
    if 1e-8 <= abs(number) < 1e-4 or 10**digits - 0.5 <= abs(number) < 1e15:  # No exponent.
        style = f",.{max(0, digits - 1 - math.floor(math.log10(abs(number) * 1.00001)))}f"
    return format(number + 0.0, style).replace("-", "\N{MINUS SIGN}")


def rounded(number: float) -> float | None:
    """Round a number for the page's JSON. NaN and infinities become None."""
    return float(f"{number:.6g}") if math.isfinite(number) else None


def percent(share: float | None) -> str:
    """Format a share from 0 to 1 as a percentage, never rounding it to 0% or 100%."""
    if share is None:
        return figure(None)
    if 1e-9 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def counted(number: int, noun: str) -> str:
    """Such as "1 step" or "2,000 steps"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def earnings(score: float, unit: str, digits: int = 4) -> str:
    """Such as "2.5 an episode" or "0.3 a step"."""
    return f"{figure(score, digits)} {'an' if unit[0] in 'aeiou' else 'a'} {unit}"


def interval(low: float, high: float) -> str:
    """A 95% confidence interval in words."""
    return f"95% interval: {figure(low, 4)} to {figure(high, 4)}"


def dotted(*parts: str | None) -> str:
    """Join the parts that are not empty with middle dots."""
    return " \N{MIDDLE DOT} ".join(filter(None, parts))


def to_json(data: object) -> str:
    """JSON that is safe inside a script element."""
    from jinja2.utils import htmlsafe_json_dumps

    return htmlsafe_json_dumps(data, separators=(",", ":"), allow_nan=False)


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2

    def source(name: str) -> str:
        return (files(str(__package__)) / "page" / name).read_text(encoding="utf-8")

    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(source),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {f.__name__: f for f in (figure, percent, counted, to_json, source)}
    return templates
