import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from helpers import endless_loop, mdp
from hypothesis import given
from hypothesis import strategies as st

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import (
    UnboundedError,
    exact_return,
    greedy_policy,
    model_of,
    policy_value,
    solve,
    suboptimal_states,
    summarize,
)
from montecontrol.conformance.exact import ExactScorer, exact_figures, greedy
from montecontrol.conformance.strategies import mdps
from montecontrol.core import InputError, Model
from montecontrol.envs import GridWorld


@pytest.mark.parametrize(
    ("env", "optimum"),
    [
        ("Blackjack-v1", -0.043113),
        ("FrozenLake-v1", 0.744190),
        ("FrozenLake8x8-v1", 0.913220),
        ("Taxi-v4", 7.93),
        ("CliffWalking-v1", -13),
    ],
)
def test_optimal_return_within_the_limit(env, optimum):
    summary = summarize(MonteCarloAgent(env, engine="python"), episodes=1)
    assert summary["optimal_return"] == pytest.approx(optimum, abs=1e-6)
    assert summary["exact_return"] < optimum


def test_the_price_of_the_discount():
    summary = summarize(MonteCarloAgent("FrozenLake8x8-v1"), episodes=1)
    assert summary["optimal_return"] - summary["discount_gap"] == pytest.approx(0.863, abs=1e-3)


def test_figure_4_1():
    values = policy_value("gridworld:goal_reward=-1", np.full((16, 4), 0.25)).values
    half = [0, -14, -20, -22, -14, -18, -20, -20]
    assert values == pytest.approx(half + half[::-1])
    assert policy_value("gridworld:goal_reward=-1", [[0.25] * 4]).values == pytest.approx(values)


@pytest.mark.parametrize(
    "policy", [dict.fromkeys(range(16), 0), None, "up", [0] * 15, [0.5] * 16, [[0.5] * 4] * 16]
)
def test_a_policy_that_does_not_fit_is_refused(policy):
    with pytest.raises(InputError):
        policy_value("gridworld", policy, 0.9)


def test_figure_5_2():
    lowest = [[17, 13, 13, 12, 12, 12, 17, 17, 17, 17], [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]]
    states = model_of("blackjack").observations.astype(int)
    book = [total < lowest[ace][shown - 1] for total, shown, ace in states]
    assert policy_value("blackjack", book).values == pytest.approx(solve("blackjack").values)


def dense_values(model, actions, gamma):
    moves, states = np.zeros((model.states * model.actions, model.states)), np.arange(model.states)
    np.add.at(moves, (model.pairs, model.next_states), model.probabilities * ~model.ends)
    pairs = states * model.actions + actions
    rewards = model.expect(model.rewards).ravel()
    return np.linalg.solve(np.eye(model.states) - gamma * moves[pairs], rewards[pairs])


@given(mdps(max_states=4), st.sampled_from([0, 0.9, 1]))
def test_against_trying_every_policy(env, gamma):
    model = env.model()
    policies = itertools.product(range(model.actions), repeat=model.states)
    best = np.max([dense_values(model, policy, gamma) for policy in policies], axis=0)
    optimum = solve(env, gamma)
    assert optimum.values == pytest.approx(best, abs=1e-9)
    assert policy_value(env, optimum.policy, gamma).values == pytest.approx(best, abs=1e-9)
    assert solve(env, gamma, horizon=10**4).values == pytest.approx(best, abs=1e-9)


def test_a_horizon():
    assert solve(endless_loop(), 0.9, horizon=5).expected_return == pytest.approx(4.0951)
    assert policy_value(endless_loop(), [0], horizon=10**9).expected_return == 10**9


def test_unbounded_values_are_said_to_be():
    tempting = mdp([[[(1, 0, 0, True)], [(1, 0, 1, False)]]])
    for attempt in (lambda: solve(tempting), lambda: solve(endless_loop())):
        with pytest.raises(UnboundedError, match="state 0 is unbounded"):
            attempt()
    with pytest.raises(UnboundedError, match="state 1 is unbounded"):
        policy_value("gridworld", [0] * 16)


def test_loops_that_pay_nothing_are_bounded():
    assert solve(mdp([[[(1, 0, -1, True)], [(1, 0, 0, False)]]])).expected_return == 0
    assert solve("FrozenLake-v1").expected_return == pytest.approx(14 / 17)
    lake = solve("FrozenLake-v1:is_slippery=false")
    assert policy_value("FrozenLake-v1:is_slippery=false", lake.policy).expected_return == 1


def test_100000_states():
    row, column = np.divmod(np.arange(317**2), 317)
    distance = np.minimum(row + column, 2 * 316 - row - column)
    np.testing.assert_allclose(solve("gridworld:rows=317,goal_reward=-1").values, -distance)
    rng, size = np.random.default_rng(0), 10**5
    pairs, ones = np.arange(2 * size).repeat(2), np.ones(4 * size)
    after = rng.integers(size, size=4 * size)
    tangle = Model(2, pairs, ones / 2, after, pairs % 2, ones < 0, np.full(size, 1 / size))
    np.testing.assert_allclose(solve(tangle, 0.99).values, 100)


def test_no_model():
    with pytest.raises(InputError, match="CartPole-v1 has no known model"):
        solve("CartPole-v1")


def test_an_unbounded_error_crosses_processes():
    with pytest.raises(UnboundedError) as caught:
        solve(endless_loop())
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_states_that_cannot_be_reached_do_not_block():
    for text in ("SG#.", "SG#.."):
        assert solve(GridWorld(map=text)).expected_return == 0
    assert solve(GridWorld(map="SG#.")).values[3] == -np.inf
    rich = mdp([[[(1, 0, 2, True)]], [[(1, 1, 1, False)]]])
    for solution in (solve(rich), policy_value(rich, [0, 0])):
        np.testing.assert_array_equal(solution.values, [2, np.nan])
    assert policy_value(GridWorld(map=".SG"), [1, 3, 0]).expected_return == 0


def test_a_trap_that_can_be_avoided_does_not_block():
    trap, risk = [[(1, 2, -1, False)]], [[(0.5, 2, 0, False), (0.5, 0, 9, True)]]
    optimum = solve(mdp([[[(1, 1, 5, False)], [(1, 0, -3, True)]], risk, trap]))
    assert optimum.values.tolist() == [-3, -np.inf, -np.inf]
    assert optimum.policy[0] == 1


def test_states_that_cannot_be_reached_do_not_count():
    agent = MonteCarloAgent("Taxi-v4", engine="python")
    taxi = gym.make("Taxi-v4").unwrapped
    waiting = [s for s in range(500) if len(set(list(taxi.decode(s))[2:])) == 2]
    agent.table.values[waiting] = solve("Taxi-v4", 0.99).action_values[waiting].clip(-99)
    agent.table.counts[waiting] = 1
    assert suboptimal_states(agent).tolist() == []
    agent.table.values[waiting[7]] *= -1
    assert suboptimal_states(agent).tolist() == [waiting[7]]


class Shop(gym.Env):
    """One step, which pays the number of the action."""

    def __init__(self, actions, count, observations=None):
        self.action_space, self.count = actions, count
        self.observation_space = observations or gym.spaces.Discrete(1)

    def model(self):
        return Model.from_table([[[(1, 0, n, True)] for n in range(self.count)]], [1])


@pytest.mark.parametrize(
    ("space", "count", "first", "last"),
    [
        (gym.spaces.Discrete(3, start=1), 3, 1, 3),
        (gym.spaces.MultiDiscrete([2, 3]), 6, [0, 0], [1, 2]),
        (gym.spaces.Tuple([gym.spaces.Discrete(2, start=-1)] * 2), 4, (-1, -1), (0, 0)),
        (gym.spaces.Dict(buy=gym.spaces.Discrete(2)), 2, {"buy": 0}, {"buy": 1}),
        (gym.spaces.Box(-1, 1), 3, [-1], [1]),
    ],
)
def test_actions_are_elements_of_their_space(space, count, first, last):
    env = Shop(space, count, gym.spaces.Discrete(1, start=5))
    assert solve(env).policy.tolist() == [last]
    assert policy_value(env, solve(env).policy).expected_return == count - 1
    assert policy_value(env, [first]).expected_return == 0
    assert policy_value(env, [np.eye(count)[1]]).expected_return == 1
    agent = MonteCarloAgent(env, engine="python")
    agent.table.values[0, -1] = agent.table.counts[0, -1] = 1
    assert greedy_policy(agent).tolist() == [last]
    assert exact_return(agent) == count - 1


def test_numbers_that_do_not_fit_the_spaces():
    with pytest.raises(InputError, match=r"action 0 is not in Discrete\(3, start=1\)"):
        policy_value(Shop(gym.spaces.Discrete(3, start=1), 3), [0])
    with pytest.raises(InputError, match="has 4 actions, but"):
        solve(Shop(gym.spaces.Discrete(3, start=1), 4))
    with pytest.raises(InputError, match="observations outside"):
        solve(Shop(gym.spaces.Discrete(3), 3, gym.spaces.MultiDiscrete([2, 2])))


def test_episodes_that_end_count_whole():
    slow = MonteCarloAgent(mdp([[[(0.9999, 0, 1, False), (0.0001, 0, 1, True)]]]), engine="python")
    whole = {"exact_return": 10_000, "optimal_return": 10_000, "discount_gap": 0}
    assert exact_figures(slow) == pytest.approx(whole)


def test_the_cap_is_named_where_it_decides():
    agent = MonteCarloAgent("CliffWalking-v1", engine="python")
    found = exact_figures(agent)
    assert (found["exact_return"], found["optimal_return"]) == (-1000, -13)
    assert agent.evaluate(2).mean == -1000
    assert "cap of 1,000 steps decided the exact return:" in found["exact_note"]
    scorer = ExactScorer(agent)
    assert (scorer.greedy_return(), scorer.step_cap) == (-1000, 1000)
    assert (scorer.optimal_return(), scorer.step_cap) == (-13, 0)
    assert scorer.greedy_return(share=1e-9) is None
    assert "exact_note" not in exact_figures(MonteCarloAgent("CliffWalking-v1", max_steps=50))


def test_a_policy_that_circles_never_beats_a_slow_one_that_ends():
    slow = [(1e-4, 0, -1, True), (1 - 1e-4, 0, -1, False)]
    found = exact_figures(MonteCarloAgent(mdp([[[(1, 0, -1, False)], slow]]), engine="python"))
    assert (found["exact_return"], round(found["optimal_return"])) == (-100_000, -10_000)


def test_long_horizons_are_skipped_only_where_that_is_right():
    # Action 1 costs 1000 once, and then pays 2 a step in place of 1.
    invest = mdp([[[(1, 0, 1, False)], [(1, 1, -1000, False)]], [[(1, 1, 2, False)]]])
    for horizon in (900, 1100, 10**9):
        assert solve(invest, horizon=horizon).expected_return == max(horizon, 2 * horizon - 1002)
    for share in (1, 0.5):
        ring = mdp(
            [
                [[(share, (s + 1) % 3, s, False), (1 - share, 3 + (s + 1) % 3, s, False)]]
                for s in (0, 1, 2) * 2
            ]
        )
        assert policy_value(ring, [0] * 6, horizon=3 * 10**8 + 2).expected_return == 3 * 10**8 + 1


def test_an_end_too_far_for_the_arithmetic_is_not_guessed_at():
    drift = [
        [[(0.9, max(s - 1, 0), -1, False), (0.1, (s + 1) % 30, -1, s == 29)]] for s in range(30)
    ]
    with pytest.raises(UnboundedError):
        policy_value(mdp(drift), [0] * 30)
    assert exact_return(MonteCarloAgent(mdp(drift), engine="python")) == pytest.approx(-1000)


def test_a_sure_way_is_found_beside_a_shorter_lottery():
    lottery = [[(0.1, (s + 1) % 12, -1, s == 11), (0.9, 0, -1, False)] for s in range(12)]
    table = [[ticket, [(1, 12, -1, False)]] for ticket in lottery]
    table += [[[(1, min(s + 1, 41), -1, s == 41)]] for s in range(12, 42)]
    assert solve(mdp(table)).expected_return == pytest.approx(-31)


def test_figures_past_the_budget_are_left_out_and_named(monkeypatch):
    agent = MonteCarloAgent("gridworld:rows=410,slip=0.1", max_steps=5, engine="python")
    assert exact_figures(agent).keys() == {"exact_note"}
    assert "2,017,200 outcomes" in exact_figures(agent)["exact_note"]
    assert ExactScorer(agent).greedy_return() is ExactScorer(agent).optimal_return() is None
    monkeypatch.setattr(greedy, "OPERATIONS", 500_000)
    found = exact_figures(MonteCarloAgent("FrozenLake-v1", max_steps=10**6, engine="python"))
    assert "optimal_return" not in found
    assert "past the budget" in found["exact_note"]


def cesaro_gains(model, actions):
    """The reward per step from each state, by squaring the lazy chain, which has no period."""
    moves, states = np.zeros((model.states * model.actions, model.states)), np.arange(model.states)
    np.add.at(moves, (model.pairs, model.next_states), model.probabilities)
    pairs = states * model.actions + actions
    limit = (np.eye(model.states) + moves[pairs]) / 2
    for _ in range(20):
        limit = limit @ limit
    return limit @ model.expect(model.rewards).ravel()[pairs]


@pytest.mark.parametrize("seed", range(30))
def test_the_reward_per_step_against_trying_every_policy(seed):
    # Few and often sure moves make chains that are periodic, or have several closed classes.
    rng, pairs = np.random.default_rng(seed), np.arange(10).repeat(2)
    after = np.where(rng.random(20) < 0.4, pairs // 2, rng.integers(5, size=20))
    chances = np.array([[1, 0], [1, 0], [0.3, 0.7]])[rng.integers(3, size=10)].ravel()
    model = Model(2, pairs, chances, after, rng.integers(9, size=20), pairs < 0, np.full(5, 0.2))
    policies = list(itertools.product(range(2), repeat=5))
    gains = [cesaro_gains(model, policy).mean() for policy in policies]
    for policy, gain in list(zip(policies, gains, strict=True))[::5]:
        assert policy_value(model, policy, continuing=True).per_step == pytest.approx(
            gain, abs=1e-6
        )
    optimum = solve(model, continuing=True)
    assert optimum.per_step == pytest.approx(max(gains), abs=1e-6)
    assert cesaro_gains(model, optimum.policy).mean() == pytest.approx(max(gains), abs=1e-6)


def test_no_prize_makes_up_for_a_lower_reward_per_step():
    choice = [[(1, 1, 10**6, False)], [(1, 2, 0, False)]]
    cycle = [[[(1, 3, 0, False)]], [[(1, 2, 3, False)]]]
    unreachable_end = [[(1, 4, 7, True)]]
    optimum = solve(mdp([choice, [[(1, 1, 1, False)]], *cycle, unreachable_end]), continuing=True)
    assert (optimum.per_step, optimum.policy[0]) == (pytest.approx(1.5), 1)


def test_a_task_that_ends_has_no_reward_per_step():
    with pytest.raises(InputError, match="can end in state"):
        solve("gridworld", continuing=True)
    with pytest.raises(InputError, match="leave out gamma"):
        solve("access-control", 0.9, continuing=True)


def test_an_agent_with_other_action_levels_is_not_scored_by_the_models_numbers():
    env = Shop(gym.spaces.Box(0, 9, dtype=int), 10)
    agent = MonteCarloAgent(env, action_levels=[0, 9], engine="python")
    assert ExactScorer(agent).greedy_return() is None
    assert "action_levels gives the agent 2" in exact_figures(agent)["exact_note"]


def test_the_exact_return_is_cut_where_an_evaluation_is():
    # A corridor of 1,500 cells leads to a loop that pays 1, then nothing, then 1.
    corridor = [[[(1, s + 1, -1, False)]] for s in range(1500)]
    agent = MonteCarloAgent(mdp([*corridor, [[(1, 1501, 1, False)]], [[(1, 1500, 0, False)]]]))
    assert exact_return(agent) == agent.evaluate(2).mean == -1499


def test_an_agent_whose_task_never_ends_is_scored_per_step():
    agent = MonteCarloAgent("access-control", estimator="q-learning", continuing=True, seed=0)
    agent.table.counts[:] = 1
    assert exact_return(agent) == 0  # It rejects everyone.
    for row, values in zip(
        agent.env.model().observations, solve(agent.env, continuing=True).action_values, strict=True
    ):
        agent.table.values[agent.cell_of_row(row)] = values
    assert exact_figures(agent) == pytest.approx(
        {"exact_return": 2.748, "optimal_return": 2.748}, abs=5e-4
    )
    assert agent.evaluate(10).per_step == pytest.approx(2.748, abs=0.1)
    assert not len(suboptimal_states(agent))


def test_the_solver_does_not_wait_for_hypothesis(python):
    python(
        "-c", "import sys, montecontrol.conformance.exact; assert 'hypothesis' not in sys.modules"
    )
