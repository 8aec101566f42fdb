"""Features: the table's rows as linear weights, and the built-in bases."""

import attrs
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.core import ComponentError, InputError, compilable


class Line:
    cells = 2

    def features(self, observation, out):
        out[0], out[1] = 1.0, observation[0]


@compilable
@attrs.define
class GradientMonteCarlo:
    takes_features = True

    def update(self, table, episode):
        g = 0.0
        for t in range(len(episode.actions) - 1, -1, -1):
            g = episode.rewards[t] + episode.discounts[t] * g
            table.move_at(episode.observations[t], episode.actions[t], g, 0.1)


def for_box(discretizer, estimator="least-squares", axes=1, **options):
    return MonteCarloAgent.for_spaces(
        Box(0, 4, (axes,)), Discrete(2), discretizer=discretizer, estimator=estimator, **options
    )


def test_the_books_update_moves_the_weights_along_the_features():
    agent = for_box(Line(), GradientMonteCarlo())
    agent.learn(Trajectory([[2.0], [0.0]], [1], [10.0], True))
    assert agent.table.values.tolist() == [[0, 1], [0, 2]]
    assert agent.action_values([3.0]).tolist() == [0, 7]
    assert agent.act([3.0]) == 1
    assert agent.act([3.0], action_mask=[1, 0]) == 0


def test_a_cut_episode_bootstraps_from_the_features():
    agent = for_box(Line(), GradientMonteCarlo(), improver="greedy", gamma=0.5)
    agent.table.values[1] = -1, 4
    agent.learn(Trajectory([[0.0], [3.0]], [0], [1.0], False))
    assert agent.table.values[0, 0] == pytest.approx(0.1 * (1 + 0.5 * 12))


def test_fourier_features_are_the_books():
    basis = for_box("fourier:order=2", axes=2).discretizer
    out, s = np.zeros(9), np.array([0.25, 0.75])
    basis.features(4 * s, out)
    expected = [np.cos(np.pi * (s @ c)) for c in np.ndindex(3, 3)]
    assert sorted(out) == pytest.approx(sorted(expected))
    assert for_box("fourier:order=2,coupling=1", axes=5).discretizer.cells == 11
    with pytest.raises(InputError, match="coupling"):
        for_box("fourier", axes=300)


@pytest.mark.parametrize("name", ["ramps", "fourier"])
def test_the_matrix_and_the_source_give_the_same_features(name):
    basis, exported = for_box(name, axes=3).discretizer, {}
    exec(basis.source(), exported)
    rows = np.random.default_rng(0).uniform(-1, 5, (20, 3))
    for row, in_matrix in zip(rows, basis.feature_matrix(rows), strict=True):
        basis.features(row, out := np.zeros(basis.cells))
        assert in_matrix == pytest.approx(out, abs=1e-5)
        assert exported["features"](row.tolist()) == pytest.approx(out, abs=1e-12)


@pytest.mark.parametrize(
    ("discretizer", "estimator", "options", "words"),
    [
        (Line(), "first-visit", {}, "Line gives features, and the estimator FirstVisit"),
        (
            None,
            "least-squares",
            {"start_from": lambda x, action_mask: 0, "masks": True},
            "the mask",
        ),
        ("tiles", "least-squares", {}, "Tiles is not one"),
        (Line(), "least-squares", {"untried": 5}, "Leave `untried` out"),
    ],
)
def test_what_does_not_suit_features_is_refused_by_name(discretizer, estimator, options, words):
    with pytest.raises(InputError, match=words):
        for_box(discretizer, estimator, **options)


def test_a_feature_that_is_not_finite_is_blamed_on_the_discretizer():
    class Broken(Line):
        def features(self, observation, out):
            out[0] = np.nan

    agent = MonteCarloAgent(gym.make("CartPole-v1"), Broken(), "least-squares", engine="python")
    with pytest.raises(ComponentError, match="Broken gave a feature that is not finite"):
        agent.train(1)
