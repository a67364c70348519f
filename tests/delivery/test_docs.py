import re

from baton.compiler.files import compile_files
from tests.support import ROOT


def test_the_programs_of_the_page_pass_their_check():
    texts = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "webhooks.md").read_text(), re.DOTALL)
    report = compile_files(("webhooks.md", text.encode()) for text in texts)
    assert (len(report.programs), report.faults, report.warnings) == (2, [], [])
