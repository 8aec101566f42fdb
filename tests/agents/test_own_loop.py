"""Playing and learning apart: `play`, `learn`, `explore` and `for_spaces`."""

import copy

import attrs
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import COVER, Bandit, assert_same, mdp, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import policy_value, summarize
from montecontrol.core import InputError, Trajectory


class Sloppy(gym.Env):
    """Nested spaces, and float64 where it declares float32."""

    observation_space = spaces.Dict(x=spaces.Box(-9, 9, (2,)), n=spaces.Discrete(3, start=5))
    action_space = spaces.Tuple([spaces.Discrete(2, start=1), spaces.Box(0, 1, (1,))])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step((1, 0))[0], {}

    def step(self, action):
        shown = {"x": self.np_random.normal(size=2), "n": 5 + action[0]}
        return shown, shown["x"][0] * action[0], self.np_random.random() < 0.1, False, {}


CASES = [*COVER, (Sloppy(), "adaptive:patience=1", None, None, {})]


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case[0])[:16])
def test_playing_then_learning_is_training(case):
    one, other = (
        MonteCarloAgent(*case[:4], **case[4], max_steps=12, seed=0, engine="python")
        for _ in range(2)
    )
    other.learn(other.play() for _ in range(40))
    assert_same(trained(one, 40), other)
    assert_same(trained(one, 5), trained(other, 5))


@pytest.mark.slow
def test_so_it_is_compiled_and_where_the_cap_cuts():
    one, other = (MonteCarloAgent("CliffWalking-v1", seed=0, engine="compiled") for _ in range(2))
    for _ in range(20):
        other.learn(other.play())
    assert_same(trained(one, 20), other)
    assert other.history.capped.any()


def test_playing_learns_nothing_and_moves_on():
    agent = MonteCarloAgent("CartPole-v1", seed=0)
    first, second = agent.play(), agent.play()
    assert (agent.episodes, agent.table.counts.any()) == (0, False)
    assert not np.array_equal(first.observations[0], second.observations[0])
    assert len(first.observations) == len(first) + 1
    assert all(map(agent.env.observation_space.contains, first.observations))


def own_episode(agent, env):
    (observation, info), over = env.reset(), False
    observations, actions, rewards, masks = [observation], [], [], []
    while not over:
        masks.append(info.get("action_mask"))
        actions.append(agent.explore(observation, action_mask=masks[-1]))
        observation, reward, terminated, truncated, info = env.step(actions[-1])
        observations.append(observation)
        rewards.append(reward)
        over = terminated or truncated
    return Trajectory(observations, actions, rewards, terminated, masks=masks)


def test_a_loop_of_the_users_own_learns_and_is_saved():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    env.reset(seed=0)
    agent = MonteCarloAgent.for_spaces(env.observation_space, env.action_space, seed=0)
    agent.learn(own_episode(agent, env) for _ in range(800))
    assert policy_value(env, [agent.act(s) for s in range(16)], horizon=100).expected_return == 1
    agent.save("agent.npz")
    again = MonteCarloAgent.load("agent.npz")
    for each in (agent, again):
        each.learn(own_episode(each, env) for _ in range(10))
    assert_same(agent, again)
    assert again.env is summarize(again)["greedy_return"] is None
    for needs_one in (agent.play, agent.evaluate, lambda: agent.train(1)):
        with pytest.raises(InputError, match="no environment"):
            needs_one()
    assert MonteCarloAgent.load("agent.npz", env).evaluate(1).mean == 1


def test_odd_spaces_survive_a_checkpoint():
    env = Sloppy()
    shown = [env.reset(seed=seed)[0] for seed in range(50)]
    agent = MonteCarloAgent.for_spaces(
        env.observation_space, env.action_space, discretizer="quantile", sample=shown, seed=0
    )
    agent.learn([own_episode(agent, env) for _ in range(20)])
    agent.save("agent.npz")
    again = MonteCarloAgent.load("agent.npz")
    assert again.task.axes.space == env.observation_space
    assert [str(again.act(x)) for x in shown] == [str(agent.act(x)) for x in shown]
    assert env.action_space.contains(again.explore(shown[0]))


def test_explore_draws_from_the_behaviour_policy_within_the_mask():
    env = Bandit(spaces.Discrete(4, start=1))
    agent = trained(MonteCarloAgent(env, improver="epsilon-greedy:epsilon=0.6", seed=0), 50)
    drawn = [agent.explore(0, action_mask=[1, 0, 1, 1]) for _ in range(3000)]
    assert np.bincount(drawn)[1:] / 3000 == pytest.approx([0.2, 0, 0.2, 0.6], abs=0.03)


def test_a_draw_for_the_episode_holds_until_the_next():
    agent = MonteCarloAgent("gridworld", improver="episodic-epsilon:epsilon=1", seed=0)
    assert len({agent.explore(5) for _ in range(30)}) == 1
    assert len({agent.explore(5, first=True) for _ in range(30)}) == 4


GOOD = Trajectory([0, 1, 2], [1, 2], [0.0, 1.0], terminated=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observations": [0, 1]}, "2 observations and 2 actions"),
        ({"observations": [0], "actions": [], "rewards": []}, "at least one action"),
        ({"rewards": [1.0]}, "needs 2 rewards"),
        ({"rewards": [1.0, np.nan]}, r"rewards\[1\] is nan"),
        ({"rewards": [1.0, None]}, "rewards"),
        ({"observations": [0, np.nan, 2]}, r"observations\[1\] .* not finite"),
        ({"observations": [0, 7, 2]}, r"observations\[1\] .* not in Discrete"),
        ({"observations": [0, "a", 2]}, r"observations\[1\]"),
        ({"observations": [0, 1, 7], "terminated": False, "truncated": True}, r"observations\[2\]"),
        ({"actions": [1, 0]}, r"actions\[1\]: The action 0 is not in"),
        ({"actions": [1, 1.5]}, r"actions\[1\]"),
        ({"masks": [[1, 1], [1, 0]]}, r"actions\[1\] is 2, which is illegal"),
        ({"masks": [[1, 1]]}, "1 masks"),
        ({"probabilities": [0.5, 0]}, r"probabilities\[1\]"),
        ({"terminated": [False, True]}, "terminated must be true or false"),
        ({"terminated": False, "truncated": False}, "not over"),
    ],
)
def test_a_bad_trajectory_is_refused_by_name_and_changes_nothing(changes, message):
    agent = MonteCarloAgent.for_spaces(spaces.Discrete(3), spaces.Discrete(2, start=1), seed=0)
    agent.learn(GOOD)
    before = copy.deepcopy(agent)
    with pytest.raises(InputError, match=message):
        agent.learn([GOOD, attrs.evolve(GOOD, **changes)])
    assert_same(agent, before)


def test_an_observation_on_which_an_episode_ended_is_checked_when_one_acts_there():
    agent = MonteCarloAgent.for_spaces(spaces.Discrete(3), spaces.Discrete(2, start=1), seed=0)
    agent.learn(attrs.evolve(GOOD, observations=[0, 1, 7]))
    with pytest.raises(InputError, match=r"observations\[1\] .* not in Discrete"):
        agent.learn(attrs.evolve(GOOD, observations=[0, 7, 1]))


def test_off_policy_learning_from_a_log_needs_its_probabilities():
    both = spaces.Discrete(3), spaces.Discrete(2, start=1)
    estimator = {"name": "ordinary", "target": "fixed:policy=[2,2,2]"}
    agent = MonteCarloAgent.for_spaces(*both, estimator=estimator, improver="greedy", gamma=1)
    with pytest.raises(InputError, match="probabilities"):
        agent.learn(GOOD)
    agent.learn(attrs.evolve(GOOD, probabilities=[0.5, 0.25]))
    assert agent.action_values(0).tolist() == [4, 0]


class Looks:
    def update(self, table, episode):
        self.saw = copy.deepcopy(episode)


@pytest.mark.parametrize("truncation", ["bootstrap", "terminal"])
def test_an_estimator_sees_how_the_episode_ended(truncation):
    env = mdp([[[(1, 1, 3, False)]] * 2, [[(1, 1, 5, True)]] * 2], legal=[[1, 1], [0, 1]])
    cut = MonteCarloAgent(env, None, Looks(), gamma=0.5, max_steps=1, truncation=truncation)
    cut.table.add(1, 1, 10.0)
    saw, counts = trained(cut, 1).estimator.saw, truncation == "bootstrap"
    assert (saw.terminated, saw.bootstraps) == (False, counts)
    assert (saw.raw_rewards.tolist(), saw.rewards.tolist()) == ([3], [3 + 5 * counts])
    assert (saw.places.tolist(), saw.final_observation.tolist()) == ([[0], [1]], [1])
    assert saw.masks.tolist() == [[True, True], [False, True]]
    saw = trained(MonteCarloAgent(env, None, Looks()), 1).estimator.saw
    assert (saw.terminated, saw.bootstraps, saw.places[-1, 0]) == (True, False, -1)


@pytest.mark.parametrize(
    ("terminated", "ending"), [(True, "terminated"), (False, "truncated"), (None, "not over")]
)
def test_a_trajectory_shows_how_it_ended(terminated, ending):
    assert repr(Trajectory([0, 1, 2], [0, 0], [0, 0], terminated)).endswith(f"2 steps, {ending})")
