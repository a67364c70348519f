"""`baton push`."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.errors import BadInput, Failure
from baton.cli.file_options import file_options
from baton.cli.printing import counted, print_json
from baton.gateway.limits import MESSAGE_BYTES
from baton.graph.faults import listed, printable
from baton.graph.times import HOUR, LATEST, format_time, to_micros
from baton.graph.types import TEXT
from baton.graph.wildcards import fill, is_pattern
from baton.runtime.messages import read_field
from baton.sdk.client import Client
from baton.sdk.errors import UnavailableError
from baton.sdk.files.content import name_of
from baton.sdk.files.options import ReadOptions
from baton.sdk.files.rows import Messages, Rows, count_rows, read_messages
from baton.sdk.pushing import columns_read
from baton.v1 import baton_pb2 as pb


@click.command()
@click.argument("subject")
@click.argument("data", type=click.Path(path_type=Path, readable=False, allow_dash=True))
@file_options
@client_options
@json_option
def push(subject: str, data: Path, reading: ReadOptions, client: Client, as_json: bool) -> None:
    """Send the rows of the file DATA to SUBJECT, as `baton run` reads them. A DATA of - is standard input.

    The whole file is checked first, against the feeds that read SUBJECT. In a SUBJECT such as hosts.*.cpu,
    each row's key takes the place of the wildcard.
    """
    readers = client.readers(subject)
    messages = read_messages(data, reading, columns_read(readers))
    key_field = _key_field(subject, readers, data, messages) if is_pattern(subject) else ""
    if (largest := max(map(len, messages), default=0)) > MESSAGE_BYTES:
        raise BadInput(
            f"{name_of(data)}: a row makes a message of {largest:,} bytes; the limit is {MESSAGE_BYTES:,}"
        )
    notes = [*messages.notes, *_notes(printable(subject), readers, messages.rows)]
    for note in notes:
        click.echo(note, err=True)
    with click.progressbar(
        length=len(messages), label="Pushing", file=sys.stderr, show_pos=True, hidden=not sys.stderr.isatty()
    ) as bar:
        sent = 0

        def progress(count: int) -> None:
            nonlocal sent
            sent += count
            bar.update(count)

        try:
            client.push(subject, messages, progress, key_field=key_field)
        except UnavailableError as error:
            stored = f"{sent:,} of {len(messages):,} rows are stored, and perhaps some of the next"
            raise Failure(f"{error}\n{stored}; pushing the file again would repeat them") from None
    if as_json:
        print_json(
            {"subject": subject, "sent": sent, "readers": [each.name for each in readers], "notes": notes}
        )
    else:
        click.echo(f"Pushed {counted(sent, 'row')} to {printable(subject)}.")


def _key_field(pattern: str, readers: list[pb.Reader], data: Path, messages: Messages) -> str:
    """The column that fills the wildcard, once it is sure to in every row."""
    fields = {reader.key_field for reader in readers} - {""}
    if len(fields) != 1:
        why = "its readers differ in `each`" if fields else "no program with `each` reads it"
        raise BadInput(f"{printable(pattern)} is no subject, and no key can fill its wildcard, as {why}")
    (field,) = fields
    for times, (rows,) in messages.rows.chunks():
        for time, row in zip(times, rows, strict=True):
            try:
                fill(pattern, read_field(row, field, TEXT))
            except ValueError as error:
                raise BadInput(f"{name_of(data)}: the row of {format_time(time)}: {error}") from None
    return field


def _notes(subject: str, readers: list[pb.Reader], rows: Rows) -> Iterator[str]:
    if not readers:
        yield f"no program reads {subject}, and one that is submitted later will not see these rows"
    if on_wall := [reader.name for reader in readers if reader.clock == "wall"]:
        yield (
            f"with `clock: wall`, {listed(on_wall, most=5)} will not see the file's time stamps: "
            "each row counts as of when it is stored; `clock: data` would use them"
        )
    on_data = [reader.name for reader in readers if reader.clock == "data"]
    if on_data and (ahead := len(rows.between(to_micros(datetime.now(UTC)) + HOUR, LATEST))):
        yield (
            f"with `clock: data`, {listed(on_data, most=5)} will refuse {count_rows(ahead)} stamped "
            "more than an hour from now; if the stamps are local time, --zone names their zone"
        )
