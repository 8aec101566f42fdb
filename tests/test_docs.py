"""The README, the docs and the examples do what they say."""

import json
import re
import sys
from pathlib import Path

import pytest
from pages import INSTALLING, ROOT, find, follow

from montecontrol.conformance import CHECKS
from montecontrol.core import Registry
from montecontrol.core.capabilities import optional_members

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
# test_install.py follows these, in a clean environment.
INSTALLED = {
    "README.md",
    "docs/guides/tutorial.md",
    "docs/guides/games.md",
    "docs/guides/tuning.md",
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


WITH_CODE = [
    page
    for page in PAGES
    if re.search("```(python|sh)", page.read_text()) and name_of(page) not in INSTALLED
]


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_CODE, ids=name_of)
def test_a_pages_code_prints_what_the_page_shows(page):
    follow(page, Path(sys.executable).parent, INSTALLING, in_process=True)


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        ("gain  -3.25\nsure\nend\n", True),
        ("gain 7\n...\n", True),
        ("...\nend\n", True),
        ("loss 0.5\nsure\nend\n", False),
        ("gain 0.5\nend\n", False),
        ("gain\n...\n", False),
        ("", False),
    ],
)
def test_shown_output_may_differ_only_in_its_numbers(shown, agrees):
    assert bool(find(shown, "gain 0.5\nsure\nend\n")) == agrees


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]


def test_the_notebooks_page_has_all_its_cells():
    page = (DOCS / "guides/notebook.md").read_text()
    cells = json.loads((ROOT / "examples/book/first_plugin.ipynb").read_text())["cells"]
    code = ["".join(cell["source"]).strip() for cell in cells if cell["cell_type"] == "code"]
    assert re.findall(r"```python\n(.*?)\n```", page, re.S) == code


def test_every_built_in_and_check_is_documented():
    components = (DOCS / "reference/components.md").read_text()
    listed = (DOCS / "reference/checks.md").read_text()
    assert all(f"`{entry.name}`" in components for entry in Registry(installed=False).entries)
    assert all(f"`{check.name}`" in listed for checks in CHECKS.values() for check in checks)


@pytest.mark.parametrize("kind", ["environment", "discretizer", "estimator", "improver"])
def test_every_optional_member_is_in_the_contracts(kind):
    contracts, names = (DOCS / "reference/contracts.md").read_text(), optional_members(kind)
    assert [name for name in names if not re.search(rf"`{name}\b", contracts)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "prints"),
    [
        ("compose", "Return in Gymnasium: 500"),
        ("off_policy", "optimum -0.0431"),
        ("compare", "estimator=every-visit: 0."),
    ],
)
def test_a_script(python, script, prints):
    assert prints in python(ROOT / f"examples/{script}.py").stdout
