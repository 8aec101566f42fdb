"""Sphinx's settings. `make docs` builds the manual and the API reference into build/docs."""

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

html_theme = "furo"
html_title = f"montecontrol {release}"
html_show_copyright = html_show_sourcelink = False
