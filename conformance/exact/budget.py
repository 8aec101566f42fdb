"""A limit on the solver's work. It counts operations, so it stops alike on every machine."""

import math

import attrs

CALL_COST = 5_000
"""What any call into NumPy or the agent costs, in operations, whatever its size."""


class OverBudget(Exception):
    """The next piece of work would cost more than is left."""


@attrs.define
class Budget:
    left: float = math.inf
    """In operations. One is about a multiplication in a sparse product."""

    def spend(self, operations: float) -> None:
        self.left -= operations + CALL_COST
        if self.left < 0:
            raise OverBudget
