"""Wrote the files beside it. It needs montecontrol at commit d0f4a87, and is never rerun."""

import shutil
from pathlib import Path

import numpy as np
from tasks import OBJECTS, Tank, lean, top_up

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run, Study
from montecontrol.rules import find_rule, fit_rule

FOREST, ENDLESS = "forest:trees=3,cells=48", {"continuing": True}
SHORT, TOP_UP = {"max_steps": 30}, {"start_from": top_up}
AGENTS = {
    "auto-labels-unreviewed": ("FrozenLake-v1", None, "auto", SHORT, {"episodes": 3}),
    "auto-labels": ("Taxi-v4", None, "auto", SHORT, {"episodes": 20}),
    "auto-numbers-unreviewed": ("cartpole", None, "auto", SHORT, {"episodes": 2}),
    "auto-numbers": ("cartpole", None, "auto", SHORT, {"episodes": 20}),
    "auto-changed": (None, None, "auto", {}, {"episodes": 20}),
    "auto-hidden": ("FrozenLake-v1", None, "auto:hidden_state=true", SHORT, {"episodes": 20}),
    "planning": ("gridworld:slip=0.1", None, "planning", SHORT, {"episodes": 20}),
    "planning-masked": ("taxi", None, "planning", SHORT, {"episodes": 10}),
    "lambda-return": ("cartpole", FOREST, "lambda-return", SHORT, {"episodes": 30}),
    "lambda-discrete": ("cliff-walking", None, "lambda-return", SHORT, {"episodes": 20}),
    "n-step": ("gridworld", None, "n-step:n=3", SHORT, {"episodes": 20}),
    "sarsa": ("cliff-walking", None, "sarsa", SHORT, {"episodes": 20}),
    "expected-sarsa": ("cliff-walking", None, "expected-sarsa", SHORT, {"episodes": 20}),
    "q-learning": ("gridworld", None, "q-learning", SHORT | {"untried": "zero"}, {"episodes": 20}),
    "seen": ("blackjack", "seen:cells=256", None, {}, {"episodes": 40}),
    "from-function": ("FrozenLake-v1", None, None, TOP_UP, {"episodes": 30}),
    "from-function-on-numbers": ("cartpole", None, None, {"start_from": lean}, {"episodes": 5}),
    "from-function-auto": ("FrozenLake-v1", None, "auto", TOP_UP, {"episodes": 30}),
    "game": (None, None, None, {}, {"episodes": 40}),
    "game-auto": (None, None, "auto", {}, {"episodes": 40}),
    "never-ending": (None, None, None, ENDLESS, {"episodes": 2}),
    "never-ending-auto": (None, None, "auto", ENDLESS, {"steps": 600}),
    "never-ending-mid-period": (None, None, None, ENDLESS, {"steps": 1234}),
    "never-ending-from-function": (None, None, None, ENDLESS | TOP_UP, {"steps": 700}),
}
expected = {}


def expect(name, agent):
    rows, legal = agent.task.sample(20), np.ones(agent.task.actions, bool)
    found = {key: getattr(agent.table, key) for key in ("values", "counts", "weights", "visits")}
    found |= {k: getattr(agent.history, k) for k in ("returns", "lengths", "truncated", "epsilon")}
    found |= {"variances": agent.table.variances, "rows": rows, "steps": agent.steps}
    found |= {f"column {key}": array for key, array in agent.task.columns.items()}
    found["greedy"] = [agent.greedy_at(row, legal) for row in rows]
    found["levels"] = [agent.actions.row(number) for number in range(agent.task.actions)]
    found = {key: np.array(value) for key, value in found.items()}
    found["next_return"] = agent.train(1).returns[0]
    expected.update({f"{name}/{key}": np.array(value) for key, value in found.items()})


for name, (env, *parts, settings, length) in AGENTS.items():
    agent = MonteCarloAgent(env or OBJECTS[name](), *parts, **settings, seed=1, engine="python")
    agent.train(**length)
    agent.save(f"{name}.npz")
    expect(name, agent)

found = find_rule("cartpole", lean, leaves=2, steps=20_000, max_steps=50, seed=1)
fitted = fit_rule(Tank(), top_up, {"target": (0, 7)}, 20_000, continuing=True, max_steps=20)
for name, rule, observations in [
    ("found", found, np.random.default_rng(0).normal(0, 0.1, (20, 4))),
    ("fitted", fitted, np.arange(8)),
]:
    rule.save(f"{name}-rule.json")
    expected[f"{name}-rule/observations"] = observations
    expected[f"{name}-rule/actions"] = [rule(observation) for observation in observations]
    expected[f"{name}-rule/score"] = [rule.score.mean, rule.score.low, rule.score.high]

Path("maze.txt").write_text("S..#\n.X..\n...G\n")
maze = {"name": "gridworld", "map": "maze.txt", "slip": 0.1}
quick = {"episodes": 20, "max_steps": 30, "engine": "python"}
run = Run.start("run", Experiment(env=maze, estimator="planning", seed=1, **quick))
run.finish()
expect("run", run.agent)
Path("maze.txt").unlink()
slippery = Experiment(env="gridworld:slip=0.1", **quick)
Study(slippery, grid={"estimator": ["first-visit", "sarsa"]}, seeds=2).run("study", 1)
for lock in Path().glob("*/.lock"):
    lock.unlink()
shutil.rmtree("__pycache__", ignore_errors=True)
np.savez_compressed("expected.npz", **expected)
