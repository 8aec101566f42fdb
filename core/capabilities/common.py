"""What a discretizer, an estimator or an improver may have."""

from collections.abc import Mapping
from typing import Any, Protocol

from ..records import Task
from ..table import Table


class CommonCapabilities(Protocol):
    """Optional members of any component that learns. A schedule may have `setup` too."""

    title: str | None = None
    """What messages call it, in place of its class's name. An environment may have one too."""
    tunable: Mapping[str, Any] = {}
    """By option, the range that `tune` searches, such as `{"low": 0.01, "high": 1}`."""
    waivers: Mapping[str, str] = {}
    """By the name of a check, the reason why the conformance kit is to skip it."""

    def setup(self, task: Task, /) -> None:
        """Allocate what it needs. Called once, on the agent's own copy, and never compiled."""
        ...

    def report(self, table: Table, /) -> list[str]:
        """Lines for the summary."""
        ...

    def enlarge_from(self, smaller: Any, /) -> None:
        """Go on from one of its class that was set up for fewer `cells`, whose numbers stay.

        It already has the attributes of `smaller`, with each array that has more rows filled from
        the top. It mends whatever else depends on the number of cells. A discretizer with this
        method may be given more cells when an agent is loaded; an estimator needs it only if that
        filling is not enough.
        """
        ...
