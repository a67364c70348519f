"""What is timed. The cases come from the declarations, so a new kind or function needs no line here."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Final, Literal, NamedTuple

from baton.compiler import compile_program
from baton.compiler.examples import FEEDS, example_program, examples
from baton.graph import types
from baton.graph.faults import ProgramError
from baton.graph.operators import Overload
from baton.graph.types import ANY, BOOL, INT, NUMBER, TEXT, Spread, Type, Value
from baton.nodes import LIBRARY

Need = Literal["1", "log n", "n", "n log n"]


class Case(NamedTuple):
    name: str
    size_of: str
    sizes: tuple[int, int]
    need: Need  # how the cost of the job grows with the size
    program: Callable[[int], Value]
    way: Literal["plain", "filled", "keyed", "restored"] = (
        "plain"  # all but the first take `size` ticks first
    )


_LONG: Final = (100, 10_000)
_WIDE: Final = (20, 2_000)
_COUNTS: Final = ("n", "window")
_DURATIONS: Final = ("over", "every", "by", "for")
_RANKED: Final = {"median", "percentile"}
_SORTING: Final = {"sort()", "top()", "bottom()", "median()", "percentile()"}
_CONSTANT: Final = {"len()", "[]"}
# Forms that a kind's one example does not show.
_FURTHER: Final = {
    "rolling n": "nodes: {it: {type: rolling, x: $x, n: 5}}",
    "correlation n": "nodes: {it: {type: correlation, x: $x, y: $y, n: 5}}",
    "tumbling n": "nodes: {it: {type: tumbling, x: $x, n: 5}}",
}


def cases() -> Iterator[Case]:
    for name, example in (examples() | _FURTHER).items():
        yield from _node_cases(name, example_program(name.split()[0], example))
    for name in ("merge", "select"):
        yield Case(name, "inputs", (5, 200), "n", partial(_with_inputs, name))
    yield Case("switch", "cases", (5, 500), "n", _with_cases)
    yield Case("map", "its keys", (10, 1_000), "n", _with_mapped_keys, "filled")
    yield Case("loop", "rounds", (10, 1_000), "n", _with_rounds)
    for name, overloads in LIBRARY.operators.items():
        yield from _function_cases(name, overloads)


def baseline() -> Case:
    nodes = {"x": {"type": "feed", "subject": "x"}, "shown": {"type": "output", "x": {"value": "$x"}}}
    return Case("a feed and an output", "", _LONG, "1", lambda _: {"name": "baseline", "nodes": nodes})


def _changed(program: Value, **nodes: Value) -> Value:
    return program | {"nodes": program["nodes"] | nodes}


def _node_cases(name: str, program: Value) -> Iterator[Case]:
    it = program["nodes"]["it"]
    sized = [key for key in (*_COUNTS, *_DURATIONS) if isinstance(it.get(key), int | str)]
    sized = [key for key in sized if not str(it[key]).startswith("$")]
    lists = _spread_ports(program)
    singles = _showing(program, lambda port: port not in lists)
    need: Need = "log n" if _RANKED & _shown(program).keys() else "1"
    if sized:
        yield Case(name, sized[0], _LONG, need, partial(_with_size, singles, sized), "filled")
        yield Case(
            name, f"{sized[0]}, restore", _LONG, "n log n", partial(_with_size, singles, sized), "restored"
        )
        if lists:
            listing = _showing(program, lambda port: port in lists)
            yield Case(name, f"{sized[0]}, listed", _WIDE, "n", partial(_with_size, listing, sized), "filled")
    else:
        yield Case(name, "ticks so far", _LONG, "1", lambda _: program, "filled")
    if _compiles(spread := _with_spread(program, 2)) and spread != program:
        yield Case(name, "spread", (10, 1_000), "n", partial(_with_spread, program))
    if _compiles(keyed := program | {"each": "key"}) and compile_program(keyed).feeds:
        yield Case(name, "keys", (10, 1_000), "log n", lambda _: keyed, "keyed")


def _compiles(program: Value) -> bool:
    try:
        compile_program(program)
    except ProgramError:
        return False
    return True


def _shown(program: Value) -> dict[str, str]:
    return dict(program["nodes"].get("shown", {}).get("x", {}))


def _spread_ports(program: Value) -> set[str]:
    instance_ports = compile_program(program).shape.plan.nodes.get("it")
    ports = instance_ports.ports if instance_ports else {}
    return {port for port in _shown(program) if isinstance(ports.get(port), Spread)}


def _showing(program: Value, wanted: Callable[[str], bool]) -> Value:
    ports = {port: wire for port, wire in _shown(program).items() if wanted(port)}
    return _changed(program, shown={"type": "output", "x": ports}) if ports else program


def _with_size(program: Value, keys: list[str], size: int) -> Value:
    """There is a tick each second, so a duration holds as many values as a count."""
    sizes = {key: size if key in _COUNTS else f"{size}s" for key in keys}
    return _changed(program, it=program["nodes"]["it"] | sizes)


def _spread_of(id: str, item: str, size: int) -> dict[str, Value]:
    """Nodes that give one of two shuffled spreads in turn, at a cost that does not depend on their length."""
    both = {
        f"{id}_{factor}": {"type": "expr", "expr": item.format(f"(range({size}) * {factor} % 10007)")}
        for factor in (7919, 4447)
    }
    choice = {"type": "expr", "expr": f"{id}_7919 if turn else {id}_4447"}
    return both | {id: choice, "turn": {"type": "feed", "subject": "turn", "of": "bool"}}


_ITEMS: Final[dict[Type, str]] = {
    NUMBER: "{} / 1000 + 0.5",
    INT: "{} % 9 + 1",
    BOOL: "{} % 3 > 0",
    TEXT: "'a' if {} % 3 > 0 else 'b'",
}


def _with_spread(program: Value, size: int) -> Value:
    """The first of its feeds becomes a spread."""
    id = next((id for id in FEEDS if program["nodes"].get(id, {}).get("type") == "feed"), None)
    return _changed(program, **_spread_of(id, _ITEMS[types.SCALARS[FEEDS[id]]], size)) if id else program


def _with_inputs(name: str, size: int) -> Value:
    program = example_program(name, f"nodes: {{it: {{type: {name}, from: [$x]}}}}")
    silent = {f"s{number}": {"type": "gate", "x": "$x", "when": False} for number in range(size)}
    return _changed(program, **silent, it={"type": name, "from": [*(f"${id}" for id in silent), "$x"]})


def _with_cases(size: int) -> Value:
    return example_program("switch", f"nodes: {{it: {{type: switch, x: $x, case: 1, cases: {size}}}}}")


def _with_mapped_keys(size: int) -> Value:
    program = example_program("map", examples()["map"])
    names = {"type": "expr", "expr": f"text(seen.count % {size})"}
    return _changed(program, seen={"type": "total", "x": "$x"}, word=names)


def _with_rounds(size: int) -> Value:
    example = f"""
        patches:
          count:
            inputs: [value]
            nodes: {{next: {{type: add, a: $value, b: 1}}, more: {{type: expr, expr: "next < {size}"}}}}
            outputs: {{value: $next, while: $more}}
        nodes:
          it: {{type: loop, patch: count, value: $x, limit: {size}}}
    """
    return example_program("loop", example)


_ARGUMENTS: Final[dict[Type, str]] = {
    Spread(NUMBER): "s",
    Spread(ANY): "s",
    Spread(BOOL): "flags",
    Spread(INT): "ints",
    NUMBER: "90.5",
    ANY: "0.25",
    INT: "{size} // 2",
}
_SPELT: Final = {"[]": "{}[{}]", "in": "{} in {}", "not in": "{} not in {}"}
_SPECIAL: Final = {
    "range()": ["range(len(s))"],
    "product()": ["product(s / s)", "product(ints // ints)"],
    "percentile()": ["percentile(s, 90.5)", "percentile(s, s)"],
    "zip()": ["zip(s, ints)", "zip(s, flags)", "zip(both)"],
    "any()": ["any(s < 0)"],  # or the first item would decide
    "all()": ["all(s > 0)"],
    "unique()": ["unique(s)", "unique(zip(s, ints))"],
    "+": ["s + s", "s[::2]"],
}


def _function_cases(name: str, overloads: list[Overload]) -> Iterator[Case]:
    def call(overload: Overload) -> str:
        arguments = [_ARGUMENTS[of] for of in overload.parameters]
        return _SPELT[name].format(*arguments) if name in _SPELT else f"{name[:-1]}{', '.join(arguments)})"

    on_spreads = [
        each
        for each in overloads
        if (name.endswith("()") or name in _SPELT)
        and any(map(types.depth, each.parameters))
        and set(each.parameters) <= _ARGUMENTS.keys()
    ]
    need: Need = "n log n" if name in _SORTING else "1" if name in _CONSTANT else "n"
    for expression in _SPECIAL.get(name) or dict.fromkeys(map(call, on_spreads)):
        yield Case(expression.format(size="n"), "spread", _LONG, need, partial(_computing, expression))


def _computing(expression: str, size: int) -> Value:
    nodes = _spread_of("s", _ITEMS[NUMBER], size) | _spread_of("ints", "{}+ 1", size)
    nodes |= _spread_of("flags", _ITEMS[BOOL], size)
    nodes["both"] = {"type": "constant", "value": {"a": "$s", "b": "$flags"}}
    if "both" not in expression:
        del nodes["both"]
    nodes["it"] = {"type": "expr", "expr": expression.format(size=size)}
    nodes["kept"] = {"type": "hold", "x": "$it"}  # reads the result, at no cost of writing it out
    nodes["shown"] = {"type": "output", "x": "$kept", "when": False}
    return {"name": "function", "nodes": nodes}
