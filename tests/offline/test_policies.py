"""Agents, functions and tables as policies; played episodes as logs; and the commands."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from PIL import Image
from typer.testing import CliRunner

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.cli import app
from montecontrol.core import InputError
from montecontrol.offline import evaluate_policy, improve, read_log, write_log

EXPLORING = {"improver": "epsilon-greedy:epsilon=0.3", "seed": 0, "engine": "python"}


def late_discount(seen):
    return "discount" if seen[1] > 2 else "hold"


def figures(log, policy):
    found = evaluate_policy(log, policy)
    return pytest.approx([found.effective_sample_size, found.value, found.low, found.high])


def same(log, one, other):
    return figures(log, one).expected == figures(log, other)


@pytest.mark.parametrize(
    "policy",
    [
        lambda seen: {late_discount(seen): 1},
        lambda seen: np.array([seen[1] > 2, seen[1] <= 2]),
        "stock,day,action\n*,*,hold\n*,3,discount\n*,4.0,discount",
        'Day,Stock,Action\n"[-inf, 3)",*,hold\n"[3, inf)",*,discount',
        "My policy\nstock;day;hold;discount;why\n*;*;1,0;;\n*;[2.5, 9);0%;100%;old fruit",
        "stock,day,action,probability\n*,*,discount,1\n*,1,hold,1\n*,1,discount,0\n*,2,hold,1",
    ],
)
def test_ways_of_giving_one_policy(shop, policy):
    if isinstance(policy, str):
        Path("policy.csv").write_text(policy)
    assert same(shop, "policy.csv" if isinstance(policy, str) else policy, late_discount)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda seen: "Hold", "stock = high, day = 1.*Did you mean 'hold'"),
        (lambda seen: 1, "Unknown action 1"),
        (lambda seen: None, "Unknown action None"),
        (lambda seen: [0.5, 0.6], "sum to 1"),
        (lambda seen: [0.2, 0.3, 0.5], "3 probabilities"),
        (3, "not a int"),
        ("stock,day,action\nhigh,*,hold", "no row for 3 of the log's 7"),
        ("stock,day,action\n*,*,hold\nlow,*,hold\n*,2,discount", r"rows \[3, 4\] disagree"),
        ("stock,day,action\n*,*,hold\n*,*,discount", "row 3.*an earlier row"),
        ("stock,day,action\n*,*,hold\nLow,*,discount", "row 3.*written 'low' in the log"),
        ("stock,day,action\n*,*,hold\n*,3-4,discount", "row 3.*a range such as"),
        ("landmark,stock,day,action\n1,low,1,hold", "run's folder"),
    ],
)
def test_a_bad_policy_is_refused(shop, policy, message):
    if isinstance(policy, str):
        Path("policy.csv").write_text(policy)
    with pytest.raises(InputError, match=message):
        evaluate_policy(shop, "policy.csv" if isinstance(policy, str) else policy)


def test_a_list_of_probabilities_may_cover_actions_that_the_log_lacks():
    frame = pd.DataFrame({"state": 0, "action": [0, 2], "probability": 0.5, "reward": [1, 5]})
    log = read_log(frame, episode=None)
    assert evaluate_policy(log, lambda state: [0.5, 0.25, 0.25]).estimates["ordinary"].value == 1.75


def test_an_agent_learns_from_a_log_of_labels_and_serves_as_its_policy(shop):
    agent = shop.agent(gamma=1, engine="python")
    agent.learn(shop.trajectories())

    def greedy(seen):
        return shop.actions[agent.act(shop.encode(seen))]

    assert (greedy(("high", 1)), greedy(("high", 4))) == ("hold", "discount")
    assert same(shop, agent, greedy)
    agent.save("agent.npz")
    assert same(shop, MonteCarloAgent.load("agent.npz"), greedy)
    agent.export("policy.csv")
    assert same(shop, "policy.csv", greedy)
    stranger = MonteCarloAgent.for_spaces(spaces.MultiDiscrete([2, 5]), spaces.Discrete(2))
    with pytest.raises(InputError, match="hold text"):
        evaluate_policy(shop, stranger)


@pytest.mark.parametrize(
    ("env", "file", "more"),
    [
        ("Blackjack-v1", "log.csv", {}),
        ("Taxi-v4", "log.parquet", {"masks": True, "max_steps": 15}),
        ("Pendulum-v1", "log.csv", {"max_steps": 10, "discretizer": "adaptive"}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*has no row for")
def test_played_episodes_come_back_from_a_log(env, file, more):
    agent = MonteCarloAgent(env, **EXPLORING, **more)
    played = [agent.play() for _ in range(60)]
    agent.learn(played)
    write_log(file, played, agent)
    log, axes = read_log(file), agent.task.axes
    for ours, theirs in zip(log.trajectories(), played, strict=True):
        seen = [axes.flatten(observation) for observation in theirs.observations]
        assert np.array_equal(np.reshape(ours.observations, (len(seen), -1)), seen)
        assert np.array_equal([log.actions[a] for a in ours.actions], np.ravel(theirs.actions))
        assert np.array_equal(ours.rewards, theirs.rewards)
        assert np.array_equal(ours.probabilities, theirs.probabilities)
        assert ours.terminated == theirs.terminated
        assert (ours.masks is None) == (theirs.masks is None)
        assert ours.masks is None or np.array_equal(ours.masks, np.array(theirs.masks)[: len(ours)])

    def greedy(seen, action_mask=None):
        return agent.act(np.array(seen) if env == "Pendulum-v1" else seen, action_mask)

    assert same(log, agent, greedy)
    agent.export("policy.csv")
    assert same(log, "policy.csv", agent)


def test_a_proposal_keeps_to_the_legal_actions():
    rng = np.random.default_rng(0)
    few = rng.random(2000) < 0.5
    action = rng.integers(3 - few)
    frame = pd.DataFrame({"state": 0, "action": action, "probability": 1 / (3 - few)})
    frame = frame.assign(reward=action, legal_actions=np.where(few, "0|1", "0|1|2"))
    policy = improve(read_log(frame, episode=None)).policy
    assert policy(0)[2] > 0.5 and policy(0, [1, 1, 0])[2] == 0
    with pytest.raises(InputError, match=r"not among '0\|1'"):
        read_log(frame.assign(action=2), episode=None)


def test_the_commands_declarations():
    Path("log.csv").write_text("episode;state;action;reward\n1;3.1;1;1.250\n2;3.10;2;800\n")
    Path("policy.csv").write_text("state,action\n3.1,1\n3.10,2\n")
    command = "log evaluate log.csv --policy policy.csv --json --type state=text --actions 1,2,3"
    assert "--decimal" in CliRunner().invoke(app, command).stderr
    assert json.loads(CliRunner().invoke(app, f"{command} --decimal ,").stdout)["value"] == 1025


def test_the_commands(shop_frame, shop):
    shop_frame.rename(columns={"reward": "takings"}).to_csv("log.csv")

    def run(command, status=0):
        names = "log.csv --observation stock,day --column reward=takings --bounds -1 30"
        done = CliRunner().invoke(app, f"log {command} {names}")
        assert done.exit_code == status, done.output
        return done.stdout if status == 0 else done.stderr

    result = json.loads(run("improve --out policy.csv --picture gain.png --json"))
    assert result == improve(shop, bounds=(-1, 30)).to_dict() and result["accepted"]
    found = json.loads(run("evaluate --policy policy.csv --picture worth.png --json"))
    assert found["value"] == pytest.approx(result["behaviour"] + result["gain"], abs=0.3)
    assert "The policy is worth" in run("evaluate --policy policy.csv")
    for name in ("gain.png", "worth.png"):
        with Image.open(name) as image:
            assert np.ptp(image.convert("HSV").getchannel("S")) > 100
    assert "that this command reads" in run("improve --out log.csv", 2)
    assert "no safe gain" in run("improve --column probability= --out none.csv")
    assert not Path("none.csv").exists()


def test_a_runs_folder_as_the_policy():
    trained = CliRunner().invoke(app, "train Blackjack-v1 --episodes 300 --engine python --out run")
    assert trained.exit_code == 0, trained.output
    player = MonteCarloAgent("Blackjack-v1", **EXPLORING)
    write_log("log.csv", [player.play() for _ in range(300)], player)
    found = json.loads(CliRunner().invoke(app, "log evaluate log.csv --policy run --json").stdout)
    agent = MonteCarloAgent.load("run/checkpoint.npz")
    assert found == evaluate_policy(read_log("log.csv"), agent.act).to_dict()


class Orders(gymnasium.Env):
    """One step, which pays by the action."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, [1.0, 8.0, 4.0, 2.0][action], True, False, {}


def orders_log(written, **more):
    frame = pd.DataFrame({"state": 0, "action": written * 50, "probability": 1 / len(written)})
    return read_log(frame.assign(reward=[1, 8, 4, 2][: len(written)] * 50), episode=None, **more)


@pytest.mark.parametrize(
    "names", [[1, 2, 3, 4], [3, 2, 1, 0], [0.5, 1, 1.5, 2], [*"dcba"]], ids=str
)
def test_an_agent_and_its_table_mean_the_same_by_its_action_names(names):
    agent = MonteCarloAgent(Orders(), action_names=list(map(str, names)), **EXPLORING)
    agent.train(20)
    agent.export("policy.csv")
    write_log("own.csv", [agent.play() for _ in range(100)], agent)
    logs = [read_log("own.csv"), orders_log(names, actions=names)]
    if names[0] == 3:
        with pytest.raises(InputError, match="Say which"):
            evaluate_policy(orders_log(names), agent)
    else:
        logs += [orders_log(names), orders_log([0, 1, 2, 3])]
    for log in logs:
        assert [evaluate_policy(log, it).value for it in (agent, "policy.csv")] == pytest.approx(
            [8, 8]
        )


@pytest.mark.parametrize(
    "axes", [["step", "reward", "probability"], ["done", "next_done", "action_0"]], ids=" ".join
)
@pytest.mark.filterwarnings("ignore:.*has no row for")
def test_an_axis_may_have_any_name(axes):
    found = []
    for names in (axes, [*"abc"]):
        agent = MonteCarloAgent("blackjack", axis_names=names, **EXPLORING)
        agent.learn(played := [agent.play() for _ in range(100)])
        write_log("log.csv", played, agent)
        agent.export("policy.csv")
        found += [figures(read_log("log.csv"), it) for it in (agent, "policy.csv")]
    assert all(it.expected == found[-1] for it in found)


def test_one_hot_actions_and_their_probabilities():
    offers = np.arange(300) % 3
    frame = pd.DataFrame(np.eye(3, dtype=int)[offers], columns=[f"action_{i}" for i in range(3)])
    log = read_log(frame.assign(state=0, reward=10**offers, probability=1 / 3), episode=None)
    for answer, value in [([0.7, 0.2, 0.1], 12.7), ([0, 0, 1], 100), (np.eye(3)[0], 1)]:
        assert evaluate_policy(log, lambda state, it=answer: it).value == pytest.approx(value)
    shares = pd.DataFrame({"action_0": [0.2, 0.6], "action_1": [0.8, 0.4], "state": 0, "reward": 0})
    with pytest.raises(InputError, match="may be an action or probabilities"):
        evaluate_policy(read_log(shares, episode=None), lambda state: [0.5, 0.5])


def test_an_action_as_a_dictionary_follows_the_columns_names():
    frame = pd.DataFrame({"units": [1, 2], "price": [2, 1], "state": 0, "reward": [3, 5]})
    log = read_log(frame, episode=None, action=["units", "price"])
    assert evaluate_policy(log, lambda state: {"price": 1, "units": 2}).value == 5
    assert evaluate_policy(log, pd.DataFrame({"state": [0], "action": [(2, 1)]})).value == 5


class Thermostat(gymnasium.Env):
    """Heating pays below 60 degrees, and the observation shows which valves work."""

    observation_space = spaces.Dict(
        heat=spaces.Box(40, 80, (1,)), action_mask=spaces.MultiBinary(5)
    )
    action_space = spaces.MultiDiscrete([2, 3])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        mask = np.array([1, 1, 1, *self.np_random.integers(2, size=2)], np.int8)
        self.seen = {"heat": self.np_random.uniform(40, 80, 1).astype("f"), "action_mask": mask}
        return self.seen, {}

    def step(self, action):
        return (
            self.seen,
            float((action[0] == (self.seen["heat"][0] < 60)) + action[1]),
            True,
            False,
            {},
        )


class Heat(gymnasium.ObservationWrapper):
    observation_space = Thermostat.observation_space["heat"]

    def observation(self, observation):
        return observation["heat"]


def random_log(env, flatten, names):
    rows, rng = [], np.random.default_rng(0)
    for seed in range(400):
        seen, action = env.reset(seed=seed)[0], rng.integers([2, 3])
        rows.append([*flatten(seen), *action, env.step(action)[1], 1 / 6])
    columns = [*names, "action_0", "action_1", "reward", "probability"]
    return read_log(pd.DataFrame(rows, columns=columns), names, episode=None)


def test_an_agent_obeys_a_joined_mask_inside_the_logged_observation():
    agent = MonteCarloAgent(Thermostat(), seed=0, engine="python")
    agent.train(400)
    names = ["heat", *(f"action_mask[{i}]" for i in range(5))]  # Not in the agent's order.
    log = random_log(Thermostat(), lambda seen: [*seen["heat"], *seen["action_mask"]], names)

    def act(seen):
        action = agent.act({"heat": seen[:1], "action_mask": np.array(seen[1:])})
        assert seen[3 + action[1]]
        return action

    assert same(log, agent, act)


def test_a_normalized_agent_takes_and_writes_the_environments_own_observations():
    wrappers = [Heat, "NormalizeObservation"]
    agent = MonteCarloAgent(Thermostat(), wrappers=wrappers, seed=0, engine="python")
    agent.train(1500)
    log = random_log(Heat(Thermostat()), list, ["heat"])
    assert evaluate_policy(log, agent).value > 2.8  # The best is 3; one action everywhere, 2.5.
    write_log("log.csv", [agent.play() for _ in range(50)], agent)
    rows = pd.read_csv("log.csv")
    assert rows.state.between(39, 81).all() and np.ptp(rows.state) > 30


def test_an_exported_table_falls_back_on_its_ranking_and_may_be_edited():
    agent = MonteCarloAgent.for_spaces(
        Orders.observation_space, Orders.action_space, masks=True, action_names=[*"abcd"]
    )
    agent.learn(
        Trajectory([0, 0], [a], [r], True, masks=[[1] * 4]) for a, r in enumerate([1, 8, 4, 2])
    )
    agent.export("policy.csv")
    frame = pd.DataFrame({"state": 0, "action": [*"acd"], "reward": [1, 4, 2]})
    log = read_log(frame.assign(legal_actions="a|c|d"), episode=None)
    edited = pd.read_csv("policy.csv").assign(action=3, action_name="d")
    assert [evaluate_policy(log, it).value for it in (agent, "policy.csv", edited)] == [4, 4, 2]
