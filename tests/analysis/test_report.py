"""What a report says. test_report_browser.py has what it does in a browser."""

import copy
import json
import shutil
from pathlib import Path

import attrs
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import LongWait, assert_same, endless_loop, mdp
from pages import ROOT
from reports import Page, Shop, agent_on, command, number, run_in, study_of

from montecontrol.agents import Experiment, MonteCarloAgent, trace_learning
from montecontrol.analysis import Run, Study, exact_return, summarize
from montecontrol.analysis.report import write_report
from montecontrol.core import InputError, Trajectory
from montecontrol.rules import fit_rule
from montecontrol.rules.tree import Formula, Leaf, LinearExpression

RELEASED = ROOT / "tests/data/version-1"
LADDER = [1, 2, 5, 10, 20, 50, 100, 200, 300]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_judgement_is_exact_where_the_model_is_known():
    bandit = mdp([[[(1, 0, reward, True)] for reward in (0, 80, 98, 99.5, 100)]])
    agent = agent_on(bandit, 50)
    assert Page(write_report(agent)).headline == "Optimal: it earns 100 an episode."
    agent.table.values[0, 3] = 200
    assert Page(write_report(agent)).headline == "Solved: it earns 99.5 an episode."
    agent.table.values[0, 0] = 300
    page = Page(write_report(agent))
    assert page.headline == "Not yet solved: it earns 0 an episode."
    assert page.text.index(summarize(agent)["warning"]) < page.text.index(page.headline)
    assert Page(write_report(agent_on(bandit, 0))).headline == "This agent has not been trained."


def test_otherwise_it_is_the_greedy_mean_against_the_threshold():
    agent = agent_on("CartPole-v1", 5)
    page = Page(write_report(agent, rule_steps=5))
    assert page.headline == f"Not yet solved: it earns {agent.evaluate().mean:.4g} an episode."
    assert "Counts as solved 475" in page.text
    assert "No rule was found" in page.text


def test_with_no_threshold_it_is_judged_against_chance():
    page = Page(write_report(agent_on(Shop(), 1000)))
    assert page.headline.startswith("Better than chance: it earns")
    assert "The best possible is not known. Acting at random gives" in page.text


class Counted(gym.Env):
    """Long episodes that drift. The class counts the steps of all its copies."""

    observation_space, action_space, steps = (
        spaces.Box(-np.inf, np.inf, (3,)),
        spaces.Discrete(2),
        0,
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = np.zeros(3, np.float32)
        return self.place, {}

    def step(self, action):
        Counted.steps += 1
        self.place = self.place + np.float32([action - 0.5, 1, 0])
        return self.place, float(action), self.place[1] == 400, False, {}


def test_a_report_keeps_within_its_steps_and_says_how_many():
    agent, Counted.steps = agent_on(Counted(), 1), 0
    page = Page(write_report(agent, rule_steps=0))
    assert 5000 < Counted.steps <= 20_000
    assert f"Making it took {Counted.steps:,} steps" in page.text


def test_the_lesson_keeps_to_a_joined_mask():
    class Switches(Counted):
        action_space = spaces.MultiDiscrete([2, 2])

        def step(self, action):
            return self.place, 1.0, True, False, {}

        def action_masks(self):
            return np.array([True, False, False, True])

    page = Page(write_report(agent_on(Switches(), 5), rule_steps=0))
    assert "the action is (0, 1)" in page.text.replace(" ,", ",")


def test_a_planners_changes_that_are_too_small_to_show_are_left_out():
    agent = learner("planning")
    agent.learn([Trajectory([0, 2], [0], [1], terminated=True)] * 3)
    nudge = Trajectory([0, 2], [0], [1 + 1e-7], terminated=True)
    assert [update.new > update.old for update in trace_learning(agent, nudge).updates] == [True]
    page = Page(write_report(agent, episode=nudge))
    assert "\N{RIGHTWARDS ARROW}" not in page.text
    assert "No value at these steps changed by enough to show" in page.text


def test_a_rule_that_takes_the_best_score_is_worked_out_and_explained():
    rule = fit_rule(Shop(), lambda seen, order: order, {"order": (0, 2)}, 2000)
    scores = [LinearExpression.of([0, slope], 1) for slope in (-1, 0.5, 0.25)]
    rule = attrs.evolve(rule, body=Leaf((Formula(tuple(scores), True, 0),)))
    assert rule.explain({"day": 0, "stock": 4}) == [
        "action = argmax(1 - 4, 1 + 0.5 * 4, 1 + 0.25 * 4) = 1"
    ]
    assert "takes the one with the highest score" in Page(write_report(rule)).text


def test_a_rate_of_success_says_what_was_counted():
    class Coin(LongWait):
        def step(self, action):
            return 0, float(self.np_random.random() < 0.9), True, False, {}

        def reset(self, *, seed=None, options=None):
            gym.Env.reset(self, seed=seed)
            return 0, {}

    agent = agent_on(Coin(), 50)
    wins = int(agent.evaluate().returns.sum())
    assert f"succeeded in {wins} of 100 episodes" in Page(write_report(agent)).headline


def test_a_trace_lists_the_updates_and_changes_nothing():
    agent = learner("every-visit")
    trace = trace_learning(agent, WALK)
    assert trace.returns.tolist() == [15, 14, 12, 8, 0]
    assert [(u.steps, u.target, u.new) for u in trace.updates[:3]] == [
        ([0, 1, 3], 8, 8),
        ([2], 12, 12),
        ([0, 1, 3], 14, 11),
    ]
    assert not agent.table.counts.any()


def test_planning_is_said_to_set_values_outright():
    agent = learner("planning")
    page = Page(write_report(agent, episode=WALK))
    agent.learn(WALK)
    assert "set outright" in page.text
    assert [new for _, new in page.updates()] == pytest.approx(agent.table.values[:2, 0], rel=1e-4)


def test_the_time_limit_is_a_failure_where_a_goal_is_to_be_reached():
    agent = agent_on("gridworld", 50, max_steps=8)
    agent.table.values[:, 0] = agent.table.counts[:, 0] = 1
    assert "it ran out of time" in Page(write_report(agent)).text


@pytest.mark.parametrize(
    ("env", "more"), [(Shop(), {}), ("CartPole-v1", {"max_steps": 30}), ("gridworld", {})], ids=str
)
def test_a_report_changes_nothing_in_the_agent(env, more):
    reported, other = (agent_on(copy.deepcopy(env), 20, **more) for _ in range(2))
    write_report(reported, rule_steps=2000)
    reported.train(20), other.train(20)
    assert_same(reported, other)


def test_the_slider_holds_the_agent_as_it_was_and_the_folder_is_untouched():
    run_in("run", "frozen-lake", episodes=300)
    before = contents("run")
    page = Page(write_report("run", "elsewhere"))
    assert contents("run") == before
    maps = page.data["map"]
    assert [int(text.split()[0]) for text in maps["moments"]] == LADDER
    [view] = maps["views"]
    assert view["ground"] == {"5": "pit", "7": "pit", "11": "pit", "12": "pit", "15": "goal"}
    agent = Run.open("run").experiment.agent()
    for episodes, frame, score in zip(LADDER, view["frames"], maps["scores"], strict=True):
        agent.train(episodes - agent.episodes)
        assert score == pytest.approx(exact_return(agent))
        for state, listed in enumerate(frame):
            assert sorted(listed[::3]) == np.flatnonzero(agent.table.counts[state]).tolist()
            assert listed[:1] in ([], [agent.act(state)])
            assert listed[1::3] == pytest.approx(agent.action_values(state)[listed[::3]], rel=1e-5)


def test_blackjack_has_a_view_with_and_without_an_ace():
    agent = agent_on("Blackjack-v1", 1500, axis_names=["sum", "dealer", "ace"])
    maps = Page(write_report(agent, rule_steps=0)).data["map"]
    views, table = maps["views"], agent.policy_table().set_index(["sum", "dealer", "ace"])
    assert [view["held"] for view in views] == ["ace = 0", "ace = 1"]
    for ace, view in enumerate(views):
        points = [(x, y, ace) for y in view["y"]["ticks"] for x in view["x"]["ticks"]]
        known = [(p, at[0]) for p, at in zip(points, view["frames"][-1], strict=True) if at]
        assert len(known) > 50
        assert all(agent.act(tuple(map(int, point))) == action for point, action in known)
        drawn = dict(zip(points, view["verdicts"], strict=True))
        assert all(maps["verdicts"][drawn[point]] == table.verdict[point] for point, _ in known)


def test_the_table_is_the_policy_table_in_the_users_names():
    agent = agent_on(Shop(), 200, action_names=["none", "one", "two"])
    table = Page(write_report(agent)).data["decisions"]
    assert table["columns"][:4] == ["day", "stock", "best action", "verdict"]
    assert len(table["rows"]) == np.count_nonzero(agent.table.visits)
    for day, stock, action, *_ in table["rows"]:
        chosen = agent.act({"day": int(day), "stock": int(stock)})
        assert action == ["none", "one", "two"][chosen]


# Three visits to state 0, two in a row; undiscounted returns of 15, 14, 12 and 8.
WALK = Trajectory([0, 0, 1, 0, 2], [0] * 4, [1, 2, 4, 8], terminated=True, probabilities=[1] * 4)


def learner(estimator, **more):
    settings = {"gamma": 1, "estimator": estimator, "seed": 0} | more
    return MonteCarloAgent.for_spaces(spaces.Discrete(3), spaces.Discrete(1), **settings)


class LastVisit:
    """It reads the episode whole, and writes the arrays itself."""

    def update(self, table, episode):
        returns = np.cumsum(episode.rewards[::-1])[::-1]
        pairs = zip(episode.cells.tolist(), episode.actions.tolist(), strict=True)
        for pair, total in dict(zip(pairs, returns, strict=True)).items():
            table.counts[pair] += 1
            table.values[pair] += (total - table.values[pair]) / table.counts[pair]


@pytest.mark.parametrize(
    ("estimator", "updates"),
    [
        ("first-visit", [("0", 0, 1, 15, 0, 15)]),
        (
            "every-visit",
            [("3", 0, 1, 8, 0, 8), ("1", 8, 0.5, 14, 8, 11), ("0", 11, 0.33333, 15, 11, 12.333)],
        ),
        (LastVisit(), [("0, 1, 3", 8)]),
    ],
    ids=["first-visit", "every-visit", "writes-arrays"],
)
def test_the_lesson_has_the_updates_that_were_made(estimator, updates):
    agent = learner(estimator)
    page = Page(write_report(agent, episode=WALK))
    assert [row[-1] for row in page.rows("steps")] == ["15", "14", "12", "8"]
    assert [update for update in page.updates() if update[0] != "2"] == updates
    assert "first return alone, 15; every-visit from all 3, whose mean is 12.333" in page.text
    assert not agent.table.counts.any()


def test_a_one_step_target_is_not_called_a_return():
    page = Page(write_report(learner("q-learning:alpha=0.5"), episode=WALK))
    assert [update[1:] for update in page.updates()][:2] == [
        (0, 0.5, 1, 0, 0.5),
        (0.5, 0.5, 2, 0.5, 1.25),
    ]
    assert "G = 1 , which the estimator builds from" in page.text


@pytest.mark.parametrize(
    ("env", "more"),
    [
        ("frozen-lake", {"estimator": "weighted", "max_steps": 20}),
        ("frozen-lake", {"estimator": "per-decision", "max_steps": 20}),
        ("cliff-walking", {"estimator": "lambda-return", "max_steps": 20}),
        ("gridworld:slip=0.3", {"estimator": "sarsa", "max_steps": 20}),
        ("CartPole-v1", {"max_steps": 15}),
        ("CartPole-v1", {"discretizer": "tiles", "max_steps": 15}),
        ("Pendulum-v1", {"discretizer": "forest", "max_steps": 10, "action_levels": 3}),
    ],
    ids=str,
)
def test_each_update_adds_up_to_what_learning_the_episode_gives(env, more):
    agent = agent_on(env, 30, **more)
    episode = max((agent.play() for _ in range(5)), key=len)
    updates = Page(write_report(agent, episode=episode, rule_steps=0)).updates()
    for _, old, step_size, target, estimate, new in updates:
        assert old + step_size * (target - estimate) == pytest.approx(new, rel=1e-3, abs=1e-6)
    agent.learn(episode)
    t = int(updates[-1][0].split(",")[0])
    value = agent.action_values(episode.observations[t])[agent.actions.number(episode.actions[t])]
    assert updates[-1][-1] == pytest.approx(value, rel=1e-4)


def test_a_long_episode_shows_its_ends_and_its_bootstrap():
    agent = agent_on(endless_loop(), 3, gamma=0.9, max_steps=100, estimator="first-visit")
    page = Page(write_report(agent))
    steps = page.rows("steps")
    assert [int(row[0]) for row in steps] == [*range(20), *range(80, 100)]
    assert number(steps[-1][-1]) == pytest.approx(1 + 0.9 * agent.table.values[0, 0], rel=1e-4)
    assert "60 steps not shown" in page.text


def test_an_agent_that_never_strays_still_gives_a_revisit():
    page = Page(write_report(agent_on("gridworld", 300, improver="greedy")))
    assert "choosing 30% of its actions at random" in page.text
    assert "take the same action in what it treats as the same state" in page.text


def test_an_agent_with_no_environment():
    agent = learner("first-visit")
    agent.learn(WALK)
    page = Page(write_report(agent))
    assert page.headline == "This policy has not been scored."
    assert "Give write_report an episode" in page.text
    assert [row[3] for row in page.data["decisions"]["rows"]] == [15, 12]


@pytest.mark.parametrize(
    ("a", "b", "headline"),
    [
        (range(8), range(20, 28), "b is clearly best."),
        (range(8), range(1, 9), "No variant is clearly best."),
        ([0, 1], [20, 21], "There are too few seeds to name a winner."),
        ([1] * 8, [1] * 8, "The variants are level."),
        ([4], [], "The return is 4."),
        ([], [], "No run finished."),
    ],
)
def test_a_study_claims_no_more_than_it_shows(a, b, headline):
    assert Page(write_report(study_of(a=a, b=b))).headline == headline


def test_a_search_is_judged_by_its_own_comparison():
    base = Experiment(env="gridworld", episodes=2, max_steps=20, engine="python")
    grid = {"estimator": ["first-visit", "sarsa"]}
    Study(base, grid=grid, seeds=2).run("search", workers=1)
    record = {"improved": True, "winner": {"gamma": 0.9}, "gain": 1, "gain_low": 1, "gain_high": 1}
    Path("search/tuning.json").write_text(json.dumps(record))
    page = Page(write_report("search"))
    assert page.headline == "Tuning improved the score."
    assert "chose gamma=0.9" in page.text
    assert "The variants also differ in untried and improver" in page.text
    assert "zero epsilon-greedy" in page.text


def test_a_study_of_several_environments_ranks_each_and_their_aggregate():
    grid = {"env": ["gridworld", "frozen-lake"], "gamma": [0.5, 0.99]}
    base = Experiment.find("frozen-lake").changed({"episodes": 30, "engine": "python"})
    results = Study(base, grid=grid, seeds=2).run("study", workers=1)
    overall, *boards = Page(write_report("study")).data["boards"]
    assert [board["title"] for board in boards] == ["gridworld", "frozen-lake"]
    best = sorted((row["iqm"] for row in results.aggregate), reverse=True)
    assert [row["iqm"] for row in overall["rows"]] == best
    for row in (row for board in boards for row in board["rows"]):
        steps, scores, *_ = results.greedy_curve(row["variant"])
        assert row["greedy"]["x"] == steps.tolist()
        assert row["greedy"]["y"] == pytest.approx(scores, rel=1e-5)


@pytest.mark.slow
def test_what_the_release_saved():
    shutil.copytree(RELEASED, "old")
    assert command("report", "old/run").stdout.strip() == str(Path("old/run/report.html"))
    assert "earns \N{MINUS SIGN}458.4 an episode" in Page(Path("old/run/report.html")).headline
    assert "gamma=0.99 \N{MINUS SIGN}308.2" in Page(write_report("old/study")).text
    assert write_report("old/taxi.npz") == Path("old/taxi.html")


@pytest.mark.slow
def test_a_users_module_is_named_with_env():
    Path("shops.py").write_text(
        f"import sys, gymnasium; sys.path.append({str(ROOT / 'tests')!r})\n"
        "gymnasium.register('Shop-v0', 'reports:Shop')"
    )
    command("train", "shops:Shop-v0", "--episodes", 20, "--out", "run")
    assert "--env" in command("report", "run", status=2).stderr
    command("report", "run", "--env", "shops:Shop-v0", "--out", "mail/shop.html")
    assert Page(Path("mail/shop.html")).data["decisions"]["columns"][:2] == ["day", "stock"]


def test_bad_input_is_named_and_nothing_is_overwritten():
    Path("empty").mkdir()
    for source, message in (("empty", "holds no run"), ("typo", "no file or folder"), (3, "not 3")):
        with pytest.raises(InputError, match=message):
            write_report(source)
    agent_on("gridworld", 1).save("agent.npz")
    before = contents(".")
    with pytest.raises(InputError, match=r"ends in \.html"):
        write_report("agent.npz", "agent.npz")
    assert contents(".") == before


class Wide(gym.Env):
    observation_space = spaces.MultiDiscrete([60, 60, 60])
    action_space = spaces.Discrete(8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.integers(60, size=3), {}

    def step(self, action):
        return self.np_random.integers(60, size=3), self.np_random.normal(), True, False, {}


@pytest.mark.slow
def test_a_big_table_is_cut_to_its_most_visited_rows():
    agent = agent_on(
        Wide(), 1, discretizer="identity", action_names=["<" * 40 + x for x in "abcdefgh"]
    )
    rng, table = np.random.default_rng(0), agent.table
    table.values[:], table.counts[:] = rng.normal(size=table.values.shape), 123_456
    table.visits[:] = rng.permutation(len(table.visits)) + 1
    path = write_report(agent, rule_steps=0)
    assert path.stat().st_size < 10_000_000
    visits = [row[-1] for row in Page(path).data["decisions"]["rows"]]
    assert visits == list(range(216_000, 216_000 - len(visits), -1))
    assert f"the {len(visits):,} most visited of 216,000 rows" in Page(path).text


@pytest.mark.slow
def test_a_million_episodes():
    run = run_in("run", "Blackjack-v1", episodes=1_000_000, engine="auto")
    path = write_report("run", rule_steps=0)
    assert path.stat().st_size < 10_000_000
    curve = Page(path).data["curve"]["lines"][0]
    assert curve["x"][-1] == 1_000_000
    assert np.mean(curve["y"]) == pytest.approx(run.agent.history.mean, rel=1e-4)
