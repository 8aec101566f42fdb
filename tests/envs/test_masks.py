"""A mask allows the actions that Gymnasium's own `sample` draws under it."""

import runpy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from montecontrol import MonteCarloAgent
from montecontrol.core import Actions, InputError

PAIR = Tuple([Discrete(2), MultiDiscrete([2, 3])])
MASKS = [
    (PAIR, (np.int8([0, 1]), None)),
    (PAIR, (None, None)),
    (Dict(z=PAIR, a=Discrete(3, start=2)), {"z": None, "a": np.int8([0, 1, 1])}),
    (Tuple([Box(0, 2, (1,), np.int64), Discrete(2)]), (None, np.int8([0, 1]))),
    (MultiBinary(1), np.int8([1])),
    (MultiBinary(2), np.int8([1, 2])),
    (MultiBinary([2, 2]), np.int8([[1, 2], [0, 1]])),
    (Dict(on=MultiBinary(2), gear=Discrete(2)), {"on": np.int8([2, 1]), "gear": None}),
]


class Once(gym.Env):
    observation_space = Discrete(1)

    def __init__(self, space, mask):
        self.action_space, self.mask = space, mask

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": self.mask}

    def step(self, action):
        return 0, 0.0, True, False, {}


@pytest.mark.parametrize(("space", "mask"), MASKS, ids=str)
def test_training_and_the_export_allow_what_gymnasium_samples(space, mask):
    agent = MonteCarloAgent(Once(space, mask), seed=0, engine="python")
    space.seed(0)
    sampled = {agent.actions.number(space.sample(mask)) for _ in range(300)}
    assert {agent.actions.number(agent.play().actions[0]) for _ in range(150)} == sampled
    agent.export("policy.py")
    assert set(runpy.run_path("policy.py")["legal"](0, mask)) == sampled


@pytest.mark.parametrize(
    ("space", "mask"), [(MultiBinary(3), [2, 3, 0]), (PAIR, (None,)), (PAIR, (None, [1, 1]))]
)
def test_what_fits_no_form(space, mask):
    with pytest.raises(InputError, match="action_mask needs"):
        Actions.of(space).mask(mask)
