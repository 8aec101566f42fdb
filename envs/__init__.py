"""The Gymnasium adapter, finite MDPs, and native twins of Gymnasium's classics."""

from .acrobot import Acrobot
from .blackjack import Blackjack
from .cartpole import CartPole
from .finite import FiniteMDP
from .gridworld import GridWorld
from .gym import GymEnv
from .making import make_env
from .matrix import MatrixMDP
from .mountain_car import MountainCar
from .toy_text import CliffWalking, FrozenLake, Taxi

__all__ = [
    "Acrobot",
    "Blackjack",
    "CartPole",
    "CliffWalking",
    "FiniteMDP",
    "FrozenLake",
    "GridWorld",
    "GymEnv",
    "MatrixMDP",
    "MountainCar",
    "Taxi",
    "make_env",
]
