"""Returns and first visits, as pure functions. Every estimator is built from these.

Index t is the step that took action A(t) in state S(t) and was then paid `rewards[t]`, the book's
R(t + 1). `discounts[t]` discounts all that follows that reward. Sections are those of Sutton &
Barto, Reinforcement Learning: An Introduction, second edition.
"""

from .spaces.arrays import Bools, Floats

__all__ = ["discounted_return", "is_first_visit", "lambda_return", "n_step_return"]


def discounted_return(reward: float, discount: float, next_return: float) -> float:
    """One step back from a later return, or from a value that stands for it (equation 3.9).

    G(t) = rewards[t] + discounts[t] G(t + 1)
    """
    return reward + discount * next_return


def n_step_return(rewards: Floats, discounts: Floats, t: int, n: int, value: float) -> float:
    """The n rewards from step t, then `value`, the estimate for step t + n (equation 7.1).

    G(t : t + n) = rewards[t] + discounts[t] G(t + 1 : t + n),    G(t + n : t + n) = value
    """
    g = value
    for k in range(t + n - 1, t - 1, -1):
        g = discounted_return(rewards[k], discounts[k], g)
    return g


def lambda_return(
    reward: float, discount: float, next_value: float, next_return: float, lam: float
) -> float:
    """One step back, blending the next state's value with its return (equation 12.18).

    G(t) = rewards[t] + discounts[t] ((1 - lam) V(t + 1) + lam G(t + 1))
    """
    bootstrapped = discounted_return(reward, discount, next_value)
    return (1 - lam) * bootstrapped + lam * discounted_return(reward, discount, next_return)


def is_first_visit(visited: Bools, cell: int, action: int) -> bool:
    """Whether this is the episode's first visit to a pair (section 5.1). It marks the pair.

    Args:
        visited: `[cell, action]`, true where an earlier step of the episode has been.
        cell: the cell of this step.
        action: the action of this step.
    """
    if visited[cell, action]:
        return False
    visited[cell, action] = True
    return True
