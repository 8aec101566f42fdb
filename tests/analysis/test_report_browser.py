"""Reports as a reader meets them: opened from a file, in Chromium."""

import contextlib
import shutil

import pytest
from gymnasium import spaces
from pages import ROOT
from playwright.sync_api import expect, sync_playwright
from reports import AWKWARD, Shop, agent_on, run_in

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Study
from montecontrol.analysis.report import write_report

pytestmark = pytest.mark.slow

QUIET = "gpu quic background-networking component-update sync"
PHONE = 360
expect.set_options(timeout=30_000)  # For a busy machine.


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{what}" for what in QUIET.split())]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def opened(browser):
    """Opens a report. By the end it must have raised no error, fetched nothing, and fitted."""

    @contextlib.contextmanager
    def open_(source, width=1100):
        address, faults = write_report(source, "page.html").resolve().as_uri(), []
        with browser.new_page(viewport={"width": width, "height": 800}) as page:
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on("request", lambda r: r.url.startswith((address, "data:")) or faults.append(r))
            page.goto(address)
            for chart in page.locator(".chart").all():
                expect(chart.locator(".trace, .hm").first).to_be_attached()
            yield page
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not faults

    return open_


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"Tab never reaches {selector}")


def drawn(chart, key):
    return chart.evaluate("(chart, key) => chart.data.map((trace) => trace[key])", key)


def hover(chart):
    chart.locator(".nsewdrag").hover(force=True)
    expect(label := chart.locator(".hovertext")).to_be_visible()
    return label.text_content()


def small_study(names):
    base = Experiment.find("gridworld").changed({"episodes": 20, "engine": "python"})
    variants = {name: {"gamma": 0.5 + n / 10} for n, name in enumerate(names)}
    return Study(base, variants=variants, seeds=2).run(workers=1)


def test_a_run_from_the_keyboard(opened):
    run = run_in("run", "gridworld", episodes=200, estimator="first-visit")
    with opened("run") as page:
        tab_to(page, "#moment")
        last = drawn(page.locator("#action-map"), "z")[0]
        assert last[1][2] is not None
        page.keyboard.press("Home")
        expect(page.locator("#when")).to_contain_text("After 1 episode:")
        assert drawn(page.locator("#action-map"), "z")[0] != last
        page.keyboard.press("End")

        tab_to(page, "#maps")
        for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowDown"):
            page.keyboard.press(key)
        expect(page.locator("#readout")).to_contain_text("state = 6 (row = 1, column = 2)")
        best = page.locator("#readout b").inner_text().replace("\N{MINUS SIGN}", "-")
        value = run.agent.action_values(6)[run.agent.act(6)]
        assert float(best.split(": ")[1].split()[0]) == pytest.approx(value, rel=1e-4)

        tab_to(page, "#search")
        page.keyboard.type("state = 1")
        expect(page.locator("#rows td:first-child")).to_have_text(["1"])
        page.fill("#search", "")
        tab_to(page, "#columns button")
        page.keyboard.press("Enter")
        expect(page.locator("#rows td:first-child")).to_have_text(list(map(str, range(1, 15))))

        tab_to(page, "#restart")
        page.keyboard.press("Enter")
        tab_to(page, "#next")
        rewards, returns = (page.locator(f"#steps td:nth-child({n}) span") for n in (4, 5))
        for t in range(steps := rewards.count()):
            expect(rewards.nth(t)).to_be_hidden()
            page.keyboard.press("Enter")
            expect(rewards.nth(t)).to_be_visible()
        for t in reversed(range(steps)):
            expect(returns.nth(t)).to_be_hidden()
            page.keyboard.press("Enter")
            told = page.locator("#told").inner_text()
            assert told.startswith(f"Step {t}.")
            assert f"= {returns.nth(t).inner_text()}\n" in told


def test_a_number_finds_the_range_that_holds_it(opened):
    bins = "uniform:low=-1,high=1,bins=4"
    agent = agent_on("MountainCar-v0", 3, discretizer=bins, axis_names=["the place", "speed"])
    with opened(agent) as page:
        page.fill("#search", "place=-0.6 speed=0.01")
        expect(page.locator("#rows tr")).to_have_count(1)
        expect(page.locator("#rows td").first).to_contain_text(", -0.5)")


def test_users_text_stays_text(opened):
    agent = agent_on(Shop(), 100, axis_names=AWKWARD[:2], action_names=AWKWARD)
    with opened(agent) as page:
        chart = page.locator("#value-map")
        expect(chart.locator(".xtitle, .ytitle")).to_have_text(AWKWARD[:2])
        label = hover(chart)
        for text in AWKWARD:
            assert text in label
            for part in ("#readout", "#rows"):
                assert text in page.locator(part).text_content()
        assert AWKWARD[1] in page.locator("#steps").inner_text()
        assert not page.get_by_text("bold", exact=True).count()


def test_a_studys_variants_switch_off(opened):
    with opened(small_study(AWKWARD)) as page:
        ranked = page.locator("tbody td:nth-child(2)").all_inner_texts()
        assert sorted(ranked) == sorted(AWKWARD)
        ticks = page.locator("[data-chart=scores] .ytick")
        expect(ticks).to_have_text([f"{n}. {name}" for n, name in enumerate(ranked, 1)])
        for left in (2, 1):
            tab_to(page, "[type=checkbox]")
            page.keyboard.press("Space")
            expect(ticks).to_have_count(left)
        for kind in ("greedy", "training"):
            [texts] = filter(None, drawn(page.locator(f"[data-chart={kind}]"), "hovertext"))
            decoded = page.evaluate(
                "text => new DOMParser().parseFromString(text, 'text/html').body.textContent",
                texts[0],
            )
            assert decoded.startswith(ranked[2])
        assert not page.get_by_text("bold", exact=True).count()


def without_an_environment():
    played = agent_on(Shop(), 0)
    agent = MonteCarloAgent.for_spaces(Shop.observation_space, spaces.Discrete(3), seed=0)
    agent.learn([played.play() for _ in range(20)])
    return agent


KINDS = {
    "blackjack": lambda: run_in("run", "Blackjack-v1", episodes=300),
    "taxi": lambda: agent_on("Taxi-v4", 10, max_steps=50),
    "forest": lambda: agent_on("CartPole-v1", 10, discretizer="forest", max_steps=20),
    "box-actions": lambda: agent_on("Pendulum-v1", 5, action_levels=11, max_steps=20),
    "long-names": lambda: agent_on(Shop(), 20, action_names=[x * 90 for x in "abc"]),
    "no-environment": without_an_environment,
    "untrained": lambda: agent_on("gridworld", 0),
    "released-run": lambda: ROOT / "tests/data/version-1/run",
    "released-study": lambda: ROOT / "tests/data/version-1/study",
    "study": lambda: small_study(["a" * 90, "b"]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_fits_a_phone(opened, kind):
    with opened(KINDS[kind](), PHONE) as page:
        expect(page.locator("h1")).to_be_in_viewport()
        for view in range(1, page.locator("#view option").count()):
            page.select_option("#view", index=view)
        for summary in page.locator("summary").all():
            summary.click()
