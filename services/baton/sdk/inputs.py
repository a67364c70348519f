"""Decides which data files each feed of a program reads."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from baton.compiler import Compiled, Feed
from baton.graph.faults import listed, suggest
from baton.graph.wildcards import is_pattern, matches
from baton.nodes.external import source_id
from baton.sdk.files.content import name_of
from baton.sdk.files.options import DataError


class Input(NamedTuple):
    name: str  # a feed's id or, failing that, a subject
    path: Path


class Source(NamedTuple):
    path: Path
    subject: str | None = None  # that its rows have, if a wildcard reads it


class Assignment(NamedTuple):
    feeds: dict[Source, list[Feed]]  # in the order of the inputs
    notes: list[str]


def _reads(feed: Feed, subject: str) -> bool:
    """No wildcard matches what is polled or subscribed to."""
    return feed.subject == subject if source_id(subject) else matches(feed.subject, subject)


def check_names(programs: Sequence[Compiled], inputs: Sequence[Input]) -> None:
    feeds = [feed for compiled in programs for feed in compiled.feeds]
    known = dict.fromkeys(
        [feed.node for feed in feeds] + [feed.subject for feed in feeds if not source_id(feed.subject)]
    )
    for name, _ in inputs:
        if name not in known and not any(matches(feed.subject, name) for feed in feeds):
            advice = suggest(name, known, or_list="the feeds and subjects are")
            raise DataError(f"--input: there is no feed or subject {name!r}{advice}")


def assign_inputs(compiled: Compiled, inputs: Sequence[Input]) -> Assignment:
    """Raises `DataError` if the program would wait for a feed that has no file."""
    feeds = compiled.feeds
    subjects = {feed.node: feed.subject for feed in feeds}
    named = {name for name, _ in inputs}
    named_subjects = named - subjects.keys()
    spellings: dict[str, Path] = {}
    readers: dict[Source, dict[str, Feed]] = {}
    for name, given in inputs:
        path = spellings.setdefault(os.path.realpath(given), given)
        # A subject's own input comes before one that is borrowed from another of its feeds.
        is_lent = name not in subjects or subjects[name] not in named_subjects
        subject = subjects.get(name, name)
        reading = {
            feed.node: feed
            for feed in feeds
            if feed.node == name or (is_lent and feed.node not in named and _reads(feed, subject))
        }
        by_wildcard = any(feed.subject != subject for feed in reading.values())
        if reading:
            readers.setdefault(Source(path, subject if by_wildcard else None), {}).update(reading)

    notes, missing = [], []
    for feed in feeds:
        paths = [name_of(source.path) for source, nodes in readers.items() if feed.node in nodes]
        if len(paths) > 1 and not is_pattern(feed.subject):
            notes.append(f"the feed '{feed.node}' reads {listed(paths)}, merged by time")
        elif not paths and (
            feed.initial is not None or compiled.program.nodes[feed.node].settings["passive"]
        ):
            notes.append(f"the feed '{feed.node}' has no --input, so it never ticks")
        elif not paths:
            missing.append(f"the feed '{feed.node}' has no data; add --input {feed.node}=FILE.csv")
    if missing:
        raise DataError("\n".join(f"{compiled.program.name}: {line}" for line in missing))
    return Assignment(
        {source: list(nodes.values()) for source, nodes in readers.items()},
        [f"{compiled.program.name}: {note}" for note in notes],
    )
