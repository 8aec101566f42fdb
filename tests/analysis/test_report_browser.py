"""Reports as a reader meets them: opened from a file, with a mouse, a keyboard or a finger.

They run in Chromium. REPORT_BROWSER=firefox-esr runs them in Firefox, which needs playwright 1.60.
"""

import contextlib
import functools
import itertools
import os
import re
import shutil

import attrs
import numpy as np
import pytest
from gymnasium import spaces
from pages import ROOT
from playwright.sync_api import expect, sync_playwright
from reports import AWKWARD, Drop, Page, Shop, agent_on, number, run_in, study_of

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.agents import Experiment
from montecontrol.analysis import Study, exact_return, solve, write_report
from montecontrol.envs import make_env
from montecontrol.rules import compare, fit_rule
from montecontrol.rules.tree import Formula, Leaf, LinearExpression, Split

pytestmark = pytest.mark.slow

QUIET = "gpu quic background-networking component-update sync"
BROWSER = os.environ.get("REPORT_BROWSER", "chromium")
DESK, PHONE = 1280, 390
expect.set_options(timeout=15_000)  # For a busy machine.


def lake():
    """Trained a little, and then given the optimal values, so that its episodes reach the goal."""
    agent = agent_on("FrozenLake8x8-v1", 20)
    live = agent.env.model().live
    agent.table.values[live] = solve("FrozenLake8x8-v1", 0.95).action_values[live]
    agent.table.counts[live] = agent.table.weights[live] = agent.table.visits[live] = 32
    return agent


def without_an_environment():
    played = agent_on(Shop(), 0)
    agent = MonteCarloAgent.for_spaces(Shop.observation_space, spaces.Discrete(3), seed=0)
    agent.learn([played.play() for _ in range(20)])
    return agent


def small_study():
    base = Experiment.find("gridworld").changed({"episodes": 20, "engine": "python"})
    variants = {name: {"gamma": 0.5 + n / 10} for n, name in enumerate(AWKWARD)}
    return Study(base, variants=variants, seeds=2).run(workers=1)


def base_stock(observation, level):
    return int(np.clip(level - observation.sum(), 0, 15))


def careful(observation):
    return int(observation[0] < 17)


def reckless(observation):
    return 1


def saved_rule():
    """A fitted rule's problem and examples, with a tree whose formula gives halves."""
    rule = fit_rule("lost-sales", base_stock, {"level": (0, 40)}, 20_000, continuing=True)
    assert "np.clip(level" in Page(write_report(rule)).text
    order = Leaf((Formula((LinearExpression.of([0, -0.5], 6.5),)),))
    tree = Split(LinearExpression.of([1, 0], -20), order, Leaf.constant([0], 2))
    attrs.evolve(rule, body=tree).save("rule.json")
    return "rule.json"


def cliff():
    """A few dreadful episodes, and then many on the best path."""
    agent = agent_on("CliffWalking-v1", 3, max_steps=200)
    best = Trajectory([36, *range(24, 36), 47], [0, *[1] * 11, 2], [-1] * 13, terminated=True)
    agent.learn([best] * 60)
    return agent


def queue():
    agent = agent_on("access-control", 0, estimator="planning", continuing=True, max_steps=100)
    agent.train(steps=3000)
    return agent


SOURCES = {
    "lake": lake,
    "blackjack": lambda: run_in("run", "Blackjack-v1", episodes=30_000, engine="auto"),
    "cartpole": lambda: agent_on("CartPole-v1", 60, estimator="lambda-return", max_steps=40),
    "taxi": lambda: agent_on("Taxi-v4", 30, max_steps=50),
    "cliff": cliff,
    "awkward": lambda: agent_on(Shop(), 100, axis_names=AWKWARD[:2], action_names=AWKWARD),
    "long-names": lambda: agent_on(Shop(), 20, action_names=[x * 90 for x in "abc"]),
    "box-actions": lambda: agent_on("Pendulum-v1", 5, action_levels=11, max_steps=20),
    "no-environment": without_an_environment,
    "untrained": lambda: agent_on("gridworld", 0),
    "queue": queue,
    "game": lambda: run_in("run", "reports:DrawnSticks", episodes=100, estimator="planning"),
    "tic-tac-toe": lambda: agent_on("tictactoe_v3", 150),
    "drop": lambda: agent_on(Drop(), 100, estimator="planning"),
    "rule": saved_rule,
    "comparison": lambda: compare("Blackjack-v1", reckless, careful),
    "study": small_study,
    "tie": lambda: study_of(**{"a" * 90: range(8), "b": range(8), "c": range(-9, -1)}),
    "released-run": lambda: ROOT / "tests/data/version-1/run",
    "released-study": lambda: ROOT / "tests/data/version-1/study",
}


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which(BROWSER) or shutil.which(f"{BROWSER}-browser")):
        pytest.skip(f"needs {BROWSER} on the PATH")
    with sync_playwright() as playwright:
        if "firefox" in BROWSER:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=program)
        else:
            flags = ["--no-first-run", *(f"--disable-{what}" for what in QUIET.split())]
            yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The source of each kind and its page's address, made once."""

    @functools.cache
    def made(kind):
        with contextlib.chdir(tmp_path_factory.mktemp(kind)):
            source, steps = SOURCES[kind](), {"cartpole": 20_000, "blackjack": 5000}.get(kind, 0)
            return source, write_report(source, "page.html", rule_steps=steps).resolve().as_uri()

    return made


@pytest.fixture(scope="module")
def opened(browser, report):
    """Opens a report. By the end it must have raised no error, fetched nothing, and fitted.

    There is one tab for each width, since Plotly takes four times as long to load into a new one.
    """
    faults = []

    @functools.cache
    def tab(width):
        page = browser.new_page(viewport={"width": width, "height": 800}, has_touch=width == PHONE)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on(
            "request",
            lambda r: r.url.endswith("/page.html") or r.url.startswith("data:") or faults.append(r),
        )
        return page

    @contextlib.contextmanager
    def open_(kind, width=DESK):
        faults.clear()
        (page := tab(width)).goto(report(kind)[1])
        page.evaluate("scrollTo(0, 0)")
        for chart in page.locator(".chart").all():
            expect(chart.locator(".trace, .hm").first).to_be_attached()
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        cut_off = "boxes => boxes.some((box) => box.scrollWidth > box.clientWidth)"
        assert width == DESK or not page.locator(".scroll, pre").evaluate_all(cut_off)
        assert not faults

    return open_


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"Tab never reaches {selector}")


def drawn(page, chart, key):
    return page.locator(chart).evaluate("(chart, key) => chart.data.map((t) => t[key])", key)


def ranges(page, chart):
    return page.locator(chart).evaluate("({layout}) => [layout.xaxis.range, layout.yaxis.range]")


def spot(page, x, y, chart="#action-map"):
    """Where in the window a chart shows these coordinates."""
    page.locator(chart).evaluate("chart => chart.scrollIntoView({block: 'center'})")
    box, ((x0, x1), (y0, y1)) = (
        page.locator(f"{chart} .nsewdrag").bounding_box(),
        ranges(page, chart),
    )
    across, down = (x - x0) / (x1 - x0), (y1 - y) / (y1 - y0)
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def press(page, place):
    page.wait_for_timeout(400)  # Or Plotly takes two presses for a double click.
    # Playwright cannot tap in Firefox.
    if page.viewport_size["width"] == PHONE and "firefox" not in BROWSER:
        page.touchscreen.tap(*place)
    else:
        page.mouse.move(*place)
        page.mouse.click(*place)


def column(page, name):
    return page.locator(f'#rows td[data-label="{name}"]')


def test_the_lake_is_judged_marked_and_legible(opened, report):
    with opened("lake") as page:
        rate = exact_return(report("lake")[0])
        assert 0.5 < rate < 0.8
        expect(page.locator("h1")).to_have_text(
            f"Not yet solved: it reaches the goal {rate:.0%} of the time."
        )
        expect(page.locator(".lead")).to_contain_text("The best possible is 91%.")
        tiles = page.locator(".figures")
        expect(tiles).to_contain_text(re.compile(r"Acting at random\s*(under 1|\d)%"))
        expect(tiles).to_contain_text(re.compile(r"Counts as solved\s*85%"))

        page.fill("#search", "row = 1, column = 2")
        expect(column(page, "state")).to_have_text(["10"])
        for entry in ("◯ start", "★ goal", "✕ pit"):
            expect(page.locator("#actions")).to_contain_text(entry)
        x, y = spot(page, 0, 0)
        ring = page.locator("#action-map .shapelayer path").bounding_box()
        assert 0 < x - ring["x"] < ring["width"] and 0 < y - ring["y"] < ring["height"]

        boxes = page.locator("#value-map .heatmap-label text").evaluate_all(
            "texts => texts.map((text) => text.getBoundingClientRect().width)"
        )
        assert len(boxes) > 50
        assert (
            max(boxes) < spot(page, 1, 0, "#value-map")[0] - spot(page, 0, 0, "#value-map")[0] - 4
        )

        expect(page.locator("#curve-key")).to_contain_text("Best possible: 0.91322")
        assert ranges(page, "#curve")[1][1] >= 0.913


def test_the_lesson_adds_up_and_shows_the_visit_rules_differ(opened):
    with opened("lake") as page:
        told = page.locator("#told")
        found = re.search(r"alone, (\S+); every-visit .* mean is (\S+)\.", told.inner_text())
        assert 0 < number(found[1]) != number(found[2]) > 0
        tab_to(page, "#next")
        steps, updates = (page.locator(f"#{name} [data-pair]") for name in ("steps", "updates"))
        expect(steps.nth(1).locator("td").first).to_be_visible()
        page.keyboard.press("Enter")
        expect(steps.nth(1).locator("td").first).to_be_hidden()
        expect(steps.first.locator(".return")).to_be_hidden()
        page.locator("#stage").fill(str(steps.count()))
        for _ in range(min(updates.count(), 3)):
            page.locator("#next").press("Enter")
            pattern = r"old \+ \S+ . \(G . old\) = (\S+) \+ (\S+) . \((\S+) . \S+\) = (\S+)"
            old, step_size, target, new = map(
                number, re.search(pattern, told.inner_text()).groups()
            )
            assert old + step_size * (target - old) == pytest.approx(new, rel=1e-3)
            assert target in map(number, page.locator("#steps .current .return").all_inner_texts())


def test_cartpole_leads_with_its_rule_and_finds_the_nearest_points(opened, report):
    with opened("cartpole") as page:
        top = page.locator("header").inner_text()
        assert "the whole time allowed, which is the aim here" in top
        assert not re.search("trees|cells", top)
        assert "landmark" not in page.locator("body").inner_text()
        first = page.locator("section").first
        expect(first.locator("pre")).to_contain_text(re.compile("if .*(angle|spin)"))
        expect(first).to_contain_text(re.compile(r"differently at .*% of [\d,]+ steps"))
        expect(first).to_contain_text(re.compile("rule averaged .* and the agent"))
        shades = {
            z % 3 for line in drawn(page, "#action-map", "z")[0] for z in line if z is not None
        }
        assert 1 in shades and 0 not in shades
        expect(page.locator("#shades")).to_contain_text("no basis for a verdict")

        page.fill("#search", "angle=0.1")
        expect(page.locator("#found")).to_contain_text("The nearest 10")
        gaps = [abs(number(text) - 0.1) for text in column(page, "angle").all_inner_texts()]
        nearest = sorted(abs(report("cartpole")[0].policy_table()["angle"] - 0.1))[:10]
        assert gaps == pytest.approx(nearest, abs=1e-3)


def test_taxis_states_are_in_words(opened):
    with opened("taxi", PHONE) as page:
        page.select_option("#view", "passenger = red, destination = green")
        press(page, spot(page, 3, 2))
        where = "row = 2, column = 3, passenger = red, destination = green, state = 261"
        expect(page.locator("#readout")).to_contain_text(where)
        page.fill("#search", "passenger = blue")
        assert set(column(page, "passenger").all_inner_texts()) == {"blue"}
        expect(page.locator("#steps")).to_contain_text("destination = ")


@pytest.mark.parametrize("width", [DESK, PHONE])
def test_unsure_squares_look_it_and_a_held_state_stays(opened, report, width):
    table = report("blackjack")[0].agent.policy_table().query("usable_ace == 0")
    sure, close = (
        table[table["verdict"] == word].nlargest(1, "visits").iloc[0]
        for word in ("sure", "too close to call")
    )
    with opened("blackjack", width) as page:
        readout = page.locator("#readout")
        xs, ys, shades = (drawn(page, "#action-map", key)[0] for key in "xyz")
        for row in (sure, close):
            shade = shades[ys.index(row["dealer"])][xs.index(row["sum"])] % 3
            assert shade == (2 if row is close else 0)
            press(page, spot(page, row["sum"], row["dealer"]))
            where = f"sum = {row['sum']}, dealer = {row['dealer']}, usable_ace = "
            expect(readout).to_contain_text(f"{where}0: {row['action_name']} ({row['verdict']})")
            expect(readout).to_be_in_viewport(ratio=1)
            key, panel = page.locator("#action-head").bounding_box(), readout.bounding_box()
            assert key["y"] + key["height"] < panel["y"]
        expect(page.locator("#shades")).to_contain_text("pale: unsure")
        letters = page.locator("#action-map .heatmap-label text").all_text_contents()
        assert sum(letter[:1] in ("h", "s") for letter in letters) == len(table)

        last = readout.inner_text()
        page.mouse.move(*spot(page, 20, 5), steps=5)
        page.locator("#moment").fill("9")
        expect(page.locator("#when")).to_contain_text("After 1,000 episodes")
        expect(page.locator("#shades")).to_have_text("faded: not judged at this moment")
        expect(readout).to_contain_text(f"{where}0")
        assert readout.inner_text() != last
        page.select_option("#view", index=1)
        expect(readout).to_contain_text(f"{where}1")
        readout.get_by_role("button").click()
        expect(readout).to_contain_text("Click to hold")


def test_the_maps_zoom_together_and_the_slider_keeps_it(opened):
    with opened("blackjack") as page:
        whole = ranges(page, "#value-map")
        page.mouse.move(*spot(page, 12, 2))
        page.mouse.down()
        page.mouse.move(*spot(page, 17, 7), steps=5)
        page.mouse.up()
        page.wait_for_function(
            "() => document.getElementById('value-map').layout.xaxis.range[0] > 11"
        )
        page.locator("#moment").fill("9")
        for chart in ("#action-map", "#value-map"):
            np.testing.assert_allclose(ranges(page, chart), [[12, 17], [2, 7]], atol=0.1)
        page.wait_for_timeout(400)
        page.mouse.dblclick(*spot(page, 14, 4, "#value-map"), delay=50)
        page.wait_for_function(
            "() => document.getElementById('action-map').layout.xaxis.range[0] < 5"
        )
        assert ranges(page, "#action-map") == whole


def test_the_readout_is_in_the_window_from_the_keyboard(opened):
    with opened("lake") as page:
        tab_to(page, "#maps")
        for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowDown"):
            page.keyboard.press(key)
        expect(page.locator("#readout")).to_contain_text("row = 1, column = 2, state = 10")
        for part in ("#readout", "#action-map"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_search_as_people_type(opened, report):
    table = report("blackjack")[0].agent.policy_table()
    with opened("blackjack") as page:
        for typed, total in {
            "sum = 16, dealer = 10": 16,
            "16, 10": 16,
            "16 vs 10": 16,
            "Dealer 10 sum: 16": 16,
            "(16, 10)": 16,
            "10 10": 10,
            "sum 16 dealer 10": 16,
            "16 against 10": 16,
            "deal 10, sum is 16": 16,
            "10 against 16": 16,  # No dealer shows 16.
        }.items():
            page.fill("#search", typed)
            count = 2 if total > 11 else 1  # With and without a usable ace.
            expect(column(page, "sum")).to_have_text([str(total)] * count)
            expect(column(page, "dealer")).to_have_text(["10"] * count)
        for typed, rows in {
            "hit": table["action_name"] == "hit",
            "too close": table["verdict"] == "too close to call",
            "stick ace=1": (table["action_name"] == "stick") & (table["usable_ace"] == 1),
        }.items():
            page.fill("#search", typed)
            expect(page.locator("#found")).to_have_text(f"{rows.sum()} of 280 rows")
        for typed, answer in {
            "split": "Nothing matches “split”.*“sum = ",
            "sum 1o": "Nothing matches “1o”",
            "22 against 10": "The episode is over in that state",
            "sum 45": "no such state: sum runs from 0 to 31",
            "sum 2 dealer 5": "never had to decide",
            "1 2 3 4": "too many numbers",
        }.items():
            page.fill("#search", typed)
            expect(page.locator("#found")).to_contain_text(re.compile(answer))
        page.fill("#search", "")
        page.locator("#columns button").first.click()
        expect(column(page, "sum").first).to_have_text("4")


def test_blackjack_leads_with_its_policy_and_says_how_its_rule_differs(opened, report):
    table = report("blackjack")[0].agent.policy_table()
    with opened("blackjack") as page:
        assert [x.get_attribute("id") for x in page.locator("section").all()[:2]] == [
            "policy",
            "rule",
        ]
        code, differing = page.locator("#rule pre").inner_text(), 0
        for row in table.to_dict("records"):
            exec(code, {"clip": np.clip}, names := dict(row))
            differing += names["action"] != row["action"]
        assert differing
        section = page.locator("#rule")
        expect(section).to_contain_text(f"differently in {differing} of the 280 states")
        expect(section).to_contain_text(re.compile(r"may lose as much as 0\.\d+ an episode"))


def squares(page):
    return "".join(text or "." for text in page.locator("#squares button").all_inner_texts())


@pytest.mark.parametrize("width", [DESK, PHONE])
def test_a_position_is_clicked_in_and_the_reply_is_marked(opened, report, width):
    agent, env = report("tic-tac-toe")[0], make_env("tictactoe_v3")
    (game := env.game).reset()
    with opened("tic-tac-toe", width) as page:
        board = ["."] * 9
        for piece, player in zip("XOX", itertools.cycle(game.possible_agents)):
            move = agent.act(game.observe(player), player=player)
            assert squares(page) == "".join([*board[:move], "★", *board[move + 1 :]])
            expect(page.locator("#reply")).to_contain_text(f"As {player} ({piece})")
            page.locator("#squares button").nth(move).click()
            board[move] = piece
            game.step(move)
        page.locator("#seats input").first.check()
        expect(page.locator("#reply")).to_contain_text("never had to move in this position")
        page.locator("#squares button").nth(move).click()
        assert squares(page)[move] == "★"
        assert set(column(page, "player").all_inner_texts()) == set(game.possible_agents)
        assert not re.search(r"observation\[|player = \d", page.locator("body").inner_text())


def test_a_users_own_board_with_falling_pieces(opened):
    with opened("drop", PHONE) as page:
        page.locator("#squares button").nth(4).click()
        assert squares(page) == ".★..X."  # Filling the column wins.
        expect(page.locator("#reply")).to_contain_text("As bob (O), it plays at the star: move 1")


def test_a_game_with_no_board_is_shown_as_it_draws_itself(opened, report):
    outcomes = report("game")[0].agent.evaluate().outcomes
    wins, losses = (sum(seat[key] for seat in outcomes.values()) for key in ("wins", "losses"))
    with opened("game", PHONE) as page:
        expect(page.locator("h1")).to_have_text(
            f"Against a random player it won {wins} and lost {losses or 'none'} of 100 games."
        )
        assert outcomes["ann"]["losses"] == 0
        expect(page.locator(".figures")).to_contain_text("and lost none")
        moves = page.locator("#games ol").first.locator("li").all_inner_texts()
        assert [moves[0].split(), moves[-1].split()] == [
            ["<|||||||>", "ann", "plays", "1."],
            ["<>", "ann", "wins."],
        ]
        expect(page.locator("#action-map .ytick text")).to_have_text(["ann", "bob"])
        assert set(column(page, "player").all_inner_texts()) == {"ann", "bob"}
        expect(page.locator("#curve-key")).to_contain_text("Losses")


def test_a_planners_lesson_and_a_busy_state_in_a_task_that_never_ends(opened):
    with opened("queue", PHONE) as page:
        expect(page.locator("h1")).to_contain_text(re.compile(r"it earns [\d.]+ a step"))
        expect(page.locator("#curve .xtitle")).to_have_text("Steps")
        visits = sum(map(number, column(page, "visits").all_inner_texts()))
        assert visits == pytest.approx(3000, rel=0.05)
        changes = [text.split(" → ") for text in page.locator("#updates td + td").all_inner_texts()]
        assert changes and all(old != new for old, new in changes)


def test_a_number_finds_the_range_that_holds_it(opened):
    with opened("box-actions") as page:
        page.fill("#search", "spin=0.3")
        cells = column(page, "spin").all_inner_texts()
        assert cells
        for low, high in (map(float, text[1:-1].split(", ")) for text in cells):
            assert low <= 0.3 < high


def test_an_outlier_does_not_flatten_the_curve(opened, report):
    returns = report("cliff")[0].history.returns
    with opened("cliff") as page:
        low, high = ranges(page, "#curve")[1]
        assert returns.min() / 20 < low < np.median(returns) == -13 < high
        expect(page.locator("#learning")).to_contain_text("Some lie below the chart")


def test_users_text_stays_text(opened):
    with opened("awkward") as page:
        expect(page.locator("#value-map").locator(".xtitle, .ytitle")).to_have_text(AWKWARD[:2])
        page.mouse.move(*spot(page, 0, 0))
        for text in AWKWARD:
            for part in ("#readout", "#rows"):
                expect(page.locator(part)).to_contain_text(text)
        assert AWKWARD[1] in page.locator("#steps").inner_text()
        assert not page.get_by_text("bold", exact=True).count()


def test_a_studys_variants_switch_off(opened):
    with opened("study") as page:
        ranked = page.locator("tbody th").all_inner_texts()
        assert sorted(ranked) == sorted(AWKWARD)
        ticks = page.locator("[data-chart=scores] .ytick")
        expect(ticks).to_contain_text(ranked)
        for left in (2, 1):
            tab_to(page, "[type=checkbox]")
            page.keyboard.press("Space")
            expect(ticks).to_have_count(left)
        for kind in ("greedy", "training"):
            assert len([*filter(None, drawn(page, f"[data-chart={kind}]", "hovertext"))]) == 1
        assert not page.get_by_text("bold", exact=True).count()


def test_a_tie_shares_its_rank(opened):
    with opened("tie", PHONE) as page:
        expect(page.locator("h1")).to_have_text("There is a tie for first place.")
        expect(page.locator("tbody td:first-child")).to_have_text(["1", "1", "3"])


def test_a_rules_page_can_be_followed_by_hand(opened):
    with opened("rule", PHONE) as page:
        expect(page.locator("#rule h2")).to_have_text("The rule for LostSales")
        expect(page.locator("#rule")).to_contain_text("action, a whole number from 0 to 15")
        expect(page.locator("#rule")).to_contain_text("6.5 becomes 6, and 7.5 becomes 8")
        rows = [x.locator("td").all_inner_texts() for x in page.locator("#example tbody tr").all()]
        assert len(rows) >= 4
        for stock, due, chosen in np.array(rows, int):
            assert chosen == (0 if stock > 20 else round(6.5 - due / 2))
        stock, due, chosen = rows[len(rows) // 2]
        assert page.locator("#example pre").inner_text().splitlines() == [
            f"Is {stock} <= 20? Yes.",
            f"action = clip(round(6.5 - 0.5 * {due}), 0, 15) = {chosen}",
        ]


def test_a_comparison_shows_both_sides_and_leads_with_the_better(opened, report):
    comparison = report("comparison")[0]
    assert comparison.gain < 0
    with opened("comparison", PHONE) as page:
        lead = f"{-comparison.gain:.3g}"
        expect(page.locator("h1")).to_have_text(f"careful beats reckless by {lead} an episode.")
        expect(page.locator(".figures")).to_contain_text(re.compile(rf"of careful\s*{lead}"))
        expect(page.locator("#sides pre")).to_contain_text(["observation[0] < 17", "return 1"])
        xs, heights = (drawn(page, "#gains", key)[0] for key in "xy")
        assert np.average(xs, weights=heights) > 0


@pytest.mark.parametrize(
    "kind",
    ["long-names", "no-environment", "untrained", "released-run", "released-study"],
)
def test_nothing_is_cut_off_on_a_phone(opened, kind):
    with opened(kind, PHONE) as page:
        expect(page.locator("h1")).to_be_in_viewport()
        for control in page.locator("summary, #next").all():
            control.tap()
