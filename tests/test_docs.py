"""Runs the Python examples of the README and of each page, in order, with less training."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: blocks
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))
}
LEANINGS = {
    **dict.fromkeys(["README.md", "quickstart.md", "logs.md"], "cost"),
    "stranger.md": "greedy",
    "fight.md": "aggressive",
    "imitation.md": "safety",
}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_and_infer_what_they_set_up(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    code = re.sub(r"effort=1\b", "effort=0.004", "\n".join(PAGES[page]))
    exec(compile(code, page, "exec"), names)
    if page in LEANINGS:
        belief = names["mate"].belief
        assert belief.names[belief.mean.argmax()] == LEANINGS[page]
    if page == "imitation.md":
        assert abs(belief.mean - names["original"].latent).mean() < 0.15  # The prior's mean errs by over 0.3.
