"""Agents, functions and tables as policies; played episodes as logs; and the commands."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from PIL import Image
from typer.testing import CliRunner

from montecontrol.agents import MonteCarloAgent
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
