"""Answers to a course's exercises: wrong ones, and right ones that are written in other ways.

Each is marked with the component that the exercise asks for, which is the model for `like=`.
"""

import math
from collections import defaultdict

import numpy as np
from gymnasium import spaces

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
