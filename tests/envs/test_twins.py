"""Each native twin against Gymnasium itself."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from montecontrol.agents import MonteCarloAgent
from montecontrol.conformance import check
from montecontrol.core import Actions, Axes
from montecontrol.envs import GymEnv, make_env
from montecontrol.envs.making import TWINS

# Policies that reach what chance rarely does: a long balance, a wall, a goal.
SKILLED = {
    "CartPole": lambda x: int(x[2] + 0.5 * x[3] + 0.02 * x[0] + 0.1 * x[1] > 0),
    "MountainCar": lambda x: 2 * int(x[1] >= 0),
    "Acrobot": lambda x: 2 * int(x[5] > 0),
}


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize("name", sorted(TWINS.keys() - {"Blackjack-v1", "Pendulum-v1"}))
def test_step_for_step(name):
    twin, original = make_env(name), gym.make(name)
    assert not isinstance(twin, GymEnv)
    assert twin.observation_space == original.observation_space
    assert twin.action_space == original.action_space
    assert twin.max_steps == original.spec.max_episode_steps
    axes, dice, ends = Axes.of(twin.observation_space), np.random.default_rng(0), 0
    skilled = SKILLED.get(name.partition("-")[0])
    # Gymnasium takes the first cosines of Acrobot in float32, by a routine of NumPy's own.
    slack = 2e-7 if name == "Acrobot-v1" else 0
    for seed in range(12):
        rng, row = np.random.default_rng(seed), np.zeros(len(axes))
        twin.reset(row, rng)
        shown, info = original.reset(seed=seed)
        np.testing.assert_allclose(row, axes.flatten(shown), 0, slack)
        for _ in range(twin.max_steps or 3000):
            if "action_mask" in info:
                twin.legal_actions(row, mask := np.ones(6, bool))
                assert mask.tolist() == info["action_mask"].tolist()
            action = skilled(row) if skilled and seed % 2 else dice.integers(twin.action_space.n)
            shown, reward, terminated, _, info = original.step(int(action))
            assert twin.step(int(action), row, rng) == (reward, terminated, False)
            np.testing.assert_allclose(row, axes.flatten(shown), slack, slack)
            if terminated:
                ends += 1
                break
    assert ends or name == "Taxi-v4"


@pytest.mark.parametrize("levels", [None, 2, 8])
def test_pendulum_step_for_step(levels):
    twin, original = make_env("pendulum"), gym.make("Pendulum-v1")
    assert twin.observation_space == original.observation_space
    assert twin.action_space == original.action_space
    assert twin.max_steps == original.spec.max_episode_steps
    actions, dice, fastest = Actions.of(twin.action_space, levels), np.random.default_rng(0), 0
    twin.use_levels(actions)
    for seed in range(6):
        twin.reset(row := np.zeros(3), rng := np.random.default_rng(seed))
        assert row.tolist() == original.reset(seed=seed)[0].tolist()
        for _ in range(200):
            action = (
                (actions.count - 1) * (row[2] > 0) if seed % 2 else dice.integers(actions.count)
            )
            shown, reward, *_ = original.step(actions.nth(action))
            assert twin.step(action, row, rng) == (pytest.approx(reward, rel=1e-15), False, False)
            assert row.tolist() == shown.tolist()
            fastest = max(fastest, abs(row[2]))
    assert fastest == 8


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"sab": False, "natural": True}])
def test_gymnasiums_blackjack_fits_our_model(options):
    env = gym.make("Blackjack-v1", **options)
    waived = dict.fromkeys(["seeded", "copies", "survives-checkpoint"], "Not in question.")
    results = {result.check: result for result in check(env, waive=waived).results}
    assert results["model-agrees"].status == "passed", results["model-agrees"]


@pytest.mark.slow
def test_blackjack_in_distribution():
    games = 20_000
    policy = {"name": "fixed", "policy": (np.arange(32) < 17).repeat(22) * 1}
    played = MonteCarloAgent("Blackjack-v1", improver=policy, seed=0, engine="python").train(games)
    ours, theirs = Counter(zip(played.returns, played.lengths, strict=True)), Counter()
    original = gym.make("Blackjack-v1").unwrapped
    for seed in [0] + [None] * (games - 1):
        (hand, _), over, length = original.reset(seed=seed), False, 0
        while not over:
            hand, reward, over, *_ = original.step(int(hand[0] < 17))
            length += 1
        theirs[reward, length] += 1
    for outcome in ours | theirs:
        assert (
            abs(ours[outcome] - theirs[outcome]) <= 4.5 * (ours[outcome] + theirs[outcome]) ** 0.5
        )


@pytest.mark.parametrize("name", [*sorted(TWINS), "gridworld", "racetrack"])
@pytest.mark.filterwarnings("ignore:.*out of date")
def test_there_is_a_name_for_each_axis_and_action_or_none(name):
    env = make_env(name)
    axes, actions = getattr(env, "axis_names", ()), getattr(env, "action_names", ())
    assert axes or actions
    assert len(set(axes)) in (0, len(Axes.of(env.observation_space)))
    assert len(set(actions)) in (0, Actions.of(env.action_space).count)


def test_only_a_stock_id_with_no_options_is_replaced(monkeypatch):
    assert isinstance(make_env(gym.make("CartPole-v1")), GymEnv)
    assert isinstance(make_env("FrozenLake-v1:is_slippery=false"), GymEnv)
    monkeypatch.setattr(gym.spec("CartPole-v1"), "kwargs", {"sutton_barto_reward": True})
    assert isinstance(make_env("CartPole-v1"), GymEnv)
