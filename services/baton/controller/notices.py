"""What is worth an Event, and how its repeats add up to one. No I/O."""

import hashlib
from collections.abc import Mapping
from typing import Final, NamedTuple

from baton.controller.objects import Resource
from baton.graph.faults import listed, printable
from baton.protocol.members import Member
from baton.v1 import baton_pb2 as pb

_MESSAGE_LENGTH: Final = 1_000

# What an Event has counted: a lane and its epoch, say. It is stored with the Event, so that a second
# controller, or this one after a restart, counts nothing again.
Marks = Mapping[str, int]


class Notice(NamedTuple):
    kind: str  # Pod or Program
    name: str
    reason: str
    text: str
    marks: Marks
    peer: str = ""  # the host that lanes came from; the marks are then those lanes
    uid: str = ""  # a pod's is looked up

    @property
    def type(self) -> str:
        return "Normal" if self.reason == "HandedOver" else "Warning"

    @property
    def event_name(self) -> str:
        """The same for all notices that add up."""
        key = "/".join((self.kind, self.name, self.uid, self.reason, self.peer))
        return f"{self.name[:200].rstrip('.-')}.{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    @property
    def message(self) -> str:
        lanes = f". Lanes: {listed(sorted(self.marks, key=int))}" if self.peer else ""
        return printable(self.text + lanes)[:_MESSAGE_LENGTH]

    def news_since(self, counted: Marks) -> int:
        return sum(number > counted.get(key, -1) for key, number in self.marks.items())

    def on_top_of(self, counted: Marks) -> "Notice":
        both = {key: max(number, counted.get(key, number)) for key, number in self.marks.items()}
        return self._replace(marks={**counted, **both} if self.peer else both)


def moved(lane: int, old: Member, new: Member, *, planned: bool) -> Notice:
    source = f"{old.host or old.id} (release {old.release})"
    if planned:
        why = (
            "which is stopping"
            if old.draining
            else "whose node is cordoned"
            if old.cordoned
            else "to rebalance"
        )
        reason, text = "HandedOver", f"Took lanes over from {source}, {why}"
    else:
        reason, text = "FailedOver", f"Claimed lanes from {source}, which had died or fallen silent"
    return Notice("Pod", new.host, reason, text, {str(lane): new.lanes[lane]}, peer=old.host or old.id)


def held_back(member: Member) -> Notice | None:
    findings = member.rehearsal
    if member.misfit:
        reason, text = "Misfit", f"Release {member.release} takes no lanes: {member.misfit}"
    elif findings.done and findings.against:
        reason, text = (
            "RehearsalFailed",
            (
                f"Release {member.release} takes no lanes, as {findings.obstacle}. Programs that differ: "
                f"{findings.differing}. Roll back, or run `baton rollout accept` if the change is intended"
            ),
        )
    else:
        return None
    return Notice("Pod", member.host, reason, text, {"joined": member.joined})


def restored(resource: Resource, change: pb.Change) -> Notice:
    if change.outcome == pb.OUTCOME_CREATED:
        text = "The fleet no longer had the program, so it has been created again, with no state"
    else:
        text = f"The program had been edited by hand; revision {change.revision} is spec.source again"
    metadata = resource.metadata
    return Notice("Program", metadata.name, "Restored", text, {change.uid: change.revision}, uid=metadata.uid)
