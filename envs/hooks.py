"""The names of the built-in environments."""

from ..core import hookimpl
from .classic.acrobot import Acrobot
from .classic.cartpole import CartPole
from .classic.mountain_car import MountainCar
from .classic.pendulum import Pendulum
from .finite.blackjack import Blackjack
from .finite.gridworld import GridWorld
from .finite.matrix import MatrixMDP
from .finite.racetrack import Racetrack
from .finite.toy_text import CliffWalking, FrozenLake, Taxi


@hookimpl
def register_environments() -> dict[str, type]:
    return {
        "cartpole": CartPole,
        "mountain-car": MountainCar,
        "acrobot": Acrobot,
        "pendulum": Pendulum,
        "gridworld": GridWorld,
        "matrix": MatrixMDP,
        "racetrack": Racetrack,
        "blackjack": Blackjack,
        "frozen-lake": FrozenLake,
        "taxi": Taxi,
        "cliff-walking": CliffWalking,
    }
