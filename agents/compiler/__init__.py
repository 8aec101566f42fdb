"""Runs the `run()` method of a `@compilable` object as machine code. Start at `kernel_for`.

Finding the code needs no Numba, whose import is slow:

    layout         writes the object's fields into a block of 64-bit words, and describes the block
    dependencies   hashes all the code and constants that `run()` can reach
    kernels        finds machine code for that hash: in this process, in `cache`, or by `build`
    loader         loads that code into the process

Building the code needs Numba:

    object_types   teaches Numba to read the block as `self`, with `fields` and `callbacks`
    functions      hands each Python function to Numba
    pipeline       takes a function to LLVM code, which `lowering` keeps short
    linking        joins the code of all the functions, and optimises it once
"""

from .kernels import Kernel, is_switched_off, kernel_for
from .layout import Callback

__all__ = ["Callback", "Kernel", "is_switched_off", "kernel_for"]
