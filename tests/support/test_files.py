import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from montecontrol import MonteCarloAgent
from montecontrol.support.files import atomic_write, remove_partial_files


@pytest.mark.skipif(os.name == "nt", reason="Windows opens no folders.")
def test_saving_syncs_the_file_and_then_its_folder(monkeypatch):
    synced = []

    def fsync(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), Path("agent.npz").exists()))

    agent = MonteCarloAgent("gridworld", engine="python")
    monkeypatch.setattr(os, "fsync", fsync)
    agent.save("agent.npz")
    assert synced == [(False, False), (True, True)]


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="Only Linux has files with no name.")
def test_a_killed_writer_leaves_the_old_file_and_nothing_else():
    Path("kept.txt").write_text("old")
    code = """
from montecontrol.support.files import atomic_write
with atomic_write("kept.txt") as file:
    file.write(b"new"), file.flush(), print(flush=True), input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as writer:
        assert writer.stdout.readline()
        writer.kill()
    assert os.listdir() == ["kept.txt"] and Path("kept.txt").read_text() == "old"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions.")
@pytest.mark.parametrize("nameless", [True, False])
def test_a_file_is_replaced_whole_and_stays_private(nameless, monkeypatch):
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    Path("private.txt").write_text("old")
    Path("private.txt").chmod(0o600)
    with pytest.raises(ZeroDivisionError), atomic_write("private.txt") as file:
        file.write(b"half" * (1 // 0))
    assert Path("private.txt").read_text() == "old"
    with atomic_write("private.txt") as file:
        file.write(b"new")
    assert os.listdir() == ["private.txt"] and Path("private.txt").read_text() == "new"
    assert stat.S_IMODE(os.stat("private.txt").st_mode) == 0o600


def test_only_our_own_partial_files_are_removed():
    for name in (".agent.npz.0123abcd.partial", ".my.notes.partial", "download.partial"):
        Path(name).touch()
    remove_partial_files(Path())
    assert sorted(os.listdir()) == [".my.notes.partial", "download.partial"]
