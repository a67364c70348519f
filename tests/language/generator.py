"""Random valid programs, and messages for them, from a seed.

    definition = program(seed)
    for message in messages(definition, seed):
        instance.tick(message.time, ticks(definition, message))  # or publish message.body

Programs have `clock: data`, and ids that match `ID`. Values and stamps come from small sets, so that ties,
zeros and timers due at a tick's instant are common.
"""

import random
import re
from collections import defaultdict
from typing import NamedTuple

from baton.graph.times import SECOND, format_time, parse_time

START = parse_time("2024-03-01T00:00:00Z")
ID = re.compile(r"\bn\d+\b")

DURATIONS = ("2s", "3s", "5s", "7500ms", "10s", "30s")
LITERALS = {
    "number": (0.0, 1.0, 2.0, -1.5, 0.1, 3.0, 2.675),
    "int": (0, 1, 2, 3, -1),
    "bool": (True, False),
    "text": ("ok", "warn", "it's {odd}"),
    "numbers": ([1.0], [0.0, 2.5], [3.0, -1.0, 0.5]),
}
RARE = {"number": (1e9, -1e15, 1e-9), "int": (2**62, -(2**63), 2**53 + 1)}
STATISTICS = ("mean", "sum", "min", "max", "median", "stdev", "pstdev")

# A type in braces stands for an expression of that type.
FORMS = {
    "number": (
        *(f"({{number}} {symbol} {{number}})" for symbol in ("+", "-", "*", "/", "//", "%")),
        *(f"{function}({{number}})" for function in ("abs", "sqrt", "log", "exp", "-")),
        *(f"{function}({{numbers}})" for function in ("sum", "mean")),
        *("({int} / {int})", "({number} * {int})", "({number} ** 2)", "round({number}, 2)"),
        *("min({number}, {number})", "max({number}, {number})", "({time} - {time})"),
    ),
    "int": (
        *(f"({{int}} {symbol} {{int}})" for symbol in ("+", "-", "*", "//", "%")),
        *("round({number})", "len({numbers})", "abs({int})", "max({int}, {int})"),
    ),
    "bool": (
        *(f"({{number}} {symbol} {{number}})" for symbol in ("<", "<=", ">", ">=", "==", "!=")),
        *("({int} > {int})", "({text} == {text})", "(not {bool})", "any({numbers} > {number})"),
    ),
    "numbers": (
        "({numbers} + {numbers})",
        "({number} / {numbers})",
        "[{number}, {number}]",
        "abs({numbers})",
    ),
}
# These stay outermost: whether an error in one counts beside an absent operand is not promised.
OUTER_FORMS = {
    "number": ("({number} if {bool} else {number})", "min({numbers})", "max({numbers})"),
    "int": ("({int} if {bool} else {int})",),
    "bool": ("({bool} and {bool})", "({bool} or {bool})", "({bool} or {bool} and {bool})"),
    "numbers": ("({numbers} if {bool} else [])",),
}


class Message(NamedTuple):
    time: int  # the stamp in `body`; now and then it is late
    subject: str
    body: dict


def program(seed, name="random"):
    return _Builder(random.Random(seed)).program(name)


def messages(definition, seed, count=60):
    chance = random.Random(f"messages {seed}")
    feeds = _feeds(definition).values()
    now, made = START, []
    for _ in range(count):
        now += chance.choice((0, 0, 1, 1, 1, 2, 2, 3, 5, 20)) * SECOND
        time = now - (chance.randint(1, 5) * SECOND if made and chance.random() < 0.1 else 0)
        subject = chance.choice([feed["subject"] for feed in feeds])
        body = {
            feed["field"]: _value(chance, feed["of"])
            for feed in feeds
            if feed["subject"] == subject and chance.random() < 0.9
        }
        made.append(Message(time, subject, body | {"time": format_time(time)}))
    return made


def ticks(definition, message):
    """The feeds that a message ticks, as (id, value)."""
    return [
        (id, message.body[feed["field"]])
        for id, feed in _feeds(definition).items()
        if feed["subject"] == message.subject and feed["field"] in message.body
    ]


def _feeds(definition):
    return {id: node for id, node in definition["nodes"].items() if node["type"] == "feed"}


def _value(chance, of):
    return chance.choice(RARE[of] if of in RARE and chance.random() < 0.04 else LITERALS[of])


class _Builder:
    def __init__(self, chance):
        self.chance = chance
        self.nodes = {}
        self.ports = defaultdict(list)  # type -> `id` or `id.port`
        self.open_delays = []

    def program(self, name):
        chance = self.chance
        self.feed("number")
        for _ in range(chance.randint(0, 3)):
            chance.choice((self.feed, self.feed, self.feed, self.timer))(self.scalar())
        makers = (
            *(self.expr, self.expr, self.expr, self.arithmetic, self.constant, self.text, self.rolling),
            *(self.ema, self.delay, self.delay, self.hold, self.default, self.gate, self.cross, self.changed),
            *(self.switch, self.select, self.alert, self.alert),
        )
        for _ in range(chance.randint(3, 16)):
            chance.choice(makers)(chance.choice((*LITERALS, "number", "bool", "time")))
        for id, of in self.open_delays:  # wired last, so that they may close loops
            self.nodes[id]["x"] = self.input(of)
        for _ in range(chance.randint(2, 5)):
            self.add("output", x=self.anything(), **self.maybe(0.4, when=self.input("bool")))
        return {"name": name, "trigger": chance.choice(("all", "any")), "clock": "data", "nodes": self.nodes}

    def add(self, kind, ports=None, /, **keys):
        id = f"n{len(self.nodes)}"
        self.nodes[id] = {"type": kind, **keys}
        for port, of in (ports or {}).items():
            self.ports[of].append(id if port == "value" else f"{id}.{port}")
        return id

    def maybe(self, likelihood, **keys):
        return {key: value for key, value in keys.items() if self.chance.random() < likelihood}

    def scalar(self):
        return self.chance.choice(("number", "number", "int", "bool", "text"))

    def duration(self):
        return self.chance.choice(DURATIONS)

    def port(self, of):
        """Mostly a recent port, which makes graphs deep; None if a literal should stand instead."""
        ports = self.ports[of]
        if of in LITERALS and (not ports or self.chance.random() < 0.12):
            return None
        return self.chance.choice(ports[-3:] if self.chance.random() < 0.5 else ports)

    def input(self, of):
        if of == "numbers" and self.chance.random() < 0.2:
            return [self.input("number"), self.input("number")]
        return f"${port}" if (port := self.port(of)) else self.chance.choice(LITERALS[of])

    def anything(self):
        if self.chance.random() < 0.3:
            return {key: self.anything() for key in ("a", 'b "c"')}
        return self.input(self.chance.choice([of for of, ports in self.ports.items() if ports]))

    def expression(self, of, depth, outermost=True):
        if of not in FORMS or depth == 0:
            return self.port(of) or repr(self.chance.choice(LITERALS[of])).lower()
        outer = outermost and self.chance.random() < 0.4
        return re.sub(
            r"\{(\w+)\}",
            lambda hole: self.expression(hole[1], self.chance.randrange(depth), outer),
            self.chance.choice((OUTER_FORMS if outer else FORMS)[of]),
        )

    def producer(self, kind, of, ports, /, **keys):
        ports |= {"value": of, "time": "time", "ticked": "bool"}
        ports |= {"window": "numbers"} if of == "number" else {}
        optional = self.maybe(0.4, window=self.chance.randint(1, 4)) | self.maybe(0.15, passive=True)
        self.add(kind, ports, **keys, **optional)

    # Each of the rest adds one node, of the type asked for if it has a choice.

    def feed(self, of):
        optional = self.maybe(0.3, initial=self.chance.choice(LITERALS[of]), max_age=self.duration())
        keys = {"subject": self.chance.choice("abc"), "field": f"f{len(self.nodes)}", "of": of}
        self.producer("feed", of, {"stale": "bool", "last": of}, **keys, **optional)

    def timer(self, of):
        if self.chance.random() < 0.7:
            self.producer("timer", "int", {}, every=self.duration())
        else:
            self.producer("cron", "int", {}, schedule=f"*/{self.chance.randint(1, 2)} * * * *")

    def expr(self, of):
        of = of if of in FORMS else "bool"
        self.add("expr", {"value": of}, expr=self.expression(of, 3))

    def arithmetic(self, of):
        of = of if of in ("int", "numbers") else "number"
        kind = self.chance.choice(("add", "sub", "mul", "div"))
        result = "number" if (kind, of) == ("div", "int") else of
        self.add(kind, {"value": result}, a=self.input(of), b=self.input(self.chance.choice((of, "int"))))

    def constant(self, of):
        self.add("constant", {"value": of}, value=self.chance.choice(LITERALS.get(of) or [self.input(of)]))

    def text(self, of):
        specs = {"number": ":.2f", "int": ":+d", "bool": "", "text": ":>6s", "time": ""}
        fields = [f"{{{port}{spec}}}" for of, spec in specs.items() if (port := self.port(of))]
        self.add("text", {"value": "text"}, text=" {{&}} ".join(fields[self.chance.randrange(len(fields)) :]))

    def rolling(self, of):
        size = {"n": self.chance.randint(1, 6)} if self.chance.random() < 0.6 else {"over": self.duration()}
        ports = dict.fromkeys(self.chance.sample(STATISTICS, 3), "number") | {
            "value": "numbers",
            "count": "int",
        }
        self.add("rolling", ports, x=self.input("number"), **size, **self.maybe(0.4, partial=True))

    def ema(self, of):
        n = self.chance.randint(1, 5)
        self.add("ema", {"value": "number"}, x=self.input("number"), n=n, **self.maybe(0.4, partial=True))

    def delay(self, of):
        id = self.add("delay", {"value": of}, **self.maybe(0.7, initial=self.input(of)))
        self.open_delays.append((id, of))

    def hold(self, of):
        self.add("hold", {"value": of}, x=self.input(of))

    def default(self, of):
        self.add("default", {"value": of}, x=self.input(of), **{"else": self.input(of)})

    def gate(self, of):
        self.add("gate", {"value": of}, x=self.input(of), when=self.input("bool"))

    def cross(self, of):
        self.add("cross", {"up": "bool", "down": "bool"}, a=self.input("number"), b=self.input("number"))

    def changed(self, of):
        self.add("changed", {"value": "bool"}, x=self.anything(), **self.maybe(0.3, first=False))

    def switch(self, of):
        self.add("switch", {"out0": of, "out1": of}, x=self.input(of), case=self.input("int"), cases=3)

    def select(self, of):
        self.add(
            "select", {"value": of}, **{"from": [self.input(of) for _ in range(self.chance.randint(1, 3))]}
        )

    def alert(self, of):
        keys = self.maybe(0.5, **{key: self.duration() for key in ("for", "clear_for", "repeat")})
        for level in self.chance.choice((["warn"], ["crit"], ["warn", "crit"])):
            keys |= {level: self.input("bool")} | self.maybe(0.3, **{f"{level}_clear": self.input("bool")})
        self.add("alert", {"value": "text", "level": "text"}, **keys)
