"""Checks that an estimator's values converge to the right ones."""

import itertools
from typing import Any

import attrs
import numpy as np
from gymnasium.spaces import Discrete

from ..agents import MonteCarloAgent
from ..core import Floats, Model, TaskKind, one_of
from ..core.capabilities import has, lookback_of, supports, target_of, update_interval
from ..core.records.task_kinds import Game
from ..envs import FiniteMDP
from ..plugins import EpsilonGreedy, Fixed
from . import strategies
from .checks import CheckFailed, CheckSkipped, Example, define_check, require, skip_if
from .component import ComponentUnderTest
from .exact import policy_value, solve
from .learner import Learner

# Each is a discount and `table[state][action]`: (probability, next, reward, terminated).
MDPS = {
    "one state that loops with probability 0.6": (
        1.0,
        [[[(0.6, 0, 1, False), (0.4, 0, 1, True)], [(0.6, 0, 0.5, False), (0.4, 0, 0.5, True)]]],
    ),
    "two states that lead to each other, at gamma 0.7": (
        0.7,
        [
            [[(0.7, 1, 1, False), (0.3, 0, 0, True)], [(0.5, 0, -1, False), (0.5, 0, 0, True)]],
            [[(0.7, 0, 2, False), (0.3, 0, 1, True)], [(0.5, 1, 0, False), (0.5, 0, -1, True)]],
        ],
    ),
    "four states in a row, where action 0 pays 1": (
        1.0,
        [[[(1, min(s + 1, 3), pay, s == 3)] for pay in (1, 0)] for s in range(4)],
    ),
}
EPISODES, TOLERANCE = 6000, 0.08
STAGES, EARLY_TOLERANCE = 20, 0.06
"""Training stops after any stage that brings the values this close."""
LENGTHS, REPEATS = (1, 2, 3, 4, 9, 17, 70), 400
EPISODES_PER_BATCH = 30
CONTINUING_STEPS, MAX_GROWTH = (1000, 1000, 2000, 4000), 10 / 4000
UNIFORM = [[0.5, 0.5]]
LIMITS = ("policy", "optimum", "deterministic-optimum")
TOO_SLOW = " If its step size is below 0.02, check it with a larger one."
DETERMINISTIC = (
    " If its model keeps only each pair's last outcome, as the book's Dyna-Q does, declare "
    'converges_to = "deterministic-optimum".'
)


@attrs.frozen(eq=False)
class Problem:
    """What an estimator's own `converges_to(problem)` is given. It returns `[state, action]`."""

    model: Model
    policy: Floats
    """The probability of each action in each state, under the policy that is evaluated."""
    gamma: float

    def returns(self, state: int, action: int, count: int = 30_000) -> Floats:
        """Sample the returns that follow a pair, with a fixed seed.

        Args:
            state: where the first action is taken.
            action: that action. The later ones are the policy's.
            count: how many returns.

        Returns:
            An array of `count` discounted returns.
        """
        model, rng = self.model, np.random.default_rng(0)
        outcomes = (model.pairs == np.arange(self.policy.size)[:, None]) * model.probabilities

        def draw(rows: Floats) -> Any:
            return (rows.cumsum(axis=1) > rng.random((len(rows), 1))).argmax(axis=1)

        found, running, discount = np.zeros(count), np.arange(count), 1.0
        pairs = np.full(count, state * model.actions + action)
        while len(running):
            drawn = draw(outcomes[pairs])
            found[running] += discount * model.rewards[drawn]
            goes_on, discount = ~model.ends[drawn], discount * self.gamma
            running, states = running[goes_on], model.next_states[drawn][goes_on]
            pairs = states * model.actions + draw(self.policy[states])
        return found


@define_check()
def check_fixed_point(tested: ComponentUnderTest, example: Example) -> None:
    """Along a path with no chance in it, learned from its end backwards, the values come to its
    returns, and stay there when a time limit cuts an episode short. Action 1 is never legal."""
    estimator = tested.build()
    skip_if(callable(tested.limit()), "It converges to values of its own.")
    # Long paths show faults in long returns. Short segments have none, and would be slow.
    longest = 9 + 2 * ((update_interval(estimator) or LENGTHS[-1]) + lookback_of(estimator))
    per_batch = EPISODES_PER_BATCH if has(estimator, "learn_batch") else 1
    length = example.choose("steps", [n for n in LENGTHS if n <= max(3, longest / per_batch)])
    discounts = (0.5, 0.95, 1.0, -1.0) if supports(estimator, "games") else (0.5, 0.95, 1.0)
    name = "discount (below 0, the players take turns)"
    discount = example.choose(name, discounts if length < 9 else (0.95,))
    kind = Game(player_axis=0) if discount < 0 else TaskKind()
    estimator, task = tested.set_up(Discrete(length), 2, abs(discount), kind=kind)
    learner, steps = Learner.of(estimator, task), np.arange(length)
    table = learner.table
    rewards = example.record("rewards", (-1.0 - steps % 3) * np.sign(discount) ** steps)
    exact = np.array([discount ** steps[: length - t] @ rewards[t:] for t in steps])
    numbers, rng = itertools.count(), np.random.default_rng(0)

    def learn_path(start: int, stop: int) -> bool:
        """Learn one episode, and return whether the values from its start on are right."""
        ones = np.ones(stop - start)
        episode = strategies.episode_of(
            range(start, stop),
            [0] * (stop - start),
            rewards[start:stop],
            number=next(numbers),
            gamma=task.gamma,
            discounts=discount * ones,
            behaviour=ones,
            target=ones,
            masks=np.tile([True, False], (stop - start + 1, 1)),
            rng=rng,
        )
        if stop < length:
            episode = strategies.cut_short(episode, stop, 0.0)
        for left in reversed(range(per_batch)):
            learner.learn(episode, with_batch=left == 0)
        return bool((abs(table.values[start:, 0] / exact[start:] - 1) <= 0.01).all())

    def message(start: int, when: str) -> str:
        found = table.values[start:, 0]
        t = int(abs(found / exact[start:] - 1).argmax())
        return f"{when}, step {start + t} has {found[t]:.6g}, not {exact[start + t]:.6g}."

    for start in reversed(range(length)):
        settled = any(learn_path(start, length) for _ in range(REPEATS))
        require(settled, message(start, f"After {REPEATS} episodes from step {start}") + TOO_SLOW)
    require(table.counts[:, 0].all(), "A visited pair's count is 0, which means untried.")
    for stop in dict.fromkeys([length, *range(1, min(length, 4))]):
        for _ in range(3):
            learn_path(0, stop)
        when = f"After episodes that were cut at step {stop}" if stop < length else "Run again"
        require(np.allclose(table.values[:, 0], exact, 0.02), message(0, when))


def _task_and_parts(tested: ComponentUnderTest, table: Any, start: Any) -> tuple[FiniteMDP, Any]:
    """A small MDP, and the components of an agent that acts at random in it."""
    parts = attrs.evolve(tested, env=None).agent_arguments() | {"improver": Fixed(UNIFORM)}
    return FiniteMDP(Model.from_table(table, start)), parts


@define_check()
def check_converges(tested: ComponentUnderTest, example: Example) -> None:
    """On small MDPs, 6,000 episodes bring every value, or its recent mean, within 8% of the largest
    one that it should converge to: by default, the values of the policy that it evaluates."""
    gamma, table = MDPS[example.choose("MDP", MDPS)]
    env, parts = _task_and_parts(tested, table, np.full(2, 0.5) if len(table) == 2 else 0)
    estimator, policy = parts["estimator"], UNIFORM
    limit, stochastic = tested.limit() or "policy", len(table[0][0]) > 1
    if callable(limit) or one_of("converges_to", limit, LIMITS) == "policy":
        if target_of(estimator) is not None:
            policy = example.record("target policy", [[0.7, 0.3] if stochastic else [0.8, 0.2]])
            object.__setattr__(estimator, "target", Fixed(policy))
        problem = Problem(env.model(), np.array(policy * len(table)), gamma)
        if callable(limit):
            exact = np.array(limit(problem))
        else:
            exact = policy_value(env, problem.policy, gamma).action_values
    elif limit == "deterministic-optimum" and stochastic:
        raise CheckSkipped("It is meant for deterministic environments.")
    else:
        exact = solve(env, gamma).action_values
        if target_of(estimator) is None:  # It may need the policy to turn greedy.
            parts |= {"improver": EpsilonGreedy(0.02), "exploring_starts": "state-action"}
    agent = MonteCarloAgent(env, **parts, gamma=gamma, max_steps=1000, seed=0, engine="python")
    found = _learned_values(agent, exact).round(3)
    hint = DETERMINISTIC if limit == "optimum" and stochastic and update_interval(estimator) else ""
    message = f"The exact values are {exact.round(3).tolist()}, and it has {found.tolist()}.{hint}"
    require(_error(found, exact) <= TOLERANCE, message)


def _error(found: Floats, exact: Floats) -> float:
    return abs(found - exact).max() / abs(exact).max()


def _learned_values(agent: MonteCarloAgent, exact: Floats) -> Floats:
    """Train, and give the last values or their recent mean, whichever is closer to `exact`."""
    snapshots: list[Floats] = []
    for stage in range(1, STAGES + 1):
        while agent.episodes < stage * EPISODES // STAGES:
            agent.train(steps=50)  # Not by episodes: at their ends the values are not typical.
            snapshots.append(agent.table.values.copy())
        if max(_error(values, exact) for values in _last_and_mean(snapshots)) <= EARLY_TOLERANCE:
            break
    return min(_last_and_mean(snapshots), key=lambda values: _error(values, exact))


def _last_and_mean(snapshots: list[Floats]) -> tuple[Floats, Floats]:
    return snapshots[-1], np.mean(snapshots[len(snapshots) // 3 :], axis=0)


@define_check()
def check_continuing(tested: ComponentUnderTest, example: Example) -> None:
    """If it `supports` tasks that never end, it finds the loop that pays most per step, though it
    pays late, and its values stop growing."""
    if not supports(tested.build(), "continuing"):
        raise CheckSkipped("It does not claim to learn tasks that never end.")
    # From state 0, action 0 pays 11 and stays. Action 1 goes round, for 10, 10 and 16.
    table = [[[(1, 0, 11, False)], [(1, 1, 10, False)]]]
    table += [[[(1, 2, 10, False)]] * 2, [[(1, 0, 16, False)]] * 2]
    env, parts = _task_and_parts(tested, table, 0)
    agent = MonteCarloAgent(env, **parts, continuing=True, seed=0, engine="python")
    fault = ""
    for steps in CONTINUING_STEPS:
        earlier = agent.table.values.copy()
        agent.train(steps=steps)
        growth, (stay, go_round) = abs(agent.table.values - earlier).max(), agent.table.values[0]
        if not growth < MAX_GROWTH * steps:
            fault = f"Its values moved by {growth:.3g}. Subtract the reward per step."
        elif not go_round > stay:
            fault = f"It values 11 a step at {stay:.3g}, and 12 at {go_round:.3g}."
        else:
            return
    raise CheckFailed(fault)
