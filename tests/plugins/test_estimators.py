import numpy as np
import pytest
from helpers import mdp, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import suboptimal_states
from montecontrol.conformance.strategies import episode_of
from montecontrol.core import ComponentError, InputError, Table, Task
from montecontrol.core.capabilities import set_up
from montecontrol.plugins import EveryEntry, EveryVisit, FirstVisit, Ordinary, PerDecision, Weighted

OFF_POLICY = (Ordinary, Weighted, PerDecision)


def learned(estimator, *episodes, cells=2):
    table = Table.zeros(cells, 2)
    set_up(estimator, Task(None, 2, 1.0, 2000, None, cells))
    for number, episode in enumerate(episodes):
        estimator.update(table, episode._replace(number=number))
    return table.values


def test_one_pair_visited_ten_times():
    episode = episode_of([0] * 10, [0] * 10, [1] * 10)
    assert learned(FirstVisit(), episode)[0, 0] == 10
    assert learned(EveryVisit(), episode)[0, 0] == pytest.approx(5.5)


def test_every_entry_counts_each_stay_once():
    episode = episode_of([0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1], [1] * 6)
    assert learned(EveryEntry(), episode).tolist() == [[(6 + 3) / 2, 1], [4, 0]]


def test_first_visit_is_per_pair():
    assert learned(FirstVisit(), episode_of([0, 0], [0, 1], [1, 2]))[0].tolist() == [3, 2]


@pytest.mark.parametrize("estimator", [FirstVisit(), EveryVisit(), FirstVisit(recency=3)])
def test_no_phantom_first_count(estimator):
    assert learned(estimator, episode_of([0], [0], [10]))[0, 0] == 10


def test_alpha_and_recency():
    episodes = [episode_of([0], [0], [reward]) for reward in (10, 0, 20)]
    assert learned(FirstVisit(alpha=0.25), *episodes)[0, 0] == pytest.approx(2.5 * 0.75**2 + 5)
    assert learned(FirstVisit(recency=2), *episodes)[0, 0] == pytest.approx((10 + 9 * 20) / 14)


@pytest.mark.parametrize("estimator", OFF_POLICY)
def test_a_pairs_weight_leaves_out_its_own_action(estimator):
    assert learned(estimator(), episode_of([0], [0], [1], target=np.ones(1)))[0, 0] == 1


def test_the_three_ways_to_weigh():
    matching = episode_of([0, 1], [0, 0], [1, 10], target=np.ones(2))
    straying = episode_of([0, 1], [0, 1], [3, 5], target=np.array([1.0, 0]))
    found = [learned(estimator(), matching, straying)[0, 0] for estimator in OFF_POLICY]
    assert found == pytest.approx([(2 * 11 + 0) / 2, 11, (1 + 2 * 10 + 3) / 2])


def test_1100_steps_at_ratio_2():
    episode = episode_of([0] * 1100, [0] * 1100, [0] * 1099 + [1], target=np.ones(1100))
    assert learned(Weighted(), episode, episode)[0, 0] == 1
    with pytest.raises(ComponentError, match="weighted"):
        learned(Ordinary(), episode)


@pytest.mark.parametrize("estimator", ["ordinary", "weighted", "per-decision"])
def test_off_policy_control_finds_the_greedy_policys_values(estimator):
    ends = [[(1, 0, reward, True)] for reward in (0, 4)]
    env = mdp([[[(1, 1, 1, False)], [(1, 0, 4, True)]], ends])
    agent = MonteCarloAgent(env, None, estimator, "fixed", gamma=1, seed=0, engine="python")
    assert trained(agent, 6000).action_values(0) == pytest.approx([5, 4], abs=0.35)
    assert "Effective sample size" in agent.estimator.report(agent.table)[0]


@pytest.mark.parametrize("seed", range(3))
def test_off_policy_control_is_not_stopped_by_an_untried_move_into_a_wall(seed):
    agent = MonteCarloAgent("gridworld", estimator="weighted", improver="fixed", seed=seed)
    assert not len(suboptimal_states(trained(agent, 1500)))


def test_the_behaviour_policy_must_cover_the_target():
    with pytest.raises(InputError, match="EpisodicEpsilon cannot cover"):
        MonteCarloAgent("gridworld", estimator="weighted", improver="episodic-epsilon")
    agent = MonteCarloAgent("gridworld", None, 'weighted:target="softmax"', "greedy", seed=0)
    with pytest.raises(ComponentError, match=r"Greedy gave .* does not cover .* Softmax"):
        agent.train(100)
