"""The walk through a false alarm, on a real fleet."""

import re
import shlex

from click.testing import CliRunner

from baton.cli.main import baton
from tests.support import ROOT, SHARED_DATA, needs_shared_data
from tests.whatif.support import settled


@needs_shared_data
def test_the_commands_print_what_the_page_shows(fleet, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    access = {"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token}
    (tmp_path / "speed_t4013.csv").symlink_to(SHARED_DATA / "speed_t4013.csv")
    page, ran = (ROOT / "docs/false-alarm.md").read_text(), []
    for kind, block in re.findall(r"```(yaml|console)\n(.*?)```", page, re.DOTALL):
        if kind == "yaml":
            (tmp_path / "road.yaml").write_text(block)
        for command, shown in re.findall(r"^\$ baton (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            result = CliRunner().invoke(baton, shlex.split(command), env=access)
            assert (result.output, result.exit_code) == (shown, 0), command
            ran.append(command.split()[0])
            settled(client, "slow-road")
    assert [each for each in ran if each in ("why", "backtest", "diff")] == ["why", "backtest", "diff"]
