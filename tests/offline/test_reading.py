"""A log gives the same result however it was saved, or a message that names the cause."""

import gzip
import runpy
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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
    "a heading of two lines": lambda f: "Shop\n" + csv(f.assign(**{"a\nremark": 0})),
    "a line break in a name": lambda f: csv(f.rename(columns={"episode": "episode\n"}), sep=";"),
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


def test_json_lines_and_arrow_frames(shop_frame, clean):
    shop_frame.to_json("rows.jsonl.gz", orient="records", lines=True)
    episodes = shop_frame.groupby(shop_frame.episode.to_numpy()).agg(list)
    episodes.to_json("episodes.json", orient="records", lines=True)
    typed = dated(shop_frame).assign(reward=shop_frame.reward.map(str).map(Decimal))
    typed.assign(step=typed.step.dt.date).to_parquet("typed.parquet")
    arrow = pd.read_parquet("typed.parquet", dtype_backend="pyarrow")
    for source in ("rows.jsonl.gz", "episodes.json", arrow[::-1]):
        assert verdict(source) == clean


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"state": {"x": 1}, "action": 0}', "JSON file log.json, row 3, column 'reward'.* blank"),
        ('{"state": {"x": 1}, "action": 0, "reward": [1]}', "row 3, .* one value"),
        ('{"action": [0, 1], "reward": [1]}', "Line 3 .* lists of equal length"),
        ("[1, 2]", "Line 3 .* not a JSON object"),
        ('{"state": ', "Line 3 .* not a JSON object"),
    ],
)
def test_a_fault_in_json_is_refused_with_its_line(line, message):
    Path("log.json").write_text(f'{{"state": {{"x": 1}}, "action": 0, "reward": 2}}\n\n{line}\n')
    with pytest.raises(InputError, match=message):
        read_log("log.json", "state.x", episode=None)


@pytest.mark.parametrize("cell", [list, tuple, np.array, lambda x: np.float32([x])])
def test_a_vector_in_each_cell_is_read_as_its_parts(cell):
    dials = [(a, b - 0.5) for a in range(3) for b in range(2)] * 4
    turns = [(a, b) for a in range(2) for b in range(2) for _ in range(6)]
    frame = pd.DataFrame({"state": map(cell, dials), "day": "mon", "action": map(cell, turns)})
    frame["reward"] = [float(turn == (a == 2, b > 0)) for (a, b), turn in zip(dials, turns)]  # noqa: B905
    frame.to_csv("log.csv", index=False)
    frame.to_json("log.json", orient="records", lines=True)
    with pytest.raises(InputError, match=r"row 2, column 'action'.* a label or a vector.* types="):
        read_log("log.csv", ["state", "day"], episode=None)
    as_text = read_log("log.csv", episode=None, types={"state": "text", "action": "text"})
    assert next(as_text.observations()) in map(str, frame.state)

    def policy(seen):
        (a, b), _ = seen
        return int(a == 2), int(b > 0)

    vectors = {"state": "vector", "action": "vector"}
    for source, types in ((frame, None), ("log.json", None), ("log.csv", vectors)):
        log = read_log(source, ["state", "day"], episode=None, types=types)
        assert log.columns == ("state_0", "state_1", "day")
        assert log.flatten(((2, 0.5), "mon")).tolist() == [2, 0.5, 0]
        assert evaluate_policy(log, policy, unconfounded=True).value == pytest.approx(1)


def test_vectors_must_be_whole_and_follow_each_other():
    frame = pd.DataFrame({"episode": 0, "state": [[0, 5], [1, 5]], "action": 0, "reward": 1})
    frame.assign(next_state=[[1, 5], [2, 6]]).to_parquet("log.parquet")
    assert read_log("log.parquet").final_observations.tolist() == [[2, 6]]
    with pytest.raises(InputError, match=r"row 0, column 'next_state_1'.* next row, 1, has 5"):
        read_log(frame.assign(next_state=[[1, 4], None]))
    with pytest.raises(InputError, match=r"row 1, column 'state_1'.* missing"):
        read_log(frame.assign(state=[[0, 5], [1]]))
    with pytest.raises(InputError, match="Give each part a column"):
        read_log(frame.assign(state="{'x': 1}"), types={"state": "vector"})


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


def walks(**ends):
    """Episodes of 3, 2 and 2 steps: the first and the last end, and the second is cut short."""
    frame = pd.DataFrame({"state": [0, 1, 2, 0, 1, 0, 1], "action": 0, "reward": 1})
    kinds = {"ended": [2, 6], "cut": [4], "either": [2, 4, 6], "first": [0, 3, 5]}
    return frame.assign(**{name: frame.index.isin(kinds[kind]) for name, kind in ends.items()})


def endings(log):
    return [(int(log.steps.lengths[at]), bool(log.steps.truncated[at])) for at in log.places]


@pytest.mark.parametrize(
    "ends",
    [
        {"terminals": "ended", "timeouts": "cut"},
        {"terminations": "ended", "truncations": "cut"},
        {"Dones": "either", "timeouts": "cut"},
        {"done": "either", "terminated": "ended"},
        {"done": "ended", "truncated": "cut"},
        {"is_terminal": "ended", "is_last": "either"},
        {"terminal": "ended", "episode_starts": "first"},
    ],
    ids=" ".join,
)
def test_ends_under_other_libraries_names(ends):
    frame = walks(**ends)
    for log in (read_log(frame, episode=None), read_log(frame.assign(episode=[*"aaabbcc"]))):
        assert endings(log) == [(3, False), (2, True), (2, False)]


def test_an_end_column_that_is_unclear_or_is_none():
    frame = walks(done="ended").assign(episode=[*"aaabbcc"])
    assert endings(read_log(frame)) == [(3, False), (2, True), (2, False)]
    assert not read_log(frame, terminated=None).steps.truncated.any()
    assert not read_log(frame, ["state", "done"]).steps.truncated.any()
    timed = walks(done="either", timeouts="cut")
    assert endings(read_log(timed, episode=None, terminated="done"))[1] == (2, True)
    with pytest.raises(InputError, match=r"'timeout'.* not 30.* truncated=None"):
        read_log(frame.assign(timeout=30))
    with pytest.raises(InputError, match=r"\['terminal', 'terminals'\].* terminated="):
        read_log(frame.assign(terminal=0, terminals=0))
    with pytest.raises(InputError, match=r"'action_mask'.* legal=None"):
        read_log(frame.assign(action_mask="[1 0]"))


@pytest.mark.parametrize("label", [int, lambda n: n / 3, "room {}".format])
def test_each_row_must_follow_the_one_before(label):
    frame = walks(terminated="ended", truncated="cut")
    frame = frame.assign(next_state=(frame.state + 1).map(label), state=frame.state.map(label))
    frame.loc[2, "next_state"] = None
    assert read_log(frame, episode=None).episodes == 3
    restarted = frame.drop(columns="truncated")
    with pytest.raises(InputError, match=r"row 4, column 'next_state'.* next row, 5,"):
        read_log(restarted, episode=None)
    assert read_log(restarted, episode=None, next_prefix=None).episodes == 2
    with pytest.raises(InputError, match=r"step of a longer episode.* terminated="):
        read_log(restarted.rename(columns={"terminated": "game over"}), episode=None)


def test_the_declarations_of_an_ambiguous_file():
    Path("log.csv").write_text("episode;state;action;reward\n7.1;3.1;a;1.250\n7.10;3.10;A;800\n")
    log = read_log("log.csv", decimal=",", types={"State": "text", "action": "text"})
    assert (log.episodes, log.actions) == (2, ("A", "a"))
    assert evaluate_policy(log, {"3.1": "a", "3.10": "A"}.get).value == (1250 + 800) / 2
    assert len(read_log("log.csv", decimal=".", types={"state": "number"}, actions="aA").codes) == 1
    with pytest.raises(InputError, match="Did you mean 'state'"):
        read_log("log.csv", types={"stat": "text"})


@pytest.mark.parametrize("count", [127, 128, 129, 40_000])
def test_many_declared_actions(count):
    frame = pd.DataFrame({"state": 0, "action": [5, count + 4], "reward": [0, 1]})
    log = read_log(frame, episode=None, actions=range(5, count + 5))
    assert [it.actions for it in log.trajectories()] == [[5], [count + 4]]
    assert evaluate_policy(log, lambda state: count + 4).value == 1


def test_an_action_that_was_only_ever_legal():
    frame = pd.DataFrame({"state": 0, "action": ["buy", "sell"], "reward": 0})
    log = read_log(frame.assign(legal_actions=["buy|hold", ""]), episode=None)
    assert log.actions == ("buy", "hold", "sell")
    assert log.legal.tolist() == [[True, True, False], [True, True, True]]
    with pytest.raises(InputError, match=r"'buy\|Sell' names what is not one of the actions"):
        read_log(frame.assign(legal_actions="buy|Sell"), episode=None)


def test_a_log_with_no_observation_asks_the_policy_under_each_mask():
    frame = pd.DataFrame({"action": [0, 1] * 200, "probability": 0.5, "reward": [0, 1] * 200})
    log = read_log(frame.assign(legal_actions=["0|1"] * 200 + ["0|1|2"] * 200), [], episode=None)
    assert evaluate_policy(log, lambda nothing: 1).value == pytest.approx(1)
    assert len(list(log.trajectories())) == 400
