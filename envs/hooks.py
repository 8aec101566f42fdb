"""The names of the built-in environments."""

from ..core import hookimpl
from .acrobot import Acrobot
from .blackjack import Blackjack
from .cartpole import CartPole
from .gridworld import GridWorld
from .matrix import MatrixMDP
from .mountain_car import MountainCar
from .toy_text import CliffWalking, FrozenLake, Taxi


@hookimpl
def register_environments() -> dict[str, type]:
    return {
        "cartpole": CartPole,
        "mountain-car": MountainCar,
        "acrobot": Acrobot,
        "gridworld": GridWorld,
        "matrix": MatrixMDP,
        "blackjack": Blackjack,
        "frozen-lake": FrozenLake,
        "taxi": Taxi,
        "cliff-walking": CliffWalking,
    }
