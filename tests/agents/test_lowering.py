"""The compiler's own code for common operations gives what CPython gives."""

import itertools
import math
import sys
import types

import attrs
import numpy as np
import pytest

from montecontrol.agents.compiler import Callback, kernel_for
from montecontrol.core import Choice, CompileTimeConstant, compilable


def strict(function):
    """As `compilable(strict=True)` marks a method."""
    function.__strict__ = True
    return function


@strict
def slices(self, i, j):
    rows, tail, head = self.grid[i:j], self.line[i:], self.line[:j]
    corner = rows[0, 1] if len(rows) else -1.0
    return corner + 10 * len(rows) + 100 * tail.size + 1000 * head.shape[0] + len(self.odd[i:j])


@strict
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


@strict
def extremes(self, i, j):
    x = math.nan if i == j else j / 2
    return (
        min(i, j, 2) + 10 * max(i, x) + 100 * min(i, x) + int(i / 3) + bool(j) + max(i > 0, j > 0)
    )


@strict
def items(self, i, j):
    i, j = i % 3, j % 4
    self.odd[i, j // 2] += self.small[j] + self.grid[i][j]
    self.small[j], self.flags[i] = i + 0.0, j
    return self.odd[i][1] + self.flags[2] + self.pair[1][j]


@strict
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


@strict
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

    @strict
    def run(self):
        self.out[0] = self.body(self, self.given[0], self.given[1])


@compilable
@attrs.define
class PluginBench(Bench):
    pass


def as_plugin(function):
    return types.FunctionType(function.__code__, globals(), None, function.__defaults__)


def from_the_end(self, i, j):
    self.odd[-1, -1 - j % 2] += self.grid[-2][i % 8 - 4]
    return (
        max(*(i, j))
        + len(range(*self.given[:2].shape))
        + i**5
        + self.line[-1]
        + self.odd[2, 1]
        + self.grid[i % 3 - 3, -1]
    )


def catches(self, i, j):
    total = self.line[0]
    try:
        total += self.line[i]
    except Exception:
        total += 100
    try:
        for k in range(i, 3, j):
            total += k
    except Exception:
        total += 1000
    return total + self.line[1]


def second_row(n):
    return np.arange(2.0 * n).reshape(2, n)[1]


def outlives_its_owner(self, i, j):
    rows = [second_row(n)[1:] for n in range(2, 10)]
    squares = np.array([k * k for k in range(i, 9)])
    return rows[j][-1] + np.full(20, -1.0)[3] + squares[-1] + squares[0]


BODIES = [slices, counts, extremes, items, swaps]
CASES = [(Bench, body) for body in BODIES] + [(PluginBench, as_plugin(body)) for body in BODIES]
CASES += [(PluginBench, body) for body in (from_the_end, catches, outlives_its_owner)]


@pytest.mark.parametrize(("bench", "body"), CASES, ids=lambda case: case.__name__)
def test_as_in_cpython(bench, body):
    python, compiled = bench(body), bench(body)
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


@strict
def calls_back(self, i, j):
    line, grid = self.line, self.grid
    choice = Choice(
        i, line, grid[i], self.flags[:j], j, 3, self.rng, line[i:j], self.given, grid[2][1:], 0
    )
    return self.callback(choice, self, self.odd[1:], grid[i:], i / 2, i < j)


@compilable
@attrs.define
class Caller(Bench):
    callback: object = None
    rng: np.random.Generator = attrs.Factory(np.random.default_rng)


def test_a_callback_gets_what_cpython_would_pass_and_leaks_no_reference():
    calls = []
    callback = Callback(lambda *arguments: calls.append(arguments) or len(calls))
    callback.returns = float
    caller = Caller(calls_back, callback=callback)
    kernel = kernel_for(caller)
    held = caller, caller.line, caller.grid, caller.rng, caller.odd
    kernel.compile()
    references = list(map(sys.getrefcount, held))
    for given in itertools.product(range(3), range(4)):
        caller.given[:] = given
        caller.run()
        kernel()
        assert caller.out[0] == 2
        np.testing.assert_equal(calls[1][2:] + calls[1][0], calls[0][2:] + calls[0][0])
        assert calls[1][1] is caller and np.shares_memory(calls[1][0].counts, caller.grid)
        calls.clear()
    assert list(map(sys.getrefcount, held)) == references
