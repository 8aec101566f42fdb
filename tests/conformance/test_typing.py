"""The types help whoever writes a script."""

import json
import sys
from pathlib import Path

import pytest

SCRIPT = """\
from gymnasium.spaces import Discrete
from montecontrol import MonteCarloAgent
from montecontrol.core import Registry
from montecontrol.plugins import EpsilonGreedy, Softmax

agent = MonteCarloAgent("gridworld", gamma=0.9, seed=0)
print(agent.train(10).returns.mean(), agent.evaluate(5).mean)
MonteCarloAgent("gridworld", gama=0.9)  # wrong
agent.train(10, progres=True)  # wrong
print(agent.train(10).retruns)  # wrong
MonteCarloAgent.for_spaces(Discrete(2), Discrete(2), sed=0)  # wrong
MonteCarloAgent("gridworld", improver=EpsilonGreedy(epsilon=0.1))
MonteCarloAgent("gridworld", improver=Softmax(temperature=0.5))
print(Registry().build("schedule", "constant:value=1").at(0, 0))
Registry().build("improver", "softmax").at(0, 0)  # wrong
"""


@pytest.mark.slow
def test_pyright_flags_what_is_misspelt_and_nothing_else(python):
    pytest.importorskip("basedpyright")
    import montecontrol.agents

    # Pyright cannot follow an editable install, so the package is put beside the script.
    Path("montecontrol").symlink_to(Path(montecontrol.agents.__file__).parents[1])
    Path("script.py").write_text(SCRIPT)
    options = ("--outputjson", "--level", "error", "--pythonpath", sys.executable)
    found = json.loads(python("-m", "basedpyright", *options, "script.py", status=1).stdout)
    errors = [each for each in found["generalDiagnostics"] if each["severity"] == "error"]
    wrong = {number for number, line in enumerate(SCRIPT.splitlines()) if "# wrong" in line}
    assert {each["range"]["start"]["line"] for each in errors} == wrong, errors
