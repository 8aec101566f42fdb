"""Names for the three kinds of array that components exchange."""

from typing import Annotated, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

T = TypeVar("T")
CompileTimeConstant = Annotated[T, "baked"]
"""Marks a field whose value, if a flag, or whose last length, if an array, goes into the machine
code. Short loops over it then unroll, at the price of a compilation for each value."""
Scalar = Annotated[T, "baked"]
"""Marks an array of one number. Compiled code cannot assign to an attribute, but can to this."""
