"""Both engines give the same table, bit for bit, and "auto" chooses between them by work."""

import itertools

import pytest
from helpers import COVER, assert_same, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import CompileError, Registry
from montecontrol.plugins import EpsilonGreedy

REGISTRY = Registry(installed=False)
OFF_POLICY = ("ordinary", "weighted", "per-decision")
# A deterministic behaviour policy cannot cover the greedy target.
COMBINATIONS = [
    parts
    for parts in itertools.product(*map(REGISTRY.names, ("discretizer", "estimator", "improver")))
    if not (parts[1] in OFF_POLICY and parts[2] in ("greedy", "episodic-epsilon", "sticky", "ucb"))
]


def both_engines(*parts, **settings):
    python, compiled = (
        trained(MonteCarloAgent(*parts, **settings, max_steps=60, seed=0, engine=engine), 150)
        for engine in ("python", "compiled")
    )
    assert (python.engine.compiled, compiled.engine.compiled) == (False, True)
    assert python.table.counts.any()
    assert_same(python, compiled)
    assert python.evaluate(5).returns.tolist() == compiled.evaluate(5).returns.tolist()


@pytest.mark.parametrize("case", COVER, ids=lambda case: str(case[0])[:16])
def test_every_built_in_in_both_engines(case):
    both_engines(*case[:4], **case[4])


@pytest.mark.parametrize("parts", COMBINATIONS, ids="+".join)
def test_every_combination_trains(parts):
    agent = MonteCarloAgent("gridworld:slip=0.1", *parts, max_steps=30, seed=0, engine="python")
    assert trained(agent, 20).table.counts.any()


@pytest.mark.slow
@pytest.mark.parametrize("parts", COMBINATIONS, ids="+".join)
def test_every_combination_in_both_engines(parts):
    both_engines("gridworld:slip=0.1", *parts)


def test_auto_counts_work(python):
    python(
        "-c",
        """if True:
        import sys
        from montecontrol.agents import MonteCarloAgent
        agent = MonteCarloAgent("cartpole", seed=0)
        agent.train(20)
        assert "numba" not in sys.modules
        for _ in range(1000):
            agent.train(1)
        assert agent.engine.compiled
        """,
    )


class Halving:
    def at(self, episode, visits):
        return 0.5 ** min(episode, 9)


def test_a_plain_component_runs_in_cpython_and_compiled_names_it():
    agent = MonteCarloAgent("gridworld", improver=EpsilonGreedy(Halving()), seed=0)
    history = agent.train(10**9, lambda agent: True, every=3)
    assert (history.epsilon.tolist(), agent.engine.compiled) == ([1, 0.5, 0.25], False)
    with pytest.raises(CompileError, match="Halving is not marked @compilable"):
        MonteCarloAgent("gridworld", improver=EpsilonGreedy(Halving()), engine="compiled")


COUNT_COMPILATIONS = """
from numba.core import event
from montecontrol.agents import MonteCarloAgent
with event.install_recorder("numba:compile") as recorder:
    agent = MonteCarloAgent("gridworld", improver="greedy", seed=0, engine="compiled")
    print(agent.train(50).steps, len(recorder.buffer) > 0)
"""


def test_a_second_process_compiles_nothing_and_a_damaged_cache_costs_only_time(python, tmp_path):
    def run():
        return python("-c", COUNT_COMPILATIONS, NUMBA_CACHE_DIR=str(tmp_path)).stdout.split()

    steps, compiled = run()
    assert (compiled, run()) == ("True", [steps, "False"])
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(b"damaged")
    assert run() == [steps, "True"]


def test_with_no_folder_for_a_cache(python):
    nowhere = "from numba.core.caching import CacheImpl; CacheImpl._locator_classes = []"
    assert python("-c", nowhere + COUNT_COMPILATIONS).stdout.split()[1] == "True"
