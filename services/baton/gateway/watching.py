"""Streams a program's stored outputs."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Final, NamedTuple

import grpc

from baton.compiler import compile_program
from baton.gateway.executors import Executors
from baton.gateway.listings import Listings
from baton.gateway.pipelines import ask_stages
from baton.gateway.refusals import RefusedError, invalid, not_found
from baton.gateway.statuses import timestamp
from baton.gateway.tasks import for_each, off_loop
from baton.graph import limits
from baton.graph.faults import ProgramError, printable, suggest
from baton.graph.inlining import INNER_ID_LENGTH
from baton.graph.times import parse_time
from baton.nodes.output import Output
from baton.protocol import subjects
from baton.protocol.catalogue import Listing
from baton.protocol.entries import Entry
from baton.runtime.outputs import Rendered, read_rendered
from baton.store import Store
from baton.store.connection import persistently
from baton.store.errors import DamagedError
from baton.v1 import baton_pb2 as pb

_CHECK_SECONDS: Final = 0.5  # between looks at whether the program is still there
_RESPONSE_BYTES: Final = 2**20
_NODE: Final = re.compile(rf"[\w/-]{{0,{INNER_ID_LENGTH}}}")


class Start(NamedTuple):
    listing: Listing
    position: int  # to read after
    gaps: list[pb.Gap]


class Watch:
    def __init__(
        self, store: Store, listings: Listings, executors: Executors, request: pb.WatchRequest
    ) -> None:
        self._dismissal: str | None = None
        self._store, self._listings, self._executors, self._request = store, listings, executors, request
        self._uid = request.uid
        self._seen: Mapping[str, int] = request.after_seqs.seqs
        self._seen_of_any = request.after_seq

    def dismiss(self, reason: str) -> None:
        """It ends just after its next outputs, which leaves its client the most time to resume elsewhere."""
        self._dismissal = reason

    async def run(self, start: Start, send: Callable[[pb.WatchResponse], Awaitable[None]]) -> None:
        request, subject, position = self._request, self._subject(self._request.output or "*"), start.position
        await send(pb.WatchResponse(uid=self._uid, position=position, gaps=start.gaps))
        ending = asyncio.create_task(self._find_end(start.listing, subject))  # no output waits for the looks
        try:
            end = await ending if request.stop_at_end else None
            async with self._store.journal.outputs(subject, position) as reader:
                check_at = time.monotonic() + _CHECK_SECONDS
                while end is None or position < end:
                    if self._dismissal:
                        raise RefusedError(grpc.StatusCode.UNAVAILABLE, self._dismissal)
                    entries = []
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_CHECK_SECONDS):
                            entries = await reader.read()
                    for response in self._batches(entries):
                        position = response.position
                        await send(response)
                    if end is None:
                        end = ending.result() if ending.done() else None
                    elif time.monotonic() > check_at:
                        check_at = time.monotonic() + _CHECK_SECONDS
                        if not await self._store.outputs.next(subject, position):
                            break  # the rest has been purged
        finally:
            ending.cancel()
        if not request.stop_at_end:
            await send(pb.WatchResponse(uid=self._uid, position=position, removed=True))

    async def _find_end(self, listing: Listing, subject: str) -> int:
        """Of a watch that follows, it is known only once the program has been removed."""
        while not self._request.stop_at_end:
            await asyncio.sleep(_CHECK_SECONDS)
            if self._is_gone(await persistently(partial(self._listings.find, listing.name))):
                break
        return await self._last_position(listing, subject)

    async def begin(self) -> Start:
        """Check the request, and find where to start."""
        request = self._request
        if not _NODE.fullmatch(request.output):  # it becomes part of a subject
            raise invalid(f"'{printable(request.output[: limits.NAME_LENGTH])}' is not the id of a node")
        if request.HasField("after_position"):
            if not request.uid:
                raise invalid("after_position needs the uid that came with it")
            # It still gets the last outputs of a program that has been removed meanwhile.
            listing = await self._listings.find(request.name) or await self._listings.require(request.name)
            # A busy leader can be behind the replica that the watch has read. To start earlier would repeat.
            if request.after_position > await self._store.journal.last_position():
                raise RefusedError(
                    grpc.StatusCode.UNAVAILABLE,
                    "the stream has not reached after_position; if a backup was restored, watch from a seq",
                )
            return Start(listing, request.after_position, [])
        listing = await self._listings.require(request.name)
        self._uid = request.uid or listing.uid
        if self._uid != listing.uid:
            raise not_found(
                f"'{listing.name}' has been removed and created again, with the uid {listing.uid}"
            )
        emitted = await self._emitted(listing)  # first, so that all which it counts lie before `end`
        end = await self._store.journal.last_position()
        stored = [each.rpartition(".")[2] for each in await self._store.outputs.subjects(self._subject("*"))]
        nodes = sorted({*stored, *emitted})
        self._check_nodes(listing, await off_loop(partial(_output_nodes, listing)), nodes)
        if request.WhichOneof("start") is None:
            return Start(listing, end, [])
        gaps = []

        async def first_unseen(node: str) -> int:
            outputs, subject = self._store.outputs, self._subject(node)
            position = await outputs.position_before(
                subject, lambda entry: self._wants(read_rendered(entry.data)), end
            )
            entry = await outputs.next(subject, position) if position < end else None
            gone = read_rendered(entry.data).seq - 1 if entry else emitted.get(node, 0)
            if gone > (seen := self._seen.get(node, self._seen_of_any)):
                gaps.append(pb.Gap(output=node, first_seq=seen + 1, last_seq=gone))
            return position

        starts = await for_each([request.output] if request.output else nodes, first_unseen)
        return Start(listing, min(starts, default=end), sorted(gaps, key=lambda gap: gap.output))

    async def _emitted(self, listing: Listing) -> dict[str, int]:
        """Seqs that its nodes have reached, at least. The journal still tells when every output is gone."""
        records = []
        for lane in listing.lanes:  # each may have been the last
            with suppress(DamagedError):
                if ends := await self._store.journal.ends(lane):
                    records += [each.record for each in (ends.naming, ends.last) if each]
        return {node: seq for each in records for node, seq in each.seqs.get(self._uid, {}).items()}

    def _check_nodes(self, listing: Listing, declared: list[str], stored: list[str]) -> None:
        """A node that an edit has removed can still be read."""
        request, name = self._request, listing.name
        known = sorted({*declared, *stored})
        for node in filter(None, [request.output, *self._seen]):
            if node not in known:
                advice = suggest(node, known, or_list="it has")
                raise invalid(f"'{name}' has no output '{printable(node[: limits.NAME_LENGTH])}'{advice}")
        if request.HasField("after_seq") and not request.output and len(declared) > 1:
            raise invalid(f"each output node has its own seq, and '{name}' has {len(declared)}; name one")

    def _subject(self, node: str) -> str:
        return subjects.output(self._listings.team, self._request.name, node)

    def _wants(self, output: Rendered) -> bool:
        return output.uid == self._uid and output.seq > self._seen.get(output.output, self._seen_of_any)

    def _is_gone(self, listing: Listing | None) -> bool:
        return listing is None or listing.removed or listing.uid != self._uid

    async def _last_position(self, listing: Listing, subject: str) -> int:
        """Where the outputs for the feed so far end. The lane's owner answers once it has stored them."""
        await ask_stages(self._store, self._executors, listing)
        return await self._store.outputs.last_position(subject)

    def _batches(self, entries: list[Entry]) -> Iterator[pb.WatchResponse]:
        outputs, size = [], 0
        for entry in entries:
            if self._wants(found := read_rendered(entry.data)):
                outputs.append(
                    pb.Output(
                        output=found.output,
                        seq=found.seq,
                        cycle=found.cycle,
                        time=timestamp(parse_time(found.time)),
                        json=entry.data.decode(),
                        key=found.key,
                    )
                )
                size += len(entry.data)
            if size >= _RESPONSE_BYTES or entry is entries[-1]:
                yield pb.WatchResponse(outputs=outputs, uid=self._uid, position=entry.seq)
                outputs, size = [], 0


def _output_nodes(listing: Listing) -> list[str]:
    """None if this release cannot compile it; what is stored can still be read."""
    with suppress(ProgramError):
        nodes = compile_program(listing.definition).program.nodes
        return [id for id, node in nodes.items() if isinstance(node.outline.kind, Output)]
    return []
