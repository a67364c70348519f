"""The README and the pages of docs/ point to things that exist."""

import re

import pytest

from baton.compiler.files import compile_files
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOPS = (ROOT, ROOT / "services/baton")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_files_exist(page):
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\((?!https?:)([^)#]+)", text)]
    assert [path for path in links if not path.exists()] == []
    sources = re.findall(r"`(\w+/[\w/]+\.py)`", text)
    assert [each for each in sources if not any((top / each).exists() for top in TOPS)] == []


def test_the_readme_lists_every_page_and_its_program_is_the_example():
    readme = PAGES[0].read_text()
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(re.findall(r"docs/[\w-]+\.md", readme))
    (program,) = re.findall(r"```yaml\n(.*?)```", readme, re.DOTALL)
    files = [("README.md", program.encode()), ("example", (ROOT / "examples/breakout.yaml").read_bytes())]
    shown, example = compile_files(files, distinct_names=False).programs
    assert shown.program.definition == example.program.definition
