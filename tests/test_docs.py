"""The README, the docs and the examples do what they say."""

import re
import sys
from pathlib import Path

import pytest
from pages import ROOT, follow

from montecontrol.conformance import CHECKS
from montecontrol.core import Registry
from montecontrol.core.capabilities import optional_members

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
WITH_CODE = [page for page in PAGES if re.search("```(python|sh)", page.read_text())]
# test_install.py follows these lines, in a clean environment.
INSTALLING = ("make", "pip", "pytest", "montecontrol train gambler")


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_a_pages_code_runs(page):
    follow(page, Path(sys.executable).parent, INSTALLING)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            assert f"# {anchor}\n".replace("-", " ") in target.read_text().lower()


def test_every_built_in_and_check_is_documented():
    components = (ROOT / "docs/reference/components.md").read_text()
    testing = (ROOT / "docs/guides/testing.md").read_text()
    assert all(f"`{entry.name}`" in components for entry in Registry(installed=False).entries)
    assert all(f"`{check.name}`" in testing for checks in CHECKS.values() for check in checks)


@pytest.mark.parametrize("kind", ["environment", "discretizer", "estimator", "improver"])
def test_every_optional_member_is_in_the_contracts(kind):
    contracts, names = (ROOT / "docs/reference/contracts.md").read_text(), optional_members(kind)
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
