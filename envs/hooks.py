"""The names of the built-in environments."""

from ..core import hookimpl
from .classic.acrobot import Acrobot
from .classic.cartpole import CartPole
from .classic.mountain_car import MountainCar
from .classic.pendulum import Pendulum
from .finite.access_control import AccessControl
from .finite.blackjack import Blackjack
from .finite.gambler import GamblersProblem
from .finite.gridworld import GridWorld
from .finite.lost_sales import LostSales
from .finite.matrix import MatrixMDP
from .finite.racetrack import Racetrack
from .finite.toy_text import CliffWalking, FrozenLake, Taxi
from .finite.windy_gridworld import WindyGridWorld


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
        "windy-gridworld": WindyGridWorld,
        "gamblers-problem": GamblersProblem,
        "access-control": AccessControl,
        "lost-sales": LostSales,
    }
