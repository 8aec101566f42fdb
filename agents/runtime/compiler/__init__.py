"""Runs the methods of `@compilable` objects as machine code.

`layout` writes an object's fields into a block of words and describes them as a shape. `parts`
teaches Numba to read such a block as `self`, `functions` hands it the methods, and `kernels` keeps
one compiled entry point for each shape. Numba is imported only when something must be compiled.
"""

from .kernels import Kernel, kernel_for
from .layout import Callback

__all__ = ["Callback", "Kernel", "kernel_for"]
