"""The examples of docs/history.md are true."""

import re
import shlex

from click.testing import CliRunner

from baton.cli.main import baton
from tests.support import ROOT

PAGE = (ROOT / "docs" / "history.md").read_text()
TICKS = {"14:00": 50, "14:01": 95, "14:03": 97, "14:07": 85}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples(client, access):
    client.submit([("busy.yaml", blocks("yaml")[0].encode())])
    client.push("busy.cpu", [{"time": f"2024-03-01T{at}:00Z", "value": value} for at, value in TICKS.items()])
    uid = client.get("busy").uid
    for example in "".join(blocks("console")).split("$ baton ")[1:]:
        command, _, printed = example.partition("\n")
        result = CliRunner().invoke(baton, shlex.split(command), env=access)
        assert (result.exit_code, result.output.replace(uid, "k3x9…")) == (0, printed)
    exec(blocks("python")[0], {"client": client})
