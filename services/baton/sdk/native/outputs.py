"""Turns the log of native code into frames of outputs, with no Python for each of them."""

from collections.abc import Callable, Iterator
from typing import Final

import msgspec
import numpy as np
import polars as pl

from baton.compiler import Compiled
from baton.compiler.native.adapting import CYCLE, DETAILS, FAILED, TIME, WHAT
from baton.compiler.native.placing import Placement, emit_of
from baton.graph import limits, types
from baton.graph import terms as t
from baton.graph.inference import Bounded
from baton.runtime.native import Code, Member
from baton.runtime.native.blueprint import Bound
from baton.runtime.native.machine import Machine
from baton.runtime.native.words import Texts
from baton.sdk.batches import ERRORS_KEPT, SCHEMA, Batch
from baton.sdk.files.cells import format_times

_NOTES: Final = 2**15
_LOG_WORDS: Final = 2**19
_FEW_NOTES: Final = 512  # so many are read sooner one by one

_encode: Final = msgspec.json.Encoder().encode
Encoder = Callable[[np.ndarray, Texts], pl.Series]  # from rows of the log to JSON, or null for no value


class ColumnMachine(Machine):
    """For one member. Of each node's errors, it lists only the first few at a time."""

    def __init__(self, code: Code, compiled: Compiled) -> None:
        blueprint = code.blueprint
        super().__init__(blueprint, code.entry, min(_NOTES, _LOG_WORDS // blueprint.driver.width))
        self._encoders = [_encoder_of(compiled, blueprint.placement, each) for each in blueprint.outputs]
        self._nodes = pl.Series([each.node for each in blueprint.outputs], dtype=pl.String)
        self._batches: list[Batch] = []

    def take_batches(self, member: Member) -> Iterator[Batch]:
        """All that it has emitted, in order; at least one batch."""
        self._close_list(member)
        batches, self._batches = self._batches or [[]], []
        return iter(batches)

    def _close_list(self, member: Member) -> None:
        if member.emitted:
            self._batches.append(member.emitted.copy())
            member.emitted.clear()

    def drain(self) -> None:
        if self.notes_used < _FEW_NOTES * self._width:
            return super().drain()
        self._close_list(member := self.current)
        notes = np.frombuffer(self._log.words, np.int64, self._take_log()).reshape(-1, self._width)
        what, singly = notes[:, WHAT], np.zeros(len(notes), bool)
        places, values = [], []
        counts: list[
            tuple[dict[str, int], str, int]
        ] = []  # of the failures and misses that are not read singly
        singly[what < FAILED] = True
        failed = np.flatnonzero(what == FAILED)
        for node in np.unique(notes[failed, DETAILS]).tolist():
            own = failed[notes[failed, DETAILS] == node]
            singly[own[:ERRORS_KEPT]] = True
            counts.append((member.failures, self._log.texts[node], len(own[ERRORS_KEPT:])))
        for number in np.flatnonzero(np.bincount(what[what > FAILED])).tolist():
            own, encoder = np.flatnonzero(what == number), self._encoders[number]
            encoded = encoder(notes[own], self._log.texts) if encoder else None
            if encoded is None or (encoded.str.len_bytes() > limits.OUTPUT_BYTES).any():
                singly[own] = True
                continue
            if encoded.has_nulls():
                absent = encoded.is_null().to_numpy()
                singly[own[absent][0]] = True
                counts.append((member.missed, self._nodes[number], encoded.null_count() - 1))
                own, encoded = own[~absent], encoded.drop_nulls()
            places.append(own)
            values.append(encoded.cast(pl.Binary))
        self._read_singly(np.flatnonzero(singly).tolist(), member, places, values)
        for counted, node, more in counts:
            if node in counted:  # an output without `when` misses nothing
                counted[node] += more
        self._add_frame(notes, places, values)

    def _read_singly(
        self, rows: list[int], member: Member, places: list[np.ndarray], values: list[pl.Series]
    ) -> None:
        emitting: list[int] = []
        for row in rows:
            self._read_note(row * self._width)
            if len(member.emitted) > len(emitting):
                emitting.append(row)
        if emitting:
            places.append(np.array(emitting))
            values.append(pl.Series([each.value for each in member.emitted], dtype=pl.Binary))
            member.emitted.clear()

    def _add_frame(self, notes: np.ndarray, places: list[np.ndarray], values: list[pl.Series]) -> None:
        if not places:
            return
        rows, value = places[0], values[0]
        if len(places) > 1:
            order = np.argsort(rows := np.concatenate(places), kind="stable")
            rows, value = rows[order], pl.concat(values).gather(order)
        keys = pl.Series(dtype=pl.String).clear(len(rows))
        columns = self._nodes.gather(notes[rows, WHAT]), notes[rows, CYCLE], notes[rows, TIME], value, keys
        self._batches.append(pl.DataFrame(dict(zip(SCHEMA, columns, strict=True))))


def _encoder_of(compiled: Compiled, placement: Placement, part: Bound) -> Encoder | None:
    """For an output of ports that native code holds, of literals, and of structs of those."""
    node, plan = compiled.program.nodes[part.node], compiled.shape.plan
    emit = emit_of(plan.nodes[part.node])
    assert emit
    x = dict(node.outline.inputs)["x"]
    is_plain = all(
        placement.is_held(each.node, each.port)
        if isinstance(each, t.Wire)
        else isinstance(each, t.StructOf | t.Literal)
        for each in t.walk(x)
    )
    is_decided = len(emit.items) == 1 or placement.guard(plan.nodes[part.node]) != t.TRUE
    if not (is_plain and is_decided) or any(isinstance(each, Bounded) for each in t.walk(emit)):
        return None
    cells = {cell.attribute: cell.at for cell in part.reads.cells}

    def encoded(term: t.Term, notes: np.ndarray, texts: Texts) -> pl.Expr:
        if isinstance(term, t.Literal):
            return pl.lit(_encode(node.literals[term.index]).decode())
        if isinstance(term, t.Wire):
            at = cells[compiled.shape.layout.ports[term.node][term.port]]
            present = notes[:, at + 1] != 0
            column = _column(
                np.where(present, notes[:, at], 0), plan.nodes[term.node].ports[term.port], texts
            )
            return pl.lit(column) if present.all() else pl.when(pl.Series(present)).then(column)
        assert isinstance(term, t.StructOf)
        pieces = [pl.lit("{")]
        for number, (name, item) in enumerate(zip(term.names, term.items, strict=True)):
            pieces.append(pl.lit(f"{',' * bool(number)}{_encode(name).decode()}:"))
            pieces.append(encoded(item, notes, texts).fill_null("null"))
        return pl.concat_str([*pieces, pl.lit("}")])

    def encoder(notes: np.ndarray, texts: Texts) -> pl.Series:
        found = pl.select(encoded(x, notes, texts)).to_series()
        return found if len(found) == len(notes) else found.new_from_index(0, len(notes))

    return encoder


def _column(words: np.ndarray, of: types.Type, texts: Texts) -> pl.Series:
    if of == types.NUMBER:  # by the same encoder as on Python, since libraries spell exponents differently
        return pl.Series([_encode(words.view(np.float64).tolist())[1:-1].decode()]).str.split(",").explode()
    if of == types.TEXT:
        numbers, places = np.unique(words, return_inverse=True)
        return pl.Series([_encode(texts[each]).decode() for each in numbers.tolist()]).gather(places)
    if of == types.TIME:
        return '"' + format_times(pl.Series(words)) + '"'
    return pl.Series(words != 0 if of == types.BOOL else words).cast(pl.String)
