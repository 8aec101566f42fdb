"""A log gives the same result however it was saved, or a message that names the cause."""

import gzip
import json
import re
import runpy
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from montecontrol.core import InputError
from montecontrol.offline import evaluate_policy, improve, read_log

SMALL = """episode,step,state,action,probability,reward,terminated
1,0,a,up,0.5,1,0
1,1,b,down,0.5,2,1

2,0,a,down,0.5,3,1
"""


def verdict(source, **names):
    log = read_log(source, ["stock", "day"], **names)
    found = evaluate_policy(log, lambda seen: "discount" if seen[1] > 2 else "hold", bounds=(0, 30))
    return found.value, found.low, found.high, improve(log).low, found.notes


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def dated(frame):
    return frame.assign(step=pd.Timestamp("2025-03-30") + pd.to_timedelta(frame.step, "D"))


SAVINGS = {
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "tabs and quotes": lambda f: csv(f, sep="\t", quoting=1),
    "byte order mark and CRLF": lambda f: "\ufeff" + csv(f).replace("\n", "\r\n"),
    "mixed line ends": lambda f: csv(f).replace("\n", "\r\n", 50),
    "capitals and spaces": lambda f: csv(f.rename(columns=str.title)).replace(",", " , "),
    "a title": lambda f: "Each action, and its reward; by day\n\n" + csv(f),
    "a padded title": lambda f: "Shop;;;;;;;\n;;;;;;;\n" + csv(f, sep=";"),
    "Excel's first line": lambda f: "sep=;\n" + csv(f, sep=";"),
    "empty rows": lambda f: csv(f).replace("\n2,", "\n\n  \n,,,,,,,\n2,") + ",,,,,,,\n\n",
    "an index and remarks": lambda f: f.assign(remark='a, "b"\nc').to_csv(),
    "shuffled rows": lambda f: csv(f.sample(frac=1, random_state=0)),
    "interleaved, no step": lambda f: csv(f.sort_values("step").drop(columns="step")),
    "dates as steps": lambda f: csv(dated(f)[::-1]),
    "words as flags": lambda f: csv(f.assign(terminated=f.terminated.map({0: "", 1: "TRUE"}))),
    "percentages": lambda f: csv(f.assign(probability=f.probability.map("{:.0%}".format))),
    "thousands": lambda f: csv(f.assign(episode=f.episode.map("{:,}".format))),
    "thousands in points": lambda f: csv(f, sep=";", decimal=",").replace("\n1000;", "\n1.000;"),
    "long ids": lambda f: csv(f.assign(episode=f.episode + 10**18)),
    "whole numbers with points": lambda f: csv(f.astype({"day": float, "terminated": float})),
}


@pytest.fixture(scope="module")
def clean(shop_file):
    return verdict(shop_file)


@pytest.mark.parametrize("saving", SAVINGS)
def test_no_way_of_saving_the_example_changes_its_result(saving, shop_frame, clean):
    Path("log.csv").write_bytes(SAVINGS[saving](shop_frame).encode())
    assert verdict("log.csv") == clean


def test_other_sources_and_names(shop_frame, clean):
    shop_frame.to_parquet("log [1].parquet")
    dated(shop_frame).astype({"stock": "category", "reward": "float32"}).to_parquet("typed.parquet")
    Path("log.csv.gz").write_bytes(gzip.compress(csv(shop_frame).encode()))
    for source in ("log [1].parquet", "typed.parquet", "log.csv.gz", shop_frame.convert_dtypes()):
        assert verdict(source) == clean
    renamed = shop_frame.rename(columns={"reward": "Takings", "terminated": "sold out"})
    assert verdict(renamed, reward="takings", terminated="sold out", episode=None) == clean


def test_the_example_is_what_its_script_writes(shop_file):
    runpy.run_path(shutil.copy(shop_file.with_name("simulate.py"), "."), run_name="__main__")
    assert Path("shop.csv").read_text() == shop_file.read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("down,0.5,3", "down,0,3", "row 5, column 'probability'.* not '0'"),
        ("down,0.5,2", "down,1.5,2", "row 3, column 'probability'.* not '1.5'"),
        ("0.5,3,", "0.5,,", "row 5, column 'reward'.* not a blank"),
        ("0.5,3,", "0.5,$3,", r"row 5, column 'reward'.* not '\$3'"),
        ("1,1,b", "1,0,b", "row 3, column 'step'.* already"),
        ("2,0,a", "1,2,a", "row 5, column 'terminated'.* after its episode's end"),
        ("2,0,a", "2,0,", "row 5, column 'state'.* missing"),
        ("2,0,a", "2,03/04/2025,a", "row 5, column 'step'.* a date such as"),
        ("a,down", "a,Down", "row 5, column 'action': 'Down' is written 'down' elsewhere"),
        ("3,1\n", "3,maybe\n", "row 5, column 'terminated'"),
        ("0.5,3,1", "0,5,3,1", "more entries than its header"),
        ("0.5,1,0", "0,5,1,0", "more entries than its header"),
        ("reward", "rewards", "Did you mean 'rewards'"),
        ("terminated", "Reward", "2 columns called 'reward'"),
        ("state", "stock", r"observation=.*\['stock'\]"),
        ("episode", "visit", "episode=None"),
    ],
)
def test_a_fault_is_refused_with_its_place(old, new, message):
    Path("log.csv").write_text(SMALL.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_log("log.csv")


def test_files_that_cannot_be_read_in_one_way_are_refused():
    Path("comma.csv").write_text("episode;state;action;reward\n1;a;up;1,250\n")
    Path("wide.csv").write_text(SMALL, encoding="utf-16")
    Path("text.parquet").write_text(SMALL)
    files = {"comma.csv": "decimal", "wide.csv": "UTF-8", "text.parquet": "Parquet", ".": "Minari"}
    for name, message in (files | {"none.csv": "no such file"}).items():
        with pytest.raises(InputError, match=message):
            read_log(name)


def test_a_skipped_step_is_pointed_out(shop_frame):
    assert "first at row 2" in verdict(shop_frame.drop(index=1))[-1][0]


def test_sizes_past_the_limits_are_refused():
    rows = np.arange(100_001)
    frame = pd.DataFrame({"episode": rows, "state": rows, "action": 0, "reward": 0})
    for change, message in [
        ({"episode": 0}, "100,001 steps"),
        ({"action": rows / 7}, "100,001 distinct actions"),
        ({"action": rows % 1000}, "50,000,000 pairs"),
    ]:
        with pytest.raises(InputError, match=message):
            read_log(frame.assign(**change))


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


def collect(env, form, monkeypatch):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path.cwd()))
    env.action_space.seed(0), env.observation_space.seed(0)
    buffers = []
    for seed in range(12):
        seen, done, steps = [env.reset(seed=seed)[0]], [], []
        while not (steps and any(steps[-1][1:])):
            done.append(env.action_space.sample())
            observation, *rest, _ = env.step(done[-1])
            seen.append(observation), steps.append(rest)
        named = zip(
            ("rewards", "terminations", "truncations"), zip(*steps, strict=True), strict=True
        )
        parts = {name: list(it) for name, it in named}
        buffers.append(EpisodeBuffer(observations=stacked(seen), actions=stacked(done), **parts))
    dataset = minari.create_dataset_from_buffers("trial-v0", buffers, env, data_format=form)
    return list(dataset.iterate_episodes())


def stacked(elements):
    if isinstance(first := elements[0], dict):
        return {key: stacked([element[key] for element in elements]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(stacked, zip(*elements, strict=True)))
    return np.array(elements)


@pytest.mark.filterwarnings("ignore::UserWarning")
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


@pytest.mark.filterwarnings("ignore::UserWarning")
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
