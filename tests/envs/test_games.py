"""Self-play on PettingZoo's AEC games, judged by exact solutions."""

import copy
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from helpers import assert_same, trained
from pages import ROOT
from pettingzoo.utils import wrappers
from typer.testing import CliRunner

from montecontrol import MonteCarloAgent
from montecontrol.cli import app
from montecontrol.core import InputError

RULES = runpy.run_path(str(ROOT / "benchmarks/games_rules.py"))
TurnGame, Pig, TicTacToe = RULES["TurnGame"], RULES["Pig"], RULES["TicTacToe"]


class Sticks(TurnGame):
    """Take 1 or 2 of 7, and the last wins: leave a multiple of 3."""

    observations, actions = spaces.Discrete(8), spaces.Discrete(2, start=1)

    def start(self):
        self.left = 7

    def observe(self, agent):
        self.infos[agent] = {"action_mask": np.array([1, 2]) <= self.left}
        return self.left

    def move(self, take):
        assert take <= self.left
        self.left -= take
        if not self.left:
            self.finish(1)
        self.turn = 1 - self.turn


class Tug(TurnGame):
    """Both see the same, and pull opposite ways. The first to move is drawn, and goes twice."""

    observations, actions = spaces.Discrete(1), spaces.Discrete(2)

    def start(self):
        self.turn, self.pulls = self.seed % 2, []
        self.agent_selection = self.agents[self.turn]

    def observe(self, agent):
        return 0

    def move(self, pull):
        self.pulls.append(2 * pull - 1)
        if len(self.pulls) == 3:
            self.finish(sum(self.pulls) * (1 if self.turn else -1))
        self.turn = 1 - self.turn if len(self.pulls) == 2 else self.turn


class OwnMean:
    """A user's estimator, which knows nothing of games."""

    def update(self, table, episode):
        later = 0.0
        for t in reversed(range(len(episode.actions))):
            later = episode.rewards[t] + episode.gamma * later
            table.add(episode.cells[t], episode.actions[t], later)


def sticks(games=400, **more):
    return trained(MonteCarloAgent(Sticks(), seed=0, engine="python", **more), games)


@pytest.mark.parametrize("estimator", [None, "lambda-return", "q-learning", "planning"])
def test_it_learns_to_win_against_perfect_play(estimator):
    agent = sticks(600, estimator=estimator)
    perfect = agent.evaluate(4, opponent=lambda left: left % 3 or 1)
    assert perfect.outcomes["first"] == {"wins": 2, "draws": 0, "losses": 0}
    assert perfect.outcomes["second"] == {"wins": 0, "draws": 0, "losses": 2}
    assert agent.evaluate(4, opponent=agent).outcomes == perfect.outcomes


def test_an_estimator_that_knows_nothing_of_games_is_refused_by_name():
    with pytest.raises(InputError, match="OwnMean"):
        sticks(estimator=OwnMean())


def test_seats_that_see_alike_are_each_played_rightly():
    agent = trained(MonteCarloAgent(Tug(), gamma=1, seed=0, engine="python"), 400)
    agent.export("policy.py")
    for act in (agent.act, runpy.run_path("policy.py")["act"]):
        assert [act(0, player=name) for name in ("first", "second", 0, 1)] == [0, 1, 0, 1]
        with pytest.raises(ValueError, match="player="):
            act(0)
        with pytest.raises(ValueError, match="third"):
            act(0, player="third")
    assert agent.action_values(0, player="first").argmax() == 0
    assert agent.policy_table()[["player", "action"]].values.tolist() == [[0, 0], [1, 1]]


def test_no_seat_is_needed_where_one_has_been_or_both_agree():
    agent = sticks()
    agent.export("policy.py")
    for act in (agent.act, runpy.run_path("policy.py")["act"]):
        assert [act(left) for left in (7, 5, 2, 1)] == [1, 2, 2, 1]
    assert agent.act(agent.play().observations[0]) == 1


def test_the_default_opponent_plays_legal_moves_at_random():
    agent = MonteCarloAgent(TicTacToe(), seed=0)  # Untrained, it takes the first free square.
    evaluation = agent.evaluate(600)
    for seat, found in enumerate(evaluation.outcomes.values()):
        exact = RULES["tic_tac_toe_outcomes"](lambda board: board.index(0), seat)[1]
        assert sum(found.values()) == 300
        assert found["losses"] / 300 == pytest.approx(exact, abs=0.09)
    assert evaluation.returns[:20].tolist() == agent.evaluate(20).returns.tolist()


def test_a_game_that_is_cut_short_is_no_draw():
    evaluation = MonteCarloAgent(TicTacToe(), max_steps=4, seed=0).evaluate(6)
    for counts in evaluation.outcomes.values():
        assert counts == {"wins": 0, "draws": 0, "losses": 0, "unfinished": 3}
    assert len(MonteCarloAgent(TicTacToe(), max_steps=4).evaluate(6, steps=11)) == 2


def test_an_opponent_gets_the_games_own_observation_and_what_else_it_asks_for():
    agent, asked = MonteCarloAgent("tictactoe_v3", seed=0), []

    def last_free(observation, action_mask, player):
        assert observation["observation"].shape == (3, 3, 2)
        assert observation["action_mask"].tolist() == action_mask.tolist()
        asked.append(player)
        return np.flatnonzero(action_mask)[-1]

    assert agent.evaluate(2, opponent=last_free).returns.tolist() == [1, -1]
    assert asked == ["player_2"] * 2 + ["player_1"] * 3


@pytest.mark.parametrize(
    ("opponent", "message"),
    [(lambda board: 0, "action 0, which is not legal"), ("random", "an agent, or a function")],
)
def test_opponents_that_cannot_play(opponent, message):
    with pytest.raises(InputError, match=message):
        MonteCarloAgent(TicTacToe()).evaluate(2, opponent=opponent)


def test_an_opponent_must_know_the_same_game():
    with pytest.raises(InputError, match="another game"):
        MonteCarloAgent(TicTacToe()).evaluate(2, opponent=sticks(0))
    with pytest.raises(InputError, match="two players"):
        MonteCarloAgent("FrozenLake-v1").evaluate(2, opponent=lambda state: 0)


class PaidLate(Sticks):
    """The winner is paid at once, and the loser pays only after a last, idle move."""

    def step(self, action):
        mover, self.rewards = self.agent_selection, dict.fromkeys(self.agents, 0)
        if self.left:
            self.left -= action
            self.rewards[mover] = int(not self.left)
        else:
            self.rewards[mover], self.terminations = -1, dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[1 - self.agents.index(mover)]

    def observe(self, agent):
        return super().observe(agent) if self.left else self.infos[agent].clear() or 0


def test_rewards_need_sum_to_zero_only_over_the_game():
    agent = trained(MonteCarloAgent(PaidLate(), seed=0, engine="python"), 400)
    assert agent.evaluate(2, opponent=lambda left: left % 3 or 1).returns.tolist() == [1, -1]


class Three(Sticks):
    possible_agents = ("a", "b", "c")


class Unequal(Sticks):
    def action_space(self, agent):
        return spaces.Discrete(len(agent))


class Friendly(Sticks):
    def finish(self, reward):
        super().finish(reward)
        self.rewards = dict.fromkeys(self.agents, 1)


class Cumulative(Sticks):
    def finish(self, reward):
        super().finish(reward)
        self._clear_rewards()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Three, "two players.*has 3"),
        (Unequal, "same action_space"),
        (Friendly, "sum to zero.*'first': 1.0, 'second': 1.0"),
        (Cumulative, "only in `_cumulative_rewards`"),
        (lambda: "rps_v2", "simultaneously"),
        (lambda: pettingzoo.make("parallel", "classic/rps_v2"), "simultaneously"),
        (lambda: "tictactoe_v99", "Unknown game"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(InputError, match=message):
        MonteCarloAgent(make()).train(1)


class Rotating(Pig):
    """The players take turns to begin, which is state that outlives a game."""

    def __init__(self):
        super().__init__(goal=8)
        self.games = 0

    def start(self):
        super().start()
        self.games += 1
        self.turn = self.games % 2
        self.agent_selection = self.agents[self.turn]


@pytest.mark.parametrize("stop", [{"episodes": 11}, {"steps": 42}])
@pytest.mark.parametrize("make", [lambda: wrappers.OrderEnforcingWrapper(Rotating()), lambda: None])
def test_a_saved_or_copied_agent_goes_on_exactly(make, stop):
    agent = MonteCarloAgent(make() or "tictactoe_v3", seed=0, engine="python")
    agent.train(**stop)
    agent.evaluate(3)
    agent.save("agent.npz")
    others = [MonteCarloAgent.load("agent.npz", make()), copy.deepcopy(agent)]
    agent.train(10)
    for other in others:
        assert_same(trained(other, 10), agent)


def test_an_agent_of_a_stock_game_can_be_pickled():
    agent = trained(MonteCarloAgent("classic/tictactoe-v3", seed=0, engine="python"), 5)
    assert_same(trained(pickle.loads(pickle.dumps(agent)), 5), trained(agent, 5))


def play(*arguments, typed):
    return CliRunner().invoke(app, ["play", *arguments], input=typed)


def test_a_person_plays_in_the_terminal():
    MonteCarloAgent("tictactoe_v3", seed=0).save("agent.npz")
    won = play("agent.npz", typed="4\n0\nnine\n2\n6\n").output
    assert "O 1 2\n3 X 5\n6 7 8\nYour move (1, 2, 3, 5, 6, 7, 8)" in won
    assert "'0' is not a legal move" in won
    assert won.endswith("You win.\n")
    assert play("agent.npz", "--player", "player_2", typed="8\n7\n").output.endswith("You lose.\n")
    assert play("agent.npz", typed="").output.endswith("You left the game.\n")
    assert play("agent.npz", "--player", "player_3", typed="").exit_code == 2


def test_a_users_game_goes_by_the_name_of_its_class(monkeypatch):
    Path("my_game.py").write_text((ROOT / "benchmarks/games_rules.py").read_text())
    monkeypatch.delitem(sys.modules, "my_game", raising=False)
    MonteCarloAgent("my_game:Pig:goal=5", seed=0).save("agent.npz")
    assert "--env" in play("agent.npz", typed="").output
    assert play("agent.npz", "--env", "my_game:Pig", typed="1\n" * 99).output.endswith("You win.\n")


def test_an_illegal_move_is_not_blamed_on_the_rewards():
    with pytest.raises(InputError, match=r"illegal move \d.*masks=False"):
        MonteCarloAgent("tictactoe_v3", masks=False, seed=0, engine="python").train(20)
