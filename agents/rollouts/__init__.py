"""Plays a policy that is not learning, and calls a user's function as such a policy."""

from .policies import Chooser, FunctionPolicy, PolicyError, at_random
from .rollout import Outcome, Rollout, Step

__all__ = ["Chooser", "FunctionPolicy", "Outcome", "PolicyError", "Rollout", "Step", "at_random"]
