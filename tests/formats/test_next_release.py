"""Upgrade, rollback and finalize on real processes, with a release whose format really differs."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import msgspec
import pytest

from baton.cli.local.fleet import LocalFleet
from baton.cli.local.variants import Replace
from baton.protocol import codec, formats, subjects
from baton.protocol.accord import Accord
from baton.protocol.catalogue import Command, Listing
from baton.protocol.checkpoints import Checkpoint, SavedProgram
from baton.protocol.directory import Directory
from baton.protocol.records import Record
from baton.sdk.client import Client
from baton.sdk.errors import InvalidInputError, RefusedError, UnavailableError
from baton.v1 import baton_pb2 as pb
from tests.fleet.user import User
from tests.formats import sample, streams
from tests.formats.fixture import Fixture
from tests.formats.next_release import NEXT, make_next_release
from tests.support import baton, eventually

NOW = NEXT - 1
PEAKS = {
    "name": "peaks",
    "nodes": {
        "x": {"type": "feed", "subject": "p"},
        "top": {"type": "peak", "x": "$x"},
        "out": {"type": "output", "x": "$top"},
    },
}


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    return make_next_release(tmp_path_factory.mktemp("next"))


class Scene:
    """A fleet of the old release that runs the sample programs."""

    def __init__(self, fleet, client):
        self.fleet, self.client, self.user = fleet, client, User(client)
        self.ticks = []
        self.user.submit(*sample.PROGRAMS.values())

    def send(self, count=1):
        for _ in range(count):
            self.user.send(*(tick := sample.tick(len(self.ticks))))
            self.ticks.append(tick)

    @contextmanager
    def ticking(self):
        """Afterwards, every output is as the engine alone computes it."""
        stop = Event()

        def send():
            while not stop.wait(0.02):
                self.send()

        with ThreadPoolExecutor() as pool:
            sending = pool.submit(send)
            try:
                yield
            finally:
                stop.set()
            sending.result()
        self.send(12)
        self.check_outputs()

    def check_outputs(self):
        for name, definition in sample.PROGRAMS.items():
            outputs, _ = sample.computed(definition, self.ticks)
            assert sample.stored_outputs(self.user, name, len(outputs)) == outputs

    def restart_gateway(self, code):
        def answers():
            try:
                return self.client.fleet_status()
            except UnavailableError:
                return None

        self.fleet.restart_gateway(code)
        eventually(answers)

    def wait_for_owners(self, *releases):
        def are_owners():
            status = self.client.fleet_status()
            owning = {each.release for each in status.executors if each.lanes}
            return owning == set(releases) and not status.unowned_lanes

        eventually(are_owners)

    def finalize(self):
        eventually(lambda: not self.client.fleet_status().finalize_obstacles)
        done = baton(
            "rollout", "finalize", env={"BATON_SERVER": self.fleet.gateway, "BATON_TOKEN": self.fleet.token}
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def stored(self):
        return streams.dump(self.fleet.nats_url)

    def assert_all_in_the_old_format(self):
        stored = list(streams.messages(self.stored()))
        assert {codec.format_of(data) for of, data in stored if of is not Accord} == {NOW}
        for of, data in stored:
            assert codec.decode(data, of)
            assert b"series_at" not in data
        assert ema_state(self.stored()).keys() == {"average", "seen"}

    def assert_shut_out(self, executor):
        def reason():
            try:
                build_opener(ProxyHandler({})).open(f"http://{executor.http}/readyz").close()
            except HTTPError as refusal:
                with refusal:
                    return refusal.read().decode()
            except OSError:  # it is still starting
                pass
            return ""

        def is_idle_misfit():
            old = [each for each in self.client.fleet_status().executors if each.release == "old"]
            return [(each.state, [*each.lanes, *each.shadowed_lanes]) for each in old] == [
                (pb.READINESS_MISFIT, [])
            ]

        eventually(
            lambda: f"the fleet has format {NEXT}, and this release reads only up to {NOW}" in reason()
        )
        eventually(is_idle_misfit)


@pytest.fixture
def scene(tmp_path):
    with (
        LocalFleet(tmp_path, executors=1, sync_always=False, release="old") as fleet,
        Client(fleet.gateway, fleet.token) as client,
    ):
        yield Scene(fleet, client)
    for log in fleet.logs.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


def ema_state(stored):
    return streams.latest_programs(stored)["windows"]["state"]["nodes"]["smooth"]["memory"]


def test_until_finalize_old_and_new_work_side_by_side_and_a_rollback_loses_nothing(scene, code):
    fleet = scene.fleet
    scene.send(20)
    scene.restart_gateway(code)
    with scene.ticking():
        fleet.add_executor("new", code)
        scene.wait_for_owners("old", "new")
        with pytest.raises(RefusedError, match=f"release old knows formats up to {NOW}"):
            scene.client.finalize()
    with scene.ticking():
        assert fleet.stop_executor(fleet.executors[0]) == 0
        scene.wait_for_owners("new")
        scene.client.pause("paused")
        scene.client.resume("paused")
    with pytest.raises(
        InvalidInputError, match="type 'peak' is new in this release; `baton rollout finalize`"
    ):
        scene.user.submit(PEAKS)

    scene.restart_gateway(None)
    with scene.ticking():
        fleet.rollout("old")
        scene.wait_for_owners("old")
    scene.assert_all_in_the_old_format()

    with scene.ticking():
        fleet.rollout("new", code=code)
    fleet.stop_executors()
    scene.assert_all_in_the_old_format()


def test_after_finalize_the_new_format_is_written_and_old_executors_are_kept_out(scene, code):
    fleet, user = scene.fleet, scene.user
    scene.send(20)
    scene.restart_gateway(code)
    with scene.ticking():
        fleet.rollout("new", code=code)
    before = set(streams.messages(scene.stored()))
    said = scene.finalize()
    assert f"writes format {NEXT}" in said
    assert "the node type 'peak'" in said
    with scene.ticking():
        fleet.executors[0].process.kill()
        fleet.add_executor("new", code)
        scene.client.pause("paused")
        scene.client.resume("paused")
        user.submit(PEAKS)
        user.send("p", 2, 1, 3)
        scene.assert_shut_out(fleet.launch_executor("old"))
    assert user.values("peaks", 3) == [2, 2, 3]

    fleet.stop_executors()
    stored = scene.stored()
    latest = dict(each for each in streams.messages(stored) if each not in before)
    for of in (Command, Listing, Directory, Record, Checkpoint, SavedProgram):
        assert codec.format_of(latest[of]) == NEXT
    assert "series_at" in streams.plain(latest[Record])
    assert ema_state(stored).keys() == {"level"}
    with scene.ticking():
        fleet.add_executor("new", code)


def test_an_old_owner_that_was_frozen_through_finalize_does_no_harm(scene, code):
    fleet, frozen = scene.fleet, scene.fleet.executors[0]
    scene.send(20)
    scene.restart_gateway(code)
    with scene.ticking():
        scene.user.outputs("windows", 20)
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            fleet.add_executor("new", code)
            scene.wait_for_owners("new")
            scene.finalize()
            scene.user.submit(PEAKS)
            scene.user.send("p", 2, 1, 3)
            asleep_until = scene.stored()[subjects.OUT_STREAM][-1][0]
        finally:
            frozen.process.send_signal(signal.SIGCONT)
        scene.assert_shut_out(frozen)
    assert scene.user.values("peaks", 3) == [2, 2, 3]
    later = [each for each in scene.stored()[subjects.OUT_STREAM] if each[0] > asleep_until]
    records = [streams.plain(data) for _, data in streams.messages({subjects.OUT_STREAM: later})]
    assert {each["release"][0] for each in records} == {"new"}


def test_a_release_with_a_faulty_migration_is_held_back(scene, tmp_path):
    bugs = {
        "up-raises": Replace("nodes/ema.py", "[key] for", "[key + 's'] for"),
        "down-raises": Replace("nodes/ema.py", "zip(_KEYS", "zip(None"),
        "down-swaps": Replace("nodes/ema.py", "zip(_KEYS", "zip(_KEYS[::-1]"),
    }
    scene.send(20)
    scene.check_outputs()
    for name, bug in bugs.items():
        scene.fleet.launch_executor(name, make_next_release(tmp_path / name, bug))

    def verdicts():
        tried = [each for each in scene.client.fleet_status().executors if each.rehearsal.done]
        return len(tried) == 1 + len(bugs) and {each.release: each for each in tried}

    found = eventually(verdicts)
    for name in bugs:
        assert found[name].state == pb.READINESS_HELD_BACK
        assert {(each.program, each.node) for each in found[name].rehearsal.differences} >= {
            ("windows", "smooth")
        }


def test_a_finalized_fleet_goes_on_from_data_that_is_all_in_the_old_format(code, tmp_path):
    fixture = Fixture(NOW)
    stored = fixture.streams()
    finalized = codec.encode(msgspec.structs.replace(formats.own_accord(), writes=NEXT))
    stored[subjects.CATALOGUE_STREAM].append((0, subjects.ACCORD, finalized))
    assert ema_state(fixture.go_on(stored, tmp_path, code)).keys() == {"level"}
