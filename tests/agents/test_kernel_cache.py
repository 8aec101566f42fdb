"""Machine code on disk: never stale, never trusted when damaged, and deaf to Numba's switches."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from montecontrol.agents.compiler import cache, loader

PRELUDE = """
import enum, json, math, sys
from typing import ClassVar
import attrs, numpy as np
from montecontrol.agents.compiler import kernel_for
from montecontrol.core import Table, compilable

@compilable
@attrs.define
class Probe:
    subject: object
    out: np.ndarray = attrs.Factory(lambda: np.zeros(1))

    def run(self):
        self.out[0] = self.subject.value()

def part(cls):
    return compilable(attrs.define(cls))

def outcome(subject):
    probe = Probe(subject)
    try:
        kernel_for(probe)()
    except Exception as error:
        return str(error) if type(error).__name__ == "Mine" else type(error).__name__
    return probe.out[0]

def show(*subjects):
    found = [outcome(subject) for subject in subjects]
    print(json.dumps({"found": found, "compiled": "numba.np.arraymath" in sys.modules}))
"""


@pytest.fixture
def run(python, tmp_path):
    def run(script, **env):
        Path("script.py").write_text(PRELUDE + script)
        env = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **env}
        return json.loads(python("-B", "script.py", **env).stdout.splitlines()[-1])

    return run


# Each subject reaches the number N in one way only.
EDITED = """
import helper
from helper import far

GLOBAL, ARRAY, LIST = N, np.array([0, N]), [[N]]
Level = enum.IntEnum("Level", {"HIGH": N})

def closing(n):
    return lambda self: n

def defaulting(n=N):
    return n

class Base:
    def value(self): return N

class Settings:
    size = N

if N > 1:
    def abs(x): return N

@part
class Method:
    def value(self): return N
@part
class Inherited(Base): pass
@part
class Helper:
    def value(self): return far()
@part
class ModuleConstant:
    def value(self): return helper.CONSTANT
@part
class Global:
    def value(self): return GLOBAL
@part
class Closure:
    value = closing(N)
@part
class Default:
    def value(self): return defaulting()
@part
class ClassConstant:
    SIZE: ClassVar[int] = N
    def value(self): return self.SIZE
@part
class ByName:
    SIZE: ClassVar[int] = N
    def value(self): return getattr(self, "SIZE")
@part
class OtherClass:
    def value(self): return Settings.size
@part
class Property:
    size = property(lambda self: N)
    def value(self): return self.size
@part
class Static:
    value = staticmethod(lambda: N)
@part
class Array:
    def value(self): return ARRAY[1]
@part
class List:
    def value(self): return LIST[0][0]
@part
class Enumeration:
    def value(self): return Level.HIGH.value
@part
class Shadowed:
    def value(self): return abs(1)
@part
class FunctionField:
    function: object = lambda: N
    def value(self): return self.function()
@part
class TextField:
    text: str = "N"
    def value(self): return 1 if self.text == "1" else 2

Table.size = lambda self: N
@part
class PatchedBuiltIn:
    table: Table = Table.zeros(1, 1)
    def value(self): return self.table.size()

classes = [cls for cls in list(globals().values()) if "__compilable__" in dir(cls)]
show(*(cls() for cls in classes if cls not in (Probe, Table)))
"""


@pytest.mark.slow
def test_a_rerun_compiles_nothing_and_no_edit_is_missed(run):
    def with_number(n):
        helper = f"CONSTANT = {n}\ndef near(): return {n}\ndef far(): return near()"
        Path("helper.py").write_text(helper)
        return run(re.sub(r"\bN\b", str(n), EDITED))

    assert with_number(1) == {"found": [1] * 19, "compiled": True}
    assert with_number(1) == {"found": [1] * 19, "compiled": False}
    assert with_number(2) == {"found": [2] * 19, "compiled": True}


# What cannot be told from the source, or lives only in one process.
ELUSIVE = """
import numba.extending

class Mine(Exception): pass
LARGE = np.full(200_000, N)

@numba.vectorize
def universal(x): return N

@part
class Large:
    def value(self): return LARGE[-1]
@part
class Raising:
    def value(self):
        if LARGE[0]: raise Mine("mine")
        return 0
@part
class Printing:
    def value(self):
        print(np.arange(2.0), 0.5)
        return N
@part
class Universal:
    def value(self): return universal(0)
@part
class Taught:
    def value(self): return math.factorial(0)

found = [outcome(cls()) for cls in (Large, Raising, Printing, Universal)]
numba.extending.overload(math.factorial)(lambda n: lambda n: N)
print(json.dumps([*found, outcome(Taught())]))
"""


@pytest.mark.slow
def test_what_cannot_be_cached_still_runs_right(run):
    for n in (1, 1, 2):
        assert run(re.sub(r"\bN\b", str(n), ELUSIVE)) == [n, "mine", n, n, n]


GUARDED = """
@part
class Reading:
    index: int
    array: np.ndarray = attrs.Factory(lambda: np.arange(3.0))
    def value(self): return self.array[self.index]

@part
class Adding:
    cell: int
    table: Table = Table.zeros(2, 2)
    def value(self):
        self.table.add(self.cell, 0, 5.0)
        return self.table.values[1, 0]

show(Reading(2), Reading(3), Adding(1), Adding(2))
"""
RIGHT = [2, "IndexError", 5, "IndexError"]


@pytest.mark.slow
def test_a_damaged_file_is_rebuilt(run, tmp_path):
    assert run(GUARDED) == {"found": RIGHT, "compiled": True}
    one, other = sorted(tmp_path.rglob("*.kernel"))
    whole = one.read_bytes()
    one.write_bytes(whole[:512] + bytes(512) + whole[1024:])
    other.write_bytes(whole)  # Whole, but of another kernel.
    assert run(GUARDED) == {"found": RIGHT, "compiled": True}
    assert run(GUARDED) == {"found": RIGHT, "compiled": False}


def test_with_no_folder_for_a_cache(run):
    Path("file").touch()
    assert run(GUARDED, NUMBA_CACHE_DIR="file/cache")["found"] == RIGHT


@pytest.mark.slow
def test_processes_fill_one_cache_at_once(run, python, tmp_path):
    Path("same.py").write_text(PRELUDE + GUARDED)
    with ThreadPoolExecutor() as pool:
        env = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        runs = [pool.submit(python, "same.py", **env) for _ in range(2)]
    assert [json.loads(done.result().stdout)["found"] for done in runs] == [RIGHT] * 2
    assert run(GUARDED) == {"found": RIGHT, "compiled": False}


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    ["DISABLE_JIT=1", "BOUNDSCHECK=0 OPT=0 DEBUGINFO=1", "CPU_NAME=generic LLVM_REFPRUNE_PASS=0"],
)
def test_no_setting_of_numba_changes_a_result_or_lifts_a_guard(run, settings):
    env = dict(f"NUMBA_{setting}".split("=") for setting in settings.split())
    assert run(GUARDED, **env)["found"] == RIGHT


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    yield loader.ObjectCode(b"machine\ncode", ["sin"])
    cache._toolchain.cache_clear()


def test_another_processor_gets_its_own_code(own_cache, monkeypatch):
    cache.write("digest", own_cache)
    assert cache.read("digest") == own_cache
    triple, name, features = loader.processor()
    monkeypatch.setattr(cache, "processor", lambda: (triple, name, features + ",+more"))
    cache._toolchain.cache_clear()
    assert cache.read("digest") is None


def test_the_least_recently_used_go(own_cache, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "MAX_FILES", 2)
    for age, digest in enumerate("ab"):
        cache.write(digest, own_cache)
        os.utime(cache._file(digest), (age, age))
    assert cache.read("a")
    cache.write("c", own_cache)
    assert [cache.read(digest) for digest in "abc"] == [own_cache, None, own_cache]
