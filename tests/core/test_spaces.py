"""Properties of every supported space, against Gymnasium's own sampling and membership."""

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from montecontrol.core import Actions, Axes

quick = settings(max_examples=40, derandomize=True, deadline=None)
starts, sizes = st.integers(-5, 5), st.integers(1, 3)
shapes = st.sampled_from([(1,), (2,), (1, 2)])


def boxes(*types):
    def box(low, width, shape, dtype):
        return spaces.Box(low, low + width, shape, dtype)

    return st.builds(box, starts, sizes, shapes, st.sampled_from(types))


def nested(leaves):
    def containers(parts):
        tuples = st.lists(parts, min_size=1, max_size=2).map(spaces.Tuple)
        named = st.dictionaries(st.sampled_from("abc"), parts, min_size=1, max_size=2)
        return tuples | named.map(lambda items: spaces.Dict(list(items.items())))

    return st.recursive(leaves, containers, max_leaves=2)


finite = (
    st.builds(spaces.Discrete, sizes, start=starts)
    | st.builds(lambda n, start: spaces.MultiDiscrete([n, 2], start=[start, 0]), sizes, starts)
    | st.builds(spaces.MultiBinary, sizes)
    | boxes(np.int8, np.int64)
)
any_space = nested(finite | boxes(np.float32, np.float64))


@quick
@given(any_space, st.integers(0, 99))
def test_an_element_survives_flattening(space, seed):
    space.seed(seed)
    axes, element = Axes.of(space), space.sample()
    row = axes.flatten(element)
    assert axes.holds(row)
    assert ((axes.low <= row) & (row <= axes.high)).all()
    back = axes.unflatten(row)
    assert space.contains(back)
    assert np.array_equal(spaces.flatten(space, back), spaces.flatten(space, element))


@quick
@given(nested(finite), st.integers(0, 99))
def test_a_finite_space_is_listed_whole_and_without_repeats(space, seed):
    space.seed(seed)
    axes = Axes.of(space)
    listed = {spaces.flatten(space, axes.nth(n)).tobytes() for n in range(axes.count)}
    assert len(listed) == axes.count
    assert spaces.flatten(space, space.sample()).tobytes() in listed


@quick
@given(any_space, st.integers(0, 10**6))
def test_an_action_has_the_number_that_gave_it(space, draw):
    actions = Actions.of(space)
    action = actions.nth(number := draw % actions.count)
    assert space.contains(action)
    assert actions.number(action) == number


@quick
@given(any_space, any_space)
def test_the_order_of_a_dicts_keys_does_not_matter(first, second):
    parts = [("a", first), ("b", second)]
    one, other = spaces.Dict(parts), spaces.Dict(parts[::-1])
    one.seed(0)
    row = Axes.of(one).flatten(one.sample())
    assert data_equivalence(Axes.of(one).unflatten(row), Axes.of(other).unflatten(row))
