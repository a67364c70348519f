"""The fleet's streams. Whoever starts first creates them."""

from typing import Any, Final

from baton.protocol import subjects
from baton.store.connection import Connection
from baton.store.errors import StoreError, UnusableError

_OWNER: Final = {"made_by": "baton"}
_RESTORING: Final = "baton.restoring"
NO_SUCH_STREAM: Final = 10059

# Nothing expires or is discarded by itself: an emptied journal subject would lose its fence, and a full
# disk must refuse new messages rather than drop old ones.
_COMMON: Final = {"storage": "file", "discard": "new", "max_consumers": 10_000}
STREAMS: Final[dict[str, dict[str, Any]]] = {
    # First, so that no stream is created during a restore.
    subjects.CATALOGUE_STREAM: {
        "subjects": ["baton.catalogue.>"],
        "max_msgs_per_subject": 1,
        "allow_atomic": True,
    },
    subjects.FEED_STREAM: {
        "subjects": [
            subjects.feed("*", ">"),
            f"{subjects.SOURCES}>",
            f"{subjects.PARCELS}>",
            f"{subjects.RECEIPTS}*",
            f"{subjects.COMMANDS}*",
            subjects.CLOCK,
        ],
        "allow_direct": True,  # for store/fetching.py
        "allow_atomic": True,
    },
    subjects.OUT_STREAM: {
        "subjects": [subjects.committed_as("baton.>")],
        "subject_transform": {"src": subjects.committed_as("baton.>"), "dest": "baton.>"},
        "republish": dict.fromkeys(("src", "dest"), f"{subjects.OUTPUTS}>"),
        "allow_atomic": True,
        "deny_delete": True,  # deleting a journal's last record would wind its fence back
    },
    subjects.CHECKPOINT_STREAM: {"subjects": ["baton.checkpoint.>"]},
    subjects.WAYPOINT_STREAM: {"subjects": [f"{subjects.WAYPOINTS}>"]},
    subjects.DELIVERY_STREAM: {"subjects": ["baton.delivery.>"], "max_msgs_per_subject": 1},
}


async def ensure_streams(connection: Connection, replicas: int | None) -> None:
    """Streams that exist are left as they are, so an operator's changes stay."""
    for name in STREAMS:
        if info := await describe(connection, name):
            refuse_half_restored(info)
        else:
            await connection.call(
                f"STREAM.CREATE.{name}", **config(name, replicas or usual_replicas(connection))
            )


def usual_replicas(connection: Connection) -> int:
    return 3 if connection.is_clustered else 1


def config(name: str, replicas: int) -> dict[str, Any]:
    return _COMMON | STREAMS[name] | {"name": name, "num_replicas": replicas, "metadata": _OWNER}


def closed_config(name: str, replicas: int) -> dict[str, Any]:
    """For a stream that is being restored: it takes only what is sent to `restored_as`."""
    entrance = restored_as(name, "baton.>")
    return config(name, replicas) | {
        "subjects": [entrance],
        "subject_transform": {"src": entrance, "dest": "baton.>"},
        "metadata": _OWNER | {_RESTORING: "yes"},
    }


def restored_as(name: str, subject: str) -> str:
    return f"baton_restore.{name}.{subject.removeprefix('baton.')}"


async def describe(connection: Connection, name: str) -> dict[str, Any] | None:
    """None if there is no such stream."""
    try:
        info = await connection.call(f"STREAM.INFO.{name}")
    except StoreError as error:
        if error.code == NO_SUCH_STREAM:
            return None
        raise
    if not _OWNER.items() <= info["config"].get("metadata", {}).items():
        raise UnusableError(
            f"the stream {name} was not made by Baton; remove it, or use another NATS account"
        )
    return info


def is_half_restored(info: dict[str, Any]) -> bool:
    return _RESTORING in info["config"]["metadata"]


def refuse_half_restored(info: dict[str, Any]) -> None:
    if is_half_restored(info):
        raise UnusableError("this fleet is only partly restored; let `baton restore` finish, or run it again")
