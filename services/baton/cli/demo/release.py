"""The demo's story: feed a fleet's programs, make a good release and a bad one, and judge what was stored."""

import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Final

from baton.cli.comparison import compare
from baton.cli.demo.background import Background
from baton.cli.demo.feeds import DemoFeed, make_feeds
from baton.cli.demo.scene import Scene
from baton.cli.demo.series import Series
from baton.cli.demo.slip import BAD_RELEASE, SLIP, BadRelease, best_hidden, told
from baton.cli.demo.traffic import Traffic
from baton.cli.demo.verdict import Verdict, count_ticks
from baton.cli.demo.view import View
from baton.cli.errors import Failure
from baton.cli.local.children import BATON, HeldBack
from baton.cli.local.fleet import LocalFleet
from baton.cli.local.tether import spawn
from baton.cli.local.variants import make_variant
from baton.cli.printing import counted
from baton.graph.times import format_time
from baton.protocol.differences import Difference
from baton.sdk.client import Client

OLD_RELEASE: Final = "blue"
NEW_RELEASE: Final = "green"
_RELEASE_AT: Final = 0.2  # of the ticks
_SECOND_ACT_BY: Final = 0.75  # the rest are kept for the bad release, however slow the machine
_PATIENCE_SECONDS: Final = 120
_QUIET_SECONDS: Final = 10  # an output that is still missing after so long a silence counts as lost


def run_release(series: Series, folder: Path, view: View) -> Verdict:
    feeds, last_time = make_feeds(series), max(series.times)
    programs = folder / "programs.yaml"
    programs.write_text("---\n".join(feed.programs for feed in feeds), encoding="utf-8")
    scene = Scene(sum(len(feed.ticks) for feed in feeds), view.say)
    bad_code = make_variant(folder / BAD_RELEASE, SLIP)
    view.say("starting a throwaway fleet: NATS, a gateway and two executors")
    with ExitStack() as stack:
        # Nothing is kept, so no write need wait for the disk.
        fleet = stack.enter_context(LocalFleet(folder, sync_always=False, release=OLD_RELEASE))
        background = stack.enter_context(Background(fleet.nats_url))
        stack.enter_context(view.showing(scene))

        def expect(what: str, condition: Callable[[], bool]) -> None:
            if not background.wait(condition, _PATIENCE_SECONDS):
                raise Failure(f"The demo waited {_PATIENCE_SECONDS} s in vain for {what}.")

        background.start(scene.follow(background.store))
        count = _submit(fleet, programs)
        expect("the programs to start", lambda: scene.is_settled(count))
        lanes = len({lane for member in scene.members.values() for lane in member.lanes})
        view.say(f"{count} programs run in {lanes} lanes: windows, alerts, synchronisers, ledgers")
        view.say(f"streaming {series.name}: {len(series.times):,} rows")
        view.say(f"one feed gets every row, and {len(feeds) - 1} more each get a sample")

        traffic = Traffic(background.store, feeds, scene, _SECOND_ACT_BY)
        sending = background.start(traffic.send(last_time))
        background.start(view.tally(scene))
        expect("ticks to flow", lambda: scene.sent >= _RELEASE_AT * scene.ticks)
        view.say(f"releasing {NEW_RELEASE} in place of {OLD_RELEASE}, while the ticks flow")
        old = list(fleet.executors)
        fleet.rollout(NEW_RELEASE)

        view.say(f"releasing {BAD_RELEASE}, with a slip in {SLIP.file}: {SLIP.new} in place of {SLIP.old}")
        traffic.ceiling, difference = 1, None
        try:
            fleet.rollout(BAD_RELEASE, code=bad_code)
        except HeldBack:  # it stays up to the end, with every chance to do harm
            expect("the rehearsal's findings", lambda: bool(scene.differences(BAD_RELEASE)))
            difference = _tell_of_refusal(scene, view)
        traffic.ceiling = None
        expect("the last tick", sending.done)

        view.say("running `baton run` on the same ticks, to compare every output")
        expected = _baton_run(programs, feeds, last_time)
        _await_outputs(background, scene, len(expected))
        fleet.stop_executors()  # so that nothing can be stored after the count
        end = background.start(background.store.journal.last_position()).result()
        expect("the stored outputs", lambda: scene.position >= end)
    return Verdict(
        count_ticks(feeds, scene.outputs),
        compare(expected, scene.outputs),
        [move for move in scene.handovers if move.position in traffic.positions],
        lanes,
        len(old),
        BadRelease(difference, scene.journals.written[BAD_RELEASE]),
    )


def _tell_of_refusal(scene: Scene, view: View) -> Difference:
    difference, outputs = best_hidden(scene.differences(BAD_RELEASE), list(scene.outputs))
    view.say(f"{BAD_RELEASE} is refused, and gets no lane; {NEW_RELEASE} goes on serving")
    for line in (*told(difference), f"that program has emitted {counted(outputs, 'output')} so far"):
        view.say(f"  {line}")
    return difference


def _submit(fleet: LocalFleet, programs: Path) -> int:
    with Client(fleet.gateway, fleet.token) as client:
        return len(client.submit([(programs.name, programs.read_bytes())]).changes)


def _baton_run(programs: Path, feeds: list[DemoFeed], last_time: int) -> list[bytes]:
    """The outputs of the command itself, given the publisher's log of acknowledged ticks."""
    command = [*BATON, "run", str(programs), "--file-order", f"--until={format_time(last_time)}"]
    for feed in feeds:
        feed.write_log(log := programs.with_name(f"{feed.name}.csv"))
        command.append(f"--input={feed.subject}={log}")
    notes = programs.with_name("run.log")
    with notes.open("wb") as stderr, spawn(command, stderr, stdout=subprocess.PIPE) as run:
        printed = run.communicate()[0]
    if run.returncode:
        raise Failure(f"`baton run` failed on the demo's ticks:\n{notes.read_text(errors='replace')}")
    return printed.splitlines()


def _await_outputs(background: Background, scene: Scene, count: int) -> None:
    before = None
    while before != (before := len(scene.outputs)):
        if background.wait(lambda: len(scene.outputs) >= count, _QUIET_SECONDS):
            return
