"""`baton backtest --against`, which needs no fleet."""

from collections.abc import Mapping, Sequence

from baton.cli.check import load_programs
from baton.cli.differences import progress_bar
from baton.cli.errors import BadInput
from baton.cli.run import instant, parse_inputs
from baton.compiler import Compiled
from baton.compiler.choosing import chosen_program
from baton.graph.types import Value
from baton.sdk.file_comparison import compare_over_files
from baton.sdk.files.options import ReadOptions
from baton.v1 import comparison_pb2 as pb


def compare_files(
    old: str,
    new: str,
    name: str,
    params: Mapping[str, Value],
    inputs: Sequence[str],
    reading: ReadOptions,
    since: str | None,
    until: str | None,
    limit: int,
) -> pb.Comparison:
    """`params` go to the new program alone, so that a file can be compared with itself."""
    real, trial = _program(old, name, {}), _program(new, name, params)
    first, last = instant("--since", since, reading.zone), instant("--until", until, reading.zone)
    if first is not None and last is not None and first > last:
        raise BadInput(f"--since {since} is after --until {until}")
    with progress_bar() as show:
        return compare_over_files(
            real, trial, parse_inputs(inputs), reading, since=first, until=last, limit=limit, progress=show
        )


def _program(file: str, name: str, params: Mapping[str, Value]) -> Compiled:
    try:
        return chosen_program(load_programs([file], params=params), name)
    except LookupError as error:
        raise BadInput(f"{file}: {error}") from None
