"""Adapters for Gymnasium and PettingZoo, finite MDPs, and compilable ports of Gymnasium tasks."""

from ..core import Grid
from .adapter import Adapter
from .classic.acrobot import Acrobot
from .classic.cartpole import CartPole
from .classic.mountain_car import MountainCar
from .classic.pendulum import Pendulum
from .copying import CopyError, pack_env
from .finite.access_control import AccessControl
from .finite.blackjack import Blackjack
from .finite.gambler import GamblersProblem
from .finite.gridworld import GridWorld
from .finite.lost_sales import LostSales
from .finite.matrix import MatrixMDP
from .finite.racetrack import Racetrack
from .finite.sampled import FiniteMDP
from .finite.toy_text import CliffWalking, FrozenLake, Taxi
from .finite.windy_gridworld import WindyGridWorld
from .gymnasium.adapter import GymEnv
from .gymnasium.normalization import Normalization
from .gymnasium.wrappers import modules_named
from .making import EnvLike, make_env
from .pettingzoo import GameEnv

__all__ = [
    "AccessControl",
    "Acrobot",
    "Adapter",
    "Blackjack",
    "CartPole",
    "CliffWalking",
    "CopyError",
    "EnvLike",
    "FiniteMDP",
    "FrozenLake",
    "GamblersProblem",
    "GameEnv",
    "Grid",
    "GridWorld",
    "GymEnv",
    "LostSales",
    "MatrixMDP",
    "MountainCar",
    "Normalization",
    "Pendulum",
    "Racetrack",
    "Taxi",
    "WindyGridWorld",
    "make_env",
    "modules_named",
    "pack_env",
]
