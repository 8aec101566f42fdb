"""Arrays that later releases would ask about. It needs montecontrol 0.1.0, and is never rerun."""

import json
from pathlib import Path

import numpy as np

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run, solve
from montecontrol.envs import MatrixMDP

CHAIN = np.stack([np.eye(4), np.eye(4)[[1, 2, 3, 3]]], axis=1)
SQUARE = [[[0, 1], [1, 0]], [[1, 0], [0, 1]]], "action,state,next", [[0, 1], [5, 0]]
envs = {
    "square": MatrixMDP(*SQUARE),
    "paying": MatrixMDP(CHAIN, "state,action,next", [0, 0, 0, 1]),
    "listed": MatrixMDP(CHAIN, "state,action,next", [0, 0, 0, 1], terminal=[0, 0, 0, 1]),
}
for name, env in envs.items():
    MonteCarloAgent(env, seed=0).save(f"{name}.npz")
values = {name: solve(env, 0.9).action_values.tolist() for name, env in envs.items()}
Path("values.json").write_text(json.dumps(values))
square = dict(zip(("transitions", "axes", "rewards"), SQUARE, strict=True))
Run.start("run", Experiment(env={"name": "matrix", **square}, episodes=3, max_steps=9)).finish()
for name in (".lock", "curve.png"):
    Path("run", name).unlink(missing_ok=True)
