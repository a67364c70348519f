"""Judges a run: the feed against the publishers' and users' own logs, and the outputs against `baton run`."""

import csv
import json
import os
import subprocess
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from baton.cli.comparison import EXAMPLES_KEPT, Comparison, compare
from baton.cli.errors import Failure
from baton.cli.local.children import BATON
from baton.graph.times import format_time
from baton.protocol import subjects
from baton.protocol.entries import Entry
from loadtest.chaos.programs import Definition
from loadtest.chaos.publishers import Sent
from loadtest.chaos.users import Change


@dataclass
class History:
    """What was sent, and what the streams held at the end. Each program's last change is a pause."""

    programs: Sequence[Definition]
    changes: Sequence[Change]
    sent: Sequence[Sent]
    feed: Sequence[Entry]
    outputs: Sequence[Entry]


@dataclass
class Findings:
    ticks: Counter[str] = field(default_factory=Counter)
    outputs: Comparison = field(default_factory=Comparison)
    problems: list[str] = field(default_factory=list)


def check(history: History, folder: Path) -> Findings:
    """The files given to `baton run` are left in `folder`."""
    findings = Findings()
    ticks = _settle_ticks(history, findings)
    commands = _find_commands(history, findings)
    folder.mkdir(exist_ok=True)
    submitted = [each for each in history.programs if commands[each["name"]]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = pool.map(lambda each: _baton_run(each, commands[each["name"]], ticks, folder), submitted)
        findings.outputs = compare(chain.from_iterable(runs), (entry.data for entry in history.outputs))
    if not findings.outputs.exact:
        findings.problems.append("the stored outputs are not those of `baton run`")
    return findings


def _settle_ticks(history: History, findings: Findings) -> list[Entry]:
    """The stored ticks, once each is known to be one that was sent, where its ack said."""
    stored = {entry.seq: entry for entry in history.feed if entry.is_tick}
    copies = Counter(entry.data for entry in stored.values())
    counts, lost = findings.ticks, []
    for tick in history.sent:
        if tick.position is None:
            counts["unanswered, and stored" if copies[tick.data] else "unanswered, and not stored"] += 1
            continue
        counts["acknowledged"] += 1
        entry = stored.get(tick.position)
        if entry is None or (entry.subject, entry.data) != (tick.subject, tick.data):
            lost.append(tick.position)
    # JetStream's to prevent, by message id. Baton promises to apply each stored copy once.
    counts["stored again on a retry"] = copies.total() - len(copies)
    counts["lost"] = len(lost)
    if lost:
        findings.problems.append(f"acknowledged ticks are not in the feed, as at {lost[:EXAMPLES_KEPT]}")
    if strays := copies.keys() - {tick.data for tick in history.sent}:
        findings.problems.append(f"the feed holds ticks that nobody sent, such as {min(strays)!r}")
    return list(stored.values())


def _find_commands(history: History, findings: Findings) -> dict[str, list[Entry]]:
    """Each program's commands, without the copies that gateways may send."""
    found: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in history.feed:
        if entry.subject.startswith(subjects.COMMANDS):
            own = found[entry.command().name]
            if not own or entry.command().number > own[-1].command().number:
                own.append(entry)
    changes = defaultdict(list)
    for change in history.changes:
        changes[change.name].append(change)
    for name, acknowledged in changes.items():
        commands = iter(found[name])  # a call that was retried may have left more than one
        for change in acknowledged:
            if not any(
                entry.command().action == change.action and entry.stamp <= change.acknowledged
                for entry in commands
            ):
                when = format_time(change.acknowledged)
                findings.problems.append(
                    f"the {change.action} of {name} was not in the feed at its ack, {when}"
                )
                break
    return found


def _baton_run(program: Definition, commands: list[Entry], ticks: list[Entry], folder: Path) -> list[bytes]:
    """What the program emits between its first command and its last."""
    first, last, wall = commands[0], commands[-1], program.get("clock") != "data"
    feeds = {id: node for id, node in program["nodes"].items() if node["type"] == "feed"}
    read = {subjects.feed(subjects.DEFAULT_TEAM, node["subject"]) for node in feeds.values()}
    own = [tick for tick in ticks if tick.subject in read and first.seq < tick.seq < last.seq]
    source, data = folder / f"{program['name']}.yaml", folder / f"{program['name']}.csv"
    source.write_text(json.dumps(program))
    with data.open("w", newline="") as file:
        rows = csv.DictWriter(
            file, ["time", *(node["field"] for node in feeds.values())], extrasaction="ignore"
        )
        rows.writeheader()
        for tick in own:
            rows.writerow(json.loads(tick.data) | ({"time": format_time(tick.stamp)} if wall else {}))
    command = [*BATON, "run", source, "--file-order", *(f"--input={id}={data}" for id in feeds)]
    if wall:  # a pause comes before the timers of its own instant
        command += [f"--start={format_time(first.stamp)}", f"--until={format_time(last.stamp - 1)}"]
    run = subprocess.run(command, capture_output=True)
    if run.returncode:
        raise Failure(f"`baton run {source}` failed: {run.stderr.decode()}")
    return run.stdout.splitlines()
