"""Answers a `Why` call: the explanation, with what is stored of the node's firings and their delivery."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Final

import msgspec

from baton.compiler import compile_program
from baton.gateway.choices import key_of, moment_of
from baton.gateway.deliveries import TeamDeliveries
from baton.gateway.listings import Listings
from baton.gateway.refusals import invalid, not_found
from baton.gateway.statuses import Statuses, timestamp
from baton.gateway.tasks import for_each, off_loop
from baton.graph.faults import listed, printable
from baton.graph.times import parse_time
from baton.graph.words import counted, stamp
from baton.history.firings import SEARCHED, Firings
from baton.history.past import Past
from baton.history.whys import WANTING_TICKS, Asked, ask_of_cycle, ask_of_firing, ask_of_now
from baton.runtime.outputs import Rendered
from baton.runtime.why.following import Reason
from baton.runtime.why.naming import NoSuchNodeError, outputs_behind
from baton.store import Store
from baton.v1 import explain_pb2 as pb

_MOST_OUTPUTS: Final = 16  # whose firings are looked up, of a node that leads to many


class Inquiry:
    def __init__(
        self, store: Store, listings: Listings, statuses: Statuses, past: Past, request: pb.WhyRequest
    ) -> None:
        self._store, self._statuses, self._past, self._request = store, statuses, past, request
        self._deliveries, self._name = TeamDeliveries(store, listings), past.listing.name
        self._firing: Rendered | None = None  # that the request names

    async def answer(self) -> pb.WhyResponse:
        try:
            asked = await self._ask()
        except NoSuchNodeError as error:
            raise invalid(f"{error!s:.2000}") from None
        answer, moment = asked.answer, asked.moment
        stored = await self._firings(answer.outputs)
        firing = self._firing
        if not firing and moment and answer.is_output and answer.fired:
            firing = await stored[0].in_cycle(moment.number)
        last = await self._last(stored, asked.key) if asked.standing else None
        notes = [*answer.notes, *[each async for each in self._notes(asked, stored)]]
        is_unstored = any(each.code == "not_stored" for each in notes)
        return pb.WhyResponse(
            verdict=answer.verdict + ("; but that output is not stored" if is_unstored else ""),
            program=self._name,
            uid=self._past.listing.uid,
            revision=asked.revision,
            node=answer.node,
            fired=answer.fired,
            cycle=moment.number if moment else None,
            time=timestamp(moment.time) if moment else None,
            key=asked.key,
            now=timestamp(asked.now),
            cause=_reason(answer.cause),
            reasons=map(_reason, answer.reasons),
            timers=[
                pb.PendingTimer(node=node, due=timestamp(due), text=f"{node} {what}".strip())
                for due, node, what in answer.timers
            ],
            more_timers=answer.more_timers,
            dropped=[pb.Dropped(**each._asdict()) for each in answer.dropped],
            firing=_firing(firing),
            last_firing=_firing(last),
            notes=map(_reason, notes),
            doubts=asked.doubts,
        )

    async def _ask(self) -> Asked:
        request, past, choice = self._request, self._past, self._request.choice
        by_firing = request.last or request.HasField("seq")
        if by_firing and choice.WhichOneof("which"):
            raise invalid("name a cycle, or a firing by its seq or as the last; not both")
        if by_firing:
            self._firing = await self._chosen()
            return await ask_of_firing(past, self._firing, request.node)
        if choice.WhichOneof("which"):
            return await ask_of_cycle(past, await moment_of(past, choice), request.node)
        return await ask_of_now(past, request.node, key_of(choice))

    async def _chosen(self) -> Rendered:
        request, key = self._request, key_of(self._request.choice)
        compiled = await off_loop(partial(compile_program, self._past.listing.definition))
        outputs = await off_loop(partial(outputs_behind, compiled, request.node))
        if not outputs:
            raise invalid(f"'{request.node}' leads to no output, so it has no firings; name a cycle")
        stored, names = await self._firings(outputs), listed((f"'{each}'" for each in outputs), "or")
        if request.last:
            if found := await self._last(stored, key):
                return found
            among = f" for the key '{printable(key[:200])}', among its last {SEARCHED[-1]:,}" if key else ""
            raise not_found(f"no output of {names} is stored{among}")
        if len(outputs) > 1:
            raise invalid(f"each output node has its own seq; ask about {names}")
        found = await stored[0].from_seq(request.seq)
        if found is None:
            latest = f"its latest is {stored[0].latest.seq:,}" if stored[0].latest else "none is stored"
            raise not_found(f"{names} has no seq {request.seq:,}; {latest}")
        if found.seq != request.seq:
            raise not_found(f"seq {request.seq:,} of {names} is not stored; the next is {found.seq:,}")
        if key not in (None, found.key):
            raise not_found(f"seq {request.seq:,} of {names} is not of that key")
        return found

    async def _firings(self, outputs: list[str]) -> list[Firings]:
        return await for_each(
            outputs[:_MOST_OUTPUTS], lambda id: Firings(self._store, self._past.listing, id).open()
        )

    @staticmethod
    async def _last(stored: list[Firings], key: str | None) -> Rendered | None:
        found = await for_each(stored, lambda each: each.of_key(key))
        return max(filter(None, found), key=lambda each: each.cycle, default=None)

    async def _notes(self, asked: Asked, stored: list[Firings]) -> AsyncIterator[Reason]:
        answer, moment, standing = asked.answer, asked.moment, asked.standing
        note = partial(Reason, 0, answer.node, "")
        if answer.is_output and answer.fired and moment:
            latest = stored[0].latest
            if not latest or latest.cycle < moment.number:
                text = (
                    f"this output is not stored; `baton status {self._name}` tells if the program is behind"
                )
                yield note("not_stored", text)
        if standing and answer.cause.code in WANTING_TICKS:  # only its executor knows how its sources fare
            for source in (await self._statuses.program(self._name)).sources:
                if source.HasField("failing_since"):
                    yield note(
                        "source", f"the source {listed(source.nodes)} is failing: {source.last_failure}"
                    )
        if standing and standing.silent_through and stored:
            resume = await self._store.feed.span.next(standing.silent_through - 1)
            if (
                resume
                and resume.seq == standing.silent_through
                and all(each.stored_at < resume.stamp for each in stored)
            ):
                when = stamp(resume.stamp)
                yield note("silent", f"it caught up silently at {when}, so earlier ticks emitted nothing")
        for each in await self._deliveries.standing(self._name) if answer.is_sink else ():
            if each.output == answer.node and each.backlog and each.HasField("last_failure"):
                text = f"{counted(each.backlog, 'output')} not yet delivered: {each.last_failure.cause}"
                yield note("undelivered", text, {"has": each.backlog})
            if each.output == answer.node and each.dead_letters:
                given_up = counted(each.dead_letters, "output")
                text = f"{given_up} given up; see `baton dead-letters ls {self._name}`"
                yield note("dead_letters", text, {"has": each.dead_letters})


def _reason(reason: Reason) -> pb.Reason:
    depth, node, port, code, text, facts = reason
    return pb.Reason(
        depth=depth,
        node=node,
        port=port,
        code=code,
        text=text,
        facts_json=msgspec.json.encode(facts).decode(),
    )


def _firing(output: Rendered | None) -> pb.Firing | None:
    if output is None:
        return None
    time = timestamp(parse_time(output.time))
    return pb.Firing(output=output.output, seq=output.seq, cycle=output.cycle, time=time, key=output.key)
