"""What a check is made of."""

from collections.abc import Callable
from typing import Any, TypeVar

import attrs
from hypothesis import strategies as st

T = TypeVar("T")


class Broken(AssertionError):
    """The promise does not hold for this example."""


class NothingToCheck(Exception):
    """This example does not put the promise to the test."""


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


@attrs.define
class Example:
    """Draws a check's inputs, and keeps them as text for the report."""

    data: st.DataObject | None
    """None in a check that only picks."""
    notes: dict[str, str] = attrs.Factory(dict)

    def draw(self, name: str, strategy: st.SearchStrategy[T]) -> T:
        return self.note(name, self.untold(strategy))

    def untold(self, strategy: st.SearchStrategy[T]) -> T:
        assert self.data is not None, "A check that draws must say how many examples it wants."
        return self.data.draw(strategy)

    def pick(self, name: str, simplest_first: Any) -> Any:
        options = list(simplest_first)
        return self.note(name, options[self.untold(st.integers(0, len(options) - 1))])

    def note(self, name: str, value: T) -> T:
        self.notes[name] = _text(value)
        return value


_UNTOLD = ("rng", "observation", "places", "masks", "final_observation", "first_pair", "first_cell")
"""Fields that follow from the others, and would only lengthen an example."""


def _text(value: Any) -> str:
    if hasattr(value, "_asdict"):
        fields = (f"{k}={_text(v)}" for k, v in value._asdict().items() if k not in _UNTOLD)
        return ", ".join(fields)
    text = str(value.tolist() if hasattr(value, "tolist") else value)
    return text if len(text) < 200 else f"{text[:200]}..."


@attrs.frozen
class Check:
    name: str
    promise: str
    body: Callable[[Any, Example], None]
    examples: int | None
    """How many to draw. With None it only picks, and every combination is tried."""
    waived_with: str | None
    """Another check, whose waiver covers this one too."""


def promise(examples: int | None = None, waived_with: str | None = None) -> Callable[[Any], Check]:
    """Makes `check_some_name(subject, example)` the check "some-name". Its docstring says what."""

    def make(body: Any) -> Check:
        name = body.__name__.removeprefix("check_").replace("_", "-")
        text = body.__doc__ or f"See {name} in the contracts."  # `python -OO` drops docstrings.
        return Check(name, " ".join(text.split()), body, examples, waived_with)

    return make
