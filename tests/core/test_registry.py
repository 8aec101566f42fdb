import sys
import types
from pathlib import Path

import pytest

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import InputError, PluginWarning, Registry, hookimpl
from montecontrol.core.registry.specs import parse_spec
from montecontrol.plugins import EpsilonGreedy, Linear, Weighted


class First:
    def probabilities(self, choice, out):
        out[choice.mask.argmax()] = 1


def install(package, source):
    """Lay a distribution out as pip would, on a folder of the import path."""
    info = Path(f"{package}-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[montecontrol]\nplugin = {package}\n")
    Path(f"{package}.py").write_text(source)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def offering(name, hook="register_improvers", mark="@hookimpl"):
    return (
        "from montecontrol.core import hookimpl\n"
        "class Mine:\n    def probabilities(self, choice, out): out[0] = 1\n"
        f"{mark}\ndef {hook}(): return {{{name!r}: Mine}}\n"
    )


@pytest.mark.parametrize(
    ("spec", "parsed"),
    [
        ("greedy", ("greedy", {})),
        ("uniform:bins=6,low=[-1.2,-1]", ("uniform", {"bins": 6, "low": [-1.2, -1]})),
        ('mine:Env-v0:mode="a:b=c"', ("mine:Env-v0", {"mode": "a:b=c"})),
        ({"name": "ucb", "c": 1}, ("ucb", {"c": 1})),
    ],
)
def test_specs(spec, parsed):
    assert parse_spec(spec) == parsed


def test_a_spec_may_hold_specs():
    registry = Registry()
    improver = registry.build("improver", 'epsilon-greedy:epsilon={name="linear",start=0.5}')
    assert improver == EpsilonGreedy(Linear(start=0.5))
    estimator = registry.build("estimator", 'weighted:target="epsilon-greedy:epsilon=0.2"')
    assert isinstance(estimator, Weighted)
    assert estimator.target == EpsilonGreedy(0.2)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("epsilon-gredy", "Did you mean 'epsilon-greedy'"),
        ("epsilon-greedy:epsilom=0.1", "Did you mean 'epsilon'"),
        ("epsilon-greedy:epsilon=.1", r"0\.1 \(not \.1\)"),
        ("epsilon-greedy:0.1", "Write epsilon-greedy:key=value"),
        ("epsilon-greedy:epsilon=1.5", "from 0 to 1"),
        ("epsilon-greedy:epsilon=nan", "finite"),
        ('epsilon-greedy:epsilon={name="linear",end=-1}', "from 0 to 1"),
    ],
)
def test_a_bad_spec_names_its_cause(spec, message):
    with pytest.raises(InputError, match=message):
        Registry().build("improver", spec)


def test_registries_share_nothing():
    ours, theirs = Registry(), Registry()
    ours.register("first", First)
    assert type(MonteCarloAgent("gridworld", improver="first", registry=ours).improver) is First
    assert not theirs.has("improver", "first")


def test_a_name_in_use_is_refused_but_a_class_may_be_defined_again():
    registry = Registry()
    with pytest.raises(InputError, match="in use by montecontrol"):
        registry.register("greedy", First)
    registry.register("first", First)
    again = type("First", (First,), {"__module__": First.__module__})
    registry.register("first", again)
    assert registry.find("improver", "first").item is again


def test_an_object_may_be_a_plugin():
    registry = Registry()
    hook = hookimpl(lambda: {"short": {"env": "gridworld", "episodes": 3}})
    registry.add_plugin(types.SimpleNamespace(register_recipes=hook), "mine")
    assert MonteCarloAgent.from_recipe("short", registry=registry).task.cells == 16


def test_faulty_packages_are_named_and_stop_no_other():
    install("a_raises", "raise RuntimeError('no licence')")
    install("b_misspells", offering("lost", hook="register_improver"))
    install("c_unmarked", offering("unseen", mark=""))
    install("d_takes", offering("greedy"))
    install("e_works", offering("fine"))
    with pytest.warns(PluginWarning):
        registry = Registry()
    problems = "\n".join(registry.problems)
    assert "'a_raises' failed to load: RuntimeError: no licence" in problems
    assert "'b_misspells'" in problems
    assert "Did you mean 'register_improvers'" in problems
    assert "'c_unmarked' has register_improvers without @hookimpl" in problems
    assert "'d_takes' offers the improver 'greedy', a name in use" in problems
    assert registry.find("improver", "fine").package == "e_works"
    assert registry.find("improver", "greedy").package == "montecontrol"
    assert registry.find("improver", "d_takes/greedy").package == "d_takes"
    with pytest.raises(InputError, match="b_misspells"):
        registry.find("improver", "lost")


def test_neither_of_two_rivals_is_chosen():
    install("rival_a", offering("shared"))
    install("rival_b", offering("shared"))
    with pytest.warns(PluginWarning, match="rival_b"):
        registry = Registry()
    with pytest.raises(InputError, match="'rival_a/shared' or 'rival_b/shared'"):
        registry.build("improver", "shared")
