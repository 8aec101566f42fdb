"""A user's environment to report on, and ways to read a report without a browser."""

import html
import json
import re

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from typer.testing import CliRunner

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run, StudyResults
from montecontrol.analysis.studies.jobs import RunResult
from montecontrol.cli import app

AWKWARD = ["</script><!--", "<b>bold</b> &amp; %{x}", "=1+1"]


class Shop(gym.Env):
    """Order 0, 1 or 2 each day, for three weeks of two days."""

    observation_space = spaces.Dict(stock=spaces.Discrete(5), day=spaces.Discrete(2))
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = self.days = 0
        return {"stock": 0, "day": 0}, {}

    def step(self, action):
        stock = min(4, self.stock + action)
        sold = min(stock, int(self.np_random.integers(3)))
        self.stock, self.days = stock - sold, self.days + 1
        observation = {"stock": self.stock, "day": self.days % 2}
        return observation, 3.0 * sold - action, self.days == 6, False, {}


class Sticks(AECEnv):
    """Two players take one or two of seven sticks in turn. Whoever takes the last wins."""

    metadata, possible_agents = {}, ["ann", "bob"]

    def observation_space(self, agent):
        return spaces.Discrete(8)

    def action_space(self, agent):
        return spaces.Discrete(2, start=1)

    def observe(self, agent):
        return self.sticks

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.sticks = ["ann", "bob"], "ann", 7
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, False) for _ in range(4)
        )
        self.infos = {"ann": {}, "bob": {}}

    def step(self, take):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(take)
        self.sticks = max(0, self.sticks - take)
        self.agent_selection = other = "bob" if mover == "ann" else "ann"
        if not self.sticks:
            self.rewards, self.terminations = {mover: 1, other: -1}, {mover: True, other: True}
            self._accumulate_rewards()
        return None


class DrawnSticks(Sticks):
    metadata = {"render_modes": ["ansi"]}  # noqa: RUF012

    def render(self):
        return "<" + "|" * self.sticks + ">"


class Drop(Sticks):
    """Pieces fall down one of three columns of two. Whoever fills a column first wins.

    The board shows ann's pieces as -1 and bob's as 1, whoever is to move.
    """

    def observation_space(self, agent):
        return spaces.Box(-1, 1, (2, 3), np.int8)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self, agent):
        return self.board.copy()

    def reset(self, seed=None, options=None):
        super().reset()
        self.board = np.zeros((2, 3), np.int8)

    def step(self, column):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(column)
        row = int(self.board[1, column] == 0)
        self.board[row, column] = -1 if self.agent_selection == "ann" else 1
        return super().step(0 if row else self.sticks)


def command(*arguments, status=0):
    """Runs `montecontrol ARGUMENTS...` in this process."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def agent_on(env, episodes, **more):
    agent = MonteCarloAgent(env, seed=0, engine="python", **more)
    agent.train(episodes)
    return agent


def run_in(folder, env, **changes):
    run = Run.start(folder, Experiment.find(env).changed({"seed": 0, "engine": "python"} | changes))
    run.finish()
    return run


def study_of(**scores):
    runs = [RunResult(k, seed, float(x)) for k in scores for seed, x in enumerate(scores[k])]
    columns = {name: {"method": name, "environment": "gridworld"} for name in scores}
    experiments = dict.fromkeys(scores, Experiment.find("gridworld"))
    return StudyResults(runs, dict.fromkeys(scores), experiments, columns)


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace(",", ""))


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


class Page:
    def __init__(self, path):
        self.markup, _, rest = path.read_text("utf-8").partition('<script type="application/json"')
        self.data = json.loads(rest[rest.index(">") + 1 : rest.index("</script>")])
        self.headline = text_of(re.search("<h1>.*</h1>", self.markup)[0])
        self.text = text_of(self.markup.partition("<body>")[2])

    def rows(self, table):
        """The cells of the lesson's "steps" or "updates", as text."""
        markup = re.search(f'<table id="{table}">.*?</table>', self.markup, re.S)[0]
        rows = re.findall("<tr data-pair.*?</tr>", markup, re.S)
        return [list(map(text_of, re.findall("<td.*?</td>", row, re.S))) for row in rows]

    def updates(self):
        """For each, its steps and then the numbers of its sum."""
        return [
            (steps, *map(number, re.findall(r"\N{MINUS SIGN}?\d[\d.,]*(?:e.\d+)?", text)))
            for steps, text in self.rows("updates")
        ]
