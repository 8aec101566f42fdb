"""Data sets that Minari's own writer made."""

import json
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from montecontrol import MonteCarloAgent
from montecontrol.core import InputError
from montecontrol.offline import evaluate_policy, improve, read_log

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Odd(gymnasium.Env):
    observation_space = spaces.Dict(
        [("z", spaces.Box(0, 1, (2, 2))), ("a", spaces.Tuple([spaces.Discrete(3, start=-1)] * 2))]
    )
    action_space = spaces.MultiDiscrete([2, 3])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        ends, cut = self.np_random.random(2) < 0.2
        return self.observation_space.sample(), float(action.sum()), ends, cut, {}


def collect(env, form, monkeypatch, episodes=12):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path.cwd()))
    env.action_space.seed(0), env.observation_space.seed(0)
    buffers = []
    for seed in range(episodes):
        observation, info = env.reset(seed=seed)
        seen, infos, done, steps = [observation], [info], [], []
        while not (steps and any(steps[-1][1:])):
            done.append(env.action_space.sample())
            observation, *rest, info = env.step(done[-1])
            seen.append(observation), steps.append(rest), infos.append(info)
        named = zip(
            ("rewards", "terminations", "truncations"), zip(*steps, strict=True), strict=True
        )
        parts = {name: list(it) for name, it in named}
        parts["infos"] = stacked(infos) if "action_mask" in info else {}
        buffers.append(EpisodeBuffer(observations=stacked(seen), actions=stacked(done), **parts))
    dataset = minari.create_dataset_from_buffers("trial-v0", buffers, env, data_format=form)
    return list(dataset.iterate_episodes())


def stacked(elements):
    if isinstance(first := elements[0], dict):
        return {key: stacked([element[key] for element in elements]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(stacked, zip(*elements, strict=True)))
    return list(elements) if isinstance(first, str) else np.array(elements)


@pytest.mark.parametrize("form", ["hdf5", "arrow"])
@pytest.mark.parametrize(
    "make", [lambda: gymnasium.make("Blackjack-v1"), Odd], ids=["cards", "odd"]
)
def test_a_data_set_that_minari_wrote(make, form, monkeypatch):
    env = make()
    episodes, log = collect(env, form, monkeypatch), read_log("trial-v0")
    assert log.observation_space == env.observation_space
    for theirs, ours in zip(episodes, log.trajectories(), strict=True):
        assert np.array_equal([log.actions[action] for action in ours.actions], theirs.actions)
        assert np.array_equal(ours.rewards, theirs.rewards)
        assert ours.terminated == theirs.terminations[-1]
        for key in (0, 1, 2) if isinstance(theirs.observations, tuple) else "z":
            assert np.array_equal([it[key] for it in ours.observations], theirs.observations[key])

    def policy(observation):
        assert observation in env.observation_space
        return env.action_space.sample()

    assert evaluate_policy(log, policy).estimated_probabilities
    assert not improve(log, discretizer="adaptive").accepted


def test_a_damaged_data_set_is_refused_and_imports_nothing(monkeypatch):
    import h5py

    collect(gymnasium.make("FrozenLake-v1"), "hdf5", monkeypatch)
    with h5py.File("trial-v0/data/main_data.hdf5", "a") as file:
        file["episode_10/actions"][0] = 7
    with pytest.raises(InputError, match=r"row 0 of episode 10.* 7 is not one of the actions"):
        read_log("trial-v0")
    with h5py.File("trial-v0/data/main_data.hdf5", "a") as file:
        file["episode_2/rewards"].resize((0,))
    with pytest.raises(InputError, match=r"episode 2 has \d+ actions, 0 rewards"):
        read_log("trial-v0")

    metadata = Path("trial-v0/data/metadata.json")
    facts = json.loads(metadata.read_text())
    del facts["observation_space"]
    facts["env_spec"] = re.sub(r"gymnasium\.envs[\w.]*", "planted", facts["env_spec"])
    metadata.write_text(json.dumps(facts))
    Path("planted.py").write_text("open('imported', 'w').close()")
    monkeypatch.syspath_prepend(".")
    with pytest.raises(InputError, match="lacks 'observation_space'"):
        read_log("trial-v0")
    assert not Path("imported").exists()


class Letters(gymnasium.Env):
    observation_space = spaces.Dict(
        mission=spaces.Text(5), place=spaces.MultiDiscrete([3, 4], "int8"), turn=spaces.Discrete(2)
    )
    action_space = spaces.Dict(move=spaces.Discrete(3))

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action["move"]), True, False, {}


@pytest.mark.parametrize("form", ["hdf5", "arrow"])
def test_parts_of_an_observation_can_be_chosen(form, monkeypatch):
    episodes = collect(Letters(), form, monkeypatch)
    with pytest.raises(InputError, match=r"Text.*'mission', 'place', 'turn'.*observation="):
        read_log("trial-v0")
    with pytest.raises(InputError, match="Did you mean 'place'"):
        read_log("trial-v0", "plase")
    log = read_log("trial-v0", ["place"])
    assert log.observation_space == spaces.Dict(place=Letters.observation_space["place"])
    assert all(map(log.observation_space.contains, log.observations()))
    found = evaluate_policy(read_log("trial-v0", "turn"), lambda seen: {"move": 2})
    assert found.estimates["weighted"].value == pytest.approx(2)
    turns = [it.observations[0] for it in read_log("trial-v0", "observation_2").trajectories()]
    assert turns == [episode.observations["turn"][0] for episode in episodes]


class Gates(gymnasium.Env):
    """The best value of the first axis is open at every other reset."""

    observation_space, action_space = spaces.Discrete(1), spaces.MultiDiscrete([2, 2])

    def __init__(self, per_axis):
        self.per_axis, self.open = per_axis, 0

    def reset(self, *, seed=None, options=None):
        self.open = 1 - self.open
        mask = np.array([1, self.open], np.int8), np.array([1, 0], np.int8)
        self.info = {"action_mask": mask if self.per_axis else np.outer(*mask)}
        return 0, self.info

    def step(self, action):
        return 0, 1.0 + 2 * action[0], True, False, self.info


@pytest.mark.parametrize(("form", "per_axis"), [("hdf5", True), ("arrow", True), ("arrow", False)])
def test_the_masks_in_infos_bind_an_agent(form, per_axis, monkeypatch):
    agent = MonteCarloAgent(Gates(per_axis), seed=0, engine="python")
    agent.train(20)
    collect(Gates(per_axis), form, monkeypatch, episodes=40)  # The behaviour ignores the masks.
    log = read_log("trial-v0")
    assert evaluate_policy(log, agent).value == pytest.approx(2)
    assert evaluate_policy(read_log("trial-v0", legal=None), agent).value == pytest.approx(3)
    assert len(log.agent(engine="python").learn(log.trajectories()).returns) == 40
