"""What a submit asks for each program, and whether someone else has replaced the revision it began from."""

import re
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

import msgspec

from baton.compiler import Compiled
from baton.compiler.files import Report
from baton.compiler.linking import Unit
from baton.gateway.listings import MOST_AT_ONCE
from baton.gateway.refusals import invalid
from baton.graph.alterations import are_same
from baton.graph.drafts import are_copies, drafts_in, without_headings
from baton.graph.faults import printable
from baton.protocol import catalogue
from baton.protocol.archives import Revision
from baton.protocol.catalogue import Listing, Origin
from baton.v1 import baton_pb2 as pb

_SEPARATOR: Final = re.compile(r"\A\s*^---[ \t\r]*\n", re.MULTILINE)


class Guard(NamedTuple):
    revision: int  # 0 if there must be no such program
    uid: str = ""  # empty for whichever has the name
    draft: str = ""  # of a fetched file, whose own saves do not make it stale

    def objection(self, name: str, listing: Listing | None) -> str | None:
        if listing is None or listing.removed:
            # A file from another fleet overwrites nothing here.
            if not self.revision or (self.draft and listing is None):
                return None
            return f"'{name}' has been removed since this edit began; `baton submit --force` creates it again"
        if self.draft and self.draft == listing.origin.draft:
            return None
        advice = f"redo it on what `baton fetch {name}` gives, or overwrite that with `baton submit --force`"
        if not self.revision:
            return f"'{name}' exists already, at revision {listing.revision}"
        if self.uid and self.uid != listing.uid:
            return f"this edit began from another '{name}', since removed or of another fleet; {advice}"
        if self.revision == listing.revision:
            return None
        if are_copies(self.draft, listing.origin.draft):
            return (
                f"revision {listing.revision} of '{name}' came from another copy of this file. If this one "
                f"has those changes too (see `baton diff --force`), submit it with "
                f"--from-revision {listing.revision}; if not, {advice}"
            )
        return (
            f"'{name}' is at revision {listing.revision}, but this edit began from {self.revision} "
            f"(see `baton revisions {name}`); {advice}"
        )


class Save(NamedTuple):
    """One program of a submit."""

    compiled: Compiled
    origin: Origin = Origin()
    guard: Guard | None = None

    @property
    def name(self) -> str:
        return self.compiled.program.name

    def objection(self, listing: Listing | None) -> str | None:
        """None, too, if it asks for what is there: that overwrites nothing."""
        objection = self.guard and self.guard.objection(self.name, listing)
        if objection and listing and self.defines(listing.definition):
            return None
        return objection

    def defines(self, definition: object) -> bool:
        return are_same(self.compiled.program.definition, definition)

    def among(self, revisions: Sequence[Revision], positions: range) -> Revision | None:
        """The one that this save has made, if any, by a try that began at one of these positions."""
        recent = (each for each in reversed(revisions) if each.origin.began_at in positions)
        return next((each for each in recent if self.defines(each.definition)), None)


def saves_of(
    request: pb.SubmitRequest, report: Report, origin: Origin | None, position: int = 0
) -> list[Save]:
    drafts = {draft.name: draft for file in request.files for draft in drafts_in(file.content)}
    guards = {name: Guard(each.revision, each.uid, each.id) for name, each in drafts.items()}
    guards |= _given(request.bases, [each.program.name for each in report.programs])
    saves = []
    for compiled, source in zip(report.programs, report.sources, strict=True):
        name = compiled.program.name
        own = origin or Origin(text=_text(source.unit), draft=drafts[name].id if name in drafts else "")
        own = msgspec.structs.replace(own, began_at=position)
        saves.append(Save(compiled, own, None if request.force else guards.get(name)))
    if (count := sum(bool(each.guard) for each in saves)) > MOST_AT_ONCE:
        raise invalid(
            f"{count:,} programs are guarded against stale saves, and one call takes {MOST_AT_ONCE}; "
            "submit them in parts, or with --force"
        )
    return saves


def _text(unit: Unit) -> str:
    """Only YAML has comments to keep. A template, or what leans on a library, is not the program alone."""
    text = _SEPARATOR.sub("", without_headings(unit.document.text))
    stands_alone = not unit.imports and "instances" not in unit.data and not text.lstrip().startswith("{")
    return text if stands_alone and len(text.encode()) <= catalogue.TEXT_BYTES else ""


def _given(bases: Iterable[pb.Base], names: Sequence[str]) -> dict[str, Guard]:
    guards, known = {}, set(names)
    for base in bases:
        if not base.name and len(names) > 1:
            raise invalid(
                f"one revision to start from cannot serve {len(names):,} programs; fetch them instead"
            )
        if (name := base.name or names[0]) not in known:
            raise invalid(
                f"a revision to start from is given for '{printable(name[:60])}', which is not submitted"
            )
        guards[name] = Guard(base.revision, base.uid)
    return guards
