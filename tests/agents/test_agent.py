"""The semantics of the loop."""

import copy
import pickle
import random
import tracemalloc

import attrs
import joblib
import numpy as np
import pytest
from gymnasium import spaces
from helpers import Bandit, assert_same, endless_loop, mdp, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import InputError
from montecontrol.plugins import Adaptive, Greedy

COSTS = mdp([[[(1, 0, reward, True)] for reward in (-3, -1, -2)]])


def test_one_seed_fixes_everything_and_no_global_generator_is_touched():
    before = pickle.dumps((random.getstate(), np.random.get_state()))
    drawn = trained(MonteCarloAgent("cartpole"), 30)
    assert_same(drawn, trained(MonteCarloAgent("cartpole", seed=drawn.seed), 30))
    other = MonteCarloAgent("cartpole", seed=drawn.seed + 1).train(30)
    assert other.returns.tolist() != drawn.history.returns.tolist()
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before


@pytest.mark.parametrize("recipe", ["cartpole", "gridworld-textbook"])
def test_training_is_cumulative_whatever_happens_between(recipe):
    agent = MonteCarloAgent.from_recipe(recipe, seed=0)
    observation = agent.task.axes.unflatten(agent.task.sample(1)[0])
    parts = []
    for episodes in (1, 0, 25, 34):
        parts += agent.train(episodes).returns.tolist()
        assert agent.evaluate(3).returns.tolist() == agent.evaluate(3).returns.tolist()
        assert agent.probabilities(observation).sum() == pytest.approx(1)
        agent.action_values(observation)[:] = 99
        agent = copy.deepcopy(agent) if episodes else pickle.loads(pickle.dumps(agent))
    assert_same(agent, trained(MonteCarloAgent.from_recipe(recipe, seed=0), 60))
    assert parts == agent.history.returns.tolist()


def test_callbacks_follow_lifetime_episodes_and_can_stop_a_run():
    agent, seen = trained(MonteCarloAgent("gridworld", seed=0, engine="python"), 7), []
    history = agent.train(10**12, lambda a: seen.append(a.episodes) or a.episodes >= 30, every=10)
    assert (seen, len(history)) == ([10, 20, 30], 23)


def test_a_time_limit_is_not_a_terminal_state():
    def value(episodes, **settings):
        agent = MonteCarloAgent(endless_loop(), None, "first-visit", max_steps=5, **settings)
        history = agent.train(episodes)
        assert set(history.returns) == {5}
        assert history.truncated.all()
        return agent.action_values(0)[0]

    assert value(10, gamma=0.9, truncation="terminal") == pytest.approx(4.0951)
    assert value(10_000, gamma=0.9) == pytest.approx(9.85, abs=0.01)
    assert value(10, gamma=1) == 5
    assert value(10, truncation="discard") == 0


def test_the_bootstrap_is_the_policys_mean_over_tried_actions():
    env = mdp([[[(1, 1, 0, False)]] * 3, [[(1, 1, 0, True)]] * 3])
    policy = "fixed:policy=[[1,0,0],[0.2,0.6,0.2]]"
    agent = MonteCarloAgent(env, improver=policy, gamma=0.5, max_steps=1)
    agent.table.add(1, 0, 4.0)
    agent.table.add(1, 1, 8.0)
    assert trained(agent, 1).action_values(0)[0] == pytest.approx(0.5 * 7)


class BothFlags:
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(1)

    def reset(self, observation, rng):
        observation[0] = 0

    def step(self, action, observation, rng):
        return 1.0, True, True


def test_terminated_wins():
    agent = trained(MonteCarloAgent(BothFlags(), max_steps=1), 5)
    assert agent.action_values(0).tolist() == [1]
    assert not agent.history.truncated.any()


def test_it_keeps_its_environment():
    with pytest.raises(InputError, match="start_from"):
        MonteCarloAgent("gridworld").env = endless_loop()


def test_the_opening_is_in_elements_of_the_spaces():
    class Shifted(Bandit):
        def reset_to(self, observation):
            return 0, {}

    agent = MonteCarloAgent(Shifted(spaces.Discrete(3, start=1)), opening=[0, 1], seed=0)
    assert agent.train(1).returns.tolist() == [1]


@pytest.mark.slow
def test_an_agent_with_a_big_table_trains_on_in_a_worker():
    agent = MonteCarloAgent(
        "cartpole", "adaptive:cells=100000", "weighted", seed=0, engine="python"
    )
    [back] = joblib.Parallel(2)([joblib.delayed(trained)(trained(agent, 20), 20)])
    assert_same(back, trained(agent, 20))


def test_scratch_is_sized_by_the_episode():
    def peak(cells):
        tracemalloc.start()
        env = Bandit(spaces.Discrete(4))
        MonteCarloAgent(env, Wide(cells), max_steps=10, seed=0).train(3)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    table = 4 * 8 + 8 / 4  # Four numbers for a pair, and one for its cell.
    assert (peak(10**6) - peak(10)) / (4 * 10**6) < table + 4


@attrs.define
class Wide:
    cells: int

    def cell(self, observation):
        return 0


def test_a_progress_bar(capsys):
    MonteCarloAgent("gridworld", seed=0).train(30, progress=True)
    assert "30/30" in capsys.readouterr().err


def test_untried_is_not_zero():
    gains = mdp([[[(1, 0, reward, True)] for reward in (3, 1, 2)]])
    for env in (COSTS, gains):
        agent = trained(MonteCarloAgent(env, improver="epsilon-greedy:epsilon=0.3", seed=0), 1)
        [tried] = agent.table.counts[0].nonzero()[0]
        assert agent.act(0) == tried
        assert np.count_nonzero(agent.action_values(0)) == 1
        assert agent.probabilities(0) == pytest.approx(
            [0.1 if a == tried else 0.45 for a in range(3)]
        )
    textbook = trained(MonteCarloAgent(gains, improver="greedy", untried="zero", seed=0), 20)
    assert np.count_nonzero(textbook.table.counts) == 1


def test_ties_are_shared_in_training_and_settled_in_acting():
    agent = MonteCarloAgent(mdp([[[(1, 0, 1, True)]] * 4]), improver="greedy", seed=0)
    assert trained(agent, 2000).table.counts[0] == pytest.approx([500] * 4, abs=80)
    assert {agent.act(0) for _ in range(20)} == {0}


def test_a_mask_may_change_within_a_cell():
    table = [[[(1, 1 - s, -100 * (a != s), False)] for a in range(2)] for s in range(2)]
    env = mdp(table, observations=[0, 0], legal=np.eye(2, dtype=bool))
    agent = MonteCarloAgent(env, max_steps=10, seed=0)
    assert agent.train(20).mean == agent.evaluate(2).mean == 0


def test_defaults_follow_the_kind_of_space():
    assert isinstance(MonteCarloAgent("Acrobot-v1").discretizer, Adaptive)
    assert MonteCarloAgent("Blackjack-v1").task.cells == 32 * 11 * 2


@pytest.mark.slow
def test_memory_grows_only_by_the_history():
    agent = trained(MonteCarloAgent(COSTS, seed=0, engine="python"), 10)
    tracemalloc.start()
    agent.train(3000)
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 3000 * 17 + 20_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gamma": 1.01}, "gamma must be .* from 0 to 1"),
        ({"gamma": "0.9"}, "gamma"),
        ({"truncation": "bootstap"}, "Did you mean 'bootstrap'"),
        ({"engine": "numba"}, "auto, compiled, python"),
        ({"seed": -1}, "seed"),
        ({"max_steps": 0}, "max_steps"),
        ({"max_steps": 10**12}, "too long to keep"),
        ({"masks": True}, "legal_actions"),
        ({"opening": [3, 4]}, "The action 4 is not in Discrete"),
        ({"opening": [99, 0]}, "observation 99 is not in"),
        ({"opening": [0, 0]}, "cannot start there"),
        ({"action_levels": 5}, "is discrete"),
        ({"action_names": ["up"]}, "needs 4 names"),
        ({"start_from": "runs/old"}, "must be an agent"),
        ({"improver": Greedy}, r"Pass an object: Greedy\(\)"),
        ({"estimator": Greedy()}, "no estimator"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        MonteCarloAgent("gridworld", **arguments)


@pytest.mark.parametrize("observation", [16, -1, 1.5, np.nan, (1, 2), "a"])
def test_a_bad_observation_gets_no_action(observation):
    with pytest.raises(InputError):
        MonteCarloAgent("gridworld").act(observation)
