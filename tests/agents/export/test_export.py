"""An exported module acts as its agent does, and the CSV holds the table."""

import csv
import functools
import itertools
import json
import runpy
import tempfile
from pathlib import Path

import attrs
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from reports import command

from montecontrol.agents import Experiment, MonteCarloAgent, readable
from montecontrol.analysis import Run
from montecontrol.core import ComponentError, InputError
from montecontrol.plugins import Uniform

LABELS = ["</script>", "=1+1", '"""', "a\nraise SystemExit\r$x$ \\", " -'é\u2028\0"]
BOX = spaces.Box(np.array([-1.0, 0, 1e-9]), np.array([0.7, 30, 2e-9]), dtype=np.float64)
MIXED = spaces.Dict(z=spaces.Box(-1, 1, (2, 1)), a=spaces.Tuple([spaces.Discrete(4, start=-2)]))
LABELLED = spaces.Tuple([spaces.Discrete(3, start=5), spaces.MultiBinary(2)])
ACTIONS = [
    spaces.Discrete(5, start=-1),
    spaces.MultiDiscrete([2, 3], start=[1, 0]),
    spaces.Box(-0.1, 2, (1,)),
    spaces.Dict(b=spaces.Discrete(2), a=spaces.Tuple([spaces.MultiBinary(1), spaces.Discrete(2)])),
]
DISCRETIZERS = [
    ("identity", LABELLED),
    ("seen", LABELLED),
    ("uniform:bins=7", BOX),
    ("uniform:bins=4,outer=true", MIXED),
    ("quantile:bins=4,samples=40", MIXED),
    ("adaptive:patience=1,growth=1", BOX),
    ("forest:patience=1,growth=1", BOX),
    ("forest:patience=1,growth=1", MIXED),
    ("tiles", BOX),
    ("tiles", MIXED),
]


class Noise(gym.Env):
    """Rewards are few and of both signs, so that there are ties, and 0 beats some values."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        reward, over = self.np_random.choice([-0.3, 0, 0.1]), self.np_random.random() < 0.3
        return self.observation_space.sample(), reward, over, False, {}


def noisy(discretizer, observations=BOX, actions=ACTIONS[0], episodes=25, **more):
    more = {"gamma": 1, "seed": 0, "engine": "python"} | more
    agent = MonteCarloAgent(Noise(observations, actions), discretizer, **more)
    agent.train(episodes)
    return agent


@functools.cache
def exported(case, untried):
    actions = ACTIONS[(case + (untried == "zero")) % len(ACTIONS)]
    agent = noisy(*DISCRETIZERS[case], actions, untried=untried, episodes=10 if case < 2 else 25)
    with tempfile.TemporaryDirectory() as folder:
        return agent, loaded(agent, Path(folder, "policy.py"))


def written(agent, path):
    agent.export(path)
    return Path(path)


def loaded(agent, path="p.py"):
    return runpy.run_path(str(written(agent, path)))["act"]


def lists(element):
    return json.loads(json.dumps(element, default=np.ndarray.tolist))


def edge(agent, one, other):
    """Two observations that differ in the last bit of one axis, and lie in different cells."""
    cells = lambda row: list(agent.cells_of_row(row))  # noqa: E731
    for axis in np.flatnonzero(~agent.task.axes.discrete):
        near, far = one.copy(), one.copy()
        far[axis] = other[axis]
        if cells(near) != (beyond := cells(far)):
            for _ in range(70):
                middle = near / 2 + far / 2
                near, far = (near, middle) if cells(middle) == beyond else (middle, far)
            return [near, far]
    return []


def shaped(agent, row):
    """The observation, with no rounding to the space's own type."""
    if agent.task.axes.space is MIXED:
        return {"a": (int(row[0]),), "z": row[1:, None].tolist()}
    return agent.task.axes.unflatten(row)


@pytest.mark.parametrize("untried", ["first", "zero"])
@pytest.mark.parametrize("case", range(len(DISCRETIZERS)), ids=[d for d, _ in DISCRETIZERS])
@settings(max_examples=12)
@given(data=st.data())
def test_a_module_acts_as_its_agent_even_on_edges(case, untried, data):
    agent, act = exported(case, untried)
    axes, count = agent.task.axes, agent.actions.count
    within = [
        st.integers(int(low), int(high)) if discrete else st.floats(low, high)
        for low, high, discrete in zip(axes.low, axes.high, axes.discrete, strict=True)
    ]
    anywhere = st.floats(allow_nan=False, allow_infinity=False)
    beyond = [
        s if discrete else anywhere for s, discrete in zip(within, axes.discrete, strict=True)
    ]
    rows = [np.array(data.draw(st.tuples(*each)), float) for each in (within, within, beyond)]
    mask = data.draw(st.lists(st.booleans(), min_size=count, max_size=count).filter(any))
    for row in rows + edge(agent, *rows[:2]):
        observation = shaped(agent, row)
        with np.errstate(all="ignore"):
            cells = list(agent.cells_of_row(row))
            expected = [lists(agent.act(observation, legal)) for legal in (None, mask)]
        assert [lists(act(observation, legal)) for legal in (None, mask)] == expected
        module = act.__globals__
        lookup = module.get("cells_of") or module["cell"]
        assert np.ravel(lookup(row.tolist())).tolist() == cells


@pytest.mark.parametrize("actions", ACTIONS[1::2])
def test_a_mask_for_each_axis(actions):
    agent = noisy("uniform:bins=1", actions=actions, episodes=40)
    act, observation = loaded(agent), BOX.low
    choices = [list(itertools.product([0, 1], repeat=n))[1:] for n in agent.actions.shape]
    taken = set()
    for flags in itertools.product(*choices):
        mask = tuple(np.array(flag, np.int8) for flag in flags)
        if isinstance(actions, spaces.Dict):
            mask = {"b": mask[2], "a": mask[:2]}
        assert lists(act(observation, mask)) == lists(agent.act(observation, mask))
        taken.add(str(act(observation, mask)))
    assert len(taken) == agent.actions.count


def test_the_reader_of_arguments_stands_alone():
    agent = noisy("uniform:bins=1", actions=ACTIONS[3], episodes=0)
    exec(readable.reader_source(agent.task.axes, agent.actions, "xyz"), scope := {})
    assert scope["flatten"](BOX.low) == BOX.low.tolist()
    assert scope["legal"](BOX.low, {"a": None, "b": [0, 1]}) == [1, 3, 5, 7]


def test_a_module_refuses_what_its_agent_does():
    agent = noisy("identity", LABELLED)
    act = loaded(agent)
    good = (5, [0, 1])
    observations = [(8, [0, 1]), (5.5, [0, 1]), (np.nan, [0, 1]), (5, [0]), 5, None, ("a", [0, 1])]
    for arguments in [*zip(observations), (good, [0] * 5), (good, [1] * 4), (good, [np.nan] * 5)]:
        for policy in (agent.act, act):
            with pytest.raises(ValueError, match=r"observation|mask|form"):
                policy(*arguments)


def test_text_stays_text_and_the_module_needs_no_package(python):
    keyed = spaces.Dict({label: spaces.Discrete(2) for label in LABELS[:4]})
    agent = noisy(None, keyed, action_names=LABELS)
    agent.export("policy.py")
    seen = [dict(zip(keyed, bits, strict=True)) for bits in itertools.product([0, 1], repeat=4)]
    Path("use.py").write_text(f"import policy; print([policy.act(o) for o in {seen!a}])")
    assert json.loads(python("-S", "use.py").stdout) == [agent.act(o) for o in seen]

    with written(agent, "policy.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:4] == ['"""', "</script>", "'=1+1", LABELS[3]]
    marked = [LABELS[0], "'=1+1", *LABELS[2:4], f"'{LABELS[4]}"]
    assert {(int(row[4]), row[5]) for row in rows} == set(enumerate(marked, start=-1))


def test_the_csv_has_every_digit_of_its_ranges():
    agent = noisy("adaptive:patience=1,growth=1", actions=ACTIONS[1])
    with written(agent, "p.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(agent.discretizer.boxes()) > 5
    for row in rows:
        ends = np.array([row[f"axis_{axis}"].strip("[)").split(",") for axis in range(3)], float)
        for corner in (np.nan_to_num(ends[:, 0]), np.nextafter(ends[:, 1], -np.inf)):
            assert agent.act(corner).tolist() == json.loads(row["action"])
            assert agent.action_values(corner)[agent.actions.number(agent.act(corner))] == float(
                row["value"]
            )


class Sign:
    cells = 2

    def cell(self, observation):
        return int(observation[0] > 0)


class WrittenSign(Sign):
    def source(self):
        return "def cell(x):\n    return int(x[0] > 0)"


@attrs.define(eq=False)
class Mirrored(Uniform):
    def cell(self, observation):
        return super().cell(-observation)


def test_a_plugin_is_exported_or_refused_by_name():
    agent = noisy(WrittenSign())
    act = loaded(agent)
    assert [act([x, 0, 0]) for x in (-1, 0, 1)] == [agent.act([x, 0, 0]) for x in (-1, 0, 1)]
    before = Path("p.py").read_text()
    with pytest.raises(InputError, match=r"discretizer Sign .* `source`"):
        noisy(Sign()).export("p.py")
    with pytest.raises(ComponentError, match="Mirrored puts"):
        noisy(Mirrored()).export("p.py")
    assert Path("p.py").read_text() == before
    assert written(noisy(Sign()), "p.csv").read_text().startswith("cell,action,")


def test_the_command():
    run = Run.start("run", Experiment(env="gridworld", episodes=30, seed=0, engine="python"))
    run.finish()
    assert command("export", "run", "out/policy.py").stdout == "out/policy.py\n"
    act = runpy.run_path("out/policy.py")["act"]
    assert list(map(act, range(16))) == list(map(run.agent.act, range(16)))
    assert ".py or in .csv" in command("export", "run", "policy.json", status=2).stderr
