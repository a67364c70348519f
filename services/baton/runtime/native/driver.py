"""Writes the native loop around a shape's `cycle`: over programs, their rows of ticks, and their timers.

What a tick or a timer does to a producer and its group is not written here. That is the synchroniser's own
source, with cells in place of its objects.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Final

from baton.compiler.blocks import indented
from baton.compiler.native import kernels
from baton.compiler.native.adapting import CYCLE, DETAILS, FAILED, MEMBER, TIME, WHAT, Adapted
from baton.compiler.native.records import Cells
from baton.compiler.shapes import Shape
from baton.graph import limits
from baton.graph.kinds import WAKE, NumericKind
from baton.graph.plan import START, PlannedNode
from baton.graph.times import NEVER
from baton.graph.types import BOOL, INT, NUMBER
from baton.nodes.producers import Feed
from baton.runtime.native.words import Copier
from baton.runtime.synchroniser import Group, Producer

# Further rows of the log.
SOONER: Final = -2  # its `due` is lower than it was
LATE: Final = -3  # it has used up the timers that it may fire, and has not had the row in its details
# What `_run` gives.
DONE, LOG_FULL, CROWDED = range(3)
# The rows are kept by column: the time, the bits of the feeds that tick, and the value of each feed.
TIMES, MASKS, VALUES = range(3)
ONLY_TIMERS: Final = -1  # for a mask
# A table begins with these attributes of the instance, and then the mark of its latest cycle.
OWN: Final = ("clock", "cycle", "due", "_ended")

# Read at once, since an upgrade may replace the file.
_METHODS: Final = {
    method.__name__: textwrap.dedent(inspect.getsource(method))
    for method in (Producer.take, Producer.wake, Producer.show, Group.release)
}
# The frame begins with the slice `members` and these, which are set for each call.
_EACH_CALL: Final = ("member", "end", "most", "budget", "mark", "row", "used", "cycles")
_OTHERS: Final = ("count", "stride", "limit", "python", "ran", "fault")
_LOOP: Final = f"""\
def _note(log, t, what):
    at = log.used
    log.notes[at + {WHAT}], log.notes[at + {MEMBER}] = what, log.member
    log.notes[at + {CYCLE}], log.notes[at + {TIME}] = t._cycle, t._clock
    log.used = at + {{width}}
    return at


def _fail(log, t, node, cause):
    at = _note(log, t, {FAILED})
    log.notes[at + {DETAILS}], log.notes[at + {DETAILS} + 1] = node, cause


def _call(log, number, ran):
    log.ran = ran
    if _python(log.python, number) != 1:
        raise RuntimeError


def _rows(t, log, fault):
    rows, stride = log.rows, log.stride
    while log.row < log.count:
        row = log.row
        if log.used > log.limit:
            return {LOG_FULL}
        if {{crowded}}:
            return {CROWDED}
        time, mask = rows[{TIMES} * stride + row], rows[{MASKS} * stride + row]
        if mask != {ONLY_TIMERS}:
            time = max(time, t._clock)
        if t._due < time:
            due = {NEVER}
{{next_due}}
            t._due = due
        ran = ready = 0
        if t._due < time:
            if log.budget == 0:
                log.notes[_note(log, t, {LATE}) + {DETAILS}] = row
                break
            log.budget -= 1
            t._clock = time = t._due
{{fire}}
        else:
            log.row = row + 1
            if mask == {ONLY_TIMERS}:
                continue
            t._clock = time
{{take}}
        if ran or ready:
            news = 0
{{release}}
            ran |= news
            if t._ended & {START}:
                _rest_after_start(log)
            elif ran != t._ended:
                rest(t, t._ended, time, fault, log)
{{show}}
            t._ended = ran
            t._cycle += 1
            cycle(t, ran, time, fault, log)
{{sooner}}
    return {DONE}


def _run(log):
    fault = _new_fault()
    while log.member < log.end:
        t = _table_at(log.members[log.member])
        due, cycle = t._due, t._cycle
        stop = _rows(t, log, fault)
        if t._due < due:
            _note(log, t, {SOONER})
        if t._cycle != cycle:
            t._mark = log.mark
            log.cycles += t._cycle - cycle
        if stop != {DONE}:
            return stop
        log.member, log.row, log.budget = log.member + 1, 0, log.most
    return {DONE}"""


def new_table() -> Cells:
    table = Cells()
    for attribute in OWN:
        table.add(f"_{attribute.lstrip('_')}", INT, attribute=attribute)
    table.add("_mark", INT)
    return table


def new_frame() -> Cells:
    frame = Cells()
    frame.add("members", "ints")
    for name in (*_EACH_CALL, *_OTHERS):
        frame.add(name, INT)
    for name in ("rows", "notes"):
        frame.add(name, "ints")
    return frame


class Driver:
    """Adds its definitions and cells to `adapted`."""

    def __init__(self, shape: Shape, adapted: Adapted) -> None:
        self._shape, self._adapted, self._table = shape, adapted, adapted.table
        self.width = DETAILS + 2 * max([1, *(len(output.reads) for output in adapted.outputs)])
        self.producers: dict[str, Copier] = {}
        self.settings: dict[str, Copier] = {}  # of the producers
        self.groups: dict[str, Copier] = {}  # by a producer in each
        self.feeds: dict[str, tuple[int, int, str]] = {}  # its bit, its column and its type
        self.growing: dict[str, Callable[[Any], bool]] = {}
        self._lines: dict[str, list[str]] = {
            name: [] for name in ("next_due", "fire", "take", "release", "show", "sooner")
        }
        adapted.call_back("_rest_after_start", lambda member: member.rest_after_start(), "member", ())
        for number, ids in enumerate(shape.plan.groups):
            self._group(number, [shape.plan.nodes[id] for id in ids])
        for node in shape.plan.nodes.values():
            if node.bit and node.id not in self.producers:
                self._timer(node)
        lines = {name: textwrap.indent("\n".join(each), " " * 12) for name, each in self._lines.items()}
        crowded = " or ".join(self._crowded()) or "False"
        adapted.definitions.append(_LOOP.format(**lines, width=self.width, crowded=crowded))

    def _group(self, number: int, producers: list[PlannedNode]) -> None:
        cells = {name: f"_group{number}_{name}" for name in Group.__slots__}
        self.groups[producers[0].id] = Copier(
            self._table.add(it, INT, attribute=name) for name, it in cells.items()
        )
        self._define(
            "release", f"_release{number}", {f"self.{name}": f"t.{it}" for name, it in cells.items()}
        )
        self._lines["release"] += [f"if ready & {1 << number}:", f"    news |= _release{number}(t, log)"]
        group = {
            f"{owner}.{name}": f"t.{it}" for name, it in cells.items() for owner in ("group", "self.group")
        }
        for node in producers:
            self._producer(node, group, f"ready |= {1 << number}")

    def _producer(self, node: PlannedNode, group: Mapping[str, str], ready: str) -> None:
        id, of, number = node.id, node.ports["value"], len(self.producers)
        own, ports = f"_producer{number}", self._shape.layout.ports[id]
        state = {"last": of, "time": INT, "due": INT, "fresh": BOOL, "stale": BOOL, "passive": BOOL}
        settings = {"max_age": INT, "period": INT, "keeps": BOOL}
        self.producers[id], self.settings[id] = (
            Copier(
                self._table.add(f"{own}_{name}", kind, optional=name in ("last", "time"), attribute=name)
                for name, kind in types.items()
            )
            for types in (state, settings)
        )
        is_feed = isinstance(node.kind, Feed)
        self._adapted.call_back(f"{own}_keep", partial(_keep, id), "member", (of,))
        self._adapted.call_back(f"{own}_next", partial(_next_tick, id), "member", (INT,), INT)
        self._adapted.call_back(f"{own}_window", partial(_show_window, id), "member", ())
        changes = {
            **group,
            **{f"self.{name}": f"t.{own}_{name}" for name in state},
            **{f"ports[{port!r}]": repr(attribute) for port, attribute in ports.items()},
            **{f"{port!r} in ports": str(port in ports) for port in ("last", "window")},
            "self.bit": str(node.bit),
            "NEVER": str(NEVER),
            "self.group": "t",
            "self.ports": "t",
            "self.take": f"{own}_take",
            "self.max_age": f"t.{own}_max_age" if is_feed else "0",
            "not self.max_age": str(not is_feed),
            "self.window is not None": f"t.{own}_keeps",
            "self.window.append(value)": f"{own}_keep(log, value)",
            "setattr(table, ports['window'], self._kept() or None)": f"{own}_window(log)",
            "self.kind.next_tick(self.settings, now)": (
                f"now + t.{own}_period if t.{own}_period else {own}_next(log, now)"
            ),
        }
        for method in ("take", "wake", "show"):
            self._define(method, f"{own}_{method}", changes)
        self._lines["next_due"] += [f"due = min(due, t.{own}_due)"]
        self._lines["fire"] += [f"if t.{own}_due == time and {own}_wake(t, log, time):", f"    {ready}"]
        self._lines["show"] += [f"if news & {node.bit}:", f"    {own}_show(t, log, t)"]
        if is_feed:
            self.feeds[id] = node.bit, (column := VALUES + len(self.feeds)), self._table[ports["value"]].of
            word = f"rows[{column} * stride + row]"
            value = f"_as_number({word})" if of == NUMBER else f"{word} != 0" if of == BOOL else word
            take = [
                f"if {own}_take(t, log, {value}, time):",
                f"    {ready}",
                f"t._due = min(t._due, t.{own}_due)",
            ]
            self._lines["take"] += [f"if mask & {node.bit}:", *indented(take)]

    def _timer(self, node: PlannedNode) -> None:
        wake = f"t.{self._shape.layout.ports[node.id][WAKE]}"
        self._lines["next_due"] += [f"if {wake} is not None:", f"    due = min(due, {wake})"]
        self._lines["fire"] += [f"if {wake} is not None and {wake} == time:", f"    ran |= {node.bit}"]
        self._lines["sooner"] += [f"if {wake} is not None:", f"    t._due = min(t._due, {wake})"]

    def _crowded(self) -> Iterator[str]:
        for id, (_, ints) in self._shape.layout.slices.items():
            kind = self._shape.plan.nodes[id].kind
            assert isinstance(kind, NumericKind)
            largest = {each.name: limits.WINDOW for each in kind.settings}  # the code serves every size
            if ints in self._table and (crowded := kind.crowded(largest)):
                self.growing[id] = crowded
                self._adapted.kernels[name := f"_crowded{len(self.growing)}"] = kernels.name_of(crowded)
                yield f"{name}(t.{ints})"

    def _define(self, method: str, name: str, changes: Mapping[str, str]) -> None:
        (function,) = _Changed(changes).visit(ast.parse(_METHODS[method])).body
        parameters = ["t", "log", *(each.arg for each in function.args.args[1:])]
        body = "\n".join(map(ast.unparse, function.body)).splitlines()
        self._adapted.definitions.append(
            "\n".join([f"def {name}({', '.join(parameters)}):", *indented(body)])
        )


class _Changed(ast.NodeTransformer):
    """Replaces expressions by their text, and works out what that leaves constant."""

    def __init__(self, changes: Mapping[str, str]) -> None:
        self._changes = changes

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr) and (changed := self._changes.get(ast.unparse(node))):
            return ast.parse(changed, mode="eval").body
        is_method = isinstance(node, ast.Call) and ast.unparse(node.func) == "self.take"
        match node := self.generic_visit(node):
            case ast.Call(args=arguments) if is_method:
                arguments[:0] = ast.Name("t"), ast.Name("log")
            case ast.If(ast.Constant(truth), then, otherwise):
                return then if truth else otherwise
            case ast.Expr(ast.Call(ast.Name("setattr"), [table, ast.Constant(str(name)), value])):
                return ast.Assign([ast.Attribute(table, name)], value, lineno=0)
        return node


def _keep(id: str, member: Any, value: Any) -> None:
    member.own_shell.producers[id].window.append(value)


def _next_tick(id: str, member: Any, now: int) -> int:
    compiled = member.compiled
    due: int = compiled.shape.plan.nodes[id].kind.next_tick(compiled.program.nodes[id].settings, now)
    return due


def _show_window(id: str, member: Any) -> None:
    member.show_window(id)
