"""joblib and Dask hand large arrays over as read-only views of a file. An agent needs its own."""

from typing import Any

import numpy as np

from ...core import Axes, Model, Registry
from ...core.components import attributes
from ...core.table.columns import Columns


def unshare(*owners: object) -> None:
    """Replace each such array that they hold, keeping shared what was shared."""
    done: dict[int, tuple[object, Any]] = {}

    def own(value: Any) -> Any:
        if id(value) in done:
            return done[id(value)][1]
        done[id(value)] = value, value
        if isinstance(value, np.ndarray):
            borrowed = isinstance(value, np.memmap) or not value.flags.writeable
            done[id(value)] = value, np.array(value) if borrowed else value
        elif type(value) is Columns:
            done[id(value)] = value, Columns.of(own(value.declared))
        elif type(value) is dict:
            value.update({key: own(item) for key, item in value.items()})
        elif type(value) is list:
            value[:] = map(own, value)
        elif not (callable(value) or isinstance(value, _UNCHANGING)):
            for name, held in attributes(value).items():
                if (mine := own(held)) is not held:
                    object.__setattr__(value, name, mine)
        return done[id(value)][1]

    for owner in owners:
        own(owner)


_UNCHANGING = (int, float, str, tuple, type(np), Axes, Model, Registry)
