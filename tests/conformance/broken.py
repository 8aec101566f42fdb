"""Components with the mistakes that people really make, each with the check that must catch it."""

import math
import random
import time

import attrs
import numpy as np
from gymnasium import spaces
from homework import DividesByTheStatesCount, FirstVisitOfTheState, UntouchedStub
from sound import Batched, Cosines, DoubleQ, DynaQ, GradientMonteCarlo, NStep, Peng

from montecontrol.core import Model, compilable
from montecontrol.plugins import Adaptive, epsilon_greedy

BROKEN = []


def fails(*checks):
    def note(cls):
        BROKEN.append((cls, checks))
        return cls

    return note


def best_legal(choice):
    legal = np.flatnonzero(choice.mask)
    return legal[choice.values[legal].argmax()]


# Improvers


@fails("distribution")
class EpsilonCountedTwice:
    def probabilities(self, choice, out):
        count = choice.mask.sum()
        out[choice.mask] = 0.1 / max(count - 1, 1)
        out[best_legal(choice)] = 1 - 0.1 + 0.1 / count


@fails("distribution")
class OverflowingSoftmax:
    def probabilities(self, choice, out):
        weights = np.exp(choice.values) * choice.mask
        out[:] = weights / weights.sum()


@fails("distribution")
class EveryTieWins:
    def probabilities(self, choice, out):
        out[:] = choice.mask & (choice.values == choice.values[choice.mask].max())


@fails("distribution")
class EpsilonFallsBelowZero:
    def probabilities(self, choice, out):
        epsilon_greedy(choice.values, choice.mask, 1 - choice.episode / 5000, out)


@fails("distribution")
class ReturnsItsAnswer:
    def probabilities(self, choice, out):
        return choice.mask / choice.mask.sum()


@fails("respects-mask")
class ExploresMaskedActions:
    def probabilities(self, choice, out):
        out[:] = 0.1 / len(out)
        out[best_legal(choice)] += 0.9


@fails("inputs-untouched")
class MasksInPlace:
    def probabilities(self, choice, out):
        choice.values[~choice.mask] = -np.inf
        out[best_legal(choice)] = 1


@fails("seeded")
class GlobalTieBreak:
    def probabilities(self, choice, out):
        out[np.random.choice(np.flatnonzero(choice.mask))] = 1


@fails("copies")
class CountsInAClosure:
    def setup(self, task):
        calls = iter(range(10**9))
        self.tick = lambda: next(calls)

    def probabilities(self, choice, out):
        epsilon_greedy(choice.values, choice.mask, 50 / (50 + self.tick()), out)


@fails("survives-checkpoint")
class KeepsAnIterator:
    def setup(self, task):
        self.calls = iter(range(10**9))

    def probabilities(self, choice, out):
        epsilon_greedy(choice.values, choice.mask, 50 / (50 + next(self.calls)), out)


@fails("engines-agree")
@compilable
@attrs.define
class CubesAnInteger:
    def probabilities(self, choice, out):
        epsilon_greedy(choice.values, choice.mask, 0.5 + 0.4 * math.sin(choice.episode**3), out)


@fails("engines-agree")
@compilable
@attrs.define
class UsesGeneratorChoice:
    def probabilities(self, choice, out):
        out[choice.rng.choice(np.flatnonzero(choice.mask))] = 1


@fails("prefers-better")
class TakesTheWorst:
    def probabilities(self, choice, out):
        epsilon_greedy(-choice.values, choice.mask, 0.1, out)


@fails("prefers-better")
class RanksBySize:
    def probabilities(self, choice, out):
        epsilon_greedy(abs(choice.values), choice.mask, 0.1, out)


@fails("prefers-better")
class SamplesAndTakesTheLeast:
    def probabilities(self, choice, out):
        epsilon_greedy(choice.rng.normal(size=len(out)) - choice.values, choice.mask, 0.0, out)


@fails("prefers-better")
class MasksByMultiplying:
    def probabilities(self, choice, out):
        out[:] = 0.1
        out[np.argmax(choice.values * choice.mask)] += 1
        out *= choice.mask / (out @ choice.mask)


class Whimsical:
    def probabilities(self, choice, out):
        out[choice.rng.choice(np.flatnonzero(choice.mask))] = 1


@fails("marginal")
class MarginalForgetsTheMask(Whimsical):
    def marginal(self, choice, out):
        out[:] = choice.mask / len(out)


@fails("marginal")
class MarginalIsOneDraw(Whimsical):
    def marginal(self, choice, out):
        self.probabilities(choice, out)


@fails("names")
class MisspellsBeginEpisode(Whimsical):
    def begin_epsiode(self, number, rng):
        pass


@fails("names")
class RewordsBeginEpisode(Whimsical):
    def on_episode_start(self, episode, rng):
        pass


@fails("names")
class MisspellsAFlag(Whimsical):
    onpolicy_only = True


@fails("names")
class SetsUpWithNoTask(Whimsical):
    def setup(self):
        pass


# Schedules


@fails("finite")
class DividesByTheEpisode:
    def at(self, episode, visits):
        return 1 / episode


# Discretizers


class Bins:
    cells = 10

    def setup(self, task):
        self.low, self.high = task.axes.low[0], task.axes.high[0]
        if len(task.axes) > 1 or not np.isfinite(self.high - self.low):
            raise ValueError("It needs one axis, with bounds.")

    def share(self, observation):
        return (np.clip(observation[0], self.low, self.high) - self.low) / (self.high - self.low)

    def cell(self, observation):
        return min(int(10 * self.share(observation)), 9)


@fails("in-range")
class OffByOneAtTheTop(Bins):
    def cell(self, observation):
        return int(10 * self.share(observation))


@fails("in-range")
class DigitizeMinusOne(Bins):
    def cell(self, observation):
        return np.digitize(observation[0], np.linspace(self.low, self.high, 10)) - 1


@fails("in-range")
class FloatCell(Bins):
    def cell(self, observation):
        return np.floor(9 * self.share(observation))


@fails("repeatable")
class ClipsInPlace(Bins):
    def cell(self, observation):
        np.clip(observation, self.low, self.high, out=observation)
        return super().cell(observation)


@fails("repeatable")
class StretchesItsBounds(Bins):
    def cell(self, observation):
        self.high = max(self.high, min(observation[0], 1e6))
        return super().cell(observation)


@fails("refinement-keeps-values")
class ForgetsWhenItSplits(Adaptive):
    def split(self, table, cell):
        before = self.used[0]
        super().split(table, cell)
        if self.used[0] > before:
            table.values[before] = 0


fails("uses-cells")(UntouchedStub)


class Counts:
    def setup(self, task):
        if not task.axes.countable:
            raise ValueError("It needs discrete observations.")
        self.low, self.sizes, self.cells = task.axes.low, task.axes.shape, task.axes.count


@fails("keeps-apart")
class AddsTheAxes(Counts):
    def cell(self, observation):
        return int(sum(observation - self.low))


@fails("keeps-apart")
class StridesByTheWrongAxis(Counts):
    def cell(self, observation):
        cell = 0
        for axis, x in enumerate(observation - self.low):
            cell = cell * self.sizes[axis - 1] + int(x)
        return cell % self.cells


@fails("in-range")
class TilingsShareCells(Bins):
    overlap = 2

    def cells_of(self, observation, out):
        out[:] = self.cell(observation)


@fails("features")
class TakesTheLogarithmOfZero(Cosines):
    def features(self, observation, out):
        out[:] = np.log(self.share(observation)) ** self.frequencies


@fails("features")
class ReturnsItsFeatures(Cosines):
    def features(self, observation, out):
        return np.cos(np.pi * self.frequencies * self.share(observation))


@fails("features")
class MatrixForgetsToScale(Cosines):
    def feature_matrix(self, observations):
        return np.cos(np.pi * observations * self.frequencies)


@fails("uses-cells")
class RebindsOut(Cosines):
    def features(self, observation, out):
        out = out + np.cos(np.pi * self.frequencies * self.share(observation))


@fails("repeatable")
class ScalesByWhatItHasSeen(Cosines):
    largest = 0.1

    def share(self, observation):
        self.largest = max(self.largest, abs(observation[0]))
        return observation[0] / self.largest


# Estimators


def returns(episode):
    g, found = 0.0, []
    for reward in episode.rewards[::-1]:
        found.append(g := reward + episode.gamma * g)
    return found[::-1]


def visits(episode):
    return zip(episode.cells, episode.actions, returns(episode), strict=True)


fails("first-returns")(FirstVisitOfTheState)
fails("first-returns")(DividesByTheStatesCount)


@fails("converges")
class LastVisitForFirst:
    def update(self, table, episode):
        seen = set()
        for cell, action, g in reversed(list(visits(episode))):
            if (cell, action) not in seen:
                seen.add((cell, action))
                table.add(cell, action, g)


@fails("first-returns")
class CountsStartAtOne:
    def update(self, table, episode):
        for cell, action, g in visits(episode):
            table.weights[cell, action] = max(table.weights[cell, action], 1)
            table.add(cell, action, g)


@fails("first-returns", "converges")
class DiscountsTheFirstReward:
    def update(self, table, episode):
        for cell, action, g in visits(episode):
            table.add(cell, action, episode.gamma * g)


@fails("first-returns")
class CreditsTheWholeEpisode:
    def update(self, table, episode):
        for cell, action, _ in visits(episode):
            table.add(cell, action, returns(episode)[0])


@fails("only-visited")
class FadesTheWholeTable:
    def update(self, table, episode):
        table.weights[:] *= 0.9999
        for cell, action, g in visits(episode):
            table.add(cell, action, g)


@fails("only-visited")
class ReturnsOverwriteRewards:
    def update(self, table, episode):
        episode.rewards[:] = returns(episode)
        for cell, action, g in zip(episode.cells, episode.actions, episode.rewards, strict=True):
            table.add(cell, action, g)


@fails("finite")
class MultipliesRatios:
    def __init__(self):
        self.target = ExploresMaskedActions()

    def update(self, table, episode):
        weight = np.float64(1)
        for t, (cell, action, g) in reversed(list(enumerate(visits(episode)))):
            if weight > 0:
                table.add(cell, action, g, weight)
            weight *= episode.target[t] / episode.behaviour[t]


@fails("converges")
class UsesOnlyTheNextRatio(MultipliesRatios):
    def update(self, table, episode):
        ratios = [*(episode.target / episode.behaviour)[1:], 1]
        for (cell, action, g), ratio in zip(visits(episode), ratios, strict=True):
            table.add(cell, action, g, ratio)


@fails("converges")
class IgnoresTheRatios(MultipliesRatios):
    def update(self, table, episode):
        for cell, action, g in visits(episode):
            table.add(cell, action, g)


@fails("finite")
class WeighsByAnOverflowingInteger:
    def update(self, table, episode):
        for cell, action, g in visits(episode):
            table.add(cell, action, g, np.int64(episode.number + 1) ** 5)


@fails("fixed-point")
class DiscountsTheBootstrapOnce(NStep):
    def discount(self, episode, steps):
        return episode.gamma


@fails("fixed-point")
class BootstrapsPastTheEnd(NStep):
    def rest(self, table, episode, t):
        return table.read(episode.places[t], episode.actions[min(t, len(episode.actions) - 1)])


@fails("fixed-point")
class BootstrapsFromAMaskedAction(Peng):
    def best(self, table, cells, mask):
        return table.values[cells[0]].max()


@fails("fixed-point")
class TakesATimeLimitForTheEnd:
    def update(self, table, episode):
        for cell, action, g in visits(episode._replace(rewards=episode.raw_rewards)):
            table.add(cell, action, g)


@fails("converges")
class ClaimsTheOptimum(IgnoresTheRatios):
    converges_to = "optimum"


@fails("several-cells")
class WritesOnlyTheFirstCell:
    several_cells = True

    def update(self, table, episode):
        for cell, action, g in visits(episode):
            table.add(cell, action, g)


@fails("only-visited")
class FadesAWholeColumn:
    def setup(self, task):
        self.traces = task.column("traces", initial=1.0)

    def update(self, table, episode):
        self.traces *= 0.9


@fails("only-visited")
class PlansStraightIntoTheArray(DynaQ):
    def back_up(self, table, episode, pair):
        target = self.td_target(table, episode, *self.model[pair])
        table.values[pair] += self.alpha * (target - table.values[pair])
        table.counts[pair] += 1


@fails("keeps-no-views")
class KeepsTheLoopsMask(DynaQ):
    def outcome(self, episode):
        return *super().outcome(episode)[:2], episode.masks[1]


@fails("keeps-no-views")
class KeepsTheLoopsRewards(DynaQ):
    def outcome(self, episode):
        return episode.raw_rewards, *super().outcome(episode)[1:]

    def td_target(self, table, episode, rewards, after, mask):
        return super().td_target(table, episode, rewards[0], after, mask)


@fails("seeded")
class PlansWithTheGlobalGenerator(DynaQ):
    def draw(self, episode, count):
        return random.randrange(count)


@fails("fixed-point")
class ModelsTheBootstrappedReward(DynaQ):
    def outcome(self, episode):
        return episode.rewards[0], *super().outcome(episode)[1:]


@fails("fixed-point")
class ModelsNoEnd(DynaQ):
    def outcome(self, episode):
        return episode.raw_rewards[0], episode.places[1, 0], episode.masks[1].copy()


@fails("fixed-point")
class ModelsATimeLimitAsTheEnd(DynaQ):
    def outcome(self, episode):
        reward, after, mask = super().outcome(episode)
        return reward, None if episode.last else after, mask


@fails("fixed-point")
class ShowsTheSumOfBoth(DoubleQ):
    def publish(self, table, cell, action):
        table.assign(cell, action, self.q[cell, action].sum(), 1)


@fails("fixed-point")
class NeverCounts(DoubleQ):
    def publish(self, table, cell, action):
        table.values[cell, action] = self.q[cell, action].mean()


@fails("fixed-point")
class ClaimsGames(DoubleQ):
    supports = ("games",)


@fails("converges")
class ChoosesTheWorstNextAction(DoubleQ):
    def choose(self, values):
        return values.argmin()


@fails("converges")
class TakesChanceForCertainty(DynaQ):
    converges_to = "optimum"


@fails("continuing")
class ClaimsTasksThatNeverEnd(DoubleQ):
    supports = ("continuing",)


@fails("batches")
class KeepsTheTableForItsBatch(Batched):
    def update(self, table, episode):
        self.values, self.last = table.values, episode.rewards.sum()

    def learn_batch(self, batch):
        self.values[:] = self.last
        return batch.steps + 50


@fails("batches")
class EmptiesItsStoreBeforeItEdits(Batched):
    def learn_batch(self, batch):
        other = Batched()
        other.waiting, self.waiting = self.waiting, []
        return other.learn_batch(batch)


@fails("batches")
class ReturnsTheIntervalAsTheStepCount(Batched):
    def learn_batch(self, batch):
        self.empty_into(batch.edit())
        return 10


@fails("keeps-no-views")
class BatchesTheLoopsArrays(Batched):
    def update(self, table, episode):
        self.waiting.append((episode.cells, episode.actions, episode.rewards, episode.discounts))

    def empty_into(self, table):
        self.waiting = [np.transpose(steps).tolist() for steps in self.waiting]
        super().empty_into(table)


@fails("fixed-point")
class ClimbsTheGradient(GradientMonteCarlo):
    def descend(self, table, observation, action, g):
        table.move_at(observation, action, g, -0.05)


@fails("only-visited")
class AddsStraightToTheWeights(GradientMonteCarlo):
    def descend(self, table, observation, action, g):
        table.values[:, action] += 0.05 * (g - table.read_at(observation, action)) * table.features


# Environments


class Corridor:
    """Sound. A step to the right succeeds four times in five."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)
    chance, cost = 0.8, -1.0

    def draw(self, rng):
        return rng.random()

    def reset(self, observation, rng):
        observation[0] = 0

    def step(self, action, observation, rng):
        observation[0] += action and self.draw(rng) < self.chance
        return self.cost, observation[0] == 3, False

    def model(self):
        stay = [[(1, s, -1, s == 3)] for s in range(4)]
        move = [[(0.8, s + 1, -1, s == 2), (0.2, s, -1, False)] for s in range(3)] + stay[3:]
        return Model.from_table(list(zip(stay, move, strict=True)), [1, 0, 0, 0])


@fails("repeats", "seeded")
class GlobalRandom(Corridor):
    def draw(self, rng):
        return random.random()


@fails("repeats")
class SeedsItselfByTheClock(Corridor):
    def draw(self, rng):
        return np.random.default_rng(time.perf_counter_ns()).random()


@fails("in-space")
class LeavesOutTheLastState(Corridor):
    observation_space = spaces.Discrete(3)


@fails("in-space")
class StepsLikeGymnasium(Corridor):
    def step(self, action, observation, rng):
        return observation, *super().step(action, observation, rng), {}


@fails("model-agrees")
class StaleChances(Corridor):
    chance = 0.75


@fails("model-agrees")
class StaleRewards(Corridor):
    cost = -2.0


@fails("masks-agree")
class MasksWhatItsModelAllows(Corridor):
    def legal_actions(self, observation, mask):
        mask[0] = observation[0] != 2


@fails("masks-agree")
class AllowsWhatItsModelMasks(Corridor):
    def model(self):
        return attrs.evolve(super().model(), legal=np.arange(8).reshape(4, 2) != 2)


@fails("starts-anywhere")
class StartsOffTheEnd(Corridor):
    model = None

    def reset_anywhere(self, observation, rng):
        observation[0] = rng.integers(5)


@fails("starts-anywhere")
class StartsOnTheGoal(Corridor):
    def reset_anywhere(self, observation, rng):
        observation[0] = rng.integers(4)


@fails("starts-there")
class ResetsAsUsual(Corridor):
    def reset_to(self, observation, rng):
        self.reset(observation, rng)


@fails("starts-there")
class KeepsItsOwnPlace(Corridor):
    def reset(self, observation, rng):
        self.place = np.zeros(1)
        observation[0] = 0

    def reset_to(self, observation, rng):
        self.place = np.zeros(1)

    def step(self, action, observation, rng):
        outcome = super().step(action, self.place, rng)
        observation[:] = self.place
        return outcome
