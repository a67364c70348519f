"""A resource's `source`. It is text, as Kubernetes would alter YAML: `n: 20` becomes `false: 20`."""

import hashlib
from itertools import islice
from typing import Final

import msgspec

from baton.compiler.linking import Unit, link
from baton.controller.objects import Resource
from baton.graph.faults import Fault, Place
from baton.graph.files import Document, FileError, read_documents

FILE: Final = "spec.source"  # as faults name it


def digest(resource: Resource) -> str:
    return hashlib.sha256(resource.spec.source.encode()).hexdigest()[:32]


def fault(resource: Resource) -> str | None:
    """Why it must not be submitted, as it could change another program. The gateway finds all else."""
    try:
        document, *others = _documents(resource)
    except FileError as error:
        return str(error)
    if others:
        return others[0].describe(Fault(Place(), "a second program needs a resource of its own"))
    if isinstance(document.data, dict) and "instances" in document.data:
        place = Place(("instances",), on_key=True)
        return document.describe(Fault(place, "each instance needs a resource of its own"))
    name, wanted = isinstance(document.data, dict) and document.data.get("name"), resource.metadata.name
    if isinstance(name, str) and name != wanted:
        return document.describe(Fault(Place(("name",)), f"the name must be the resource's, '{wanted}'"))
    return None


def defines(resource: Resource, definition_json: str) -> bool:
    if fault(resource):
        return False
    written = _documents(resource)[0].data
    # The fleet keeps only the patches that a program uses.
    stored = link(Unit(FILE, written)).definition if isinstance(written, dict) else written
    pair = stored, msgspec.json.decode(definition_json)
    return len({msgspec.json.encode(each, order="sorted") for each in pair}) == 1  # `==` takes 1 for 1.0


def _documents(resource: Resource) -> list[Document]:
    return list(islice(read_documents(resource.spec.source.encode(), FILE), 2))
