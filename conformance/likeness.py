"""The check `like`: a component must give the same answers as another, its reference.

Each kind has its own small inputs, which are written out in words. Components that draw random
numbers may draw them in any order, so they are compared by their mean answers.
"""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st
from scipy.special import rel_entr

from ..core import Actions, Axes, Episode, Floats, Task
from ..core.capabilities import has, target_of
from .checks import Check, CheckFailed, Example, copy_arrays, require, text
from .component import SPACES, ComponentUnderTest, finite_bounds
from .discretizers import places_of, train
from .environments import SAMPLES, Step, legal_mask, random_steps
from .improvers import ask
from .learner import Learner
from .strategies import SMALL_NUMBERS, choices, cut_short, episode_of

Answer = dict[str, Any]
"""Numbers, each under the words that say what it is."""

PROMISE = "On every input, it gives the same answer as the component that it should be like."
RELATIVE, ABSOLUTE = 1e-6, 1e-9
"""Two ways to write one formula may differ by so much, from rounding."""
DRAWS = (40, 160, 640, 2560)
SUSPICIOUS, CERTAIN = 2.0, 6.0
"""In standard errors: a gap that is worth more draws, and one that chance does not explain."""
SURPRISE = 20
"""A log-likelihood ratio that chance reaches about once in a billion tries."""
RANDOM_EXAMPLE_COST = 5
STATES, TERMINATED = 3, -1
SELDOM = (False, False, False, True)
ODDITIES = st.sampled_from([*itertools.product(SELDOM, SELDOM, (0.5, 1, 0.25, 0))])
"""Of a step: whether an action is masked, whether its own was unlikely, and its target chance."""
SHARES = sorted(np.arange(-32, 161) / 128, key=lambda x: (not 0 <= x <= 1, x.as_integer_ratio()[1]))
"""Places along an axis, from 0 at its lower bound to 1 at its upper one, the simplest first."""


def _require_same_answers(
    tested: ComponentUnderTest,
    example: Example,
    answer: Callable[[ComponentUnderTest, np.random.Generator], Answer],
) -> None:
    """Ask both components. If either draws random numbers, ask until their means are clear."""
    seed, mine, theirs = example.draw_unrecorded(st.integers(0, 999)), [], []
    for count in DRAWS:
        for number in range(len(mine), count):
            # With equal seeds, components that draw in the same order differ by no noise at all.
            rngs = [np.random.default_rng([seed, number]) for _ in range(3)]
            theirs.append(answer(tested.reference, rngs[0]))
            mine.append(answer(tested, rngs[1]))
            if number == 0 and len({rng.random() for rng in rngs}) == 1:
                break  # Neither has drawn.
            example.cost = max(example.cost, RANDOM_EXAMPLE_COST)
        found, wanted = (np.array([list(a.values()) for a in x], float) for x in (mine, theirs))
        gaps = np.where(np.isclose(found, wanted, RELATIVE, ABSOLUTE), 0, found - wanted)
        gap, error = abs(gaps.mean(axis=0)), gaps.std(axis=0) / math.sqrt(count)
        how, digits = (f", on average over {count:,} tries", 3) if len(mine) > 1 else ("", 7)
        differences = [
            f"{list(mine[0])[i]} is {found[:, i].mean():.{digits}g} in yours, and "
            f"{wanted[:, i].mean():.{digits}g} in {tested.reference.name}{how}."
            for i in np.flatnonzero(~(gap <= CERTAIN * error))
        ]
        require(not differences, "\n".join(differences[:2]))
        if (gap <= SUSPICIOUS * error).all():
            return


def _draw_episodes(example: Example, task: Task, off_policy: bool) -> Iterator[Episode]:
    """Short episodes with small rewards, each recorded step by step."""
    states = range(min(STATES, task.cells))
    pairs = st.sampled_from([*itertools.product(states, range(task.actions))])
    endings = st.sampled_from([None] * 8 + [TERMINATED] * 3 + [*states])
    # Hypothesis is quick to delete a step only if it takes no more than four draws.
    step = st.tuples(pairs, SMALL_NUMBERS, ODDITIES, endings)
    drawn = example.draw_unrecorded(st.lists(step, min_size=1, max_size=example.size))
    stops = sorted({t + 1 for t, step in enumerate(drawn) if step[-1] is not None} | {len(drawn)})
    for number, (start, stop) in enumerate(itertools.pairwise([0, *stops])):
        visited, rewards, oddities, (*_, final) = zip(*drawn[start:stop], strict=True)
        cells, actions = zip(*visited, strict=True)
        episode = episode_of(cells, actions, rewards, gamma=task.gamma, width=task.actions)
        for t, (masks, unlikely, target) in enumerate(oddities):
            episode.masks[t, actions[t] - 1] = not masks or task.actions == 1
            episode.behaviour[t] = 0.25 if unlikely else 1 / episode.masks[t].sum()
            episode.target[t] = target if off_policy else episode.behaviour[t]
        if final not in (None, TERMINATED):
            episode = cut_short(episode, final, 0.0)
        yield example.record(f"episode {number + 1}", episode)
    if off_policy:
        example.record("otherwise", "Both policies give each legal action the same probability.")


def _compare_estimators(tested: ComponentUnderTest, example: Example) -> None:
    task = tested.set_up_for_example(example, actions=(2, 3))[1]
    episodes = list(_draw_episodes(example, task, target_of(tested.reference.build()) is not None))
    if example.size > 10 and example.draw_unrecorded(st.integers(0, 15)) == 15:
        episodes, example.cost = episodes * example.record("times that these are played", 60), 10

    def answer(each: ComponentUnderTest, rng: np.random.Generator) -> Answer:
        learner = Learner.of(*each.set_up(task.axes.space, task.actions, task.gamma))
        for number, episode in enumerate(episodes):
            learner.learn(copy_arrays(episode)._replace(number=number, rng=rng))
        pairs = np.ndenumerate(learner.table.values[:STATES])
        return {f"The value of action {a} in state {s}": value for (s, a), value in pairs}

    _require_same_answers(tested, example, answer)


def _compare_improvers(tested: ComponentUnderTest, example: Example) -> None:
    task = tested.set_up_for_example(example, actions=(2, 3, 4)[: 1 + example.size // 5])[1]
    choice = example.draw("choice", choices(task.actions, task.cells, small=True))
    times = example.choose("times that it is asked", (1, 1, 1, 2))

    def answer(each: ComponentUnderTest, rng: np.random.Generator) -> Answer:
        improver = each.set_up(task.axes.space, task.actions, task.gamma)[0]
        answers = [ask(improver, copy_arrays(choice)._replace(rng=rng)) for _ in range(times)]
        out = answers[-1]
        found = {f"The probability of action {a}": p for a, p in enumerate(out)}
        # Drawing an action is not the same as giving probabilities, but may settle a tie.
        ties = len(set(choice.values)) < task.actions or not choice.counts.all()
        return found if ties else found | {"The highest probability in one call": out.max()}

    _require_same_answers(tested, example, answer)


def _compare_schedules(tested: ComponentUnderTest, example: Example) -> None:
    mine, theirs = tested.build(), tested.reference.build()
    for episode in (*range(10_002), *(int(1.1**k) for k in range(97, 218))):
        for visits in (episode, episode // 2, 0):
            found, wanted = mine.at(episode, visits), theirs.at(episode, visits)
            if not math.isclose(found, wanted, rel_tol=RELATIVE, abs_tol=ABSOLUTE):
                raise CheckFailed(
                    f"at(episode={episode}, visits={visits}) is {found:.7g} in yours, and "
                    f"{wanted:.7g} in {tested.reference.name}."
                )


def _draw_observations(axes: Axes, example: Example) -> Floats:
    """A walk through the space. It looks along a whole axis, moves along it, and turns."""
    low, high = finite_bounds(axes)
    moves = st.tuples(st.integers(0, len(axes) - 1), st.sampled_from(SHARES[:33]))
    here, lines = np.zeros(len(axes)), []
    for axis, share in example.draw_unrecorded(st.lists(moves, min_size=1, max_size=4)):
        lines.append(np.tile(here, (len(SHARES), 1)))
        lines[-1][:, axis], here[axis] = SHARES, share
    shares = np.vstack(lines)
    # Where arithmetic rounds, two right answers may differ on an edge, so the edges are avoided.
    exact = (np.log2(high - low) % 1 == 0) & (low % 1 == 0)
    rows = low + (high - low) * np.where(exact | (shares % 1 == 0), shares, shares + 0.0007)
    rows = np.where(axes.discrete, rows.round().clip(axes.low, axes.high) + 0.0, rows)
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]


def _compare_discretizers(tested: ComponentUnderTest, example: Example) -> None:
    """However cells are numbered, any two observations must have equally many in common.

    With features, that is the sum of the products of their weights.
    """
    spaces = SPACES if has(tested.build(), "setup") else SPACES[:1]
    mine, task = tested.set_up_for_example(example, spaces=spaces)
    both = mine, tested.reference.set_up(task.axes.space, task.actions, task.gamma)[0]
    if any(has(each, "refine") for each in both) and example.draw_unrecorded(st.booleans()):
        for each in both:
            train(each, task, example.record("episodes learned from", 30))
    rows = _draw_observations(task.axes, example)
    cells = [np.array(places_of(each, rows)) for each in both]
    weights = [
        x if has(each, "features") else (x[:, :, None] == np.unique(x)).sum(axis=1) * 1.0
        for each, x in zip(both, cells, strict=True)
    ]
    common = [x @ x.T for x in weights]
    if len(pairs := np.argwhere(np.tril(~np.isclose(common[0], common[1], RELATIVE, RELATIVE)))):
        pair = np.unique(pairs[0])
        found, wanted = (" and ".join(map(_cells_in_words, x[pair])) for x in cells)
        raise CheckFailed(
            f"At {' and '.join(map(_shown, rows[pair]))}, yours gives {found}.\n"
            f"There {tested.reference.name} gives {wanted}.\n"
            "How the cells are numbered does not matter, but which observations share them does."
        )


def _cells_in_words(answer: Floats) -> str:
    if answer.dtype.kind == "f":
        return f"the features {text(answer.round(6))}"
    return f"cell {answer[0]}" if len(answer) == 1 else f"the cells {text(answer)}"


def _shown(row: Sequence[float] | Floats) -> str:
    text = ", ".join(f"{x:.10g}" for x in row)
    return text if len(row) == 1 else f"({text})"


def _compare_environments(tested: ComponentUnderTest, example: Example) -> None:
    """In a discrete space, by each observation's outcomes; in any, by where actions lead."""
    envs, count = _with_same_transitions(tested)
    actions = example.draw("actions", st.lists(st.integers(0, count - 1), max_size=example.size))
    hold = example.choose("steps for which each is held", (1, 1, 5, 30))  # To get far.
    size = len(Axes.of(envs[tested].observation_space))

    def answer(each: ComponentUnderTest, rng: np.random.Generator) -> Answer:
        env, observation, total, ended = envs[each], np.zeros(size), 0.0, False
        env.reset(observation, rng)
        for action in np.repeat(actions, hold).tolist():
            if not ended and legal_mask(env, observation, count)[action]:
                reward, *endings = env.step(action, observation, rng)
                total, ended = total + reward, any(endings)
        when = "after these actions" if actions else "at the start"
        found = {f"Axis {i} of the observation {when}": x for i, x in enumerate(observation)}
        return found | {"The sum of the rewards": total, "The chance that it has ended": ended}

    _require_same_answers(tested, example, answer)


@functools.lru_cache(1)  # It is the same for every example.
def _with_same_transitions(tested: ComponentUnderTest) -> tuple[dict[Any, Any], int]:
    """Both environments and their number of actions, once random play has shown no difference."""
    envs, name = {each: each.build() for each in (tested, tested.reference)}, tested.reference.name
    axes = [Axes.of(env.observation_space) for env in envs.values()]
    counts = [Actions.of(env.action_space).count for env in envs.values()]
    require(counts[0] == counts[1], f"Yours has {counts[0]} actions, and {name} has {counts[1]}.")
    require(len(axes[0]) == len(axes[1]), f"Yours shows {axes[0].space}; {name}, {axes[1].space}.")
    seen: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(2))
    for index, env in enumerate(envs.values() if axes[1].countable else ()):
        steps = Counter(itertools.islice(random_steps(env, 0), SAMPLES))
        for step in sorted(steps, key=lambda step: (step.before or (), step.action)):
            for event in _events(step):
                seen[event][index] += steps[step]
    if seen:
        case, outcome = max(seen, key=lambda event: _surprise(seen[event], seen[event[0], ""]))
        times, tries = seen[case, outcome], seen[case, ""]
        found, wanted = (f"{k:,.0f} of {n:,.0f} tries" for k, n in zip(times, tries, strict=True))
        message = f"{case} {outcome} in {found} in yours, and in {wanted} in {name}."
        require(_surprise(times, tries) <= SURPRISE, message)
    return envs, counts[0]


def _surprise(times: Floats, tries: Floats) -> float:
    """The log-likelihood ratio against two frequencies having the same cause, as in a G-test."""
    table = np.array([times, tries - times])
    return rel_entr(table, np.outer(table.sum(axis=1), tries) / tries.sum()).sum()


def _events(step: Step) -> list[tuple[str, str]]:
    """What a step is a case of, each with what came of it; and with "", to count the tries."""
    if not step.before:
        starts = ("", f"starts at {_shown(step.after)}") if step.before is None else ()
        return [("An episode", outcome) for outcome in starts]
    place = f"At the observation {_shown(step.before)},"
    ending = "ends the episode" if step.terminated else "does not end the episode"
    outcomes = "", f"leads to {_shown(step.after)}", f"pays {step.reward + 0.0:.5g}", ending
    events = [(f"{place} action {step.action}", outcome) for outcome in outcomes]
    return events + [(f"{place} a random legal action", x) for x in ("", f"is {step.action}")]


LIKE = {
    "environment": Check("like", PROMISE, _compare_environments, 100),
    "discretizer": Check("like", PROMISE, _compare_discretizers, 40),
    "estimator": Check("like", PROMISE, _compare_estimators, 150),
    "improver": Check("like", PROMISE, _compare_improvers, 200),
    "schedule": Check("like", PROMISE, _compare_schedules, None),
}
