"""Wrote the files beside it. It needs montecontrol at commit 47c777c, and is never rerun."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from shops import OBJECTS

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run, Study
from montecontrol.envs import MatrixMDP


def fading(improver, option, schedule):
    return {"name": improver, option: {"name": schedule, "start": 0.8, "end": 0.1}}


TREE, FOREST = "adaptive:cells=32,patience=2", "forest:trees=3,cells=48"
NORMALIZED = {"wrappers": ["NormalizeObservation"], "reset_options": {"low": 0.0, "high": 0.1}}
COOLING = fading("softmax", "temperature", "linear")
FADING = fading("optimistic", "epsilon", "exponential")
AGENTS = {
    "forest": ("cartpole", FOREST, "lambda-return", None, {}),
    "adaptive": ("CartPole-v1", TREE, None, None, {}),
    "lambda-discrete": ("cliff-walking", None, "lambda-return", None, {}),
    "n-step": ("pendulum", "tiles:tilings=2,bins=2", "n-step:steps=kesten", "thompson", {}),
    "five-levels": ("pendulum", "uniform:bins=2", "every-visit", "ucb", {"action_levels": 5}),
    "seen": ("blackjack", "seen:cells=128", None, None, {}),
    "discounting-aware": ("gridworld", None, "discounting-aware", None, {}),
    "weighted": ("acrobot", "quantile:bins=2", "weighted", COOLING, {}),
    "ordinary": ("FrozenLake-v1", None, "ordinary", None, {"truncation": "discard"}),
    "per-decision": ("gridworld", None, "per-decision", "fixed", {"exploring_starts": "state"}),
    "opening": ("gridworld", None, None, "episodic-epsilon", {"opening": [3, 1]}),
    "matrix": ({"name": "matrix", **MatrixMDP.example}, None, None, "greedy", {"untried": "zero"}),
    "mountain-car": ("mountain-car", "uniform:bins=3", None, FADING, {}),
    "random-lake": ({"name": "FrozenLake-v1", "map_name": None}, None, None, None, {}),
    "normalized-id": ("CartPole-v1", TREE, None, None, NORMALIZED),
}
AGENTS |= {
    name: (make(), TREE if name == "normalized-object" else None, None, None, {})
    for name, make in OBJECTS.items()
}
expected = {}


def expect(name, agent):
    rows, legal = agent.task.sample(20), np.ones(agent.task.actions, bool)
    found = {key: getattr(agent.table, key) for key in ("values", "counts", "weights", "visits")}
    found |= {k: getattr(agent.history, k) for k in ("returns", "lengths", "truncated", "epsilon")}
    found |= {"variances": agent.table.variances, "rows": rows}
    found |= {f"column {key}": array for key, array in agent.task.columns.items()}
    found["greedy"] = [agent.greedy_at(row, legal) for row in rows]
    found["levels"] = [agent.actions.row(number) for number in range(agent.task.actions)]
    found = {key: np.array(value) for key, value in found.items()}
    if agent.env is not None:
        found["evaluation"] = agent.evaluate(5).returns
        found["next_return"] = agent.train(1).returns[0]
    expected.update({f"{name}/{key}": np.array(value) for key, value in found.items()})


def keep(name, agent):
    agent.save(f"{name}.npz")
    expect(name, agent)


for name, (*parts, settings) in AGENTS.items():
    agent = MonteCarloAgent(*parts, **settings, max_steps=30, seed=1, engine="python")
    agent.train(40)
    keep(name, agent)

old = MonteCarloAgent.load("forest.npz")
agent = MonteCarloAgent("cartpole", start_from=old, max_steps=30, seed=2, engine="python")
agent.train(40)
keep("start-from", agent)

env = gymnasium.make("Pendulum-v1", max_episode_steps=10)
space = Dict(angle=Box(-1, 1, (2,)), speed=Box(-8, 8, (1,)), side=Discrete(2, start=1))
sample = [space.sample() for _ in range(20)]
agent = MonteCarloAgent.for_spaces(
    env.observation_space, env.action_space, discretizer=TREE, seed=1, engine="python",
    sample=[env.reset(seed=seed)[0] for seed in range(20)],
)  # fmt: skip
player = MonteCarloAgent(env, TREE, seed=1, engine="python")
agent.learn([player.play() for _ in range(40)])
keep("for-spaces", agent)
agent = MonteCarloAgent.for_spaces(space, Discrete(2), discretizer=TREE, sample=sample, seed=1)
keep("nested-spaces", agent)

Path("maze.txt").write_text("S..#\n.X..\n...G\n")
maze = {"name": "gridworld", "map": "maze.txt", "slip": 0.1}
run = Run.start("run", Experiment(env=maze, episodes=40, max_steps=30, seed=1))
run.finish()
expect("run", run.agent)
Path("maze.txt").unlink()
slippery = Experiment(env="gridworld:slip=0.1", episodes=40, max_steps=30)
Study(slippery, grid={"gamma": [0.5, 0.99]}, seeds=2).run("study", 1)
for lock in Path().glob("*/.lock"):
    lock.unlink()
shutil.rmtree("__pycache__", ignore_errors=True)
np.savez_compressed("expected.npz", **expected)
