"""The README's and the manual's examples run, and the API page is complete."""

import re
import textwrap
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import mmlvision as mv

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if b"```python" in page.read_bytes()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, monkeypatch):
    """The blocks of a page run in order, in one namespace, from the repository's root."""
    monkeypatch.chdir(ROOT)
    matplotlib.use("agg")
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "example"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python")
    for block in blocks:
        padding = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback shows the page's own lines
        exec(compile(padding + textwrap.dedent(block[1]), page, "exec"), namespace)
    pyplot.close("all")


def test_api_page_lists_every_public_name():
    listed = set(
        re.findall(r"^::: mmlvision\.(\S+)$", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.MULTILINE)
    )
    public = set(mv.__all__) | {f"sets.{name}" for name in mv.sets.__all__ if name not in mv.__all__}
    assert listed == public - {"sets"}
