"""Answers to a course's exercises: wrong ones, and right ones that are written in other ways.

Each is marked with the component that the exercise asks for, which is the model for `like=`.
"""

import math
from collections import defaultdict

import gymnasium
import numpy as np
from gymnasium import spaces
from sound import Cosines

WRONG, RIGHT = [], []


def marked(answers, like):
    def note(cls):
        answers.append((cls, like))
        return cls

    return note


def wrong(like):
    return marked(WRONG, like)


def right(like):
    return marked(RIGHT, like)


def backwards(episode):
    """Each step with its cell, action and return, from the last step to the first."""
    g = 0.0
    for t in reversed(range(len(episode.actions))):
        g = episode.rewards[t] + episode.gamma * g
        yield t, int(episode.cells[t]), int(episode.actions[t]), g


# Exercise 1: Monte Carlo prediction.


@right("first-visit")
class IncrementalMean:
    def update(self, table, episode):
        for t, s, a, g in backwards(episode):
            if episode.first_pair[t]:
                table.counts[s, a] += 1
                table.values[s, a] += (g - table.values[s, a]) / table.counts[s, a]


@right("first-visit")
class ListsOfReturns:
    def __init__(self):
        self.returns = {}

    def update(self, table, episode):
        pairs = list(zip(episode.cells.tolist(), episode.actions.tolist(), strict=True))
        for pair in set(pairs):
            rewards = episode.rewards[pairs.index(pair) :]
            g = sum(episode.gamma**k * float(reward) for k, reward in enumerate(rewards))
            self.returns.setdefault(pair, []).append(g)
            table.values[pair] = np.mean(self.returns[pair])
            table.counts[pair] = len(self.returns[pair])


@right("every-visit")
class SumsOverCounts:
    def setup(self, task):
        self.sums = np.zeros((task.cells, task.actions))

    def update(self, table, episode):
        for _, s, a, g in backwards(episode):
            self.sums[s, a] += g
            table.counts[s, a] += 1
            table.values[s, a] = self.sums[s, a] / table.counts[s, a]


@wrong("first-visit")
class FirstVisitOfTheState:
    def update(self, table, episode):
        for t, s, a, g in backwards(episode):
            if s not in episode.cells[:t]:
                table.write(episode.places[t], a, g)


@wrong("first-visit")
class DividesByTheStatesCount:
    def update(self, table, episode):
        for t, s, a, g in backwards(episode):
            if episode.first_pair[t]:
                table.counts[s, a] += 1
                table.values[s, a] += (g - table.values[s, a]) / table.counts[s].sum()


@wrong("first-visit")
class CountsEveryVisit:
    def update(self, table, episode):
        for _, s, a, g in backwards(episode):
            table.add(s, a, g)


@wrong("first-visit")
class SkipsTheRewardsOfRepeats:
    def update(self, table, episode):
        g = 0.0
        for t in reversed(range(len(episode.actions))):
            if episode.first_pair[t]:
                g = episode.rewards[t] + episode.gamma * g
                table.add(episode.cells[t], episode.actions[t], g)


@wrong("first-visit")
class NeverForgetsWhatItVisited:
    def __init__(self):
        self.visited = set()

    def update(self, table, episode):
        for t, s, a, g in backwards(episode):
            if episode.first_pair[t] and (s, a) not in self.visited:
                self.visited.add((s, a))
                table.add(s, a, g)


@wrong("first-visit")
class HalvesTheWayEachTime:
    def update(self, table, episode):
        for t, s, a, g in backwards(episode):
            if episode.first_pair[t]:
                table.values[s, a] = (table.values[s, a] + g) / 2 if table.counts[s, a] else g
                table.counts[s, a] += 1


@wrong("every-visit")
class SumsInWholeNumbers(SumsOverCounts):
    def setup(self, task):
        self.sums = np.zeros((task.cells, task.actions), int)


@wrong("every-visit")
class DiscountsFromTheEpisodesStart:
    def update(self, table, episode):
        g = 0.0
        for t in reversed(range(len(episode.actions))):
            g += episode.gamma**t * episode.rewards[t]
            table.add(episode.cells[t], episode.actions[t], g)


# Exercise 2: off-policy prediction, by weighted importance sampling.


class OffPolicy:
    def __init__(self):
        self.target, self.totals = Greedy(), defaultdict(float)

    def average_in(self, table, s, a, g, weight):
        self.totals[s, a] += weight
        table.counts[s, a] += 1
        table.values[s, a] += weight / self.totals[s, a] * (g - table.values[s, a])


@right("weighted:every_visit=true")
class TheBooksBox(OffPolicy):
    def update(self, table, episode):
        weight = 1.0
        for t, s, a, g in backwards(episode):
            self.average_in(table, s, a, g, weight)
            weight = min(weight * episode.target[t] / episode.behaviour[t], 1e100)
            if weight == 0:
                break


@wrong("weighted:every_visit=true")
class WeighsItsOwnAction(OffPolicy):
    def update(self, table, episode):
        weight = 1.0
        for t, s, a, g in backwards(episode):
            weight = min(weight * episode.target[t] / episode.behaviour[t], 1e100)
            if weight == 0:
                break
            self.average_in(table, s, a, g, weight)


@wrong("weighted:every_visit=true")
class ForgetsToDivideByTheBehaviour(OffPolicy):
    def update(self, table, episode):
        weight = 1.0
        for t, s, a, g in backwards(episode):
            self.average_in(table, s, a, g, weight)
            weight *= episode.target[t]
            if weight == 0:
                break


# Exercise 3: temporal-difference control.


@right("q-learning:alpha=0.5")
class BlendsOldAndNew:
    update_every, converges_to = 1, "optimum"

    def rest(self, table, episode):
        if not episode.bootstraps:
            return 0.0
        return table.values[episode.places[1, 0], episode.masks[1]].max()

    def update(self, table, episode):
        s, a = episode.cells[0], episode.actions[0]
        target = episode.raw_rewards[0] + episode.gamma * self.rest(table, episode)
        table.values[s, a] = 0.5 * table.values[s, a] + 0.5 * target
        table.counts[s, a] += 1


@wrong("q-learning:alpha=0.5")
class BestOfTheSameState(BlendsOldAndNew):
    def rest(self, table, episode):
        return table.values[episode.cells[0]].max() if episode.bootstraps else 0.0


@wrong("q-learning:alpha=0.5")
class MaximumStartsAtZero(BlendsOldAndNew):
    def rest(self, table, episode):
        return max(0.0, super().rest(table, episode))


@wrong("q-learning:alpha=0.5")
class StopsAtATimeLimit(BlendsOldAndNew):
    def rest(self, table, episode):
        return 0.0 if episode.last else super().rest(table, episode)


@wrong("expected-sarsa:alpha=0.5")
class AveragesTheActionsEqually(BlendsOldAndNew):
    converges_to = "policy"

    def rest(self, table, episode):
        if not episode.bootstraps:
            return 0.0
        return table.values[episode.places[1, 0], episode.masks[1]].mean()


# Exercise 4: exploration.


@right("greedy")
class Greedy:
    def probabilities(self, choice, out):
        best = choice.mask & (choice.values == choice.values[choice.mask].max())
        out[:] = best / best.sum()


@right("epsilon-greedy:epsilon=0.2")
class MixesTwoPolicies:
    def probabilities(self, choice, out):
        Greedy().probabilities(choice, out)
        out[:] = 0.8 * out + 0.2 * choice.mask / choice.mask.sum()


@right("episodic-epsilon:epsilon=0.3")
class DrawsInAnotherWay:
    on_policy_only, exploring = True, False

    def begin_episode(self, number, rng):
        self.exploring = bool(rng.random() > 0.7)

    def probabilities(self, choice, out):
        if self.exploring:
            out[choice.rng.choice(np.flatnonzero(choice.mask))] = 1
        else:
            Greedy().probabilities(choice, out)


@wrong("episodic-epsilon:epsilon=0.3")
class ExploresWhenItShouldNot(DrawsInAnotherWay):
    def begin_episode(self, number, rng):
        self.exploring = bool(rng.random() > 0.3)


@wrong("epsilon-greedy:epsilon=0.2")
class FirstOfTheTies:
    def probabilities(self, choice, out):
        out[:] = 0.2 * choice.mask / choice.mask.sum()
        out[np.where(choice.mask, choice.values, -np.inf).argmax()] += 0.8


@wrong("epsilon-greedy:epsilon=0.2")
class ExploresOnlyTheOthers:
    def probabilities(self, choice, out):
        Greedy().probabilities(choice, out)
        if (others := choice.mask & (out == 0)).any():
            out[:] = 0.8 * out + 0.2 * others / others.sum()


@wrong("epsilon-greedy:epsilon=0.2")
class MasksAfterwards:
    def probabilities(self, choice, out):
        Greedy().probabilities(choice._replace(mask=np.ones(len(out), bool)), out)
        out[:] = (0.8 * out + 0.2 / len(out)) * choice.mask
        out /= out.sum()


@right("softmax:temperature=2")
class ShiftedSoftmax:
    def scaled(self, gaps):
        return gaps / 2

    def probabilities(self, choice, out):
        legal = choice.values[choice.mask]
        out[choice.mask] = np.exp(self.scaled(legal - legal.max()))
        out /= out.sum()


@wrong("softmax:temperature=2")
class MultipliesByTheTemperature(ShiftedSoftmax):
    def scaled(self, gaps):
        return gaps * 2


@right("ucb:c=2")
class VectorUCB:
    def time(self, choice):
        return choice.counts.sum()

    def bonus(self, log, counts):
        return 2 * np.sqrt(log / counts)

    def probabilities(self, choice, out):
        bonus = self.bonus(math.log(max(self.time(choice), 1)), np.maximum(choice.counts, 1))
        scores = np.where(choice.counts > 0, choice.values + bonus, np.inf)
        Greedy().probabilities(choice._replace(values=scores), out)


@wrong("ucb:c=2")
class WeightInsideTheRoot(VectorUCB):
    def bonus(self, log, counts):
        return np.sqrt(2 * log / counts)


@wrong("ucb:c=2")
class TimeIsTheEpisode(VectorUCB):
    def time(self, choice):
        return choice.episode + 1


# Exercise 5: schedules.


@right("linear:start=1,end=0.1,episodes=500")
class Interpolates:
    def at(self, episode, visits):
        return float(np.interp(episode, [0, 500], [1, 0.1]))


@wrong("linear:start=1,end=0.1,episodes=500")
class ReachesTheEndEarly:
    def at(self, episode, visits):
        return max(0.1, 1 - episode / 500)


@wrong("exponential:start=1,end=0,rate=0.99")
class DecaysBeforeTheFirstEpisode:
    def at(self, episode, visits):
        return 0.99 ** (episode + 1)


@wrong("decay:scale=100,per_cell=true")
class CountsEpisodesForVisits:
    def at(self, episode, visits):
        return 100 / (100 + episode)


# Exercise 6: four equal bins on each axis of a bounded box.


@right("uniform:bins=4")
class FirstAxisCountsFastest:
    def setup(self, task):
        self.low, self.high = task.axes.low, task.axes.high
        if task.axes.discrete.any() or not np.isfinite(self.high - self.low).all():
            raise ValueError("It needs a box with bounds.")
        self.cells = 4 ** len(self.low)

    def shares(self, observation):
        return (np.clip(observation, self.low, self.high) - self.low) / (self.high - self.low)

    def bins(self, observation):
        return np.minimum((4 * self.shares(observation)).astype(int), 3)

    def cell(self, observation):
        return int(self.bins(observation) @ 4 ** np.arange(len(observation)))


@right("uniform:bins=4")
class Digitizes(FirstAxisCountsFastest):
    def bins(self, observation):
        edges = np.linspace(self.low, self.high, 5)[1:-1].T
        return np.array([np.digitize(x, e) for x, e in zip(observation, edges, strict=True)])


@wrong("uniform:bins=4")
class RoundsToTheNearest(FirstAxisCountsFastest):
    def bins(self, observation):
        return np.round(3 * self.shares(observation)).astype(int)


@wrong("uniform:bins=4")
class WrapsAtTheTop(FirstAxisCountsFastest):
    def bins(self, observation):
        return (4 * self.shares(observation)).astype(int) % 4


@wrong("uniform:bins=4")
class ForgetsTheLowerBound(FirstAxisCountsFastest):
    def shares(self, observation):
        return np.clip(observation / (self.high - self.low), 0, 1)


@wrong("uniform:bins=4")
class StridesByThree(FirstAxisCountsFastest):
    def cell(self, observation):
        return int(self.bins(observation) @ 3 ** np.arange(len(observation)))


@wrong("uniform:bins=4")
class UntouchedStub:
    cells = 1296

    def cell(self, observation):
        return 0


# Exercise 7: the 4 by 4 grid, on which a move slips to one side one time in five.

GRID = "gridworld:slip=0.2"


@right(GRID)
class Grid:
    observation_space, action_space = spaces.Discrete(16), spaces.Discrete(4)
    moves = ((-1, 0), (0, -1), (1, 0), (0, 1))

    def reset(self, observation, rng):
        observation[0] = 14 - rng.integers(14)

    def direction(self, action, rng):
        side = 1 if rng.random() < 0.5 else -1
        return (action + side) % 4 if rng.random() > 0.8 else action

    def moved(self, state, down, right):
        row, column = divmod(state, 4)
        return 4 * min(max(row + down, 0), 3) + min(max(column + right, 0), 3)

    def step(self, action, observation, rng):
        observation[0] = self.moved(int(observation[0]), *self.moves[self.direction(action, rng)])
        ends = observation[0] in (0, 15)
        return 0.0 if ends else -1.0, ends, False


@wrong(GRID)
class WrapsToTheNextRow(Grid):
    def moved(self, state, down, right):
        after = state + 4 * down + right
        return after if 0 <= after < 16 else state


@wrong(GRID)
class SlipsInAnyDirection(Grid):
    def direction(self, action, rng):
        return rng.integers(4) if rng.random() < 0.2 else action


@wrong(GRID)
class NeverStartsInTheLastCell(Grid):
    def reset(self, observation, rng):
        observation[0] = rng.integers(1, 14)


@wrong(GRID)
class ChargesForTheLastMove(Grid):
    def step(self, action, observation, rng):
        return -1.0, *super().step(action, observation, rng)[1:]


# A second course, with other exercises.


@right("sarsa:alpha=0.5")
class Sarsa:
    update_every, lookback, converges_to = 1, 1, "policy"

    def step(self, table, episode, t, rest):
        target = episode.raw_rewards[t] + episode.gamma * rest
        table.move(episode.places[t], episode.actions[t], target, 0.5)

    def update(self, table, episode):
        if len(episode.actions) == 2:
            self.step(table, episode, 0, table.values[episode.cells[1], episode.actions[1]])
        if episode.last:
            self.step(table, episode, len(episode.actions) - 1, episode.final_value)


@wrong("sarsa:alpha=0.5")
class TakesTheNextValueOfTheSameAction(Sarsa):
    def update(self, table, episode):
        if len(episode.actions) == 2:
            self.step(table, episode, 0, table.values[episode.cells[1], episode.actions[0]])
        if episode.last:
            self.step(table, episode, len(episode.actions) - 1, episode.final_value)


@wrong("ordinary:every_visit=true")
class LeavesOutTheReturnsOfWeightZero(OffPolicy):
    def update(self, table, episode):
        weight = 1.0
        for t, s, a, g in backwards(episode):
            self.average_in(table, s, a, weight * g, 1.0)
            weight *= episode.target[t] / episode.behaviour[t]
            if weight == 0:
                break


@wrong("every-visit")
class KeepsTheLastHundredReturns:
    def setup(self, task):
        self.returns = defaultdict(list)

    def update(self, table, episode):
        for _, s, a, g in backwards(episode):
            self.returns[s, a].append(g)
            table.assign(s, a, np.mean(self.returns[s, a][-100:]), len(self.returns[s, a]))


class DoubleQ:
    """The teacher's answer."""

    update_every, converges_to = 1, "optimum"

    def setup(self, task):
        self.q = task.column("double q", 2)

    def toss(self, rng):
        return int(rng.integers(2))

    def judge(self, i):
        return 1 - i

    def update(self, table, episode):
        s, a, i = episode.cells[0], episode.actions[0], self.toss(episode.rng)
        target = episode.raw_rewards[0]
        if episode.bootstraps:
            after = self.q[episode.places[1, 0], episode.masks[1]]
            target += episode.gamma * after[after[:, i].argmax(), self.judge(i)]
        self.q[s, a, i] += 0.5 * (target - self.q[s, a, i])
        table.assign(s, a, self.q[s, a].mean(), table.counts[s, a] + 1)


@right(DoubleQ)
class TossesAnotherCoin(DoubleQ):
    def toss(self, rng):
        return int(rng.normal() > 0)


@wrong(DoubleQ)
class JudgesByTheSameTable(TossesAnotherCoin):
    def judge(self, i):
        return i


@wrong("greedy")
class TiesWithinAHundredth:
    def probabilities(self, choice, out):
        rounded = choice._replace(values=choice.values.round(2))
        Greedy().probabilities(rounded, out)


@wrong("epsilon-greedy:epsilon=0.2")
class DrawsTheActionItself:
    def probabilities(self, choice, out):
        MixesTwoPolicies().probabilities(choice, out)
        action = choice.rng.choice(len(out), p=out)
        out[:] = np.arange(len(out)) == action


@wrong("exponential:start=1,end=0.05,rate=0.99")
class KeepsItsOwnCount:
    epsilon = 1.0

    def at(self, episode, visits):
        value, self.epsilon = self.epsilon, 0.05 + (self.epsilon - 0.05) * 0.99
        return value


@wrong("uniform:bins=4")
class EdgesBelongToTheBinBelow(FirstAxisCountsFastest):
    def bins(self, observation):
        return np.maximum(np.ceil(4 * self.shares(observation)).astype(int) - 1, 0)


right("fourier:order=3")(Cosines)


@wrong("fourier:order=3")
class LeavesOutTheConstant(Cosines):
    frequencies = np.array([1, 2, 3, 4])


@right("mountain-car")
class MountainCar(gymnasium.Env):
    observation_space = spaces.Box(np.array([-1.2, -0.07]), np.array([0.6, 0.07]), dtype=float)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.v = -0.4 - 0.2 * self.np_random.random(), 0.0
        return np.array([self.x, self.v]), {}

    def hit_the_wall(self):
        self.v = 0.0

    def step(self, action):
        self.v = min(
            max(self.v + 0.001 * (action - 1) - 0.0025 * math.cos(3 * self.x), -0.07), 0.07
        )
        self.x = min(max(self.x + self.v, -1.2), 0.6)
        if self.x == -1.2 and self.v < 0:
            self.hit_the_wall()
        return np.array([self.x, self.v]), -1.0, self.x >= 0.5 and self.v >= 0, False, {}


@wrong("mountain-car")
class KeepsItsSpeedAtTheWall(MountainCar):
    def hit_the_wall(self):
        pass


@wrong("windy-gridworld")
class WindOfTheColumnThatItEnters:
    observation_space, action_space = spaces.MultiDiscrete([7, 10]), spaces.Discrete(4)
    wind = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)

    def reset(self, observation, rng):
        observation[:] = 3, 0

    def blown(self, before, after):
        return self.wind[after]

    def step(self, action, observation, rng):
        (row, before), (down, right) = observation.astype(int), Grid.moves[action]
        column = min(max(before + right, 0), 9)
        observation[:] = min(max(row + down - self.blown(before, column), 0), 6), column
        return -1.0, observation.tolist() == [3, 7], False


@right("windy-gridworld")
class WindyGrid(WindOfTheColumnThatItEnters):
    def blown(self, before, after):
        return self.wind[before]
