"""A user's environment to report on, and ways to read a report without a browser."""

import html
import json
import re

import gymnasium as gym
from gymnasium import spaces

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run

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


def agent_on(env, episodes, **more):
    agent = MonteCarloAgent(env, seed=0, engine="python", **more)
    agent.train(episodes)
    return agent


def run_in(folder, env, **changes):
    run = Run.start(folder, Experiment.find(env).changed({"seed": 0, "engine": "python"} | changes))
    run.finish()
    return run


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


class Page:
    def __init__(self, path):
        self.markup, _, rest = path.read_text("utf-8").partition('<script type="application/json"')
        self.data = json.loads(rest[rest.index(">") + 1 : rest.index("</script>")])
        self.headline = text_of(re.search("<h1>.*</h1>", self.markup)[0])
        self.text = text_of(self.markup.partition("<body>")[2])

    def steps(self, column):
        """A column of the episode's table; numbers where they are numbers."""
        names = ["t", "state", "action", "reward", "return", "visit", "counted", "before", "after"]
        rows = re.findall("<tr data-pair.*?</tr>", self.markup, re.S)
        cells = [re.findall("<td.*?</td>", row, re.S)[names.index(column)] for row in rows]
        texts = [text_of(cell).replace("\N{MINUS SIGN}", "-") for cell in cells]
        return [float(x.replace(",", "")) if re.fullmatch(r"[-\d.,e]+", x) else x for x in texts]
