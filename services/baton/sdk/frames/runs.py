"""Gives a backtest lists and frames where `baton run` gives it files."""

import re
from collections.abc import Mapping
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any, Final, NamedTuple
from zoneinfo import ZoneInfo

from baton.compiler import Compiled
from baton.graph import program, settings
from baton.graph.times import EARLIEST, SECOND
from baton.graph.zones import read_zone
from baton.sdk.backtest import Backtest
from baton.sdk.files.options import DataError, ReadOptions
from baton.sdk.files.stamps import read_stamp
from baton.sdk.frames.files import FileSource
from baton.sdk.frames.results import Results
from baton.sdk.frames.sources import Source, identity, source_of
from baton.sdk.graphs.signatures import is_duration, written_setting
from baton.sdk.graphs.wires import Node
from baton.sdk.inputs import Input, check_names
from baton.sdk.ticks import plain_value

_FLAGS: Final = (
    (re.compile(r"add --input (\S+)=FILE.csv"), r"give it as {'\1': data}"),
    (re.compile(r"--input: "), ""),
    (re.compile(r"no --input"), "no data"),
    (re.compile(r"--time-format (?:'([^']+)'|([\w%-]+))"), r"time_format='\1\2'"),
    (re.compile(r"--(start|until|zone)\b"), r"\1="),
)


class Span(NamedTuple):
    start: int | None
    until: int | None
    emit_from: int | None
    every: int | None


def read_options(zone: tzinfo | str, time_column: str | None, time_format: str | None) -> ReadOptions:
    try:
        zone = UTC if zone == "UTC" else ZoneInfo(read_zone(zone)) if isinstance(zone, str) else zone
    except ValueError as error:
        raise DataError(f"zone={zone!r}: {error}") from None
    return ReadOptions(zone=zone, time_column=time_column, time_format=time_format)


def read_span(start: object, until: object, emit_from: object, every: object, reading: ReadOptions) -> Span:
    found: dict[str, Any] = {"start": start, "until": until, "emit_from": emit_from, "every": every}
    for name, given in found.items():
        try:
            if given is not None and name == "every":
                found[name] = settings.period(written_setting(given, name))
            elif given is not None:
                found[name] = read_stamp(str(plain_value(given)), reading.zone)
        except ValueError as error:
            raise DataError(f"{name}={given!r}: {error}") from None
    span = Span(**found)
    if span.start is not None and span.until is not None and span.start > span.until:
        raise DataError(f"start={start!r} is after until={until!r}")
    return span


def by_feed(compiled: Compiled, data: Any) -> dict[str, Any]:
    if isinstance(data, Mapping):
        return {feed._id if isinstance(feed, Node) else str(feed): rows for feed, rows in data.items()}
    if data is None:
        return {}
    feeds, nodes = compiled.feeds, compiled.program.nodes
    needy = [
        feed for feed in feeds if feed.initial is None and not nodes[feed.node].settings["passive"]
    ] or feeds
    if not needy:
        raise DataError("the program has no feed to take the data")
    if len({feed.subject for feed in needy}) > 1:
        example = ", ".join(f"{feed.node!r}: ..." for feed in needy[:3])
        raise DataError(f"the program reads several subjects, so give the data by feed, as in {{{example}}}")
    return {needy[0].node: data}


def run_on(
    compiled: Compiled, data: Mapping[str, Any], reading: ReadOptions, span: Span, engine: str | None
) -> tuple[Results, list[str]]:
    """`data` goes by feed or subject. Beside the results, what `baton run` would say on standard error."""
    start, until, emit_from, every = span
    # An object that is given twice is one source, so that a row ticks its feeds together.
    labels = {identity(given): name for name, given in reversed(list(data.items()))}
    inputs = [Input(name, Path(identity(given))) for name, given in data.items()]
    sources: dict[Path, Source | FileSource] = {}
    try:
        check_names([compiled], inputs)
        sources |= {Path(key): source_of(label, data[label], reading) for key, label in labels.items()}
        if every is None:
            _require_times(compiled, [source for source in sources.values() if len(source)])
        backtest = Backtest(
            compiled,
            inputs,
            lambda path, columns: sources[path].rows(columns, start or 0, every or SECOND),
            start,
            until,
            engine,
        )
    except DataError as error:
        raise DataError(_for_python(str(error), sources)) from None
    results = Results(backtest, EARLIEST if emit_from is None else emit_from)
    troubles = re.findall(r".+(?:\n .*)*", "\n".join(backtest.troubles()))  # a table stays with its heading
    return results, [*(_for_python(note, sources) for note in backtest.notes), *troubles]


def _require_times(compiled: Compiled, sources: list[Source | FileSource]) -> None:
    """Times are made up only where they change no value."""
    if not (bare := [source.label for source in sources if not source.has_times]):
        return
    if len(bare) < len(sources):
        raise DataError(f"{bare[0]} has no times, and other data has; give times, or start= and every=")
    for id, node in compiled.program.nodes.items():
        if "time" in compiled.shape.plan.nodes[id].wired or _goes_by_time(node):
            raise DataError(f"{bare[0]} has no times, which the node '{id}' needs; give times, or every='1m'")


def _goes_by_time(node: program.Node) -> bool:
    kind = node.outline.kind
    if kind is None or (kind.inputs and not kind.outputs):  # a sink's durations are for its delivery
        return False
    is_schedule = kind.stateful and not (kind.inputs or kind.body or "subject" in node.settings)
    has_duration = any(is_duration(each) and node.settings.get(each.name) for each in kind.settings)
    reads_clock = getattr(kind, "reads_clock", False)  # a custom node that takes `now`
    return is_schedule or has_duration or reads_clock or any(map(_goes_by_time, node.body.values()))


def _for_python(message: str, sources: Mapping[Path, Source | FileSource]) -> str:
    for flag, keyword in _FLAGS:
        message = flag.sub(keyword, message)
    for path, source in sources.items():
        message = message.replace(str(path), source.label)
    return message
