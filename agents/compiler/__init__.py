"""Runs the methods of `@compilable` objects as machine code.

Without Numba: `layout` writes an object's fields into a block of words and describes them as a
shape, `sources` digests the code and constants that the shape reaches, and `kernels` finds machine
code for that digest, which `cache` keeps and `machine` loads.

With it, only when there is none: `entry` compiles. `parts` and `words` teach Numba to read the
block as `self`, and `functions` hands it the methods. `pipelines` takes each to LLVM code, a
built-in by way of `primitives` and `lowering`, and `linking` joins and optimises them all.
"""

from .kernels import Kernel, is_switched_off, kernel_for
from .layout import Callback

__all__ = ["Callback", "Kernel", "is_switched_off", "kernel_for"]
