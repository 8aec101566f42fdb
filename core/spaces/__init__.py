"""Observations, actions and masks, as the flat arrays that components exchange."""

from .actions import Actions as Actions
from .arrays import Bools as Bools
from .arrays import Floats as Floats
from .arrays import Ints as Ints
from .axes import Axes as Axes
