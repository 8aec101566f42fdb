"""Checks of an environment: its episodes, its model, its masks and its other ways to start."""

import copy
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from ..core import Actions, Axes, Bools, Floats, Model
from ..core.capabilities import has, obeys_masks, time_limit
from .checks import CheckFailed, CheckSkipped, Example, define_check, require, skip_if
from .component import ComponentUnderTest
from .exact import model_of

SAMPLES, STARTS, NEXT_STEPS = 30_000, 1000, 8
SIGNIFICANCE = 1e-9


class Step(NamedTuple):
    """One transition, or the start of an episode."""

    before: tuple[float, ...] | None
    """None for the usual start, and () for a start anywhere."""
    action: int
    after: tuple[float, ...]
    reward: float = 0.0
    terminated: bool = False


def legal_mask(env: Any, observation: Floats, actions: int) -> Bools:
    """Which actions an agent would be allowed."""
    mask = np.ones(actions, bool)
    if obeys_masks(env):
        env.legal_actions(observation, mask)
        require(mask.any(), f"It allows no action at {tuple(observation.tolist())}.")
    return mask


def random_steps(env: Any, seed: int) -> Iterator[Step]:
    """Endless random steps. With `reset_anywhere`, every other episode starts by that."""
    rng, action_rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    observation = np.zeros(len(Axes.of(env.observation_space)))
    actions = Actions.of(env.action_space).count
    for anywhere in itertools.cycle((False, has(env, "reset_anywhere"))):
        (env.reset_anywhere if anywhere else env.reset)(observation, rng)
        yield Step(() if anywhere else None, -1, tuple(observation.tolist()))
        for _ in range(min(time_limit(env) or 200, 200)):
            before, mask = tuple(observation.tolist()), legal_mask(env, observation, actions)
            action = int((mask + action_rng.random(actions)).argmax())
            outcome = env.step(action, observation, rng)
            if not (isinstance(outcome, tuple | list) and len(outcome) == 3):
                raise CheckFailed(f"`step` gave {outcome!r}, not (reward, terminated, truncated).")
            reward, terminated, truncated = outcome
            yield Step(before, action, tuple(observation.tolist()), float(reward), bool(terminated))
            if terminated or truncated:
                break


def is_in_space(axes: Axes, observation: Any) -> bool:
    row = np.array(observation)
    return bool(axes.holds(row)) and axes.space.contains(axes.unflatten(row))


@define_check()
def check_repeats(tested: ComponentUnderTest, example: Example) -> None:
    """The same generator and the same actions give the same episodes."""
    seed = example.choose("seed", range(4))
    first, second = (
        list(itertools.islice(random_steps(tested.build(), seed), 300)) for _ in range(2)
    )
    for count, (one, other) in enumerate(zip(first, second, strict=True)):
        require(repr(one) == repr(other), f"Step {count} was {one}, and then {other}.")


@define_check()
def check_in_space(tested: ComponentUnderTest, example: Example) -> None:
    """Every observation lies in its space, and every reward is finite."""
    env, seed = tested.build(), example.choose("seed", range(4))
    axes = Axes.of(env.observation_space)
    for step in itertools.islice(random_steps(env, seed), 500):
        require(
            is_in_space(axes, step.after),
            f"It showed {step.after} after {step.before}, outside {axes.space}.",
        )
        require(math.isfinite(step.reward), f"It paid {step.reward} at {step.before}.")


def _with_model(tested: ComponentUnderTest) -> tuple[Any, Model]:
    """A fresh environment and its model. Without one, the check is skipped."""
    env = tested.build()
    if (model := model_of(env)) is None:
        raise CheckSkipped("It declares no model.")
    return env, model


def _outcome_probabilities(model: Model) -> dict[Any, dict[int, Counter[Any]]]:
    """By (observation, action), then by each state with that observation, then by outcome."""
    observed = [tuple(row) for row in model.observations.tolist()]
    declared: dict[Any, Any] = defaultdict(lambda: defaultdict(Counter))
    for state, probability in enumerate(model.start):
        declared[None, -1][0][observed[state], 0.0, False] += probability
    columns = (model.pairs, model.probabilities, model.next_states, model.rewards, model.ends)
    for pair, probability, after, reward, ends in zip(*(c.tolist() for c in columns), strict=True):
        state, action = divmod(pair, model.actions)
        outcome = observed[after], round(reward, 9), ends
        declared[observed[state], action][state][outcome] += probability
    return declared


@define_check()
def check_model_agrees(tested: ComponentUnderTest, example: Example) -> None:
    """30,000 sampled steps fit its declared model: starts, outcomes, rewards and chances."""
    env, model = _with_model(tested)
    declared, seen = _outcome_probabilities(model), defaultdict(Counter)
    for step in itertools.islice(random_steps(env, 0), SAMPLES):
        if step.before != ():
            outcome = step.after, round(step.reward, 9), step.terminated
            seen[step.before, step.action][outcome] += 1
    log_likelihood, variance = 0.0, 0.0  # Of all the samples, less its expected value.
    for (before, action), counts in seen.items():
        example.record("case", "the start" if before is None else f"action {action} at {before}")
        states, total = list(declared[before, action].values()), counts.total()
        for outcome in counts:
            possible = any(chances[outcome] > 0 for chances in states)
            require(possible, f"The model rules out (observation, reward, terminated) = {outcome}.")
        if len(states) == 1:
            outcomes = [outcome for outcome, probability in states[0].items() if probability > 0]
            p, k = (np.array([table[o] for o in outcomes]) for table in (states[0], counts))
            p = np.minimum(p, 1)
            tails = np.minimum(bdtr(k, total, p), bdtr(total - k, total, 1 - p))
            i = tails.argmin()
            message = f"{outcomes[i]} came {k[i]} times in {total}; the model gives it {p[i]:.3g}."
            require(tails[i] > SIGNIFICANCE, message)
            mean = p @ np.log(p)
            log_likelihood += k @ np.log(p) - total * mean
            variance += total * (p @ (np.log(p) - mean) ** 2)
    example.record("case", "all steps together")
    require(abs(log_likelihood) <= 6 * math.sqrt(variance) + 20, "Its chances are not the model's.")


@define_check()
def check_masks_agree(tested: ComponentUnderTest, example: Example) -> None:
    """Wherever it goes, the actions that it allows are those that its model calls legal."""
    env, model = _with_model(tested)
    skip_if(model.legal is None and not has(env, "legal_actions"), "It has no masks.")
    legal = np.ones((model.states, model.actions), bool) if model.legal is None else model.legal
    declared = defaultdict(list)
    for observed, allowed in zip(model.observations.tolist(), legal.tolist(), strict=True):
        declared[tuple(observed)].append(allowed)
    for step in itertools.islice(random_steps(env, 0), SAMPLES // 4):
        if not step.terminated and step.after in declared:
            mask = np.ones(model.actions, bool)
            if has(env, "legal_actions"):
                env.legal_actions(np.array(step.after), mask)
            if mask.tolist() not in (expected := declared[step.after]):
                example.record("observation", step.after)
                raise CheckFailed(f"It allows {mask.tolist()}, and its model {expected[0]}.")


@define_check(needs="reset_anywhere")
def check_starts_anywhere(tested: ComponentUnderTest, example: Example) -> None:
    """`reset_anywhere` starts within the space and, by its model, never where an episode ends."""
    env, rng = tested.build(), np.random.default_rng(0)
    axes, model = Axes.of(env.observation_space), model_of(env)
    live = None if model is None else set(map(tuple, model.observations[model.live].tolist()))
    observation = np.zeros(len(axes))
    for count in range(STARTS):
        example.record("start number", count)
        env.reset_anywhere(observation, rng)
        observed = tuple(observation.tolist())
        require(is_in_space(axes, observed), f"It started at {observed}, outside {axes.space}.")
        require(live is None or observed in live, f"It started at {observed}, where nobody acts.")


@define_check(needs="reset_to")
def check_starts_there(tested: ComponentUnderTest, example: Example) -> None:
    """`reset_to` starts in the state that it is given: it shows it, and goes on from it."""
    env = tested.build()
    reached: dict[Any, Any] = {}
    for step in itertools.islice(random_steps(env, example.choose("seed", range(4))), 300):
        if not step.terminated and step.after not in reached and len(reached) < 3:
            reached[step.after] = _next_steps(env, step.after)
    after_reset = {}
    for observed in reached:
        fresh, observation = tested.build(), np.array(observed)
        fresh.reset(observation.copy(), np.random.default_rng(0))
        example.record("observation", observed)
        fresh.reset_to(observation, np.random.default_rng(0))
        require(
            np.allclose(observation, observed, 1e-5, 1e-5), f"It showed {observation.tolist()}."
        )
        after_reset[observed] = _next_steps(fresh, observed)
    for one, other in itertools.combinations(reached, 2):
        require(
            after_reset[one] != after_reset[other] or reached[one] == reached[other],
            f"It goes on alike from {one} and from {other}, unlike an episode that gets there.",
        )


def _next_steps(env: Any, observed: tuple[float, ...]) -> list[Any]:
    """The outcomes of one more step, taken on copies, for a few actions and seeds."""
    mask, found = legal_mask(env, np.array(observed), Actions.of(env.action_space).count), []
    for seed, action in zip(range(NEXT_STEPS), itertools.cycle(np.flatnonzero(mask).tolist())):
        clone, observation = copy.deepcopy(env), np.array(observed)
        reward = clone.step(action, observation, np.random.default_rng(seed))[0]
        found.append((action, observation.tolist(), float(reward)))
    return found
