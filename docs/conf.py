"""Sphinx settings."""

project = "stun-teaming"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
exclude_patterns = ["_build", "reproduced"]  # Its tables are included in the pages.
html_theme = "furo"
html_title = project
html_show_copyright = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
