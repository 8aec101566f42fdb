import os
import stat
from pathlib import Path

import pytest

from montecontrol.agents import MonteCarloAgent


@pytest.mark.skipif(os.name == "nt", reason="Windows opens no folders.")
def test_saving_syncs_the_file_and_then_its_folder(monkeypatch):
    synced = []

    def fsync(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), Path("agent.npz").exists()))

    agent = MonteCarloAgent("gridworld", engine="python")
    monkeypatch.setattr(os, "fsync", fsync)
    agent.save("agent.npz")
    assert synced == [(False, False), (True, True)]
