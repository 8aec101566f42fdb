"""Wrote the files beside it. It needs montecontrol 0.1.0 (commit a75c92c), and is never rerun."""

import shutil
from pathlib import Path

import numpy as np

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run, Study
from montecontrol.envs import MatrixMDP


def fading(improver, option, schedule):
    return {"name": improver, option: {"name": schedule, "start": 0.8, "end": 0.1}}


TREE = "adaptive:cells=32,patience=2"
AGENTS = {
    "cartpole": ("cartpole", TREE, "every-entry:recency=3", "sticky", {}),
    "tree-weighted": ("CartPole-v1", TREE, "weighted", "epsilon-greedy:epsilon=0.3", {}),
    "mountain-car": ("mountain-car", "uniform", "first-visit:alpha=0.1", "ucb", {}),
    "acrobot": ("acrobot", "quantile:bins=2", "every-visit", "softmax", {}),
    "gridworld": ("gridworld", None, None, "episodic-epsilon", {"opening": [3, 1]}),
    "taxi": ("taxi", None, None, fading("softmax", "temperature", "linear"), {}),
    "blackjack": ("blackjack", None, "per-decision", "fixed", {"exploring_starts": "state"}),
    "frozen-lake": ("FrozenLake-v1", None, "ordinary", None, {"truncation": "discard"}),
    "cliff": ("cliff-walking", None, None, fading("optimistic", "epsilon", "exponential"), {}),
    "matrix": ({"name": "matrix", **MatrixMDP.example}, None, None, "greedy", {"untried": "zero"}),
    "gymnasium": ("FrozenLake-v1:is_slippery=false", None, None, None, {}),
}

expected = {}


def expect(name, agent):
    rows = agent.task.sample(40)
    actions = [agent.act(agent.task.axes.unflatten(row)) for row in rows]
    found = {key: getattr(agent.table, key) for key in ("values", "counts", "weights", "visits")}
    found |= {k: getattr(agent.history, k) for k in ("returns", "lengths", "truncated", "epsilon")}
    found |= {"rows": rows, "actions": actions}
    if agent.target is not None:
        found["state_values"] = agent.estimator.states.values[:, 0]
        found["sample_sizes"] = agent.estimator.pair_moments.effective_sample_size
    expected.update({f"{name}/{key}": np.array(value) for key, value in found.items()})


for name, (*parts, settings) in AGENTS.items():
    agent = MonteCarloAgent(*parts, **settings, max_steps=60, seed=1, engine="python")
    agent.train(60)
    agent.save(f"{name}.npz")
    expect(name, agent)

Path("maze.txt").write_text("S..#\n.X..\n...G\n")
maze = {"name": "gridworld", "map": "maze.txt", "slip": 0.1}
run = Run.start("run", Experiment(env=maze, episodes=60, seed=1))
run.finish()
expect("run", run.agent)
Study(Experiment(env=maze, episodes=60), grid={"gamma": [0.5, 0.99]}, seeds=2).run("study", 1)
Path("maze.txt").unlink()
for lock in Path().glob("*/.lock"):
    lock.unlink()
shutil.rmtree("__pycache__", ignore_errors=True)
np.savez_compressed("expected.npz", **expected)
