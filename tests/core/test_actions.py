import numpy as np
import pytest
from gymnasium import spaces

from montecontrol.core import Actions, InputError

SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 3], start=[5, 0]),
    spaces.MultiBinary(2),
    spaces.Box(-0.1, 0.7, (2,)),
    spaces.Dict(b=spaces.Box(0, 1, (1,)), a=spaces.Discrete(2)),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_each_number_is_one_element_of_the_space(space):
    actions = Actions.of(space)
    for number in range(actions.count):
        assert space.contains(actions.nth(number))
        assert actions.number(actions.nth(number)) == number


def test_levels_include_the_ends_and_nothing_between_them_passes():
    actions = Actions.of(spaces.Box(-2, 2, (1,)), 5)
    assert [actions.nth(n).item() for n in range(5)] == [-2, -1, 0, 1, 2]
    with pytest.raises(InputError, match="5 levels"):
        actions.number(np.array([0.4]))


@pytest.mark.parametrize(
    ("space", "message"),
    [(spaces.Box(-1, 1, (17,)), "fewer action_levels"), (spaces.Box(0, np.inf, (1,)), "bounds")],
)
def test_refusals(space, message):
    with pytest.raises(InputError, match=message):
        Actions.of(space)


def test_a_mask_for_each_axis():
    actions = Actions.of(spaces.MultiDiscrete([2, 3]))
    assert actions.mask(([0, 1], [1, 0, 1])).tolist() == [False] * 3 + [True, False, True]
