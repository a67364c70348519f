"""Lets expressions that differ only in their numbers be read once."""

import re
from dataclasses import replace
from typing import Final

from baton.graph.program import Node

# Plain ones alone, short enough to be valid whatever their digits, and no part of a name or an exponent.
_NUMERAL: Final = re.compile(r"(?<![\w.])(?<![eE][+-])(?:0|[1-9]\d{0,17})(?:\.\d{1,30})?(?![\w.])")
_ONES: Final = str.maketrans("0123456789", "1" * 10)


def blanked(expression: str) -> str:
    """With ones for the digits of its numbers, so that all else keeps its place."""
    if not expression.isascii() or "'" in expression or '"' in expression:
        return expression
    return _NUMERAL.sub(lambda numeral: numeral[0].translate(_ONES), expression)


def filled(node: Node, expression: str) -> Node | None:
    """`node` was read with the expression `blanked`. None if it did not take that for an expression."""
    literals = node.literals.copy()
    for numeral in _NUMERAL.finditer(expression):
        if (index := node.numerals.get(numeral.start())) is None:
            return None
        blank = literals[index]
        value = type(blank)(numeral[0])
        literals[index] = value if blank > 0 else -value
    return replace(node, literals=literals)
