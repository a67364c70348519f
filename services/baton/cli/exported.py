"""The command of an exported module: `baton run`, for its one program."""

from typing import Any, Final

import click

from baton.cli.file_options import file_options
from baton.cli.result_options import result_options
from baton.cli.run import run, run_programs
from baton.compiler import Compiled
from baton.sdk.inputs import Input, check_names

_OPTIONS: Final = ("inputs", "start", "until")


def main(compiled: Compiled) -> None:
    @click.command(
        help=f"Run the program {compiled.program.name} over data files, and print its outputs.",
        params=[each for each in run.params if each.name in _OPTIONS],
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    @result_options
    @file_options
    def command(inputs: list[Input], **options: Any) -> None:
        check_names([compiled], inputs)
        run_programs([compiled], inputs, **options)

    command()
