"""The one rollout, against episodes that are stepped by hand."""

import gymnasium as gym
import numpy as np
import pytest

from montecontrol import MonteCarloAgent
from montecontrol.agents.rollouts import FunctionPolicy, PolicyError, Rollout, at_random
from montecontrol.core import Actions, Axes, ComponentError
from montecontrol.envs import make_env


class Ladder(gym.Env):
    """Each rung pays its height. It is over at rung 5, and the actions above a rung are masked."""

    observation_space, action_space = gym.spaces.Discrete(6), gym.spaces.Discrete(3)

    def __init__(self, terminates=False, lowest=0):
        self.terminates, self.lowest = terminates, lowest

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = 0
        return 0, self.info()

    def info(self):
        return {"action_mask": np.int8([self.lowest <= a <= self.rung for a in range(3)])}

    def step(self, action):
        assert action <= self.rung < 5
        self.rung += 1
        over = self.rung == 5
        return (
            self.rung,
            self.rung,
            over and self.terminates,
            over and not self.terminates,
            self.info(),
        )


def rollout_in(env, steps=None, **settings):
    return MonteCarloAgent(env, estimator="q-learning", seed=0, **settings).rollout(steps=steps)


def test_an_episode_stops_at_its_end_its_limit_or_the_budget():
    with rollout_in(Ladder(terminates=True), steps=10) as rollout:
        policy = at_random(rollout.rng)
        assert rollout.play(policy, 100) == (15, 5, True, False)
        assert rollout.play(policy, 2) == (3, 2, False, False)
        assert rollout.play(policy, 1, reset=False) == (3, 1, False, False)
        assert rollout.play(policy, 100, warm_up=1) == (2, 2, False, False)
        assert (rollout.spent, rollout.left) == (10, 0)


def test_steps_show_what_the_policy_saw_and_did():
    with rollout_in(Ladder()) as rollout:
        steps = list(rollout.steps(lambda row, legal: int(legal.sum()) - 1, 100))
    assert [(*step.observation, step.action, step.reward) for step in steps] == [
        (rung, min(rung, 2), rung + 1) for rung in range(5)
    ]
    assert [step.truncated for step in steps] == [False] * 4 + [True]


def test_a_task_that_never_ends_is_reset_when_it_truncates_and_not_at_a_time_limit():
    with rollout_in(gym.wrappers.TimeLimit(Ladder(), 3), continuing=True) as rollout:
        assert rollout.play(lambda *_: 0, 12) == (15 + 15 + 3, 12, False, False)


@pytest.mark.parametrize(
    ("env", "message"), [(Ladder(True), "ended an episode"), (Ladder(lowest=1), "allows no action")]
)
def test_a_faulty_environment_is_named(env, message):
    with pytest.raises(ComponentError, match=f"Ladder {message}"):  # noqa: SIM117
        with rollout_in(env, continuing=True) as rollout:
            rollout.play(lambda *_: 0, 12)


def test_a_seed_gives_the_episode_that_gymnasium_gives():
    env, total, over = gym.make("CartPole-v1"), 0, False
    env.reset(seed=7)
    while not over:
        _, reward, over, _, _ = env.step(1)
        total += reward
    rollout = Rollout(make_env("CartPole-v1"), 2)
    assert rollout.play(lambda *_: 1, 500, seed=7).total == total
    assert rollout.observation == pytest.approx(env.unwrapped.state, abs=1e-6)


def test_a_function_gets_only_what_it_takes_and_its_faults_name_it():
    def both(seen, action_mask, player):
        return seen, action_mask, player

    assert FunctionPolicy(both).ask(1, [True], "ann") == (1, [True], "ann")
    assert FunctionPolicy({1: "one"}.get).ask(1, [True], "ann") == "one"
    axes, actions = Axes.of(Ladder.observation_space), Actions.of(gym.spaces.Box(0, 4), 5)
    policy, legal = FunctionPolicy(lambda rung: [rung / 2 + 0.1]), np.arange(5) < 2
    assert policy.chooser(axes, actions, nearest=True)(np.array([2.0]), legal) == 1
    with pytest.raises(PolicyError, match=r"observation 2.*not in the levels"):
        policy.chooser(axes, actions)(np.array([2.0]), legal)
    with pytest.raises(PolicyError, match=r"observation 4.*not legal"):
        policy.chooser(axes, actions, nearest=True)(np.array([4.0]), legal)
