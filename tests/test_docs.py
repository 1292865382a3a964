"""Runs the Python examples of the README and of each page, in order."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: blocks
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))
}
LEANINGS = {"README.md": "cost", "quickstart.md": "greedy"}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_and_infer_what_they_set_up(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(compile("\n".join(PAGES[page]), page, "exec"), names)
    if page in LEANINGS:
        belief = names["mate"].belief
        assert belief.names[belief.mean.argmax()] == LEANINGS[page]
