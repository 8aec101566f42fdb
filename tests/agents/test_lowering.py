"""The short cuts by which built-ins are compiled give what CPython gives."""

import itertools
import math

import attrs
import numpy as np
import pytest

from montecontrol.agents.compiler import kernel_for
from montecontrol.core import compilable
from montecontrol.core.arrays import CompileTimeConstant


def built_in(function):
    function.__module__ = "montecontrol.core.tested"
    return function


@built_in
def slices(self, i, j):
    rows, tail, head = self.grid[i:j], self.line[i:], self.line[:j]
    corner = rows[0, 1] if len(rows) else -1.0
    return corner + 10 * len(rows) + 100 * tail.size + 1000 * head.shape[0] + len(self.odd[i:j])


@built_in
def counts(self, i, j):
    total = 0
    for k in range(i, j):
        total += k
    for k in range(i, j, -2):
        total = 3 * total + k
    for k in range(j):
        for _ in range(k, i, 3):
            total += 1000
    return total


@built_in
def extremes(self, i, j):
    x = math.nan if i == j else j / 2
    return (
        min(i, j, 2) + 10 * max(i, x) + 100 * min(i, x) + int(i / 3) + bool(j) + max(i > 0, j > 0)
    )


@built_in
def items(self, i, j):
    i, j = i % 3, j % 4
    self.odd[i, j // 2] += self.small[j] + self.grid[i][j]
    self.small[j], self.flags[i] = i + 0.0, j
    return self.odd[i][1] + self.flags[2] + self.pair[1][j]


@built_in
def swaps(self, i, j, more=2):
    for _ in range(3):
        i, j = j, i + more
    chosen, flag = self.line, self.on
    if i > j:
        chosen, flag = self.grid[1], False
    if flag:
        i += 1
    if i > 0:
        late = 0.5
    return chosen[1] + (late if i > 0 else i) + (7 if self.on else self.missing)


@built_in
def reads(self, i, j):
    return self.grid[i, j]


@compilable
@attrs.define
class Bench:
    body: object
    given: np.ndarray = attrs.Factory(lambda: np.zeros(2, np.int64))
    out: np.ndarray = attrs.Factory(lambda: np.zeros(1))
    line: np.ndarray = attrs.Factory(lambda: np.arange(5.0))
    grid: CompileTimeConstant[np.ndarray] = attrs.Factory(lambda: np.arange(12.0).reshape(3, 4))
    odd: np.ndarray = attrs.Factory(lambda: np.arange(12.0).reshape(3, 4)[::-1, ::2])
    small: np.ndarray = attrs.Factory(lambda: np.arange(-2, 2, dtype=np.int32))
    flags: np.ndarray = attrs.Factory(lambda: np.zeros(3, bool))
    pair: tuple = (np.zeros(1), np.arange(4.0))
    on: CompileTimeConstant[bool] = True

    @built_in
    def run(self):
        self.out[0] = self.body(self, self.given[0], self.given[1])


@pytest.mark.parametrize("body", [slices, counts, extremes, items, swaps])
def test_as_in_cpython(body):
    python, compiled = Bench(body), Bench(body)
    kernel = kernel_for(compiled)
    for given in itertools.product(range(-7, 8), repeat=2):
        python.given[:] = compiled.given[:] = given
        python.run()
        kernel()
        assert compiled.out[0] == python.out[0], given


@pytest.mark.parametrize("index", [(3, 0), (0, 4), (-1, 0), (0, -1), (2**62, 0)])
def test_an_index_out_of_range_or_from_the_end_is_an_error(index):
    with pytest.raises(IndexError):
        kernel_for(Bench(reads, np.array(index)))()
