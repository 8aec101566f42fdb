"""The algorithm, and nothing else. Start at `loop.py`.

Everything here is `@compilable`: CPython and Numba run the same code. Compiled code cannot assign
to an attribute, so a single number that changes is an array of one, read as `length[0]`.
"""
