import attrs
import numpy as np
from gymnasium import spaces

from montecontrol.core import Model, compilable


@compilable
@attrs.define
class Gambler:
    """Stake on coin flips until ruin or the `goal`, which pays 1 (Sutton & Barto, example 4.3).

    The observation is the capital. Action a stakes a + 1.
    """

    goal: int = 20
    heads: float = 0.4

    @property
    def observation_space(self):
        return spaces.Discrete(self.goal + 1)

    @property
    def action_space(self):
        return spaces.Discrete(self.goal // 2)

    def reset(self, observation, rng):
        observation[0] = rng.integers(1, self.goal)

    def legal_actions(self, observation, mask):
        mask[self.largest_stake(int(observation[0])) :] = False

    def step(self, action, observation, rng):
        observation[0] += action + 1 if rng.random() < self.heads else -action - 1
        won = observation[0] == self.goal
        return 1.0 if won else 0.0, won or observation[0] == 0, False

    def largest_stake(self, capital):
        return min(capital, self.goal - capital)

    def model(self):
        """With this, summaries give exact returns."""
        capitals, stakes = np.arange(self.goal + 1), np.arange(1, self.goal // 2 + 1)
        legal = np.array([stakes <= self.largest_stake(capital) for capital in capitals])
        table = [
            [self.outcomes(capital, stake) for stake in stakes * allowed]
            for capital, allowed in zip(capitals, legal, strict=True)
        ]
        return Model.from_table(table, legal[:, 0] / (self.goal - 1), legal=legal)

    def outcomes(self, capital, stake):
        flips = (self.heads, capital + stake), (1 - self.heads, capital - stake)
        return [(p, c, stake > 0 and c == self.goal, c in (0, self.goal)) for p, c in flips]
