"""Resources and programs, as the controller's decisions meet them."""

from msgspec.structs import replace

from baton.controller import sources
from baton.controller.objects import FINALIZER, Applied, Metadata, Resource, Spec, Status
from baton.controller.steps import Memory, examine
from baton.v1 import baton_pb2 as pb

SOURCE = "name: one\nnodes:\n  x: {type: constant, value: 1.0}\n"


def resource(source=SOURCE, *, claimed=True, deleted=False, **spec):
    deletion = "2030-01-01T00:00:00Z" if deleted else None
    metadata = Metadata("one", "resource-uid", "7", 1, deletion, (FINALIZER,) if claimed else ())
    return Resource(metadata, Spec(source, **spec))


def submitted(subject=None, **applied):
    """With a status that records the submission of SOURCE."""
    record = replace(Applied("uid", 1, sources.digest(resource())), **applied)
    return replace(subject or resource(), status=Status(applied=record))


def program(**fields):
    usual = {"name": "one", "uid": "uid", "revision": 1, "running_revision": 1, "state": pb.STATE_RUNNING}
    return pb.Program(**usual | fields)


def case(subject, found, now=0.0, **memory):
    return examine(subject, found, Memory(**memory), now)
