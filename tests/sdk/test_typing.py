"""What mypy sees of a user's script."""

import os
import re
import subprocess
import sys

from tests.support import ROOT

SCRIPT = """\
import baton
g = baton.Graph("typed")
fast = g.rolling(g.feed("x", of="int"), over="5m")
g.output({"a": [fast.mean * 2, 1]}, when=(1 < fast.max) & (baton.fn.sqrt(fast.sum) > 0))
g.switch(fast, 1, 2).out1
fast.maen  # attr-defined
g.roling(fast)  # attr-defined
g.ema(fast)  # call-arg
g.ema(fast, n="3")  # arg-type
g.feed("x", of="float")  # arg-type
baton.connect_async().blocking.submit(g)
async def go() -> None:
    await baton.connect_async().resume("x", silent=True)  # call-arg
"""


def test_mypy_knows_the_calls_and_ports(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    files = [script, ROOT / "examples/mean_reversion.py"]
    # Other packages are left unread, which is most of the time.
    (config := tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = true\nno_site_packages = true\nignore_missing_imports = true\n"
        "[mypy-baton.*]\nignore_errors = true\n"
    )
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--config-file", config, *files],
        env=os.environ | {"MYPYPATH": str(ROOT / "services")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    expected = [(str(k), text.split("# ")[1]) for k, text in enumerate(SCRIPT.splitlines(), 1) if "#" in text]
    assert re.findall(r":(\d+): error: .*\[([\w-]+)\]", result.stdout) == expected, result.stdout
