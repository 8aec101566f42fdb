"""`@compilable` in strangers' hands."""

import sys
import types
from pathlib import Path
from typing import ClassVar

import attrs
import numba
import numpy as np
import pytest
from helpers import assert_same, trained
from numpy.lib.stride_tricks import as_strided

import montecontrol
from montecontrol.agents import MonteCarloAgent
from montecontrol.agents.compiler import kernel_for
from montecontrol.core import CompileError, InputError, PluginWarning, compilable
from montecontrol.core.components import display_name

FLOOR, WEIGHTS, OFFSETS = 0.01, np.array([1.0, 2.0]), [1, 2]
settings = types.ModuleType("settings")
settings.SCALE = 1.0


def normalised(weights, floor=FLOOR):
    return (weights + floor) / np.sum(weights + floor)


def bonus():
    return settings.SCALE * WEIGHTS[1] + OFFSETS[0] + FLOOR


@numba.njit
def peek(array, index):
    return array[index]


@compilable
@attrs.define
class Inner:
    power: float = 2.0

    def apply(self, x):
        return x**self.power


@compilable
@attrs.define
class Everything:
    inner: Inner = attrs.Factory(Inner)
    _hidden: int = 3
    mode: str = "rank"
    steps: list = attrs.Factory(lambda: [1.0, 0.5])
    pair: tuple = (1, 0.5)
    unused: dict = attrs.Factory(dict)
    calls: np.ndarray = attrs.field(init=False)
    LIMIT: ClassVar[int] = 10

    def setup(self, task):
        self.calls = np.zeros(task.cells, np.int32)

    @property
    def scale(self):
        return self._hidden / self.LIMIT

    @staticmethod
    def ranks(values):
        return np.argsort(values, kind="mergesort").argsort() + 1.0

    def weights(self, values, boost=1.0):
        return self.inner.apply(self.ranks(values)) * boost * self.steps[1] * self.pair[1]

    def probabilities(this, situation, result):
        this.calls[situation.cell] += 1
        if this.mode == "rank":
            result[:] = normalised(this.weights(situation.values, boost=this.scale))


@pytest.mark.slow
def test_ordinary_python_and_numpy():
    python, compiled = (
        trained(MonteCarloAgent("gridworld", improver=Everything(), seed=0, engine=engine), 100)
        for engine in ("python", "compiled")
    )
    assert_same(python, compiled)
    assert compiled.improver.calls.tolist() == compiled.table.visits.tolist()


def run(part):
    kernel = kernel_for(part)
    kernel.compile()
    kernel()
    return part.out[0]


@attrs.define
class Probe:
    out: np.ndarray = attrs.Factory(lambda: np.zeros(2))


@compilable
@attrs.define
class Edited(Probe):
    gain: float = 1.0

    def run(self):
        self.out[0] = self.gain * bonus()


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def evens(n):
    for k in range(n):
        yield 2 * k


def negated(x):
    return -x


@compilable
@attrs.define
class Ornate(Probe):
    def run(self):
        try:
            if self.out[0] == 0:
                raise ValueError("caught")
        except Exception:
            self.out[0] = factorial(4) + sorted([1, len(self.out) + 1], key=negated)[0]
        for k in evens(3):
            self.out[0] += k
        with numba.objmode(one="int64"):
            one = len(sys.version) ** 0
        self.out[0] *= one
        if self.out[1]:
            raise ValueError("too large", self.out[1])


@pytest.mark.slow
def test_recursion_generators_keys_and_exceptions():
    assert run(Ornate()) == 24 + 3 + 6
    with pytest.raises(ValueError, match=r"too large.*7\.5"):
        run(Ornate(np.array([0, 7.5])))


@pytest.mark.slow
def test_a_method_may_have_any_name():
    """Numba treats some names specially, such as `view`, whatever the object is."""
    names = {name for cls in (np.ndarray, list, dict, str) for name in dir(cls) if name[0] != "_"}
    names |= {"as_strided", "py_func", "layout", "field", "member", "name", "key"}
    methods = dict.fromkeys(names, lambda self, x: x + 1)
    exec(
        "def run(self):" + "".join(f"\n self.out[0] = self.{n}(self.out[0])" for n in names),
        methods,
    )
    del methods["__builtins__"]
    part = compilable(attrs.define(type("Named", (Probe,), methods)))()
    assert run(part) == len(names)
    assert display_name(part) == "Named"


@numba.njit("int64(float64)")
def truncated(x):
    return x * 3


@numba.njit(["float32(float64)", "int8(int64)"])
def narrowed(x):
    return x + 100


@numba.njit(locals={"y": numba.int32})
def declares_a_local(x):
    y = x * 3
    return y


@pytest.mark.parametrize("helper", [truncated, narrowed, declares_a_local])
def test_a_users_njit_function_keeps_its_declared_types(helper):
    def body(self):
        self.out[0] = helper(self.out[0] + 0.9) + helper(int(self.out[1]) + 100)

    cls = compilable(attrs.define(type("Declared", (Probe,), {"run": body})))
    assert (
        run(cls()) == float(helper(0.9)) + helper(100) != helper.py_func(0.9) + helper.py_func(100)
    )


def test_another_signature_for_the_same_code_is_compiled_again():
    def body(self):
        self.out[0] = helper(0.5)

    cls = compilable(attrs.define(type("Declared", (Probe,), {"run": body})))
    for signature, expected in (("int64(float64)", 1), ("float64(float64)", 1.5)):
        helper = numba.njit(signature)(truncated.py_func)
        assert run(cls()) == expected


def test_no_edit_runs_stale_code(monkeypatch):
    module, part = sys.modules[__name__], Edited()
    assert run(part) == 3.01
    assert kernel_for(Edited(gain=2.0)).ready
    edits = (
        (lambda: monkeypatch.setattr(module, "FLOOR", 0.5), 3.5),
        (lambda: monkeypatch.setattr(settings, "SCALE", 2.0), 5.5),
        (lambda: monkeypatch.setattr(module, "WEIGHTS", WEIGHTS.copy()) or WEIGHTS.fill(5), 11.5),
        (lambda: monkeypatch.setattr(module, "OFFSETS", [2, 0]), 12.5),
        (lambda: setattr(part, "gain", 2.0), 25),
        (lambda: monkeypatch.setattr(module, "bonus", lambda: 7.0), 14),
        (lambda: monkeypatch.setattr(Edited, "run", lambda self: self.out.fill(-1)), -1),
    )
    for edit, expected in edits:
        edit()
        assert run(part) == expected


SCRIPT = """
import attrs
from helper import share
from montecontrol.agents import MonteCarloAgent
from montecontrol.core import compilable

@compilable
@attrs.define
class Mine:
    def probabilities(self, choice, out):
        out[0], out[1] = share(), 1 - share()

agent = MonteCarloAgent("gridworld", improver=Mine(), seed=0, max_steps=5, engine="compiled")
agent.train(50)
print(agent.table.counts.any(axis=0).tolist())
"""


@pytest.mark.slow
def test_from_a_script_and_from_a_prompt_with_a_helper_edited_between(python):
    Path("script.py").write_text(SCRIPT)
    Path("helper.py").write_text("def share(): return 1.0")
    assert python("script.py").stdout == "[True, False, False, False]\n"
    Path("helper.py").write_text("def share(): return 0.000")
    assert python("-c", SCRIPT).stdout == "[False, True, False, False]\n"


@pytest.mark.parametrize(
    "body",
    [
        lambda self: self.out.fill(self.out[2]),
        lambda self: self.out.fill(self.out[-3]),
        lambda self: self.out.fill(self.out[int(self.out[0] / self.out[1])]),
        lambda self: self.out.fill(peek(self.out, 9)),
        lambda self: self.out.fill(self.out[np.array([0, 5])][0]),
        "self.out[np.array([0, 5])] = 1.0",
        "self.out[np.ones(900) > 0] = 1.0",
        "self.out.reshape(1, 2)[0][2] += 1",
    ],
)
def test_an_index_out_of_range_is_an_error(body):
    if isinstance(body, str):
        exec(f"def body(self): {body}", globals(), names := {})
        body = names["body"]
    with pytest.raises(IndexError):
        run(compilable(attrs.define(type("Reckless", (Probe,), {"run": body})))())


@compilable
@attrs.define
class Sampling:
    def probabilities(self, choice, out):
        out[choice.rng.choice(len(out))] = 1  # Numba has no `choice`.


@compilable
@attrs.define
class Counting:
    calls: int = 0

    def probabilities(self, choice, out):
        out[0] = 1
        self.calls += 1  # Not an array.


def lookup(cell):
    return settings.__dict__.get(cell, 0)  # A dictionary.


@compilable
@attrs.define
class Looking:
    def probabilities(self, choice, out):
        out[lookup(choice.cell)] = 1


@compilable
@attrs.define
class Flat:
    def probabilities(self, choice, out):
        out.flat[9] = 1  # Numba would write there.


@compilable
@attrs.define
class Striding:
    def probabilities(self, choice, out):
        as_strided(out, (9,), (8,))[8] = 1  # Nor would it check this.


@compilable
@attrs.define
class Importing:
    def probabilities(self, choice, out):
        out[0] = 1
        import math  # noqa: F401  # Inside a method.


@pytest.mark.parametrize(
    ("improver", "line"),
    [
        (Sampling, "# Numba has no `choice`."),
        (Counting, "# Not an array."),
        (Looking, "# A dictionary."),
        (Flat, "# Numba would write there."),
        (Striding, "# Nor would it check this."),
        (Importing, "# Inside a method."),
    ],
)
def test_what_numba_refuses_gets_the_class_the_line_and_the_way_out(improver, line):
    with pytest.raises(CompileError) as raised:
        MonteCarloAgent("gridworld", improver=improver(), engine="compiled").train(1)
    message = str(raised.value)
    assert f"{improver.__name__}.probabilities" in message
    assert line in message
    assert "remove @compilable" in message
    assert len(message.splitlines()) <= 4


def test_auto_says_so_and_goes_on_in_cpython():
    agent = MonteCarloAgent("gridworld", improver=Sampling(), seed=0)
    with pytest.warns(PluginWarning, match="Sampling.probabilities"):
        assert len(agent.train(10**9, lambda agent: True, every=5)) == 5


def test_it_needs_an_attrs_class():
    with pytest.raises(InputError, match=r"attrs\.define"):
        compilable(type("Plain", (), {}))


def test_every_compiled_class_of_the_package_declares_that_it_is_strict():
    root = Path(montecontrol.__file__).parent
    folders = ("core", "plugins", "envs", "agents", "rules")
    files = [file for folder in folders for file in (root / folder).rglob("*.py")]
    assert [file.name for file in files if "\n@compilable\n" in file.read_text("utf-8")] == []
