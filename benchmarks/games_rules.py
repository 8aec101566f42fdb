"""Three small AEC games, and their exact solutions, which use nothing of montecontrol's."""

import functools
from typing import ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


class TurnGame(AECEnv):
    """A subclass has `start()` and `move(action)`, which sets `turn` or calls `finish`."""

    metadata: ClassVar = {}
    possible_agents = ("first", "second")

    def observation_space(self, agent):
        return self.observations

    def action_space(self, agent):
        return self.actions

    def reset(self, seed=None, options=None):
        self.seed, self.turn, self.agents = seed, 0, list(self.possible_agents)
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos, self.agent_selection = {agent: {} for agent in self.agents}, self.agents[0]
        self.start()

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        self.move(action)
        self.agent_selection = self.agents[self.turn]

    def finish(self, reward):
        """End the game, with this reward for the player whose turn it is."""
        self.rewards = {self.agents[self.turn]: reward, self.agents[1 - self.turn]: -reward}
        self.terminations = dict.fromkeys(self.agents, True)
        self._accumulate_rewards()


class TicTacToe(TurnGame):
    """Both players see the same board, 1 for the first's marks and 2 for the second's."""

    observations, actions = spaces.MultiDiscrete([3] * 9), spaces.Discrete(9)

    def start(self):
        self.board, self.free = [0] * 9, np.ones(9, np.int8)
        self.infos = {agent: {"action_mask": self.free} for agent in self.agents}

    def observe(self, agent):
        return np.array(self.board)

    def move(self, square):
        self.board[square], self.free[square] = self.turn + 1, False
        if (won := has_line(tuple(self.board))) or 0 not in self.board:
            self.finish(int(won))
        self.turn = 1 - self.turn


class Nim(TurnGame):
    """Action 5 * heap + n takes n + 1 from a heap. Whoever takes the last wins."""

    observations = spaces.Dict(
        observation=spaces.MultiDiscrete([4, 5, 6]), action_mask=spaces.MultiBinary(15)
    )
    actions = spaces.Discrete(15)

    def start(self):
        self.heaps = np.array([3, 4, 5])

    def observe(self, agent):
        mask = (np.arange(5) < self.heaps[:, None]).ravel().astype(np.int8)
        return {"observation": self.heaps.copy(), "action_mask": mask}

    def move(self, action):
        self.heaps[action // 5] -= action % 5 + 1
        if not self.heaps.any():
            self.finish(1)
        self.turn = 1 - self.turn


class Pig(TurnGame):
    """Roll (1) to add to the turn's total, which a one wipes out, or hold (0) to bank it."""

    actions = spaces.Discrete(2)

    def __init__(self, goal=20):
        self.goal, self.observations = goal, spaces.MultiDiscrete([goal] * 3)

    def start(self):
        self.scores, self.total, self.rng = [0, 0], 0, np.random.default_rng(self.seed)

    def observe(self, agent):
        seat = self.possible_agents.index(agent)
        return np.array([self.scores[seat], self.scores[1 - seat], self.total])

    def move(self, roll):
        die = 1 + int(6 * self.rng.random()) if roll else 0
        if die <= 1:
            self.scores[self.turn] += 0 if roll else self.total
            self.total, self.turn = 0, 1 - self.turn
        elif self.scores[self.turn] + self.total + die >= self.goal:
            self.finish(1)
        else:
            self.total += die


@functools.cache
def has_line(board):
    return any(board[a] == board[b] == board[c] != 0 for a, b, c in LINES)


def tic_tac_toe_outcomes(policy, seat):
    """For `policy(board)` in a seat: its result against the best reply, by minimax, and its chance
    of losing to a random player."""

    @functools.cache
    def outcome(board, turn):
        if has_line(board):
            return (-1, 1.0) if turn == seat else (1, 0.0)
        if not (free := [square for square in range(9) if not board[square]]):
            return 0, 0.0
        moves = [policy(board)] if turn == seat else free
        assert set(moves) <= set(free)
        results, losses = zip(
            *(outcome((*board[:m], turn + 1, *board[m + 1 :]), 1 - turn) for m in moves),
            strict=True,
        )
        return min(results), sum(losses) / len(losses)

    return outcome((0,) * 9, 0)


def wins_nim(policy, heaps=(3, 4, 5)):
    """Whether `policy(heaps)`, moving first, wins against every line of play."""

    def after(heaps, action):
        return tuple(n - (action % 5 + 1) * (i == action // 5) for i, n in enumerate(heaps))

    @functools.cache
    def wins(heaps):
        if not any(heaps):
            return False
        left = after(heaps, policy(heaps))
        return all(wins(after(left, a)) for a in range(15) if a % 5 < left[a // 5])

    return wins(heaps)


def pig_values(goal, first=None, second=None):
    """By value iteration, each seat's chance of winning when it is to move, as [seat, own score,
    other's score, turn total], and whether it rolls there. A seat with no policy plays its best."""
    own, other, total = np.indices((goal,) * 3)
    win, rolls = np.full((2, goal, goal, goal), 0.5), np.zeros((2, goal, goal, goal), bool)
    while True:
        before = win.copy()
        for seat, policy in enumerate((first, second)):
            hold = 1 - win[1 - seat, other, np.minimum(own + total, goal - 1), 0]
            roll = (1 - win[1 - seat, other, own, 0]) / 6
            for die in range(2, 7):
                going_on = win[seat, own, other, np.minimum(total + die, goal - 1)]
                roll = roll + np.where(own + total + die >= goal, 1, going_on) / 6
            rolls[seat] = roll >= hold if policy is None else policy
            win[seat] = np.where(rolls[seat], roll, hold)
        if abs(win - before).max() < 1e-10:
            return win, rolls
