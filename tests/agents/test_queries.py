"""`act`, `explore` and their like give the same answers as machine code as they do in CPython."""

import sys
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
from helpers import trained

from montecontrol import MonteCarloAgent
from montecontrol.core import InputError, compilable, default_registry
from montecontrol.plugins import Constant


def answers(agent, observations, masks):
    calls = agent.act, agent.explore, agent.probabilities
    found = [[call(x, mask) for call in calls] for x, mask in zip(observations, masks, strict=True)]
    return found, [(agent.action_values(x), agent.cells(x)) for x in observations]


@pytest.mark.slow
@pytest.mark.parametrize("parts", [(), ("forest:trees=3", "lambda-return")], ids=str)
def test_both_engines_answer_alike(parts):
    plain, quick = (
        trained(MonteCarloAgent("cartpole", *parts, seed=0, engine=engine), 30)
        for engine in ("python", "compiled")
    )
    observations, masks = plain.task.sample(300), [None, [0, 1], None] * 100
    np.testing.assert_equal(
        answers(quick, observations, masks), answers(plain, observations, masks)
    )
    assert quick._trainer.queries.greedy_runner.kernel is not None
    with pytest.raises(InputError, match="finite"):
        quick.act([0, 0, np.nan, 0])
    for agent in (plain, quick):
        agent.improver.epsilon = Constant(0.9)
        agent.train(3)
    np.testing.assert_equal(
        answers(quick, observations, masks), answers(plain, observations, masks)
    )


@pytest.mark.slow
@pytest.mark.parametrize("slots", [True, False])
def test_machine_code_notices_a_replaced_field(slots):
    @compilable
    @attrs.define(slots=slots)
    class Always:
        action: int = 0

        def probabilities(self, choice, out):
            out[self.action] = 1

    agent = MonteCarloAgent("gridworld", improver=Always(), max_steps=5, engine="compiled")
    agent.train(1)
    assert {agent.explore(1) for _ in range(200)} == {0}
    assert agent._trainer.queries._explorer.kernel is not None
    agent.improver.action = 2
    assert agent.explore(1, first=True) == 2


@pytest.mark.parametrize("name", default_registry().names("improver"))
def test_a_built_in_improvers_probabilities_need_no_copy_of_it(name):
    """A subclass is a plugin, which is copied and begins an episode before it is asked."""
    improver = default_registry().build("improver", name)
    plugin = type("Plugin", (type(improver),), {"__module__": __name__})()
    estimator = "planning" if name == "bonus" else None
    built_in, copied, unasked = (
        trained(MonteCarloAgent("gridworld", None, estimator, each, seed=0, engine="python"), 5)
        for each in (improver, plugin, improver)
    )
    for state in range(1, 15):
        assert built_in.explore(state) == unasked.explore(state)
        np.testing.assert_equal(built_in.probabilities(state), copied.probabilities(state))


def test_threads_may_share_an_agent():
    agent = trained(MonteCarloAgent("gridworld", seed=0, engine="python"), 100)
    states, interval = list(range(16)) * 40, sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda _: list(map(agent.act, states)), range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert found == [list(map(agent.act, states))] * 4
