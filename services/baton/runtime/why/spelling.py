"""Writes a term in the syntax of expressions."""

from collections.abc import Callable
from typing import Final

from baton.graph import terms as t
from baton.graph.terms import Term
from baton.graph.words import cut

_MOST_ITEMS: Final = 80  # the text is cut before so many
# From the loosest to the tightest, as in Python.
_LEVELS: Final = (
    "if",
    "or",
    "and",
    "not",
    "<,<=,>,>=,==,!=,in,not in",
    "|",
    "^",
    "&",
    "<<,>>",
    "+,-",
    "*,/,//,%",
)
_BINDS: Final = {operator: rank for rank, level in enumerate(_LEVELS) for operator in level.split(",")}
_SIGN: Final = len(_LEVELS)
_POWER: Final = _SIGN + 1
_ATOM: Final = _POWER + 1


def spelt(term: Term, leaf: Callable[[Term], str]) -> str:
    """`leaf` spells wires and literals."""
    return cut(_Speller(leaf).within(term, 0))


class _Speller:
    def __init__(self, leaf: Callable[[Term], str]) -> None:
        self._leaf = leaf

    def within(self, term: Term, around: int) -> str:
        text, binds = self._spelt(term)
        return f"({text})" if binds < around else text

    def _row(self, items: tuple[Term, ...]) -> str:
        return ", ".join(self.within(item, 0) for item in items[:_MOST_ITEMS])

    def _spelt(self, term: Term) -> tuple[str, int]:
        match term:
            case t.As((item,)) | t.Field((item,), or_itself=True):
                return self._spelt(item)
            case t.Field((item,), name):
                return f"{self.within(item, _ATOM)}.{name}", _ATOM
            case t.SpreadOf(items):
                return f"[{self._row(items)}]", _ATOM
            case t.StructOf(names, items):
                pairs = (f"{name}: {self.within(item, 0)}" for name, item in zip(names, items, strict=True))
                return f"{{{', '.join(pairs)}}}", _ATOM
            case t.Choice((condition, then, otherwise)):
                return (
                    f"{self.within(then, 1)} if {self.within(condition, 1)} else {self.within(otherwise, 0)}",
                    0,
                )
            case t.Logic(operator, items):
                binds = _BINDS[operator]
                return f" {operator} ".join(
                    self.within(item, binds + 1) for item in items[:_MOST_ITEMS]
                ), binds
            case t.Apply(operator, items):
                return self._applied(operator, items)
        return self._leaf(term), _ATOM

    def _applied(self, operator: str, items: tuple[Term, ...]) -> tuple[str, int]:
        first = items[0] if items else t.ABSENT
        if operator in ("[]", "[:]"):
            ends = ("" if isinstance(each, t.Fixed) else self.within(each, 0) for each in items[1:])
            return f"{self.within(first, _ATOM)}[{':'.join(ends).removesuffix(':')}]", _ATOM
        if operator == "not":
            return f"not {self.within(first, _BINDS['not'])}", _BINDS["not"]
        if operator[0].isalpha() and operator not in _BINDS:
            return f"{operator.removesuffix('()')}({self._row(items)})", _ATOM
        if len(items) == 1:
            return f"{operator}{self.within(first, _SIGN)}", _SIGN
        binds = _BINDS.get(operator, _POWER)
        groups_left = _BINDS["in"] < binds < _POWER
        left, right = self.within(first, binds + (not groups_left)), self.within(items[1], binds + 1)
        return f"{left} {operator} {right}", binds
