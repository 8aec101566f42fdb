"""A plugin's options follow its annotations."""

from __future__ import annotations

from typing import Literal

import pytest

from montecontrol.core import InputError, PolicyImprover, Registry, Schedule
from montecontrol.core.registry.specs import parse_spec
from montecontrol.plugins import Softmax


class Mine:
    def __init__(
        self,
        n: int = 1,
        rate: float | None = None,
        on: bool = False,
        way: Literal["up", "down"] = "up",
        sizes: tuple[int, ...] = (),
        step: Schedule | None = None,
        target: PolicyImprover | None = None,
    ):
        vars(self).update(locals())

    def update(self, table, episode):
        pass


def build(options):
    (registry := Registry(installed=False)).register("mine", Mine)
    return registry.build("estimator", f"mine:{options}")


def test_options_are_built_and_converted():
    mine = build("target=softmax,n=2.0,rate=1,way=down,sizes=[1,2],step=0.5")
    assert isinstance(mine.target, Softmax)
    assert repr((mine.n, mine.rate, mine.way, mine.sizes)) == "(2, 1.0, 'down', (1, 2))"
    assert mine.step.at(0, 0) == 0.5


@pytest.mark.parametrize(
    "option", ["n=2.5", "n=true", "rate=fast", "on=1", "way=left", "sizes=[1.5]", "target=sofmax"]
)
def test_one_that_does_not_fit_is_refused_by_name(option):
    name = "softmax" if "target" in option else option.partition("=")[0]
    with pytest.raises(InputError, match=f"In the estimator 'mine'.*{name}"):
        build(option)


def test_a_word_or_a_path_needs_no_quotes():
    spec = 'x:a=maps/my maze.txt,b="c=d,e=f",c={name=linear,end=0.1},d=true,e=../up.npy'
    assert parse_spec(spec)[1] == {
        "a": "maps/my maze.txt",
        "b": "c=d,e=f",
        "c": {"name": "linear", "end": 0.1},
        "d": True,
        "e": "../up.npy",
    }
    for wrong in ("x:a=.5", "x:a=True"):
        with pytest.raises(InputError, match="Cannot read"):
            parse_spec(wrong)


def test_a_number_is_no_component():
    with pytest.raises(InputError, match="target takes the name or spec of some improver, not 3"):
        build("target=3")
