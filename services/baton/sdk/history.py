"""The part of `Client` that shows a program's past cycles."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Final, Self

import grpc

from baton.delivery.threads import off_loop
from baton.sdk import errors
from baton.sdk.choices import When, cycle_choice, timestamp
from baton.sdk.groups import AsyncGroup, Group, awaitable, twin
from baton.v1 import history_pb2 as pb
from baton.v1.history_pb2_grpc import HistoryServiceStub

_TABLE_SECONDS: Final = 300.0
_NEWEST: Final = 20


@dataclass(frozen=True)
class Table:
    """An execution table. `table["fast"]["mean"]` is a port's value; absent ports are left out."""

    program: str
    cycle: int
    time: datetime | None  # in UTC; None if the cycle has left the feed
    revision: int
    key: str | None
    step: int | None  # None at the cycle's end
    nodes: dict[str, dict[str, Any]]  # as JSON holds them, so a time is a text
    paused_by: str | None
    doubts: list[str]  # why it may not be what was live
    message: pb.Table = field(repr=False)
    follows_key: bool = field(repr=False)  # it was asked for by key, and so steps keep to that key

    @classmethod
    def of(cls, message: pb.Table, *, follows_key: bool = False) -> Self:
        def optional(name: Any) -> Any:
            return getattr(message, name) if message.HasField(name) else None

        time = message.time.ToDatetime(UTC) if message.HasField("time") else None
        return cls(
            *(message.program, message.cycle, time, message.revision, optional("key"), optional("step")),
            *(
                json.loads(message.nodes_json),
                optional("paused_by"),
                list(message.doubts),
                message,
                follows_key,
            ),
        )

    def __getitem__(self, node: str) -> dict[str, Any]:
        return self.nodes[node]


class Cycles(Iterator[pb.CycleSummary]):
    """They arrive while the search goes on. `close`, or the end of a `with` block, ends it."""

    def __init__(self, call: Any, first: pb.ListCyclesResponse, calls: "HistoryCalls") -> None:
        self.searched = 0
        self.retained_from: int | None = None  # set if the search would have reached further back
        self.doubts: list[str] = []
        self._call, self._calls = call, calls
        self._arrived = self._note(first)

    def _note(self, response: pb.ListCyclesResponse) -> Iterator[pb.CycleSummary]:
        self.searched = response.searched
        self.doubts += response.doubts
        if response.HasField("retained_from"):
            self.retained_from = response.retained_from
        return iter(response.cycles)

    def __next__(self) -> pb.CycleSummary:
        while (cycle := self.arrived()) is None:
            if not self.wait():
                raise StopIteration
        return cycle

    def arrived(self) -> pb.CycleSummary | None:
        """The next, if that takes no waiting."""
        return next(self._arrived, None)

    def wait(self) -> bool:
        """Once `arrived` has no more: wait for more, or for news of the search. False at the end."""
        try:
            response = next(self._call, None)
        except grpc.RpcError as error:
            if self._call.cancelled():
                return False
            raise self._calls._error_for(error) from None
        if response is not None:
            self._arrived = self._note(response)
        return response is not None

    def close(self) -> None:
        self._call.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncCycles:
    """`Cycles` for `async for`. `blocking` has their `doubts` and the rest."""

    def __init__(self, blocking: Cycles) -> None:
        self.blocking = blocking

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> pb.CycleSummary:
        try:
            while (cycle := self.blocking.arrived()) is None:
                if not await off_loop(self.blocking.wait):
                    raise StopAsyncIteration
        except BaseException:  # a wait that is cancelled would go on in its thread
            self.close()
            raise
        return cycle

    def close(self) -> None:
        self.blocking.close()


class HistoryCalls(Group):
    """Each raises NotFoundError for a cycle that has not run, or is no longer retained."""

    def _error_for(self, call: Any) -> errors.BatonError:
        raise NotImplementedError

    def table(
        self,
        name: str,
        *,
        cycle: int | None = None,
        at: When | None = None,
        key: str | None = None,
        step: int | str | None = None,
    ) -> Table:
        """Of the cycle of that number, of the last up to that time, or of the latest.

        With `key`, of that key's last up to there. `step` is a number, or the id of a node.
        """
        return self._table(cycle_choice(name, cycle=cycle, at=at, key=key, step=step))

    def next_cycle(self, table: Table) -> Table:
        return self._beside(table, after=table.cycle)

    def previous_cycle(self, table: Table) -> Table:
        if not table.cycle:
            raise errors.NotFoundError("cycle 0 is the first")
        return self._beside(table, cycle=table.cycle - 1)

    def next_step(self, table: Table) -> Table:
        """After a cycle's end comes step 0 of the next."""
        if table.step is None or table.step >= table.message.steps:
            return self._beside(table, after=table.cycle, step_number=0)
        return self._beside(table, cycle=table.cycle, step_number=table.step + 1)

    def previous_step(self, table: Table) -> Table:
        step = table.message.steps if table.step is None else table.step
        return (
            self._beside(table, cycle=table.cycle, step_number=step - 1)
            if step
            else self.previous_cycle(table)
        )

    def _beside(self, table: Table, **which: Any) -> Table:
        key = table.key if table.follows_key else None
        return self._table(pb.CycleChoice(name=table.program, uid=table.message.uid, key=key, **which))

    def _table(self, choice: pb.CycleChoice) -> Table:
        method = HistoryServiceStub(self._channel).GetTable
        response = self._call(method, pb.GetTableRequest(choice=choice), seconds=_TABLE_SECONDS)
        return Table.of(response.table, follows_key=choice.HasField("key"))

    def history(
        self,
        name: str,
        *,
        first: int | None = None,
        last: int | None = None,
        since: When | None = None,
        until: When | None = None,
        key: str | None = None,
        where: str = "",
        only_outputs: bool = False,
        show: Iterable[str] = (),
        limit: int | None = None,
    ) -> Cycles:
        """Cycles, oldest first: all from `first` or `since` on, or else the newest 20; at most `limit`.

        `where` is an expression, such as "cpu > 90". `show` names values to give, as `node` or `node.port`.
        """
        newest = first is None and since is None
        if limit is not None and limit < 1:
            raise errors.InvalidInputError("a limit is at least 1")
        times = {
            name: timestamp(when) for name, when in (("since", since), ("until", until)) if when is not None
        }
        chosen: dict[str, Any] = {"first_cycle": first, "last_cycle": last, "key": key, **times}
        try:
            request = pb.ListCyclesRequest(
                name=name,
                where=where,
                only_outputs=only_outputs,
                show=[show] if isinstance(show, str) else show,
                limit=limit or _NEWEST * newest,
                newest=newest,
                **chosen,
            )
        except (ValueError, TypeError) as error:
            raise errors.InvalidInputError(
                f"a bound of the range, or a name, is not valid ({error})"
            ) from None

        def begin(request: pb.ListCyclesRequest, _: float, metadata: Any) -> Cycles:
            call = HistoryServiceStub(self._channel).ListCycles(request, metadata=metadata)
            return Cycles(call, next(call, pb.ListCyclesResponse()), self)  # so that a bad request fails here

        return self._call(begin, request)


class AsyncHistoryCalls(AsyncGroup):
    table = twin(HistoryCalls.table)
    next_cycle = twin(HistoryCalls.next_cycle)
    previous_cycle = twin(HistoryCalls.previous_cycle)
    next_step = twin(HistoryCalls.next_step)
    previous_step = twin(HistoryCalls.previous_step)
    history = awaitable(HistoryCalls.history, AsyncCycles)
