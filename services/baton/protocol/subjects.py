"""The fleet's streams and subjects."""

from typing import Final

DEFAULT_TEAM: Final = "default"

FEED_STREAM: Final = "BATON_FEED"
OUT_STREAM: Final = "BATON_OUT"
CATALOGUE_STREAM: Final = "BATON_CATALOGUE"
CHECKPOINT_STREAM: Final = "BATON_CHECKPOINTS"
WAYPOINT_STREAM: Final = "BATON_WAYPOINTS"
DELIVERY_STREAM: Final = "BATON_DELIVERY"

TICKS: Final = "baton.feed."
SOURCES: Final = "baton.source."
PARCELS: Final = "baton.parcel."
RECEIPTS: Final = "baton.receipt."
CLOCK: Final = "baton.clock"
COMMANDS: Final = "baton.command."
OUTPUTS: Final = "baton.out."
JOURNALS: Final = "baton.journal."
WAYPOINTS: Final = "baton.waypoint."
DIRECTORY: Final = "baton.catalogue.lanes"
ACCORD: Final = "baton.catalogue.accord"
MEMBERS: Final = "baton.fleet.members"
CORDONS: Final = "baton.fleet.cordons"


def feed(team: str, subject: str) -> str:
    return f"{TICKS}{team}.{subject}"


def source(uid: str, id: str) -> str:
    return f"{SOURCES}{uid}.{id}"


def parcels(uid: str, stage: int) -> str:
    """What that stage of a program reads."""
    return f"{PARCELS}{uid}.{stage}"


def receipts(lane: int) -> str:
    return f"{RECEIPTS}{lane}"


def command(lane: int) -> str:
    return f"{COMMANDS}{lane}"


def output(team: str, program: str, node: str) -> str:
    return f"{OUTPUTS}{team}.{program}.{node}"


def journal(lane: int) -> str:
    return f"{JOURNALS}{lane}"


def committed_as(subject: str) -> str:
    """Where a commit is sent. The stream rewrites it, so subscribers never see one that was refused."""
    return f"baton_commit.{subject.removeprefix('baton.')}"


def listing(team: str, name: str) -> str:
    return f"baton.catalogue.program.{team}.{name}"


def checkpoint(lane: int, id: str) -> str:
    return f"baton.checkpoint.{lane}.{id}"


def waypoints(uid: str, stage: int) -> str:
    return f"{WAYPOINTS}{uid}.{stage}"


def questions(executor: str) -> str:
    return f"baton.fleet.ask.{executor}"
