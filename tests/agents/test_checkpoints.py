import hashlib
import io
import json
import sys
import zipfile
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import COVER, assert_same, trained
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from users import Walker

from montecontrol.agents import MonteCarloAgent
from montecontrol.agents.checkpoint import archive
from montecontrol.agents.checkpoint.decoding import Decoder
from montecontrol.agents.checkpoint.encoding import Encoder
from montecontrol.core import CheckpointError, Registry
from montecontrol.plugins import epsilon_greedy

DATA = Path(__file__).parents[1] / "data"

GO_ON = """
import pathlib
import gymnasium
from montecontrol.agents import MonteCarloAgent
for path in pathlib.Path().glob("*.npz"):
    env = gymnasium.make("Taxi-v4") if path.stem.endswith("object") else None
    agent = MonteCarloAgent.load(path, env)
    agent.train(20)
    agent.save(path)
"""


def agent_of(case, engine="python"):
    return MonteCarloAgent(*case[:4], **case[4], max_steps=20, seed=0, engine=engine)


def object_of(case):
    return case[0] if isinstance(case[0], gym.Env) else None


def test_20_then_20_in_a_new_process_is_40(python):
    paths = [f"{n}-{'object' if object_of(case) else 'name'}.npz" for n, case in enumerate(COVER)]
    for case, path in zip(COVER, paths, strict=True):
        trained(agent_of(case), 20).save(path)
    python("-c", GO_ON)
    for case, path in zip(COVER, paths, strict=True):
        assert_same(MonteCarloAgent.load(path, object_of(case)), trained(agent_of(case), 40))


@pytest.mark.slow
@pytest.mark.parametrize("engines", [("python", "compiled"), ("compiled", "python")], ids="-".join)
@pytest.mark.parametrize("case", [COVER[1], COVER[10]], ids=lambda case: case[0])
def test_200_then_200_on_the_other_engine_is_400(case, engines):
    trained(agent_of(case, engines[0]), 200).save("agent.npz")
    again = trained(MonteCarloAgent.load("agent.npz", engine=engines[1]), 200)
    assert_same(again, trained(agent_of(case, "compiled"), 400))


ARRAYS = npst.arrays(
    npst.scalar_dtypes(), npst.array_shapes(min_dims=0, min_side=0, max_dims=2, max_side=40)
)
DATA_VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text() | ARRAYS | st.sets(st.integers(0, 7)),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner),
    max_leaves=6,
)


def exactly(value):
    """The value with its types and bits spelt out, so that -0.0 is not 0.0 and NaN is NaN."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict | list | tuple):
        return type(value), [*map(exactly, value.items() if isinstance(value, dict) else value)]
    return sorted(value) if isinstance(value, set) else repr(value)


@settings(max_examples=30)
@given(DATA_VALUES)
def test_any_data_comes_back_from_a_file_bit_for_bit(value):
    with mock.patch.object(archive, "MIN_SPARSE_BYTES", 1):
        encoder = Encoder()
        archive.write("data.npz", {"value": encoder.encode(value, "")}, encoder.arrays)
    manifest, arrays = archive.read("data.npz")
    assert exactly(Decoder(arrays).decode(manifest["value"])) == exactly(value)


def test_a_large_table_that_is_mostly_zero_makes_a_small_file():
    agent = trained(MonteCarloAgent("cartpole", "uniform:bins=20,low=-3,high=3", seed=0), 5)
    agent.save(path := Path("agent.npz"))
    assert path.stat().st_size < agent.table.values.nbytes / 100
    assert_same(trained(MonteCarloAgent.load(path), 5), trained(agent, 5))


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_a_count_with_no_bound_is_still_unbounded(dtype):
    top = np.iinfo(np.int8).max
    parts = {"count": Box(0, np.inf, (2,), dtype), "byte": Box(0, top, (1,), np.int8)}
    space = gym.spaces.Dict(parts | {"debt": Box(-np.inf, 0, (1,), dtype)})
    sample = [{"count": [n, 2 * n], "byte": [n], "debt": [-n]} for n in range(50)]
    MonteCarloAgent.for_spaces(space, gym.spaces.Discrete(2), sample=sample).save("agent.npz")
    axes = MonteCarloAgent.load("agent.npz").task.axes
    assert axes.low.tolist() == [0, 0, 0, -np.inf]
    assert axes.high.tolist() == [top, np.inf, np.inf, 0]


def test_version_1_opens_whole():
    agent = MonteCarloAgent.load(DATA / "version-1.npz")
    with np.load(DATA / "version-1-expected.npz") as then:
        np.testing.assert_array_equal(agent.history.returns, then["returns"])
        values = [agent.action_values(observation) for observation in then["observations"]]
        np.testing.assert_array_equal(values, then["values"])
        np.testing.assert_array_equal(agent.train(20).returns, then["next_returns"])


@pytest.fixture
def saved():
    trained(MonteCarloAgent("gridworld", seed=0), 20).save(path := Path("agent.npz"))
    return path


def rewrite(path, change=lambda manifest: None, members=None, **zipping):
    """As a tool that knows the format would: with a new seal."""
    with zipfile.ZipFile(path) as old:
        content = {name: old.read(name) for name in old.namelist()} | (members or {})
    change(manifest := json.loads(content["manifest.json"]))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", **zipping) as new:
        new.comment = bytes(64)
        for name, data in (content | {"manifest.json": json.dumps(manifest)}).items():
            new.writestr(name, data)
    body = buffer.getvalue()[:-64]
    path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_the_documented_format_is_enough_to_write_one(saved):
    before = MonteCarloAgent.load(saved)
    rewrite(saved)
    assert_same(MonteCarloAgent.load(saved), before)


def test_any_truncation_or_changed_byte_is_refused(saved):
    whole = saved.read_bytes()
    for place in [*range(0, len(whole), 97), len(whole) - 1]:
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            saved.write_bytes(damaged)
            with pytest.raises(CheckpointError, match=r"agent\.npz"):
                MonteCarloAgent.load(saved)


def test_a_newer_file_is_refused(saved):
    rewrite(saved, lambda manifest: manifest.update(version=archive.VERSION + 1))
    with pytest.raises(CheckpointError, match="newer release: upgrade"):
        MonteCarloAgent.load(saved)


def test_an_oversized_file_is_refused(saved, monkeypatch):
    whole = saved.read_bytes()
    rewrite(saved, members={"0.npy": npy(np.zeros(10**6))}, compression=zipfile.ZIP_DEFLATED)
    with pytest.raises(CheckpointError, match="oversized"):
        MonteCarloAgent.load(saved)
    saved.write_bytes(whole)
    rewrite(saved, members={"0.npy": npy(np.zeros(10**6))[:200]})
    with pytest.raises(CheckpointError, match="claims more numbers"):
        MonteCarloAgent.load(saved)
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(CheckpointError, match="too large"):
        MonteCarloAgent.load(saved)


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def test_loading_runs_no_code_from_the_file(saved):
    whole = saved.read_bytes()
    Path("toucher.py").write_text("open('touched', 'w')")
    sys.path.append(str(Path.cwd()))
    rewrite(saved, lambda manifest: manifest["env"].update(name=None, spec="toucher:Env-v0"))
    with pytest.raises(CheckpointError, match="env="):
        MonteCarloAgent.load(saved)
    saved.write_bytes(whole)
    rewrite(saved, members={"0.npy": npy(np.array([Touches()]))})
    with pytest.raises(CheckpointError):
        MonteCarloAgent.load(saved)
    assert not Path("touched").exists()


def test_a_state_cannot_name_a_class_or_a_method_from_outside_the_environments_code():
    trained(MonteCarloAgent(Walker(), seed=0), 3).save(path := Path("agent.npz"))
    whole = path.read_bytes()
    for value in [
        {"class": "subprocess:Popen"},
        {"new": {"class": "pathlib:Path", "attributes": {}, "items": None}},
        {"method": [{"at": ["Walker", "rows"]}, "tofile"]},
    ]:

        def change(manifest, value=value):
            manifest["env_state"]["state"][-1]["data"] = {"value": value}

        path.write_bytes(whole)
        rewrite(path, change)
        with pytest.raises(CheckpointError, match=r"Walker\.row, which cannot be restored"):
            MonteCarloAgent.load(path, Walker())


class Tiring:
    """A plain class, whose state is a number and a dictionary."""

    def __init__(self, rate=0.99):
        self.rate, self.epsilon, self.asked = rate, 1.0, {}

    def probabilities(self, choice, out):
        self.epsilon *= self.rate
        self.asked[choice.cell] = self.asked.get(choice.cell, 0) + 1
        epsilon_greedy(choice.values, choice.mask, self.epsilon / self.asked[choice.cell], out)


def test_a_missing_plugin_is_named_and_can_be_given():
    (registry := Registry()).register("tiring", Tiring)
    agent = MonteCarloAgent("gridworld", improver="tiring:rate=0.999", seed=0, registry=registry)
    trained(agent, 30).save("agent.npz")
    with pytest.raises(CheckpointError, match=r"improver Tiring \('tiring', from .*missing"):
        MonteCarloAgent.load("agent.npz")
    agent.train(30)
    for way in ({"registry": registry}, {"improver": Tiring(0.999)}):
        assert_same(trained(MonteCarloAgent.load("agent.npz", **way), 30), agent)
    with pytest.raises(CheckpointError, match="saved with another rate"):
        MonteCarloAgent.load("agent.npz", improver=Tiring(0.5))


class Fading:
    """Its option is its state."""

    def __init__(self, epsilon=1.0):
        self.epsilon = epsilon

    def probabilities(self, choice, out):
        self.epsilon *= 0.99
        epsilon_greedy(choice.values, choice.mask, self.epsilon, out)


def test_a_component_that_is_passed_as_it_began_goes_on_where_it_was():
    agent = trained(MonteCarloAgent("gridworld", improver=Fading(), seed=0), 10)
    again = agent
    for _ in range(2):
        again.save("agent.npz")
        again = MonteCarloAgent.load("agent.npz", improver=Fading())
    assert again.improver.epsilon == agent.improver.epsilon < 1


def test_what_is_passed_to_load_is_honoured_or_refused():
    parts = "adaptive:cells=8", "first-visit", "epsilon-greedy:epsilon=0.1"
    agent = trained(MonteCarloAgent("cartpole", *parts, seed=0), 30)
    agent.save("agent.npz")

    def load(**passed):
        return MonteCarloAgent.load("agent.npz", **passed)

    changed = load(improver="epsilon-greedy:epsilon=0.9", estimator="first-visit:alpha=0.5")
    assert_same(changed, agent)
    assert (changed.train(1).epsilon[0], changed.estimator.alpha) == (pytest.approx(0.9), 0.5)
    assert load(discretizer="adaptive").discretizer.cells == 8
    for passed, message in [
        ({"discretizer": "adaptive:cells=8,keep=3"}, "another keep"),
        ({"improver": "softmax"}, "EpsilonGreedy, not Softmax.*start_from"),
    ]:
        with pytest.raises(CheckpointError, match=message):
            load(**passed)


def test_a_gymnasium_object_must_be_given_again_and_must_fit():
    trained(MonteCarloAgent(gym.make("FrozenLake-v1"), seed=0), 5).save("agent.npz")
    with pytest.raises(CheckpointError, match="env=, or with --env"):
        MonteCarloAgent.load("agent.npz")
    with pytest.raises(CheckpointError, match="other spaces"):
        MonteCarloAgent.load("agent.npz", gym.make("FrozenLake8x8-v1"))


def test_naming_the_saved_id_again_keeps_the_time_limit_that_was_asked_for():
    MonteCarloAgent("Taxi-v4:is_rainy=true", max_steps=5, seed=0).save("agent.npz")
    assert MonteCarloAgent.load("agent.npz", "Taxi-v4").train(2).lengths.tolist() == [5, 5]


FULL_DISK = """
import resource, signal
from montecontrol.agents import MonteCarloAgent
agent = MonteCarloAgent.load("agent.npz")
agent.train(500)
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
agent.save("agent.npz")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It limits the size of files.")
def test_a_full_disk_leaves_the_earlier_file_whole(saved, python):
    before = saved.read_bytes()
    assert "File too large" in python("-c", FULL_DISK, status=1).stderr
    assert saved.read_bytes() == before
    assert [file.name for file in Path().iterdir()] == ["agent.npz"]
