"""How the PettingZoo adapter ends a game, and that a third party could have written it."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from helpers import assert_same, trained
from pages import ROOT
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import BaseWrapper, MultiEpisodeEnv, OrderEnforcingWrapper

from montecontrol import MonteCarloAgent, core, envs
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
        (BaseWrapper(Climb()), 1),
        (BaseWrapper(WithoutLastSteps()), 1),
    ],
)
def test_an_episode_lasts_as_long_as_a_wrapper_goes_on(game, games):
    agent = MonteCarloAgent(game, seed=0, engine="python")  # Untrained, it goes up by one.
    played = agent.evaluate(2, opponent=lambda height: 1)
    assert played.lengths.tolist() == [5 * games] * 2
    assert played.returns.tolist() == [games, -games]


@pytest.mark.parametrize("wrap", [lambda game: game, BaseWrapper])
def test_a_game_that_is_cut_short_ends_on_the_next_movers_seat(wrap):
    env, row, rng = make_env(wrap(game := Climb())), np.zeros(2), np.random.default_rng(0)
    for game.limit, game.deads_first in [(3, True), (2, False), (4, True), (1, False)]:
        env.reset(row, rng)
        assert [env.step(0, row, rng) for _ in range(game.limit)][-1] == (0, False, True)
        assert row.tolist() == [game.limit, game.limit % 2]


def test_a_copy_of_the_adapter_outside_the_package_behaves_the_same():
    source = (ROOT / "envs/pettingzoo.py").read_text()
    for package, (module, names) in zip(
        (core, envs), re.findall(r"from (\.\S*) import (.*)", source), strict=True
    ):
        assert set(names.split(", ")) <= set(package.__all__)
        source = source.replace(f"from {module} import", f"from {package.__name__} import")
    assert not set(re.findall(r"\.(_[a-z]\w*)", source)) & set(dir(envs.Adapter(None)))
    Path("their_adapter.py").write_text(source)
    theirs = runpy.run_path("their_adapter.py")["GameEnv"]

    def results(adapt):
        def make():
            return adapt(MultiEpisodeEnv(Climb(), 2))

        agent = MonteCarloAgent(make(), seed=0, engine="python")
        agent.train(steps=403)  # In the middle of a game.
        agent.save("agent.npz")
        loaded = trained(MonteCarloAgent.load("agent.npz", make()), 20)
        assert_same(trained(agent, 20), loaded)
        agent.export("policy.py")
        act = runpy.run_path("policy.py")["act"]
        return (
            agent.history.returns.tolist(),
            agent.evaluate(10, opponent=lambda height, player: 1).outcomes,
            [(agent.act(height, player="blue"), act(height, player="red")) for height in range(4)],
            agent.policy_table().to_csv(),
        )

    assert results(theirs) == results(lambda game: game)
