import numpy as np
import pytest
from helpers import mdp, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import policy_value, predict, suboptimal_states
from montecontrol.conformance.strategies import episode_of
from montecontrol.core import ComponentError, InputError, Table, Task
from montecontrol.core.abilities import set_up
from montecontrol.plugins import EveryEntry, EveryVisit, FirstVisit, Ordinary, PerDecision, Weighted

OFF_POLICY = (Ordinary, Weighted, PerDecision)
STICK_ON_20 = -0.277204


def learned(estimator, *episodes, cells=2):
    table = Table.zeros(cells, 2)
    set_up(estimator, Task(None, 2, 1.0, 2000, None, cells))
    for number, episode in enumerate(episodes):
        estimator.update(table, episode._replace(number=number))
    return table.values


def stick_on_20(observation):
    return int(observation[0] < 20)


def test_one_pair_visited_ten_times():
    episode = episode_of([0] * 10, [0] * 10, [1] * 10)
    assert learned(FirstVisit(), episode)[0, 0] == 10
    assert learned(EveryVisit(), episode)[0, 0] == pytest.approx(5.5)


def test_every_entry_counts_each_stay_once():
    episode = episode_of([0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1], [1] * 6)
    assert learned(EveryEntry(), episode).tolist() == [[(6 + 3) / 2, 1], [4, 0]]


def test_first_visit_is_per_pair():
    assert learned(FirstVisit(), episode_of([0, 0], [0, 1], [1, 2]))[0].tolist() == [3, 2]


@pytest.mark.parametrize("estimator", [FirstVisit(), EveryVisit(alpha=0.1), FirstVisit(recency=3)])
def test_no_phantom_first_count(estimator):
    assert learned(estimator, episode_of([0], [0], [10]))[0, 0] == 10


def test_alpha_and_recency():
    episodes = [episode_of([0], [0], [reward]) for reward in (10, 0, 20)]
    assert learned(FirstVisit(alpha=0.25), *episodes)[0, 0] == pytest.approx(10.625)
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


def test_example_5_4_exact_value_and_ordinary_error():
    env, episodes = "blackjack:start=[13,2,1]", 400_000
    prediction = predict(env, stick_on_20, episodes, behaviour=[[0.5, 0.5]], seed=0)
    sums = prediction.agent.env.model().observations[:, 0]
    assert policy_value(env, sums < 20).expected_return == pytest.approx(STICK_ON_20, abs=1e-6)
    error = prediction.standard_error((13, 2, 1))
    assert error**2 * episodes == pytest.approx(10.156, rel=0.08)
    assert prediction.value((13, 2, 1)) == pytest.approx(STICK_ON_20, abs=4 * error)
    assert prediction.v.effective_sample_sizes[prediction.agent.cell((13, 2, 1))] < episodes / 5


def test_example_5_5_weighted_sampling_gives_exactly_1():
    env = mdp([[[(0.9, 0, 0, False), (0.1, 0, 1, True)], [(1, 0, 0, True)]]])
    prediction = predict(env, [0], 500, behaviour=[[0.5, 0.5]], estimator="weighted", seed=0)
    assert prediction.value(0) == 1
    assert np.isnan(prediction.standard_error(0))


def test_prediction_of_figure_4_1_within_its_standard_errors():
    env, random = "gridworld:goal_reward=-1", np.full((16, 4), 0.25)
    prediction, exact = predict(env, random, 3000, seed=0), policy_value(env, random)
    for found, truth in ((prediction.v, exact.values), (prediction.q, exact.action_values)):
        error = abs(found.values - truth)[1:15]
        assert (error <= 4.5 * found.standard_errors[1:15] + 1e-9).all()
        assert np.nanmax(found.standard_errors) < 1.5
    assert np.isnan(prediction.v.values[[0, 15]]).all()


@pytest.mark.parametrize(
    "settings", [{"estimator": "ordinary:every_visit=true"}, {"gamma": 0.9, "max_steps": 3}]
)
def test_no_standard_error_for_dependent_returns(settings):
    prediction = predict("gridworld", [[0.25] * 4], 100, seed=0, **settings)
    assert np.isnan(prediction.v.standard_errors).all()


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
