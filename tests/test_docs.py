"""The manual's Python examples run, each page as one program."""

import re

import pytest
from matplotlib import pyplot
from oracles import TESTS

ROOT = TESTS.parent
PAGES = [page for page in ROOT.glob("docs/*.md") if "```python" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
    pyplot.close("all")
