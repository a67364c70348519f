"""The language as plainly as it can be said, to hold the compiler to. It shares no code with Baton.

Every cycle looks at the whole graph, and statistics are exact. It takes only valid programs, and has no
types: a value is a number where Python would make it a float.
"""

import math
import operator
import re
import statistics
import string
from collections import Counter
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from graphlib import TopologicalSorter

from tests.language.reference_expressions import NodeError, Time, broadcast, evaluate, names_in

PRODUCERS = {"feed", "timer", "cron"}
ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": lambda a, b: float(a) / b}
STATELESS = {*ARITHMETIC, "constant", "expr", "text", "default", "gate", "switch", "select"}
PULSES_AT_REST = {
    **{kind: {"ticked": False} for kind in PRODUCERS},
    "cross": {"up": False, "down": False},
    "changed": {"value": False},
    "alert": {"value": None},
}
MINUTE = 60_000_000
UNITS = {"ms": 1000, "s": 1_000_000, "m": MINUTE, "h": 60 * MINUTE, "d": 1440 * MINUTE}


def micros(duration):
    amount, unit = re.fullmatch(r"(\d+)(\w+)", duration).groups()
    return int(amount) * UNITS[unit]


def moment(time):
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=time)


def as_json(value):
    if isinstance(value, Time):
        return moment(value).isoformat().replace("+00:00", "Z")
    if isinstance(value, dict):
        return {name: as_json(each) for name, each in value.items()}
    return [as_json(each) for each in value] if isinstance(value, list) else value


def wired_to(written):
    if isinstance(written, list | dict):
        items = written.values() if isinstance(written, dict) else written
        return {id for item in items for id in wired_to(item)}
    return set(re.findall(r"^\$(\w+)", written)) if isinstance(written, str) else set()


def inputs_of(node):
    if node["type"] == "expr":
        return names_in(node["expr"])
    if node["type"] == "text":
        return {field.split(".")[0] for _, field, _, _ in string.Formatter().parse(node["text"]) if field}
    return wired_to(node)


class Reference:
    """Runs a program, and keeps each cycle as (time, execution table, emitted values by output node).

    `rounded(cycle, id, port, exact, scale)` may swap an exact statistic of values as large as `scale` for a
    float next to it, so that what is downstream can be compared bit for bit.
    """

    def __init__(self, definition, start, rounded):
        self.nodes, self.trigger = definition["nodes"], definition.get("trigger", "any")
        self.rounded = rounded
        self.reads = {id: inputs_of(node) for id, node in self.nodes.items()}
        within_cycle = {
            id: wired_to(node.get("initial")) if node["type"] == "delay" else self.reads[id]
            for id, node in self.nodes.items()
        }
        self.order = list(TopologicalSorter(within_cycle).static_order())
        self.producers = [id for id, node in self.nodes.items() if node["type"] in PRODUCERS]
        self.groups = self.find_groups()
        self.now = start
        self.table = {id: {} for id in self.nodes}
        self.state = {id: {} for id in self.nodes}
        self.ticks = {id: [] for id in self.producers}
        self.waiting, self.stale, self.due = set(), set(), {}
        self.cycles, self.errors, self.absent_outputs = [], Counter(), Counter()
        for id, node in self.nodes.items():
            self.begin(id, node)
        self.cycle(set(self.nodes) - self.downstream(self.producers))

    def begin(self, id, node):
        if node["type"] == "alert":
            self.table[id] = {"level": "ok"}
        if node["type"] == "feed":
            self.table[id] = {"stale": False}
            if "initial" in node:
                self.receive(id, node["initial"])
                self.show_producer(id)
        if node["type"] in PRODUCERS:
            self.wind(id)

    def downstream(self, ids):
        found = set(ids)
        while more := {id for id, reads in self.reads.items() if reads & found} - found:
            found |= more
        return found

    def find_groups(self):
        groups = []
        for id in self.producers:
            joined = [group for group in groups if self.downstream(group) & self.downstream([id])]
            groups = [group for group in groups if group not in joined] + [{id}.union(*joined)]
        return groups

    # Time and the synchroniser

    def tick(self, time, values):
        self.advance(time - 1)
        self.now = max(self.now, time)
        for id, value in values.items():
            self.receive(id, value)
        self.synchronise(ticked=set(values), aged=set(), woken=set())

    def advance(self, time):
        while self.due and min(self.due.values()) <= time:
            self.now = min(self.due.values())
            due = {id for id, when in self.due.items() if when == self.now}
            woken = due - set(self.producers)
            aged = {id for id in due if self.nodes[id]["type"] == "feed"}
            for id in due:
                del self.due[id]
            for id in due - woken - aged:
                self.receive(id, len(self.ticks[id]) + 1)
            self.stale |= aged
            self.synchronise(due - woken - aged, aged, woken)
        self.now = max(self.now, time)

    def receive(self, id, value):
        self.ticks[id].append((self.now, value))
        self.waiting.add(id)
        self.stale.discard(id)
        self.wind(id)

    def wind(self, id):
        node = self.nodes[id]
        if period := node.get("max_age") or node.get("every"):
            self.due[id] = self.now + micros(period)
        if node["type"] == "cron":
            step = int(re.fullmatch(r"\*/(\d+) \* \* \* \*", node["schedule"])[1])
            self.due[id] = (self.now // MINUTE + 1) * MINUTE
            while moment(self.due[id]).minute % step:
                self.due[id] += MINUTE

    def synchronise(self, ticked, aged, woken):
        joining = set()
        for group in self.groups:
            active = {id for id in group if not self.nodes[id].get("passive")}
            complete = self.trigger == "any" or active - self.stale <= self.waiting
            if group & aged or (active & ticked and complete):
                joining |= group & (self.waiting | aged)
        for id in joining:
            self.show_producer(id)
        self.waiting -= joining
        if joining | woken:
            self.cycle(self.downstream(joining | woken))

    def show_producer(self, id):
        node, ticks, ports = self.nodes[id], self.ticks[id], self.table[id]
        ports["ticked"] = id in self.waiting
        if id in self.waiting:
            time, value = ticks[-1]
            window = [value for _, value in ticks[-node.get("window", 1) :]]
            ports |= {"value": value, "time": Time(time), "window": window}
            if node["type"] == "feed":
                ports |= {"last": value, "stale": False}
        if id in self.stale:
            ports |= {"value": None, "stale": True}

    # Cycles

    def cycle(self, running):
        self.emitted = {}
        for id in self.order:
            kind = self.nodes[id]["type"]
            if id not in running or kind not in PRODUCERS:
                self.table[id] |= PULSES_AT_REST.get(kind, {})
            if kind in STATELESS or (id in running and kind not in PRODUCERS):
                self.work_out(id, counted=id in running)
            elif kind == "delay" and not self.state[id]:
                self.table[id] = {"value": self.input(self.nodes[id].get("initial"))}
        for id in running:
            node = self.nodes[id]
            if node["type"] == "delay" and (x := self.input(node["x"])) is not None:
                self.state[id]["earlier"] = x
        table = {
            id: {port: value for port, value in ports.items() if value is not None}
            for id, ports in self.table.items()
        }
        self.cycles.append((self.now, table, self.emitted))

    def work_out(self, id, counted):
        node = self.nodes[id]
        try:
            if node["type"] in ARITHMETIC:
                a, b = self.input(node["a"]), self.input(node["b"])
                ports = {"value": broadcast(ARITHMETIC[node["type"]], a, b)}
            else:
                ports = getattr(self, node["type"])(id, node, self.state[id])
        except NodeError:
            ports = {}
            self.errors[id] += counted
        self.table[id] = ports

    def port(self, name):
        id, _, port = name.partition(".")
        return self.table[id].get(port or "value")

    def input(self, written):
        if isinstance(written, dict):
            return {name: self.input(each) for name, each in written.items()}
        if isinstance(written, list):
            items = [self.input(each) for each in written]
            return None if None in items else items
        if isinstance(written, str) and written.startswith("$"):
            return written[1:] if written.startswith("$$") else self.port(written[1:])
        return written

    # Nodes: each gives its ports

    def constant(self, id, node, state):
        return {"value": self.input(node["value"])}

    def expr(self, id, node, state):
        return {"value": evaluate(node["expr"], self.port)}

    def text(self, id, node, state):
        pieces = []
        for words, field, spec, _ in string.Formatter().parse(node["text"]):
            pieces.append(words)
            if field and (value := self.port(field)) is None:
                pieces.append("n/a")
            elif field:
                pieces.append(format(str(value).lower() if isinstance(value, bool) else as_json(value), spec))
        return {"value": "".join(pieces)}

    def default(self, id, node, state):
        x = self.input(node["x"])
        return {"value": self.input(node["else"]) if x is None else x}

    def gate(self, id, node, state):
        return {"value": self.input(node["x"]) if self.input(node["when"]) else None}

    def switch(self, id, node, state):
        x, case = self.input(node["x"]), self.input(node["case"])
        if x is None or case is None:
            return {}
        if not 0 <= case < node["cases"]:
            raise NodeError
        return {f"out{case}": x}

    def select(self, id, node, state):
        return {"value": next((x for x in map(self.input, node["from"]) if x is not None), None)}

    def hold(self, id, node, state):
        x = self.input(node["x"])
        return self.table[id] if x is None else {"value": x}

    def delay(self, id, node, state):
        state["ran"] = True
        return {"value": state.get("earlier", self.input(node.get("initial")))}

    def changed(self, id, node, state):
        if (x := self.input(node["x"])) is None:
            return {"value": False}
        differs = x != state["last"] if state else node.get("first", True)
        state["last"] = x
        return {"value": differs}

    def cross(self, id, node, state):
        a, b = self.input(node["a"]), self.input(node["b"])
        if a is None or b is None or a == b:
            return {"up": False, "down": False}
        was_above, state["above"] = state.get("above"), a > b
        return {"up": a > b and was_above is False, "down": a < b and was_above is True}

    def ema(self, id, node, state):
        if (x := self.input(node["x"])) is None:
            return {}
        weight = Fraction(2, node["n"] + 1)
        exact = weight * Fraction(x) + (1 - weight) * Fraction(state.get("mean", x))
        state["mean"], state["count"] = float(exact), state.get("count", 0) + 1
        state["scale"] = max(state.get("scale", 0), abs(x))
        if state["count"] < node["n"] and not node.get("partial"):
            return {}
        return {"value": self.rounded(len(self.cycles), id, "value", state["mean"], state["scale"])}

    def rolling(self, id, node, state):
        if (x := self.input(node["x"])) is None:
            return {}
        seen = state.setdefault("seen", [])
        seen.append((self.now, float(x)))
        if "n" in node:
            values = [value for _, value in seen[-node["n"] :]]
            full = len(values) == node["n"]
        else:
            values = [value for time, value in seen if time > self.now - micros(node["over"])]
            full = self.now - seen[0][0] >= micros(node["over"])
        if not full and not node.get("partial"):
            return {}
        exact = {
            "mean": statistics.mean(values),
            "sum": math.fsum(values),
            "median": statistics.median(values),
            "pstdev": statistics.pstdev(values),
            **({"stdev": statistics.stdev(values)} if len(values) > 1 else {}),
        }
        scale = max(map(abs, values))
        ports = {
            port: self.rounded(len(self.cycles), id, port, value, scale) for port, value in exact.items()
        }
        return ports | {"value": values, "count": len(values), "min": min(values), "max": max(values)}

    def alert(self, id, node, state):
        levels = [level for level in ("crit", "warn") if level in node]
        deadlines = [self.latch(node, level, state.setdefault(level, {"set": False})) for level in levels]
        level = next((level for level in levels if state[level]["set"]), "ok")
        repeats = level != "ok" and "repeat" in node
        tells = level != self.table[id]["level"] or (
            repeats and self.now >= state["told"] + micros(node["repeat"])
        )
        if tells:
            state["told"] = self.now
        if repeats:
            deadlines.append(state["told"] + micros(node["repeat"]))
        self.due.pop(id, None)
        if deadlines := [each for each in deadlines if each is not None]:
            self.due[id] = min(deadlines)
        return {"level": level, "value": level if tells else None}

    def latch(self, node, level, latch):
        """Move a latch on, and give the time at which it will flip if nothing changes."""
        condition, clear = self.input(node[level]), self.input(node.get(f"{level}_clear", True))
        if not (condition is False and clear is True if latch["set"] else condition is True):
            latch.pop("since", None)
            return None
        wait = micros(node.get("clear_for" if latch["set"] else "for", "0s"))
        deadline = latch.setdefault("since", self.now) + wait
        if self.now < deadline:
            return deadline
        latch["set"] = not latch["set"]
        del latch["since"]
        return None

    def output(self, id, node, state):
        if self.input(node.get("when", True)):
            if (x := self.input(node["x"])) is not None:
                self.emitted[id] = as_json(x)
            elif "when" in node:
                self.absent_outputs[id] += 1
        return {}
