"""The fleet's streams. Whoever starts first creates them."""

from typing import Any, Final

from baton.protocol import subjects
from baton.store.connection import Connection
from baton.store.errors import StoreError, UnusableError

_OWNER: Final = {"made_by": "baton"}
_NO_SUCH_STREAM: Final = 10059

# Nothing expires or is discarded by itself: an emptied journal subject would lose its fence, and a full
# disk must refuse new messages rather than drop old ones.
_COMMON: Final = {"storage": "file", "discard": "new", "max_consumers": 10_000}
_STREAMS: Final[dict[str, dict[str, Any]]] = {
    subjects.FEED_STREAM: {"subjects": [subjects.feed("*", ">"), f"{subjects.COMMANDS}*", subjects.CLOCK]},
    subjects.OUT_STREAM: {
        "subjects": [subjects.committed_as("baton.>")],
        "subject_transform": {"src": subjects.committed_as("baton.>"), "dest": "baton.>"},
        "republish": {"src": "baton.out.>", "dest": "baton.out.>"},
        "allow_atomic": True,
        "deny_delete": True,  # deleting a journal's last record would wind its fence back
    },
    subjects.CATALOGUE_STREAM: {"subjects": ["baton.catalogue.>"], "max_msgs_per_subject": 1},
    subjects.CHECKPOINT_STREAM: {"subjects": ["baton.checkpoint.>"]},
}


async def ensure_streams(connection: Connection, replicas: int | None) -> None:
    """Streams that exist are left as they are, so an operator's changes stay."""
    replicas = replicas or (3 if connection.client.server_info.get("cluster") else 1)
    for name, config in _STREAMS.items():
        try:
            info = await connection.call(f"STREAM.INFO.{name}")
        except StoreError as error:
            if error.code != _NO_SUCH_STREAM:
                raise
            wanted = _COMMON | config | {"num_replicas": replicas, "metadata": _OWNER}
            info = await connection.call(f"STREAM.CREATE.{name}", name=name, **wanted)
        if not _OWNER.items() <= info["config"].get("metadata", {}).items():
            raise UnusableError(
                f"the stream {name} was not made by Baton; remove it, or use another NATS account"
            )
