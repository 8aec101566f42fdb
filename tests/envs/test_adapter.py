"""How the PettingZoo adapter ends a game, and that a third party could have written it."""

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import MultiEpisodeEnv, OrderEnforcingWrapper

from montecontrol import MonteCarloAgent
from montecontrol.envs import make_env


class Climb(AECEnv):
    """Go up by one or two. Whoever reaches 5 wins, unless the game is cut after `limit` moves."""

    metadata, possible_agents = {"name": "climb"}, ["red", "blue"]

    def __init__(self, limit=9, deads_first=True):
        self.limit, self.deads_first = limit, deads_first

    def observation_space(self, agent):
        return Discrete(6)

    def action_space(self, agent):
        return Discrete(2, start=1)

    def observe(self, agent):
        self.infos[agent] = {"action_mask": np.int8([1, self.height < 4])}
        return self.height

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.height, self.moves = ["red", "blue"], "red", 0, 0
        self.rewards, self._cumulative_rewards = ({"red": 0, "blue": 0} for _ in range(2))
        self.terminations, self.truncations = ({"red": False, "blue": False} for _ in range(2))
        self.infos = {"red": {}, "blue": {}}

    def step(self, up):
        if self.terminations[mover := self.agent_selection] or self.truncations[mover]:
            return self._was_dead_step(up)
        self.height, self.moves = self.height + up, self.moves + 1
        self.agent_selection = other = "blue" if mover == "red" else "red"
        if self.height == 5:
            self.rewards = {mover: 1, other: -1}
            self.terminations = dict.fromkeys(self.agents, True)
        self.truncations = dict.fromkeys(self.agents, self.moves == self.limit)
        if self.deads_first:
            self._deads_step_first()


class WithoutLastSteps(Climb):
    def _was_dead_step(self, action):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("game", "games"),
    [
        (MultiEpisodeEnv(OrderEnforcingWrapper(Climb()), 3), 3),
        (OrderEnforcingWrapper(Climb()), 1),
        (OrderEnforcingWrapper(WithoutLastSteps()), 1),
    ],
)
def test_an_episode_lasts_as_long_as_a_wrapper_goes_on(game, games):
    agent = MonteCarloAgent(game, seed=0, engine="python")  # Untrained, it goes up by one.
    played = agent.evaluate(2, opponent=lambda height: 1)
    assert played.lengths.tolist() == [5 * games] * 2
    assert played.returns.tolist() == [games, -games]


@pytest.mark.parametrize("wrap", [lambda game: game, OrderEnforcingWrapper])
def test_a_game_that_is_cut_short_ends_on_the_next_movers_seat(wrap):
    env, row, rng = make_env(wrap(game := Climb())), np.zeros(2), np.random.default_rng(0)
    for game.limit, game.deads_first in [(3, True), (2, False), (4, True), (1, False)]:
        env.reset(row, rng)
        assert [env.step(0, row, rng) for _ in range(game.limit)][-1] == (0, False, True)
        assert row.tolist() == [game.limit, game.limit % 2]
