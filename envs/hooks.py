"""The names of the built-in environments."""

from ..core import hookimpl
from .control.acrobot import Acrobot
from .control.cartpole import CartPole
from .control.mountain_car import MountainCar
from .control.pendulum import Pendulum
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
