"""The catalogue's entries, and the commands that carry their changes into the feed."""

from typing import Any, Final, Literal

import msgspec

from baton.graph.alterations import are_same

Action = Literal["submit", "pause", "resume", "resume_silently", "remove", "warm"]  # no listing has "warm"
Stages = dict[str, int]  # their lanes, by name and in order; empty for a program that is not cut


TEXT_BYTES: Final = 192 * 2**10  # with the largest definition, a listing is still one NATS message


class Origin(msgspec.Struct, frozen=True):
    """How a revision came about."""

    time: int = 0  # by the clock of NATS; 0 if it is not known
    text: str = ""  # the YAML as it was written, if that stands alone and is not too long
    restored: int = 0  # the revision that a rollback returned to
    draft: str = ""  # the id of the fetched file or of the rollback that made it
    began_at: int = 0  # the catalogue's position before its submit, by which a retry knows its own work


class Share(msgspec.Struct, frozen=True):
    """A part of what a warm-up has worked out. With a `count` of 0 there is nothing to wait for."""

    number: int = 0
    count: int = 0
    data: bytes = b""


class Command(msgspec.Struct, frozen=True):
    """Idempotent: a lane ignores a number that it has passed, so anyone may send one again."""

    team: str
    name: str
    uid: str
    number: int
    action: Action
    revision: int
    definition: Any = None
    # For each feed subject with `start: last`: the position of its last message when this was sent, or 0.
    last_seen: dict[str, int] = {}
    stages: Stages = {}
    stage: int = 0  # each stage's lane gets a copy
    warms: bool = False  # the program waits there, until "warm" commands of this number bring its state
    share: Share | None = None


class Listing(msgspec.Struct, frozen=True):
    """A name's latest change. It outlives a removal, so that the name keeps its lane and its numbering."""

    team: str
    name: str
    lane: int
    uid: str
    number: int
    action: Action
    revision: int
    definition: Any  # None once removed
    paused: bool = False
    sent: bool = False  # its command is in the feed
    stages: Stages = {}  # the first is in `lane`
    warms: bool = False
    origin: Origin = Origin()  # of its revision
    weights: list[int] = []  # what it adds to each of its lanes, if that is known

    @property
    def lanes(self) -> list[int]:
        return list(self.stages.values()) or [self.lane]

    @property
    def removed(self) -> bool:
        return self.definition is None

    def command(self, last_seen: dict[str, int], stage: int = 0) -> Command:
        definition = self.definition if self.action == "submit" else None
        change = self.number, self.action, self.revision, definition
        return Command(self.team, self.name, self.uid, *change, last_seen, self.stages, stage, self.warms)

    def commands(self, last_seen: dict[str, int]) -> list[tuple[int, Command]]:
        """With their lanes. The first stage's is last, so the others have an edit before it does."""
        stages = reversed(list(enumerate(self.lanes)))
        return [(lane, self.command({} if stage else last_seen, stage)) for stage, lane in stages]

    def followed_by(self, action: Action, **changes: Any) -> "Listing":
        changes = {"warms": False} | changes
        return msgspec.structs.replace(self, number=self.number + 1, action=action, sent=False, **changes)


def created(
    team: str, name: str, lane: int, uid: str, definition: Any, stages: Stages | None = None, **more: Any
) -> Listing:
    return Listing(team, name, lane, uid, 1, "submit", 1, definition, stages=stages or {}, **more)


def resubmitted(
    listing: Listing, fresh_uid: str, definition: Any, stages: Stages | None = None, **more: Any
) -> Listing:
    """`listing` itself if it has that definition already."""
    if are_same(definition, listing.definition):
        return listing
    submitted = {"definition": definition, "stages": stages or {}, "origin": Origin(), "weights": []} | more
    if listing.removed:
        return listing.followed_by("submit", uid=fresh_uid, revision=1, paused=False, **submitted)
    return listing.followed_by("submit", revision=listing.revision + 1, **submitted)


def reworded(listing: Listing, text: str) -> Listing:
    """With other comments or another layout. That is no new revision."""
    if text in ("", listing.origin.text):
        return listing
    origin = msgspec.structs.replace(listing.origin, text=text)
    return msgspec.structs.replace(listing, origin=origin, sent=True)


def paused(listing: Listing) -> Listing:
    return listing.followed_by("pause", paused=True)


def resumed(listing: Listing, *, silently: bool) -> Listing:
    return listing.followed_by("resume_silently" if silently else "resume", paused=False)


def removed(listing: Listing) -> Listing:
    return listing.followed_by("remove", definition=None, paused=False, origin=Origin(), weights=[])


def same_change(one: Listing, other: Listing) -> bool:
    return one.origin == other.origin and are_same(one.command({}), other.command({}))
