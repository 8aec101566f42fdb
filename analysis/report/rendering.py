"""Fills the templates in page/, and says how numbers read."""

import functools
import math
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2

DIGITS = 5


def render(template: str, **facts: object) -> str:
    """A whole page. Text is escaped, and what the scripts need goes in as JSON."""
    from plotly.offline import get_plotlyjs

    return _templates().get_template(template).render(plotly=get_plotlyjs(), **facts)


def figure(number: float | None, digits: int = DIGITS) -> str:
    """For a person: few digits, but all those of the whole part."""
    if number is None or math.isnan(number):
        return "\N{EN DASH}"
    large = 10**digits - 0.5 <= abs(number) < 1e15
    return format(number + 0.0, ",.0f" if large else f",.{digits}g").replace("-", "\N{MINUS SIGN}")


def rounded(number: float) -> float | None:
    """For a script: short, and None for what JSON cannot hold."""
    return float(f"{number:.6g}") if math.isfinite(number) else None


def percent(share: float | None) -> str:
    return figure(None) if share is None else f"{share:.0%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def to_json(data: object) -> str:
    """Safe inside a script element."""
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
