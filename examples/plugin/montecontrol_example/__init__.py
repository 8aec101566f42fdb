from montecontrol.core import hookimpl

from .gambler import Gambler
from .hashed import Hashed
from .polynomial import Polynomial
from .ranked import Ranked


@hookimpl
def register_environments():
    return {"gambler": Gambler}


@hookimpl
def register_discretizers():
    return {"hashed": Hashed}


@hookimpl
def register_estimators():
    return {"polynomial": Polynomial}


@hookimpl
def register_improvers():
    return {"ranked": Ranked}
