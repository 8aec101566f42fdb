"""A fitted rule's module holds what its function reads, and nothing else."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TimeLimit
from users import Walker

from montecontrol import fit_rule
from montecontrol.core import InputError

SETTINGS = {
    "depot": {"bays": [1, "gate code"], "password": "hunter2", "margin": 31337},
    "limit": np.inf,
    "archive": Path("/srv/private"),
}
WEIGHTS, MODES = {"a": 0.25, "b": 0.75}, {0: "calm", 1: "busy"}
PLAIN, LOGIN = {"bays": 1, "password": "hunter2"}, "ann:from-the-shell"


def bays(settings=SETTINGS, unused="hunter2"):
    return settings["depot"]["bays"][0]


def by_keys(observation, k):
    return int(min(k, SETTINGS.get("depot")["bays"][0], SETTINGS["limit"], bays()))


def by_lookups(observation, k):
    return int(sum(WEIGHTS.values())) * (MODES[k] == "busy")


def exported(function):
    env = TimeLimit(Walker(), 2)
    env.action_space = Discrete(2)
    rule = fit_rule(env, function, {"k": (0, 1)}, steps=1000)
    rule.export("policy.py")
    observation = env.reset(seed=0)[0]
    assert runpy.run_path("policy.py")["act"](observation) == rule(observation)
    return Path("policy.py").read_text()


def test_entries_that_are_not_read_are_left_out():
    text = exported(by_keys)
    assert "SETTINGS = {'depot': {'bays': [1, None]}, 'limit': float('inf')}" in text
    assert not any(secret in text for secret in ("hunter2", "gate", "31337", "private"))


def test_a_table_that_is_read_whole_is_kept_whole():
    text = exported(by_lookups)
    assert f"WEIGHTS = {WEIGHTS}" in text and f"MODES = {MODES}" in text


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda _, k: min(k, dict(PLAIN)["bays"]), "`PLAIN` as a whole.*'password'"),
        (lambda _, k: k if LOGIN else 0, "`LOGIN` holds the value of an environment variable"),
    ],
)
def test_text_that_may_be_a_secret_is_refused_by_name(function, message, monkeypatch):
    monkeypatch.setenv("DEPOT_KEY", "from-the-shell")
    with pytest.raises(InputError, match=message):
        exported(function)
    assert not Path("policy.py").exists()
