"""Writes one node's rules as Python statements. An absent value is None."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial, reduce
from operator import or_
from typing import Final, NamedTuple

from baton.compiler.names import Layout, identifier
from baton.graph import elementwise, limits
from baton.graph import terms as t
from baton.graph.arrivals import Ran, Woken
from baton.graph.bodies import Drive, Gathered
from baton.graph.bulk import is_larger
from baton.graph.inference import Attempt, Bounded, Call
from baton.graph.plan import START
from baton.graph.shares import AS_DIVIDED
from baton.graph.terms import Term
from baton.graph.types import Value
from baton.nodes.kernels import PAST_SHARE, VALUE_TOO_LARGE, fail

_MOST_BRACKETS: Final = 100  # in one expression; Python's parser bounds their nesting
_PLAIN_NAME: Final = re.compile(r"[a-z][a-z0-9_]{0,127}")  # a field named like an id is as safe in source
_TOO_LARGE: Final = partial(fail, code=VALUE_TOO_LARGE)


def _bounded(fault: list[int], value: Value, most: int) -> Value:
    if not is_larger(value, most):
        return value
    fail(fault, VALUE_TOO_LARGE if most == limits.VALUE_BYTES else PAST_SHARE)
    return None


class Code(NamedTuple):
    """A Python expression, which may be evaluated only if none of `needs` is None."""

    text: str
    needs: tuple[str, ...] = ()

    @property
    def or_none(self) -> str:
        if self.needs in ((), (self.text,)):
            return self.text
        return f"None if {' or '.join(f'{need} is None' for need in self.needs)} else {self.text}"

    @property
    def is_true(self) -> str:
        """Spelled out, since numba raises on the truth of None."""
        return " and ".join([*(f"{need} is not None" for need in self.needs), self.text])


def _maybe(name: str) -> Code:
    return Code(name, (name,))


def _is_leaf(term: Term) -> bool:
    return not getattr(term, "items", ())


def _needs(codes: Iterable[Code]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(need for code in codes for need in code.needs))


class Writer:
    def __init__(self, node: str, layout: Layout) -> None:
        self.lines: list[str] = []
        self.fallible = False
        self._node, self._layout = node, layout
        self._indent = self._locals = 0
        self._fault = "fault"

    def rule(self, port: str, term: Term) -> None:
        if isinstance(term, t.Emit):
            self._emit(*term.items)
        elif isinstance(term, Drive):
            self._drive(term)
        elif not isinstance(term, t.Given):
            self._assign(f"t.{self._layout.port(self._node, port)}", term)

    def _line(self, text: str) -> None:
        self.lines.append("    " * self._indent + text)

    @contextmanager
    def _block(self, header: str) -> Iterator[None]:
        self._line(f"{header}:")
        self._indent += 1
        yield
        self._indent -= 1

    def _local(self, stem: str = "v") -> str:
        # Not shared between nodes, since numba gives a variable one type throughout.
        self._locals += 1
        return f"_{identifier(self._node)}_{stem}{self._locals}"

    def _named(self, term: Term) -> Code:
        """The term's value under a name, so that it can be looked at twice."""
        code = self._code(term)
        if code.text.removeprefix("t.").isidentifier() and code.needs in ((), (code.text,)):
            return code
        self._line(f"{(name := self._local())} = {code.or_none}")
        return _maybe(name) if code.needs else Code(name)

    def value(self, term: Term) -> str:
        """An expression that gives None for an absent value."""
        match term:
            case t.Fixed(None):
                return "None"
            case Call():
                return self._call(term).or_none
            case t.First((only, t.Fixed(None))):
                return self.value(only)
            case t.First((wanted, other)) if _is_leaf(other):
                code = self._named(wanted)
                return (
                    f"{self.value(other)} if {code.text} is None else {code.text}"
                    if code.needs
                    else code.text
                )
        return self._code(term).or_none

    def truth(self, term: Term) -> str:
        """An expression that is true if the term is present and true."""
        return self._code(term).is_true

    def _assign(self, target: str, term: Term) -> None:
        if not isinstance(term, t.Choice):
            self._line(f"{target} = {self.value(term)}")
            return
        condition, then, otherwise = term.items
        truth = self._code(condition)
        if otherwise == t.ABSENT and _is_leaf(then):
            self._line(f"{target} = {self.value(then)} if {truth.is_true} else None")
            return
        header = f"if {truth.is_true}"
        if truth.needs and otherwise != t.ABSENT:
            with self._block(f"if {' or '.join(f'{need} is None' for need in truth.needs)}"):
                self._line(f"{target} = None")
            header = f"elif {truth.text}"
        with self._block(header):
            self._assign(target, then)
        with self._block("else"):
            self._assign(target, otherwise)

    def _code(self, term: Term) -> Code:
        layout, node = self._layout, self._node
        match term:
            case t.Wire(other, port):
                return _maybe(f"t.{layout.port(other, port)}")
            case t.Own(port):
                return _maybe(f"t.{layout.port(node, port)}")
            case t.Literal(index, of):
                return Code(f"t.{layout.literal(node, index, of)}")
            case t.Set(name):
                return Code(f"t.{layout.setting(node, name)}")
            case t.Fixed(None):
                self._line(f"{(name := self._local())} = None")
                return _maybe(name)
            case t.Fixed(value):
                return Code(repr(value))
            case t.Now():
                return Code("now")
            case Woken():
                return Code(f"(ran & {layout.bits[node]:#x} != 0)")
            case Ran(nodes):
                mask = reduce(or_, (layout.runs_on[each] for each in nodes), 0) or START
                return Code(f"(ran & {mask:#x} != 0)")
            case Gathered(port):
                return _maybe(f"t.{layout.slice(node, 'memory')}.ports[{port!r}]")
            case t.Present((item,)):
                value = self._named(item)
                return Code(f"({value.text} is not None)" if value.needs else "True")
            case t.SpreadOf(items):
                codes = [self._code(item) for item in items]
                return Code(f"[{', '.join(code.text for code in codes)}]", _needs(codes))
            case t.StructOf(names, items) if all(map(_PLAIN_NAME.fullmatch, names)):
                pairs = (f"{name!r}: {self.value(item)}" for name, item in zip(names, items, strict=True))
                return Code(f"{{{', '.join(pairs)}}}")
            case t.StructOf(names, items):
                values = ", ".join(self.value(item) for item in items)
                return Code(f"dict(zip({layout.refer(names, f'fields_of_{node}')}, [{values}]))")
            case t.First(items):
                return self._first(items)
            case t.Logic(operator, items):
                return self._logic(operator, items)
            case t.Choice():
                self._assign(name := self._local(), term)
                return _maybe(name)
            case Attempt((item,)):
                return self._attempt(item)
            case Bounded((item,), most):
                self.fallible, value = True, self.value(item)
                bounded = layout.refer(_bounded, "bounded")
                self._line(
                    f"{(name := self._local())} = {bounded}({self._fault}, {value}, {self._share(most)})"
                )
                return _maybe(name)
            case Call():
                code = self._call(term)
                if term.overload.optional or code.text.count("(") > _MOST_BRACKETS:
                    self._line(f"{(name := self._local())} = {code.or_none}")
                    return _maybe(name)
                return code
        raise AssertionError(term)

    def _first(self, items: Sequence[Term]) -> Code:
        self._assign(name := self._local(), items[0])
        for item in items[1:]:
            if item != t.ABSENT:
                with self._block(f"if {name} is None"):
                    self._assign(name, item)
        return _maybe(name)

    def _logic(self, operator: str, items: Sequence[Term]) -> Code:
        undecided, deciding = ("", "not ") if operator == "and" else ("not ", "")
        self._assign(name := self._local(), items[0])
        for item in items[1:]:
            with self._block(f"if {name} is None or {undecided}{name}"):
                side = self._named(item).text
                with self._block(f"if {side} is None or {deciding}{side}"):
                    self._line(f"{name} = {side}")
        return _maybe(name)

    def _attempt(self, item: Term) -> Code:
        outer, self._fault = self._fault, self._local("fault")
        self._line(f"{self._fault} = [0]")
        value = self.value(item)
        code = Code(f"{self._layout.refer(elementwise.attempted, 'attempted')}({self._fault}, {value})")
        self._fault = outer
        return code

    def _call(self, call: Call) -> Code:
        overload = call.overload
        codes = [self._code(item) for item in call.items]
        strict = [code for code, lenient in zip(codes, overload.lenient, strict=True) if not lenient]
        arguments = [code.text if code in strict else code.or_none for code in codes]
        name = overload.function.__name__.strip("_")
        name = name if name.isidentifier() else f"convert_for_{self._node}"
        if any(call.depths):
            along = elementwise.Broadcast(overload, call.depths, tolerant=call.tolerant, too_large=_TOO_LARGE)
            self.fallible |= along.can_fail
            text = f"{self._layout.refer(along, f'{name}_each')}({', '.join([self._fault, *arguments])})"
        elif overload.inline:
            text = overload.inline.format(*arguments)
        else:
            self.fallible |= "fault" in overload.buffers
            buffers = [
                self._fault if buffer == "fault" else f"t.{self._layout.slice(self._node, buffer)}"
                for buffer in overload.buffers
            ]
            text = f"{self._layout.refer(overload.function, name)}({', '.join([*buffers, *arguments])})"
        return Code(text, _needs(strict))

    def _share(self, most: int) -> str:
        return f"t.{self._layout.share()}" if most == AS_DIVIDED else str(most)

    def _drive(self, drive: Drive) -> None:
        def row(terms: Iterable[Term]) -> str:
            return f"[{', '.join(map(self.value, terms))}]"

        arguments = [row(drive.items), *(() if drive.room is None else (self._share(drive.room),))]
        if drive.arrivals is not None:
            woken = f"ran & {bit:#x} != 0" if (bit := self._layout.bits[self._node]) else "False"
            arguments[:0] = ["log", "now", woken, row(drive.arrivals)]
        method = "rest" if drive.arrivals is None else "run"
        self._line(f"t.{self._layout.slice(self._node, 'memory')}.{method}({', '.join(arguments)})")

    def _emit(self, x: Term, condition: Term = t.TRUE) -> None:
        with self._block(f"if {self.truth(condition)}") if condition != t.TRUE else nullcontext():
            value = self._named(x)
            if not value.needs:
                self._line(f"log.emit({self._node!r}, {value.text})")
                return
            with self._block(f"if {value.text} is not None"):
                self._line(f"log.emit({self._node!r}, {value.text})")
            if condition != t.TRUE:
                with self._block("else"):
                    self._line(f"log.miss({self._node!r})")
