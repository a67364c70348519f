"""Faults on three NATS servers, three executors and two gateways: `python -m loadtest.chaos`.

Exits 1, and keeps the logs and data, if anything acknowledged is missing, an output is not what `baton run`
gives, a process crashes, or the fleet does not recover. Partitions and the full disk need root.
"""

import asyncio
import logging
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import msgspec

from baton.cli.errors import Failure
from baton.cli.local.interrupts import interrupt_once
from baton.cli.local.nats_binary import ensure_nats_server
from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.sdk.client import Client
from baton.sdk.errors import BatonError
from baton.store.reader import Reader
from loadtest.chaos import sandbox
from loadtest.chaos.checker import History, check
from loadtest.chaos.faults import KINDS, Kind
from loadtest.chaos.progress import outputs_between, waits
from loadtest.chaos.publishers import Publishers
from loadtest.chaos.schedule import Schedule
from loadtest.chaos.stage import Stage
from loadtest.chaos.users import Users
from loadtest.figures import json_option, report, show_outputs, show_problems, show_times
from loadtest.options import POSITIVE

_THREADS = 32  # most only wait for a process or a gateway
_READ_SECONDS = 300

_log = logging.getLogger("loadtest.chaos")


async def _play(stage: Stage, schedule: Schedule, seed: int) -> History:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    with ExitStack() as stack:
        clients = [
            stack.enter_context(Client(each.address, stage.token, insecure=True)) for each in stage.gateways
        ]
        publishers, users = Publishers(stage.links, seed), Users(clients, seed)
        stack.callback(_save_logs, stage.directory, publishers, users)
        async with stage.running(), asyncio.TaskGroup() as group:
            reviving = group.create_task(_keep_reviving(stage))
            await users.submit_first()
            work = [group.create_task(publishers.run()), group.create_task(users.run())]
            await schedule.run()
            _log.info("all is healed")
            publishers.stopping = True
            users.stopping.set()
            await asyncio.wait(work)
            await users.finish()
            feed, stored = await _read(stage, subjects.FEED_STREAM), await _read(stage, subjects.OUT_STREAM)
            reviving.cancel()
    outputs = [entry for entry in stored if entry.subject.startswith(subjects.OUTPUTS)]
    return History(users.programs, users.changes, publishers.log, feed, outputs)


async def _keep_reviving(stage: Stage) -> None:
    while True:
        await stage.revive()
        await asyncio.sleep(0.1)


async def _read(stage: Stage, stream: str) -> list[Entry]:
    """Up to the leader's end, as the replica that serves a reader may be behind."""
    entries: list[Entry] = []
    try:
        async with asyncio.timeout(_READ_SECONDS), Reader(stage.links[0], stream, 0) as reader:
            while not (info := await stage.call(f"STREAM.INFO.{stream}")):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            while not entries or entries[-1].seq < info["state"]["last_seq"]:
                entries += await reader.read()
    except TimeoutError:
        raise Failure(f"{stream} could not be read to its end in {_READ_SECONDS} s.") from None
    return entries


def _save_logs(directory: Path, publishers: Publishers, users: Users) -> None:
    ticks = [(tick.position, tick.subject, msgspec.Raw(tick.data)) for tick in publishers.log]
    (directory / "ticks.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(ticks))
    (directory / "changes.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(users.changes))


def _run(stage: Stage, kinds: list[Kind], count: int, seed: int) -> dict[str, Any]:
    schedule, began, figures, problems = Schedule(stage, kinds, count, seed), time.monotonic(), {}, []
    try:
        history = asyncio.run(_play(stage, schedule, seed))
        _log.info("checking %d outputs of %d programs", len(history.outputs), len(history.programs))
        findings = check(history, stage.directory / "check")
    except* (Failure, BatonError) as failures:
        problems += _causes(failures)
    else:
        problems += findings.problems
        figures = {
            "changes": Counter(change.action for change in history.changes),
            "ticks": findings.ticks,
            "outputs": asdict(findings.outputs),
            "outputs_between_faults": outputs_between(schedule.faults, history.outputs),
            "milliseconds": {"tick stored to output stored": waits(history)},
        }
    by_kind = Counter(fault.kind for fault in schedule.faults)
    return {
        "seed": seed,
        "cores": os.cpu_count(),
        "seconds": round(time.monotonic() - began),
        "faults": by_kind.total(),
        "overlapping": sum(fault.overlapping for fault in schedule.faults),
        "faults_by_kind": {kind.name: by_kind[kind.name] for kind in kinds},
        "starts_refused": Counter(cause for post in stage.posts for cause in post.refusals),
        "problems": problems + stage.troubles(),
    } | figures


def _causes(error: BaseException) -> list[str]:
    if isinstance(error, BaseExceptionGroup):
        return [cause for each in error.exceptions for cause in _causes(each)]
    return [str(error)]


def _show(figures: dict[str, Any]) -> None:
    heading = "{faults} faults in {seconds} s on {cores} cores, seed {seed}; {overlapping} overlapped another"
    click.echo(heading.format(**figures))
    for kind, count in figures["faults_by_kind"].items():
        click.echo(f"{count:6}  {kind}")
    if figures["left_out"]:
        click.echo(figures["left_out"])
    for cause, count in figures["starts_refused"].items():
        click.echo(f"Starts that were tried again: {count} after `{cause}`")
    if "outputs" in figures:
        between = (
            "Outputs stored between two faults: median {median:,.0f}; none in {gaps_with_none} of {gaps} gaps"
        )
        click.echo(f"\n{between.format(**figures['outputs_between_faults'])}")
        for what in ("changes", "ticks"):
            counts = "; ".join(f"{count:,} {name}" for name, count in figures[what].items())
            click.echo(f"{what.title()}: {counts}")
        show_outputs(figures["outputs"])
        show_times(figures["milliseconds"])
    show_problems(figures["problems"])


@click.command(help=__doc__)
@click.option("--faults", type=POSITIVE, default=500, show_default=True, help="Each kind comes once first.")
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--only",
    metavar="KIND",
    multiple=True,
    type=click.Choice([kind.name for kind in KINDS]),
    help="Only this kind of fault, as the report names it. May be repeated.",
)
@click.option("--loopback", is_flag=True, help="Use no namespaces or mounts, even where they are allowed.")
@click.option("--keep", is_flag=True, help="Keep the logs and data of a run that passes too.")
@json_option
def main(faults: int, seed: int, only: tuple[str, ...], loopback: bool, keep: bool, as_json: bool) -> None:
    ensure_nats_server()  # nothing can be downloaded in the sandbox
    obstacle = "--loopback was given" if loopback else sandbox.obstacle()
    left_out = obstacle and f"Runs on loopback, with no partitions and no full disk, as {obstacle}."
    kinds = [
        kind for kind in KINDS if (kind.name in only or not only) and not (obstacle and kind.needs_sandbox)
    ]
    if not kinds:
        raise click.UsageError(f"No kind of fault is left. {left_out}")
    if not obstacle:
        sandbox.enter()
    interrupt_once()
    directory = Path(tempfile.mkdtemp(prefix="baton-chaos-"))
    _start_logging(directory / "faults.log")
    _log.info(left_out or "Each process has a network namespace of its own.")
    stage, discard = Stage(directory, None if obstacle else sandbox.Network()), False
    try:
        figures = _run(stage, kinds, faults, seed) | {"left_out": left_out}
        discard = not (figures["problems"] or keep)
    except KeyboardInterrupt:
        discard = not keep
        raise
    finally:
        stage.kill_all()  # an interrupt can leave the event loop before its tasks have cleaned up
        if stage.disk:
            stage.disk.unmount()
        if discard:
            shutil.rmtree(directory)
        else:
            _log.info("the logs and data are kept in %s", directory)
    report(figures, as_json, _show)
    sys.exit(bool(figures["problems"]))


def _start_logging(path: Path) -> None:
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    terminal.addFilter(logging.Filter(_log.name))  # its own connections are broken on purpose
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[terminal, logging.FileHandler(path)])
    _log.setLevel(logging.DEBUG)


if __name__ == "__main__":
    main()
