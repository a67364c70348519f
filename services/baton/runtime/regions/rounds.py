"""Regions that run one table over and over within a cycle, each round on the outputs of the last."""

from collections.abc import Sequence

from baton.graph.bodies import ROUNDS, WHILE
from baton.graph.types import Value
from baton.runtime.regions.driver import Driver, View, column


class _Rounds(Driver):
    """It has no state. Its table is kept only to be shown."""

    def _load(self, saved: Value) -> None:
        region, wiring = self._region, self._wiring
        self._table = self._new_table(saved["instances"][0]["nodes"] if saved else {})
        self._used = True  # the table may hold values of an earlier run
        carried = {port: region.inputs.index(port) for port in region.carried}
        self._carried = {port: wiring.inlets[at] for port, at in carried.items()}
        # What differs from round to round; the rest is worked out once.
        self._changing = wiring.index_bit | sum(wiring.bits[at] for at in carried.values())

    def save(self) -> Value:
        return {"instances": [{"nodes": self._tables.save(self._table), "starting": []}]}

    def view(self) -> View:
        return self._tables.view(self._table)

    def rest(self, values: Sequence[Value], room: int = 0) -> None:
        self._run(0, False, 0, values, room)

    def _run(self, now: int, woken: bool, arrived: int, values: Sequence[Value], room: int) -> None:
        self._divide(room, 1, (self._table,))
        rounds, finished = self._repeat(now, values)
        if self._used and not rounds:  # show nothing of an earlier cycle's rounds
            self._table = self._new_table({})
            self._repeat(now, values)
        self._used = rounds > 0
        for port, inlet in self._carried.items():
            self.ports[port] = getattr(self._table, inlet) if finished else None

    def _repeat(self, now: int, values: Sequence[Value]) -> tuple[int, bool]:
        """How many rounds ran, and whether they came to a result."""
        raise NotImplementedError

    def _set(self, values: Sequence[Value]) -> None:
        for inlet, value, sliced in zip(self._wiring.inlets, values, self._wiring.sliced, strict=True):
            setattr(self._table, inlet, None if sliced else value)


class Loop(_Rounds):
    def _place(self) -> str:
        return f"in round {self._at}"

    def _repeat(self, now: int, values: Sequence[Value]) -> tuple[int, bool]:
        table, wiring, limit = self._table, self._wiring, self._settings["limit"]
        goes_on = next(outlet.read for outlet in wiring.outlets if outlet.port == WHILE)
        self._set(values)
        ran, rounds = wiring.everything, 0
        while True:
            self._at = rounds
            if wiring.index:
                setattr(table, wiring.index, rounds)
            self._shape.test(table, ran, now, self._fault, self)
            if not goes_on(table) or rounds == limit:
                break
            self._shape.cycle(table, ran, now, self._fault, self)
            ran, rounds = self._changing, rounds + 1
        finished = goes_on(table) is not None
        if goes_on(table) and self._settings["at_limit"] == "error":
            self._report(None, f"'{WHILE}' is still true after {limit:,} rounds, the loop's limit")
            finished = False
        self.ports[ROUNDS] = rounds if finished else None
        return rounds, finished


class Reduce(_Rounds):
    def _place(self) -> str:
        return f"in slice {self._at}"

    def _repeat(self, now: int, values: Sequence[Value]) -> tuple[int, bool]:
        table, wiring = self._table, self._wiring
        count, complete = self._lengths(values)
        self._set(values)
        if not complete:
            return 0, False
        ran, changing, columns = wiring.everything, self._changing, []
        for at, sliced in enumerate(wiring.sliced):
            if sliced:
                columns.append((wiring.inlets[at], column(values[at], sliced)))
                changing |= wiring.bits[at]
        if wiring.index:
            columns.append((wiring.index, iter(range(count))))
        for self._at in range(count):
            for inlet, items in columns:
                setattr(table, inlet, next(items))
            self._shape.cycle(table, ran, now, self._fault, self)
            ran = changing
        return count, True
