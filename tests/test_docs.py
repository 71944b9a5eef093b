"""The manual's Python examples run, each page as one program."""

import re
import shutil

import pytest
from matplotlib import pyplot
from oracles import TESTS

ROOT = TESTS.parent
PAGES = [page for page in ROOT.glob("docs/*.md") if "```python" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    for folder in ("examples", "tests/data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {"__name__": __name__})
    pyplot.close("all")
