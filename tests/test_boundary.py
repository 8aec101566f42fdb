"""The tools use the framework as anybody's package would: by its public names alone."""

import ast
import importlib
import importlib.util

import pytest
from pages import ROOT

FRAMEWORK = ("core", "plugins", "envs", "agents", "conformance")
TOOLS = ("rules", "offline", "analysis", "cli")
PUBLIC = {
    *FRAMEWORK,
    *("core.capabilities", "core.returns", "agents.readable", "agents.rollouts"),
    "conformance.exact",
}
"""The modules from which a tool may import, and then only the names in their `__all__`."""


def files_of(*packages):
    for file in sorted(file for name in packages for file in (ROOT / name).rglob("*.py")):
        yield file.relative_to(ROOT), ast.parse(file.read_text(encoding="utf-8"))


def imports(path, tree):
    """Each (module, name, local name) that a file takes from montecontrol, without that prefix."""
    package = ".".join(("montecontrol", *path.parent.parts))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            found = [(module, alias.name, alias.asname or alias.name) for alias in node.names]
        elif isinstance(node, ast.Import):
            found = [(*alias.name.rpartition(".")[::2], alias.asname) for alias in node.names]
        else:
            continue
        for module, name, local in found:
            if module.partition(".")[0] == "montecontrol":
                yield module.partition(".")[2], name, local


def exported(module):
    if module == "agents.readable":  # It is a name in `agents`, and no file.
        return importlib.import_module("montecontrol.agents").readable.__all__
    return getattr(importlib.import_module(f"montecontrol.{module}"), "__all__", ())


def inner_names(path, tree):
    for module, name, local in imports(path, tree):
        whole = f"{module}.{name}".lstrip(".")
        if whole.partition(".")[0] not in FRAMEWORK:
            continue
        if whole in PUBLIC:
            uses = (n for n in ast.walk(tree) if isinstance(n, ast.Attribute))
            used = {n.attr for n in uses if isinstance(n.value, ast.Name) and n.value.id == local}
            yield from (f"{path}: {whole}.{each}" for each in sorted(used - {*exported(whole)}))
        elif module not in PUBLIC or name not in exported(module):
            yield f"{path}: {whole}"


def private_attributes(tree):
    """The private attributes that a file reaches on anything but `self` and `cls`."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Name("self" | "cls")):
                continue
            case (
                ast.Attribute(attr=name)
                | ast.Call(
                    func=ast.Name("getattr" | "setattr" | "hasattr"),
                    args=[_, ast.Constant(str(name)), *_],
                )
            ) if name.startswith("_") and not name.endswith("__"):
                yield name


def own_private_names(trees):
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.AnnAssign(target=ast.Name(name))
                | ast.Attribute(value=ast.Name("self"), attr=name, ctx=ast.Store())
            ):
                yield name


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_imports_only_public_names(tool):
    assert [name for path, tree in files_of(tool) for name in inner_names(path, tree)] == []


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_touches_no_private_attribute_but_its_own(tool):
    files = dict(files_of(tool))
    allowed = {*own_private_names(files.values()), "_asdict", "_replace", "_fields", "_exit"}
    used = {(str(path), name) for path, tree in files.items() for name in private_attributes(tree)}
    assert {(path, name) for path, name in used if name not in allowed} == set()


def test_the_checks_find_what_they_look_for():
    source = """
from ..agents import MonteCarloAgent, readable, trainer
from ..core.table import Table
import montecontrol.envs.making
agent._trainer, getattr(agent, "_engine"), self._own, readable.tables
"""
    path, tree = next(files_of("cli"))[0], ast.parse(source)
    found = {line.partition(": ")[2] for line in inner_names(path, tree)}
    assert found == {"agents.trainer", "core.table.Table", "envs.making", "agents.readable.tables"}
    assert set(private_attributes(tree)) == {"_trainer", "_engine"}
