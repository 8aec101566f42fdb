"""What an environment promises."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..core import Axes, Model
from ..core.actions import Actions
from ..core.capabilities import HasMasks, StartsAnywhere, implements, obeys_masks, time_limit
from .promises import Broken, Example, NothingToCheck, promise, require
from .subject import Subject

SAMPLES = 30_000
UNLIKELY = 1e-9


class Step(NamedTuple):
    before: tuple[float, ...] | None
    """None for the usual start, and () for a start anywhere."""
    action: int
    after: tuple[float, ...]
    reward: float = 0.0
    terminated: bool = False


def wander(env: Any, seed: int) -> Iterator[Step]:
    """Endless random steps. If it can, every other episode starts anywhere."""
    rng, dice = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    observation = np.zeros(len(Axes.of(env.observation_space)))
    actions = Actions.of(env.action_space).count
    masked = obeys_masks(env)
    for anywhere in itertools.cycle((False, implements(env, StartsAnywhere))):
        (env.reset_anywhere if anywhere else env.reset)(observation, rng)
        yield Step(() if anywhere else None, -1, tuple(observation.tolist()))
        for _ in range(min(time_limit(env) or 200, 200)):
            before, mask = tuple(observation.tolist()), np.ones(actions, bool)
            if masked:
                env.legal_actions(observation, mask)
                require(mask.any(), f"It allows no action at {before}.")
            action = int(np.argmax(mask + dice.random(actions)))
            outcome = env.step(action, observation, rng)
            triple = isinstance(outcome, tuple | list) and len(outcome) == 3
            require(triple, f"`step` returned {outcome!r}, not (reward, terminated, truncated).")
            yield Step(before, action, tuple(observation.tolist()), outcome[0], bool(outcome[1]))
            if outcome[1] or outcome[2]:
                break


def lies_in(axes: Axes, observation: Any) -> bool:
    row = np.array(observation)
    return bool(axes.holds(row)) and axes.space.contains(axes.unflatten(row))


@promise()
def check_repeats(subject: Subject, example: Example) -> None:
    """The same generator and the same actions give the same episodes."""
    seed = example.pick("seed", range(4))
    first, second = (list(itertools.islice(wander(subject.build(), seed), 300)) for _ in range(2))
    for count, (one, other) in enumerate(zip(first, second, strict=True)):
        require(repr(one) == repr(other), f"Step {count} was {one}, and then {other}.")


@promise()
def check_in_space(subject: Subject, example: Example) -> None:
    """Every observation lies in its space, and every reward is finite."""
    env, seed = subject.build(), example.pick("seed", range(4))
    axes = Axes.of(env.observation_space)
    for step in itertools.islice(wander(env, seed), 500):
        require(
            lies_in(axes, step.after),
            f"It showed {step.after} after {step.before}, outside {axes.space}.",
        )
        require(math.isfinite(step.reward), f"It paid {step.reward} at {step.before}.")


def _declared(model: Model) -> dict[Any, dict[int, Counter[Any]]]:
    """For what is seen and done, and each state that looks so, the chance of each outcome."""
    shown = [tuple(row) for row in model.observations.tolist()]
    declared: dict[Any, Any] = defaultdict(lambda: defaultdict(Counter))
    for state, chance in enumerate(model.start):
        declared[None, -1][0][shown[state], 0.0, False] += chance
    columns = (model.pairs, model.probabilities, model.next_states, model.rewards, model.ends)
    for pair, chance, after, reward, ends in zip(*(c.tolist() for c in columns), strict=True):
        state, action = divmod(pair, model.actions)
        declared[shown[state], action][state][shown[after], round(reward, 9), ends] += chance
    return declared


@promise()
def check_model_agrees(subject: Subject, example: Example) -> None:
    """30,000 sampled steps fit its declared model: starts, outcomes, rewards and chances."""
    from scipy import stats

    from ..analysis import model_of

    env = subject.build()
    if (model := model_of(env)) is None:
        raise NothingToCheck("It declares no model.")
    declared, seen = _declared(model), defaultdict(Counter)
    for step in itertools.islice(wander(env, 0), SAMPLES):
        if step.before != ():
            outcome = step.after, round(float(step.reward), 9), step.terminated
            seen[step.before, step.action][outcome] += 1
    surprise, variance = 0.0, 0.0
    for (before, action), counts in seen.items():
        example.note("case", "the start" if before is None else f"action {action} at {before}")
        states, total = list(declared[before, action].values()), counts.total()
        for outcome in counts:
            possible = any(chances[outcome] > 0 for chances in states)
            require(possible, f"The model rules out (observation, reward, terminated) = {outcome}.")
        if len(states) == 1:
            outcomes = [outcome for outcome, chance in states[0].items() if chance > 0]
            p, k = (np.array([table[o] for o in outcomes]) for table in (states[0], counts))
            p = np.minimum(p, 1)
            tails = np.minimum(stats.binom.cdf(k, total, p), stats.binom.sf(k - 1, total, p))
            i = tails.argmin()
            says = f"{outcomes[i]} came {k[i]} times in {total}; the model gives it {p[i]:.3g}."
            require(tails[i] > UNLIKELY, says)
            mean = p @ np.log(p)
            surprise += k @ np.log(p) - total * mean
            variance += total * (p @ (np.log(p) - mean) ** 2)
    example.note("case", "all steps together")
    require(abs(surprise) <= 6 * math.sqrt(variance) + 20, "Its chances are not the model's.")


@promise()
def check_masks_agree(subject: Subject, example: Example) -> None:
    """Wherever it goes, the actions that it allows are those that its model calls legal."""
    from ..analysis import model_of

    env = subject.build()
    if (model := model_of(env)) is None or not (
        implements(env, HasMasks) or model.legal is not None
    ):
        raise NothingToCheck("It declares no model, or no masks.")
    legal = np.ones((model.states, model.actions), bool) if model.legal is None else model.legal
    declared = defaultdict(list)
    for shown, allowed in zip(model.observations.tolist(), legal.tolist(), strict=True):
        declared[tuple(shown)].append(allowed)
    for step in itertools.islice(wander(env, 0), SAMPLES // 4):
        if not step.terminated and step.after in declared:
            mask = np.ones(model.actions, bool)
            if implements(env, HasMasks):
                env.legal_actions(np.array(step.after), mask)
            if mask.tolist() not in (expected := declared[step.after]):
                example.note("observation", step.after)
                raise Broken(f"It allows {mask.tolist()}, and its model {expected[0]}.")


CHECKS = (check_repeats, check_in_space, check_model_agrees, check_masks_agree)
