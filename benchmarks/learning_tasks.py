"""The tasks of the learning benchmark that have no id. Each is a function of the seed."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, MultiDiscrete
from gymnasium.wrappers import TransformObservation

SIDE = 21
MOVES = np.array([(-1, 0), (0, -1), (1, 0), (0, 1)])


def carve(seed):
    """A perfect maze, by depth-first search, and the steps from its corner to the opposite one."""
    rng, grid = np.random.default_rng(seed), np.full((SIDE, SIDE), "#")
    grid[1, 1], path, steps = "S", [np.array([1, 1])], 0
    while path:
        rooms = [room for room in path[-1] + 2 * MOVES if 0 < room.min() <= room.max() < SIDE]
        if not (fresh := [room for room in rooms if grid[tuple(room)] == "#"]):
            path.pop()
            continue
        room = fresh[rng.integers(len(fresh))]
        grid[tuple((path[-1] + room) // 2)] = grid[tuple(room)] = "."
        if room.min() == SIDE - 2:
            grid[tuple(room)], steps = "G", 2 * len(path)
        path.append(room)
    return ["".join(row) for row in grid], steps


def maze(seed):
    return {"name": "gridworld", "map": carve(seed)[0], "goal_reward": -1.0, "max_steps": 1000}


def shortest_walk(seed):
    return carve(seed)[1]


def lake(seed):
    rows = ["FFHFFFS", "FHFFHFF", "GFFHFFS"]
    return gymnasium.make(
        "FrozenLake-v1", desc=rows, success_rate=0.8, reward_schedule=(20, -10, -1)
    )


def firm_lake(seed):
    return gymnasium.make("FrozenLake8x8-v1", is_slippery=False)


def rainy_taxi(seed):
    return gymnasium.make("Taxi-v4", is_rainy=True)


def slippery_cliff(seed):
    return gymnasium.make("CliffWalking-v1", is_slippery=True, max_episode_steps=500)


def minigrid(name):
    from minigrid.wrappers import ImgObsWrapper

    return ImgObsWrapper(gymnasium.make(f"MiniGrid-{name}-v0"))


def empty_room(seed):
    return minigrid("Empty-5x5")


def door_and_key(seed):
    return minigrid("DoorKey-5x5")


class Disguised(gymnasium.ObservationWrapper):
    """Adds two axes of noise, then shuffles the axes and gives each a unit and an origin."""

    def __init__(self, env, seed):
        super().__init__(env)
        rng, axes = np.random.default_rng(seed), env.observation_space.shape[0] + 2
        self.order, self.units = rng.permutation(axes), 10 ** rng.uniform(-3, 3, axes)
        self.origins = rng.normal(size=axes)
        self.observation_space = Box(-np.inf, np.inf, (axes,), np.float64)

    def observation(self, observation):
        row = np.concatenate([observation, self.np_random.normal(size=2)])
        return (row[self.order] + self.origins) * self.units


def disguised_car(seed):
    return Disguised(gymnasium.make("MountainCar-v0"), seed)


def disguised_pole(seed):
    return Disguised(gymnasium.make("CartPole-v1"), seed)


def binned_pole(seed):
    reach = np.array([2.4, 2.0, 0.21, 1.5])

    def bins(observation):
        return np.clip((observation / reach + 1) * 4, 0, 7).astype(np.int64)

    return TransformObservation(gymnasium.make("CartPole-v1"), bins, MultiDiscrete([8] * 4))
