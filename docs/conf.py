"""Sphinx's settings. `make docs` builds the manual and the API reference into build/docs."""

from sphinx.application import Sphinx

from montecontrol import __version__

project = "montecontrol"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3

autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
default_role = "code"  # Docstrings put names in single backticks, as Markdown does.
napoleon_use_ivar = True
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"montecontrol {release}"
html_show_copyright = html_show_sourcelink = False
html_static_path, html_css_files = ["style.css"], ["style.css"]


def keep_first_line(_app: Sphinx, what: str, _name: str, *rest: list[str]) -> None:
    """Napoleon would read an attribute's docstring, up to a colon in its first line, as a type."""
    if what in ("attribute", "property", "data") and (lines := rest[-1]):
        lines[:0] = ["..", ""]  # An empty comment.


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", keep_first_line, priority=400)
