from pathlib import Path

import pytest
from click.testing import CliRunner

from baton.cli.main import baton


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a program in a folder of its own, with `rows` as x.csv for the feed `x`."""
    monkeypatch.chdir(tmp_path)

    def run_program(program, rows, *flags, exits=0):
        Path("program.yaml").write_text(program)
        Path("x.csv").write_text(rows)
        arguments = ["run", "program.yaml", "--input", "x=x.csv", *flags]
        result = CliRunner().invoke(baton, arguments, catch_exceptions=False)
        assert result.exit_code == exits, result.stderr
        return result

    return run_program
