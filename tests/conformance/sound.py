"""Right methods from the literature, written as a user would write them from the contracts."""

import attrs
import numpy as np

from montecontrol.plugins import epsilon_greedy


@attrs.define
class NStep:
    """n-step Sarsa (Sutton & Barto, section 7.2), with plain means or a constant step."""

    n: int = 3
    alpha: float = 0.0

    converges_to = "policy"
    several_cells = True

    def discount(self, episode, steps):
        return episode.gamma**steps

    def rest(self, table, episode, t):
        return table.read(episode.places[t], episode.actions[t]) if t < len(episode.actions) else 0

    def update(self, table, episode):
        for t in range(len(episode.actions)):
            rewards = episode.rewards[t : t + self.n]
            g = episode.gamma ** np.arange(len(rewards)) @ rewards
            g += self.discount(episode, len(rewards)) * self.rest(table, episode, t + len(rewards))
            table.write(episode.places[t], episode.actions[t], g, least=self.alpha)


@attrs.define
class Peng:
    """Q(lambda) with no cut (Peng & Williams, 1996)."""

    lam: float = 0.7

    converges_to = "optimum"
    several_cells = True

    def best(self, table, cells, mask):
        return table.read(cells, table.best(cells, mask, False))

    def update(self, table, episode):
        g, last = 0.0, len(episode.actions) - 1
        for t in range(last, -1, -1):
            if t < last or episode.bootstraps:
                best = self.best(table, episode.places[t + 1], episode.masks[t + 1])
                g = best + (self.lam * (g - best) if t < last else 0)
            g = episode.raw_rewards[t] + episode.gamma * g
            table.write(episode.places[t], episode.actions[t], g, power=0.8)


@attrs.define(slots=False)
class Cvar:
    """The mean of the worst `share` of the returns, from a histogram of them."""

    share: float = 0.25

    def setup(self, task):
        self.histogram = task.column("histogram", 401, on_split="scale")

    def update(self, table, episode):
        g, grid = 0.0, np.linspace(-10, 10, 401)
        for t in reversed(range(len(episode.actions))):
            g = episode.rewards[t] + episode.gamma * g
            if episode.first_pair[t]:
                pair = episode.cells[t], episode.actions[t]
                self.histogram[pair][abs(grid - g).argmin()] += 1
                table.counts[pair] += 1
                tail = np.minimum(self.histogram[pair].cumsum() / table.counts[pair], self.share)
                table.values[pair] = np.diff(tail, prepend=0) @ grid / self.share

    def converges_to(self, problem):
        def cvar(returns):
            return np.sort(returns)[: int(self.share * len(returns))].mean()

        states, actions = problem.policy.shape
        return [[cvar(problem.returns(s, a, 8000)) for a in range(actions)] for s in range(states)]


class DynaQ:
    """Tabular Dyna-Q (Sutton & Barto, section 8.2), whose model is each pair's last outcome."""

    update_every = 1
    converges_to = "deterministic-optimum"

    def __init__(self, alpha: float = 0.1, planning_steps: int = 3):
        self.alpha, self.planning_steps, self.model = alpha, planning_steps, {}

    def update(self, table, episode):
        pair = int(episode.cells[0]), int(episode.actions[0])
        self.model[pair] = self.outcome(episode)
        self.back_up(table, episode, pair)
        for _ in range(self.planning_steps):
            self.back_up(table, episode, list(self.model)[self.draw(episode, len(self.model))])

    def outcome(self, episode):
        after = int(episode.places[1, 0]) if episode.bootstraps else None
        return float(episode.raw_rewards[0]), after, episode.masks[1].copy()

    def draw(self, episode, count):
        return episode.rng.integers(count)

    def td_target(self, table, episode, reward, after, mask):
        return reward if after is None else reward + episode.gamma * table.values[after, mask].max()

    def back_up(self, table, episode, pair):
        target = self.td_target(table, episode, *self.model[pair])
        table.move(np.array(pair[:1]), pair[1], target, self.alpha)


class SampledDynaQ(DynaQ):
    """Dyna-Q for stochastic environments: its model is every step that it has seen."""

    converges_to = "optimum"

    def setup(self, task):
        self.steps = []

    def update(self, table, episode):
        self.steps.append((int(episode.cells[0]), int(episode.actions[0]), self.outcome(episode)))
        for i in (-1, *episode.rng.integers(len(self.steps), size=self.planning_steps)):
            cell, action, outcome = self.steps[i]
            target = self.td_target(table, episode, *outcome)
            table.move(np.array([cell]), action, target, self.alpha)


class DoubleQ:
    """Double Q-learning (section 6.7). The table shows the mean of the two estimates."""

    update_every = 1
    converges_to = "optimum"

    def __init__(self, alpha: float = 0.1):
        self.alpha = alpha

    def setup(self, task):
        self.q = task.column("double q", 2)

    def update(self, table, episode):
        cell, action, i = episode.cells[0], episode.actions[0], episode.rng.integers(2)
        target = episode.raw_rewards[0]
        if episode.bootstraps:
            after = self.q[episode.places[1, 0], episode.masks[1]]
            target += episode.gamma * after[self.choose(after[:, i]), 1 - i]
        self.q[cell, action, i] += self.alpha * (target - self.q[cell, action, i])
        self.publish(table, cell, action)

    def choose(self, values):
        return values.argmax()

    def publish(self, table, cell, action):
        table.assign(cell, action, self.q[cell, action].mean(), table.counts[cell, action] + 1)


class Batched:
    """Every-visit means, worked out from the episodes of each batch of 50 steps."""

    def setup(self, task):
        self.waiting = []

    def update(self, table, episode):
        steps = (episode.cells, episode.actions, episode.rewards, episode.discounts)
        self.waiting.append(np.transpose(steps).tolist())

    def learn_batch(self, batch):
        self.empty_into(batch.edit())
        return batch.steps + 50

    def empty_into(self, table):
        while self.waiting:
            g = 0.0
            for cell, action, reward, discount in reversed(self.waiting.pop()):
                table.add(int(cell), int(action), g := reward + discount * g)


class GradientMonteCarlo:
    """The book's box in section 9.3, for action values."""

    takes_features, converges_to = True, "policy"

    def update(self, table, episode):
        g = 0.0
        for t in reversed(range(len(episode.actions))):
            g = episode.rewards[t] + episode.gamma * g
            self.descend(table, episode.observations[t], episode.actions[t], g)

    def descend(self, table, observation, action, g):
        table.move_at(observation, action, g, 0.07)


class Cosines:
    """The Fourier basis of order 3 on one bounded axis, with the highest frequency first."""

    cells, frequencies = 4, np.array([3, 2, 1, 0])

    def setup(self, task):
        self.low, self.high = task.axes.low[0], task.axes.high[0]
        if len(task.axes) > 1 or not np.isfinite(self.high - self.low):
            raise ValueError("It needs one axis, with bounds.")

    def share(self, observation):
        return np.clip((observation[0] - self.low) / (self.high - self.low), 0, 1)

    def features(self, observation, out):
        out[:] = np.cos(np.pi * self.frequencies * self.share(observation))


ESTIMATORS = [
    GradientMonteCarlo(),
    NStep(3, alpha=0.05),
    Peng(),
    Cvar(),
    DynaQ(),
    SampledDynaQ(alpha=0.04, planning_steps=1),
    DoubleQ(),
]


class Tenths:
    """For one axis from 0 to 1, which it takes for granted."""

    cells = 10

    def cell(self, observation):
        return int(10 * np.clip(observation[0], 0, 0.95))


class Worst:
    """First-visit means, with the worst return of each pair beside them."""

    def setup(self, task):
        self.worst = task.column("worst", initial=np.inf)

    def update(self, table, episode):
        g = 0.0
        for t in reversed(range(len(episode.actions))):
            g = episode.rewards[t] + episode.gamma * g
            if episode.first_pair[t]:
                pair = episode.cells[t], episode.actions[t]
                table.add(*pair, g)
                self.worst[pair] = min(self.worst[pair], g)


class ReadsTheWorst:
    def setup(self, task):
        self.worst = task.columns["worst"]

    def probabilities(self, choice, out):
        epsilon_greedy(self.worst[choice.cell], choice.mask, 0.1, out)


class Both(Worst):
    probabilities = ReadsTheWorst.probabilities
