"""Reads an `expr` into terms. Python's parser supplies the syntax; nothing is evaluated."""

import ast
import keyword
import re
import warnings
from contextlib import nullcontext
from functools import lru_cache
from itertools import repeat
from typing import Final

from baton.graph import limits
from baton.graph.faults import Place, ProgramError, fault
from baton.graph.inputs import Scope
from baton.graph.terms import OPEN_END, Apply, Choice, Field, Fixed, Logic, SpreadOf, StructOf, Term
from baton.graph.types import INT, Value
from baton.graph.zones import CALENDAR_FUNCTIONS, read_zone

_OPERATORS: Final[dict[type, str]] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.And: "and",
    ast.Or: "or",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Not: "not",
}
_TOKEN: Final = re.compile(
    # A text that is never closed runs to the end; looking again from each later quote would be quadratic.
    r"""(?P<text>(?P<quote>"{3}|'{3}|["'])(?:\\.?|[^\\])*?(?:(?P=quote)|\Z))"""
    r"|(?P<word>\d[\w.]*|\w+)|&&|\|\||[<>=!]=|\S|\n",
    re.DOTALL,
)
_PLAIN: Final = re.compile(r"(?:[<>=!]=|[\w .,+*/%<>()-])*+")  # holds no slip, text or line break
_KEYWORDS: Final = frozenset(keyword.kwlist)
_KEYWORD_FIELD: Final = re.compile(rf"\. *+(?:{'|'.join(keyword.kwlist)})\b")
_WARNED_OF: Final = re.compile(r"\\|\d\.?[A-Za-z]")  # Python's parser warns of odd escapes, and of 1if
_SHARED_LENGTH: Final = 256
_SLIPS: Final = {
    "$": "an expression names a node without $",
    "&&": "write 'and' for &&",
    "||": "write 'or' for ||",
    "!": "write 'not' for !",
    "=": "write == to compare",
    "?": "write 'a if condition else b' to choose",
    "#": "an expression cannot hold a comment",
}
_TOO_DEEP: Final = (
    f"the expression is too deep, at over {limits.EXPRESSION_DEPTH} operators; "
    "split it over several nodes, or write a long sum as sum([a, b, ...])"
)


def read_expression(raw: Value, place: Place, scope: Scope) -> Term:
    if isinstance(raw, bool | int | float):
        return scope.literal(raw, place)
    if not isinstance(raw, str) or not raw.strip():
        raise fault(place, 'an expression is a text, such as "price > 100"')
    if len(raw) > limits.EXPRESSION_LENGTH:
        raise fault(place, f"the expression is longer than {limits.EXPRESSION_LENGTH:,} characters")
    return _Expression(raw, place, scope).read()


def without_texts(expression: str) -> str:
    return _TOKEN.sub(lambda token: '""' if token["text"] else token[0], expression)


def _parsed(source: str) -> ast.Expression:
    with warnings.catch_warnings(action="ignore") if _WARNED_OF.search(source) else nullcontext():
        return ast.parse(source, mode="eval")


_parsed_once: Final = lru_cache(maxsize=256)(_parsed)  # each use of a patch or template has the same


class _Expression:
    def __init__(self, text: str, place: Place, scope: Scope) -> None:
        self._place, self._scope = place, scope
        self._indent = len(text) - len(text.lstrip())
        self._written = text.strip()
        self._bytes = self._written.encode()  # Python's columns count bytes
        self._is_ascii = self._written.isascii()

    def read(self) -> Term:
        try:
            source = self._as_python()
            tree = _parsed(source) if len(source) > _SHARED_LENGTH else _parsed_once(source)
        except SyntaxError as error:
            offset = error.offset - 1 if error.offset else len(self._written)
            raise fault(self._offset(offset), f"the expression cannot be read: {error.msg}") from None
        except ValueError as error:
            raise fault(self._place, f"the expression cannot be read: {error}") from None
        except (RecursionError, MemoryError):
            raise fault(self._place, _TOO_DEEP) from None
        return self._term(tree.body, 0)

    def _as_python(self) -> str:
        """The text on one line, with ids such as `yield` or `in` capitalised so that they parse as names."""
        text, ids = self._written, self._scope.ids
        if _PLAIN.fullmatch(text) and _KEYWORDS.isdisjoint(ids) and not _KEYWORD_FIELD.search(text):
            return text
        wants_value, before = True, ""

        def respell(token: re.Match[str]) -> str:
            nonlocal wants_value, before
            word, is_field, before = token[0], before == ".", token[0]
            if is_field and keyword.iskeyword(word):
                wants_value = False
                return word.upper()
            if word in _SLIPS:
                raise fault(self._offset(token.start()), _SLIPS[word])
            if word == "\n":
                return " "
            if word == "not":
                return word
            if not keyword.iskeyword(word):
                wants_value = token.lastgroup is None and word not in ")]}"
                return word
            is_id, wants_value = wants_value and word in self._scope.ids, not wants_value
            return word.capitalize() if is_id else word

        return _TOKEN.sub(respell, self._written.replace("\r", " "))

    def _term(self, node: ast.expr, depth: int) -> Term:
        if depth > limits.EXPRESSION_DEPTH:
            raise fault(self._place, _TOO_DEEP)
        scope, place = self._scope, self._place_of(node)
        # The commonest come first, and without `match`, which is several times slower.
        if isinstance(node, ast.Name):
            if node.id not in ("true", "false"):
                return scope.wire(self._spelling(node), None, place)
            if node.id in scope.ids:
                raise fault(place, f"'{node.id}' is both a value and a node here; rename the node")
            return scope.literal(node.id == "true", place)
        if isinstance(node, ast.Attribute):
            field = self._spelling(node).rpartition(".")[2].strip()
            if isinstance(node.value, ast.Name):
                return scope.wire(self._spelling(node.value), field, place)
            return Field((self._term(node.value, depth + 1),), field, scope.at(place))
        if isinstance(node, ast.BinOp) and (operator := _OPERATORS.get(type(node.op))):
            sides = self._term(node.left, depth + 1), self._term(node.right, depth + 1)
            return self._applied(operator, sides, place)
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            return self._number(node, node.value, place)
        if isinstance(node, ast.Constant) and type(node.value) in (bool, str):
            return self._literal(node.value, place)
        return self._compound(node, depth, place)

    def _compound(self, node: ast.expr, depth: int, place: Place) -> Term:
        # A condition counts double, as it indents the generated code, which Python bounds.
        depth += 2 if isinstance(node, ast.IfExp | ast.BoolOp) else 1
        scope = self._scope

        def terms(*nodes: ast.expr) -> tuple[Term, ...]:
            return tuple(map(self._term, nodes, repeat(depth)))

        match node:
            case ast.BoolOp(operator, values):
                return Logic(_OPERATORS[type(operator)], terms(*values), scope.at(place))
            case ast.Compare(left, operators, rights) if all(type(each) in _OPERATORS for each in operators):
                if any(_has_chain(middle) for middle in rights[:-1]):  # the code would double at each level
                    raise fault(place, "a chain of comparisons cannot hold another; join them with 'and'")
                scope.calls.update({(_OPERATORS[type(each)], 2): None for each in operators})
                return _chain(operators, terms(left, *rights), scope.at(place))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)) if type(value) is not bool:
                return self._number(node.operand, -value, place)
            case ast.UnaryOp(operator, operand):
                return self._applied(_OPERATORS[type(operator)], terms(operand), place)
            case ast.IfExp(condition, then, otherwise):
                a, b, c = terms(condition, then, otherwise)
                return Choice((a, b, c), scope.at(place))
            case ast.List(items) | ast.Tuple(items):
                if isinstance(node, ast.Tuple) and self._spelling(node)[0] != "(":
                    raise fault(
                        place, "a comma stands alone here; write 1000.5 for a number, [a, b] for a spread"
                    )
                return SpreadOf(terms(*items), scope.at(place))
            case ast.Dict(keys, values):
                return StructOf(self._field_names(keys, place), terms(*values))
            case ast.Subscript(owner, ast.Constant(str() as field)):
                return Field((self._term(owner, depth),), self._text(field, place), scope.at(place))
            case ast.Subscript(spread, ast.Slice(start, stop, step)):
                whole, bounds = terms(spread), ((start, OPEN_END), (stop, OPEN_END), (step, 1))
                ends = [self._term(end, depth) if end else Fixed(usual, INT) for end, usual in bounds]
                return Apply("[:]", (*whole, *ends), scope.at(place))
            case ast.Subscript(spread, index):
                return Apply("[]", terms(spread, index), scope.at(place))
            case ast.Call(ast.Name(function), arguments, []):
                if function in CALENDAR_FUNCTIONS and len(arguments) == 2:
                    self._check_zone(arguments[1])
                return self._applied(f"{function}()", terms(*arguments), place)
        raise self._refusal(node)

    def _applied(self, operator: str, items: tuple[Term, ...], place: Place) -> Term:
        self._scope.calls[operator, len(items)] = None
        return Apply(operator, items, self._scope.at(place))

    def _number(self, digits: ast.expr, value: Value, place: Place) -> Term:
        self._scope.numerals[self._indent + digits.col_offset] = len(self._scope.literals)
        return self._scope.literal(value, place)

    def _literal(self, value: Value, place: Place) -> Term:
        return self._scope.literal(self._text(value, place) if isinstance(value, str) else value, place)

    @staticmethod
    def _text(text: str, place: Place) -> str:
        if re.search("[\ud800-\udfff]", text):
            raise fault(place, "this text holds half a surrogate pair; write the character itself")
        return text

    def _field_names(self, keys: list[ast.expr | None], place: Place) -> tuple[str, ...]:
        names: dict[str, None] = {}
        for key in keys:
            here = self._place_of(key) if key else place
            if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
                raise fault(here, """a field's name is a text in quotes, as in {"x": a}""")
            if key.value in names:
                raise fault(here, f"the field '{key.value:.60}' is repeated")
            names[self._text(key.value, here)] = None
        return tuple(names)

    def _check_zone(self, node: ast.expr) -> None:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            try:
                read_zone(node.value)
            except ValueError as error:
                raise fault(self._place_of(node), f"the zone cannot be '{node.value:.60}': {error}") from None

    def _refusal(self, node: ast.expr) -> ProgramError:
        cause = f"an expression cannot hold '{self._spelling(node)[:40]}'"
        if isinstance(node, ast.Compare | ast.Constant):
            cause += "; compare with ==, and use a default node for a value that may be absent"
        return fault(self._place_of(node), cause)

    def _spelling(self, node: ast.expr) -> str:
        return self._bytes[node.col_offset : node.end_col_offset].decode()

    def _place_of(self, node: ast.expr) -> Place:
        if self._is_ascii:
            return Place(self._place.path, self._indent + node.col_offset)
        return self._offset(len(self._bytes[: node.col_offset].decode()))

    def _offset(self, offset: int) -> Place:
        return Place(self._place.path, self._indent + offset)


def _has_chain(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Compare) and len(part.ops) > 1 for part in ast.walk(node))


def _chain(operators: list[ast.cmpop], sides: tuple[Term, ...], at: int) -> Term:
    """`a < b < c` is `a < b and b < c`."""
    links = [Apply(_OPERATORS[type(each)], sides[k : k + 2], at) for k, each in enumerate(operators)]
    return links[0] if len(links) == 1 else Logic("and", tuple(links), at)
