"""Saves a function's `state` as plain data, and brings back exactly what it held.

It goes by the values and not by their annotations, which Python does not enforce: a hand-over must not turn
the key 1 into "1", or fail on a float in a field that is marked `int`.
"""

import dataclasses
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from itertools import chain
from types import NoneType, UnionType
from typing import Any, Final, Literal, get_args, get_origin, get_type_hints
from zoneinfo import ZoneInfo

from baton.graph.halts import KindError
from baton.graph.natives import native
from baton.graph.types import INT_MAX, INT_MIN, Value

_AS_THEY_ARE: Final = frozenset((NoneType, bool, float, str))
_MAPS: Final[dict[str, type]] = {each.__name__: each for each in (dict, Counter, OrderedDict)}
_HOLDS: Final = (
    "it can hold numbers, texts, times, lists, tuples, dicts, deques and the classes that it names"
)


def _written_time(time: datetime) -> Value:
    return [time.isoformat(), getattr(time.tzinfo, "key", None), time.fold]


def _read_time(saved: Value) -> datetime:
    time = datetime.fromisoformat(saved[0]).replace(fold=saved[2])
    return time.replace(tzinfo=ZoneInfo(saved[1])) if saved[1] else time


_WRITERS: Final[dict[type, Callable[[Any], Value]]] = {
    int: hex,  # beyond 64 bits
    bytes: bytes.hex,
    Decimal: str,
    date: date.isoformat,
    datetime: _written_time,
    timedelta: lambda span: [span.days, span.seconds, span.microseconds],
}
_READERS: Final[dict[str, Callable[[Value], Any]]] = {
    "int": lambda saved: int(saved, 16),
    "bytes": bytes.fromhex,
    "Decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": _read_time,
    "timedelta": lambda saved: timedelta(*saved),
}
_KNOWN: Final = {*_AS_THEY_ARE, *_WRITERS, *_MAPS.values(), list, tuple, deque, object, Any, UnionType}


class States:
    """For one node type. Raises TypeError if `of` cannot be its state."""

    def __init__(self, node: str, of: Any) -> None:
        self._node, self._of = node, of
        self._classes: dict[str, Any] = {}  # a saved state can name no others
        advice = "'state' is a dataclass that is not frozen, with a default for each field"
        if not (isinstance(of, type) and dataclasses.is_dataclass(of)) or _is_frozen(of):
            raise TypeError(advice)
        self._admit(of)
        try:
            self.save(of())
        except KindError as error:
            raise TypeError(str(error)) from None
        except TypeError as error:
            raise TypeError(f"{advice} ({error})") from None

    def save(self, state: Any) -> Value:
        saver, saved = _Saver(self._classes, state), {}
        for name, value in _attributes(state).items():
            try:
                saved[name] = saver.write(value)
            except TypeError as error:
                raise KindError(f"'{self._node}' keeps a {error} in state.{name}; {_HOLDS}") from None
        return saved

    def load(self, saved: Value) -> Any:
        state = self._of()
        return state if saved is None else _Loader(self._classes).filled(state, saved)

    def _admit(self, hint: Any) -> None:
        base = get_origin(hint) or hint
        inner: Iterable[Any] = () if base is Literal else get_args(hint)
        if isinstance(base, type) and base not in _KNOWN and base.__module__ != "collections.abc":
            is_record = (
                dataclasses.is_dataclass(base) or hasattr(base, "_fields") or hasattr(base, "__total__")
            )
            if not (is_record or issubclass(base, Enum)):  # the order of a set differs between processes
                raise TypeError(f"'state' cannot hold a {base.__name__}; {_HOLDS}")
            if base.__name__ not in self._classes:
                self._classes[base.__name__] = base
                inner = [*inner, *(get_type_hints(base).values() if is_record else ())]
        for each in inner:
            self._admit(each)


def _is_frozen(of: Any) -> bool:
    return bool(of.__dataclass_params__.frozen)


def _attributes(record: Any) -> dict[str, Any]:
    declared = (each.name for each in dataclasses.fields(record))
    return {name: getattr(record, name) for name in declared} | getattr(record, "__dict__", {})


class _Saver:
    """Anything but a plain value or a list is a map of one key, which names its kind."""

    def __init__(self, classes: dict[str, Any], state: Any) -> None:
        self._classes = classes
        self._numbers = {id(state): 0}  # of what can change, so that what two places share stays shared

    def write(self, value: Any) -> Value:
        """Raises TypeError with the name of a class that it cannot."""
        of = type(value)
        if of in _AS_THEY_ARE or (of is int and INT_MIN <= value <= INT_MAX):
            return value
        if of in _WRITERS:
            return {of.__name__: _WRITERS[of](value)}
        if of is tuple:
            return {"tuple": self._items(value)}
        is_named = self._classes.get(of.__name__) is of
        if is_named and isinstance(value, Enum):
            return {"member": [of.__name__, self.write(value.value)]}
        if is_named and isinstance(value, tuple):
            return {"row": [of.__name__, self._fields(value._asdict())]}  # type: ignore[attr-defined]
        if is_named or of in (list, deque, *_MAPS.values()):
            return self._changeable(value)
        is_scalar = getattr(value, "ndim", None) == 0 or isinstance(value, datetime | timedelta)
        if is_scalar and type(plain := native(value)) is not of:  # of numpy or pandas
            return self.write(plain)
        raise TypeError(of.__name__)

    def _changeable(self, value: Any) -> Value:
        if id(value) in self._numbers:
            return {"same": self._numbers[id(value)]}
        self._numbers[id(value)] = len(self._numbers)
        of = type(value)
        if of is list:
            return self._items(value)
        if of is deque:
            return {"deque": [value.maxlen, self._items(value)]}
        if of in _MAPS.values():
            return {of.__name__: self._items(list(chain.from_iterable(value.items())))}
        return {"record": [of.__name__, self._fields(_attributes(value))]}

    def _items(self, items: Any) -> list[Value]:
        return list(items if _AS_THEY_ARE.issuperset(map(type, items)) else map(self.write, items))

    def _fields(self, fields: dict[str, Any]) -> dict[str, Value]:
        return {name: self.write(value) for name, value in fields.items()}


class _Loader:
    def __init__(self, classes: dict[str, Any]) -> None:
        self._classes = classes
        self._changeable: list[Any] = []

    def filled(self, record: Any, saved: dict[str, Value]) -> Any:
        """A field that a later version has added keeps its default, and one that it lacks does no harm."""
        self._changeable.append(record)
        for name, item in saved.items():
            value = self._read(item)
            if hasattr(record, "__dict__") or hasattr(type(record), name):
                object.__setattr__(record, name, value)
        return record

    def _read(self, saved: Value) -> Any:
        if type(saved) is list:
            return self._extended([], saved)
        if type(saved) is not dict:
            return saved
        ((kind, content),) = saved.items()
        if kind in _READERS:
            return _READERS[kind](content)
        if kind in _MAPS:
            self._changeable.append(found := _MAPS[kind]())
            items = map(self._read, content)
            for key in items:
                found[key] = next(items)
            return found
        if kind == "same":
            return self._changeable[content]
        if kind == "tuple":
            return tuple(map(self._read, content))
        if kind == "deque":
            return self._extended(deque(maxlen=content[0]), content[1])
        return self._instance(kind, *content)

    def _extended(self, found: Any, items: list[Value]) -> Any:
        self._changeable.append(found)
        found.extend(items if _AS_THEY_ARE.issuperset(map(type, items)) else map(self._read, items))
        return found

    def _instance(self, kind: str, name: str, content: Value) -> Any:
        if (of := self._classes.get(name)) is None:
            raise KindError(f"a saved state holds a {name}, which the node's 'state' no longer names")
        if kind == "member":
            return of(self._read(content))
        if kind == "row":
            return of(**{field: self._read(item) for field, item in content.items()})
        record = object.__new__(of)
        for each in dataclasses.fields(of):
            if each.name not in content:
                factory = each.default_factory
                default = each.default if factory is dataclasses.MISSING else factory()
                if default is dataclasses.MISSING:
                    raise KindError(f"a saved {name} has no '{each.name}'; give that field a default")
                object.__setattr__(record, each.name, default)
        return self.filled(record, content)
