"""A rule acts the same printed, called, compiled, saved and exported."""

import json
import math
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_tasks import Newsvendor, up_to

from montecontrol.agents.rollouts import FunctionPolicy
from montecontrol.core import Axes, InputError
from montecontrol.rules import Rule, Score
from montecontrol.rules.arguments import simulator_for
from montecontrol.rules.episodes import EpisodeBatch
from montecontrol.rules.simplifying import rounded
from montecontrol.rules.spaces import Spaces
from montecontrol.rules.tree import Formula, Leaf, LinearExpression, Split, values_at
from montecontrol.rules.tree_arrays import TreeArrays

SCORE = Score(1.0, 0.0, 2.0, "episode")
OBSERVED = spaces.MultiDiscrete([9, 9], start=[-4, -4])
ACTIONS = [
    spaces.Discrete(7, start=-3),
    spaces.MultiDiscrete([3, 4], start=[1, 0]),
    spaces.Box(-0.1, 2.5, (1,)),
    spaces.Dict({"buy": spaces.Discrete(4), "price": spaces.Box(0, 3, (1, 1))}),
]
numbers = st.sampled_from([0, 0, 1, -1, 0.5, -0.3, 2, 1.5, -2.5, 0.1])
linears = st.builds(LinearExpression.of, st.tuples(numbers, numbers), numbers)
formulas = st.builds(Formula, st.lists(linears, min_size=1, max_size=2).map(tuple), st.booleans())


def trees(actions):
    def tests_over(ends, most):
        return st.recursive(ends, lambda x: st.builds(Split, linears, x, x), max_leaves=most)

    def entries(low, high, whole):
        options = st.tuples(*[linears] * int(high - low + 1))
        scored = st.builds(Formula, options, st.booleans(), st.just(int(low)))
        return tests_over(formulas | scored if whole else formulas, 2)

    axes = Axes.of(actions)
    leaves = st.builds(Leaf, st.tuples(*map(entries, axes.low, axes.high, axes.discrete)))
    return tests_over(leaves, 4)


def rule_of(body, observed=OBSERVED, actions=ACTIONS[0], names=("x", "y"), labels=()):
    axes = Axes.of(actions)
    return Rule(body, Spaces(Axes.of(observed), axes, names, labels, axes.countable), SCORE, 10)


def exported(rule):
    rule.export("policy.py")
    return runpy.run_path("policy.py")["act"]


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
@settings(max_examples=20)
@given(data=st.data())
def test_every_form_of_a_rule_gives_the_same_action(actions, data):
    axes, rng = Axes.of(actions), np.random.default_rng(0)
    rule = rule_of(data.draw(trees(actions)), actions=actions)
    rule.save("rule.json")
    forms = exported(rule), Rule.load("rule.json"), pickle.loads(pickle.dumps(rule))
    for observation in rng.integers(-4, 5, (15, 2)):
        action, state = rule(observation), observation.astype(float)
        assert actions.contains(action)
        for form in forms:
            assert axes.flatten(form(observation)) == pytest.approx(axes.flatten(action))
        if axes.countable:
            legal = np.arange(axes.count) == rng.integers(axes.count)
            legal |= rng.random(axes.count) < 0.3
            arrays = TreeArrays.empty(2, rule.spaces.numbered, masked=True)
            arrays.load(rule.body)
            assert legal[number := arrays.choose(state, legal)]
            for form in (rule, *forms):
                assert rule.spaces.numbered.number(form(observation, legal)) == number


@settings(max_examples=40)
@given(trees(ACTIONS[0]))
def test_the_printed_lines_are_what_runs(tree):
    rule = rule_of(tree)
    for x, y in np.random.default_rng(0).integers(-4, 5, (15, 2)).tolist():
        scope = {"x": x, "y": y, "clip": np.clip}
        scope |= {"argmax": lambda *s: np.argmax(s), "argmin": lambda *s: np.argmin(s)}
        exec(str(rule), scope)
        assert scope["action"] == rule([x, y])


@settings(max_examples=40)
@given(trees(ACTIONS[2]))
def test_rounding_with_no_tolerance_changes_no_action(tree):
    states = np.random.default_rng(0).normal(size=(200, 2))
    named = rule_of(tree, spaces.Box(-9, 9, (2,)), ACTIONS[2]).spaces
    before, after = (values_at(t, states) for t in (tree, rounded(tree, states, named, 1e-9)))
    assert named.clipped(after) == pytest.approx(named.clipped(before), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("env", ["lost-sales", "gamblers-problem"])
def test_compiled_rollouts_equal_those_of_cpython(env):
    found = []
    for compiles in (False, True):
        simulator = simulator_for(env)
        simulator.compiles, axes = compiles, len(simulator.spaces.observation)
        terms = LinearExpression.of([-0.5] * axes, 30.5), LinearExpression.of([0.3] * axes, 2)
        tree = Split(
            LinearExpression.of([1] * axes, -55), Leaf((Formula(terms),)), Leaf.constant([45], axes)
        )
        found.append(simulator.play([tree], EpisodeBatch(tuple(range(20)), 100)).tolist())
    assert found[0] == found[1]


def test_users_text_stays_text():
    names = "on hand\nimport os", "class"
    tree = Split(LinearExpression.of([1, 2], -1), Leaf.constant([0], 2), Leaf.constant([1], 2))
    rule = rule_of(tree, actions=spaces.Discrete(2), names=names, labels=("a\n1 / 0", "\x1b[2J"))
    assert rule.text.splitlines()[0] == r"if on hand\nimport os + 2 * class <= 1:"
    assert "\x1b" not in str(rule)
    assert [exported(rule)([x, 0]) for x in (1, 2)] == [0, 1]
    assert len(Path("policy.py").read_text().splitlines()) < 15


CAP, WEIGHTS = 6, np.array([1.0])


def capped(amount, most=CAP):
    return min(amount, most)


def elaborate(observation: "Missing", level: int):  # noqa: F821
    return capped(max(0, math.ceil(level - sum(w * observation["on hand"] for w in WEIGHTS))))


def fitted(function):
    env = Newsvendor()
    player = FunctionPolicy(function, {"level": 9})
    return rule_of(player, env.observation_space, env.action_space, ("on hand",))


@pytest.mark.parametrize("function", [up_to, elaborate, lambda seen, level: level // 2])
def test_a_fitted_rule_is_exported_with_what_it_refers_to(function):
    rule = fitted(function)
    act = exported(rule)
    assert all(act({"on hand": x}) == rule({"on hand": x}) for x in range(12))


def test_a_function_that_cannot_be_written_down_is_refused():
    env = Newsvendor()
    with pytest.raises(InputError, match="`env` is a Newsvendor"):
        fitted(lambda _, level: env.action_space.n - level).export("policy.py")
    assert not Path("policy.py").exists()


def test_a_fitted_rules_file_holds_values_and_no_code():
    fitted(up_to).save("rule.json")
    assert Rule.load("rule.json", up_to)({"on hand": 2}) == 7
    with pytest.raises(InputError, match="Pass the function"):
        Rule.load("rule.json")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:100],
        lambda text: "[]",
        lambda text: text.replace('"format": 2', '"format": 3'),
        lambda text: text.replace("0.25", '"__import__(0)"'),
        lambda text: text.replace("0.25", "NaN"),
        lambda text: json.dumps(json.loads(text) | {"score": {}}),
    ],
)
def test_a_damaged_file_is_refused(damage):
    rule_of(Leaf((Formula((LinearExpression.of([0.25, 1], 0),)),))).save(path := Path("rule.json"))
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=r"Cannot load a rule from rule\.json"):
        Rule.load(path)
