"""Expressions for the reference interpreter: Python's own operators, with absence (None) and spreads."""

import ast
import math
import operator
from functools import cache

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: float(a) / float(b),
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
}
FUNCTIONS = {"abs": abs, "round": round, "sqrt": math.sqrt, "log": math.log, "exp": math.exp}
OF_TWO = {"min": min, "max": max}
OF_A_SPREAD = {
    **OF_TWO,
    "len": len,
    "any": any,
    "all": all,
    "sum": math.fsum,
    "mean": lambda items: items[0] if len(set(items)) == 1 else math.fsum(items) / len(items),
}


class NodeError(Exception):
    pass


class Time(int):
    def __sub__(self, other):
        return (int(self) - int(other)) / 1e6


@cache
def parse(text):
    return ast.parse(text, mode="eval").body


def names_in(text):
    parts = list(ast.walk(parse(text)))
    functions = [part.func for part in parts if isinstance(part, ast.Call)]
    return {part.id for part in parts if isinstance(part, ast.Name) and part not in functions} - {
        "true",
        "false",
    }


def checked(function, *arguments):
    try:
        result = function(*arguments)
    except (ArithmeticError, ValueError):
        raise NodeError from None
    if not (math.isfinite(result) if isinstance(result, float) else -(2**63) <= result < 2**63):
        raise NodeError
    return result


def broadcast(function, *arguments):
    if None in arguments:
        return None
    if not any(isinstance(each, list) for each in arguments):
        return checked(function, *arguments)
    spreads = [each if isinstance(each, list) else [each] for each in arguments]
    length = max(map(len, spreads)) if all(spreads) else 0
    return [broadcast(function, *(each[k % len(each)] for each in spreads)) for k in range(length)]


def evaluate(text, port):
    """`port("id.port")` gives a port's value."""

    def strictly(function, *operands):
        """With an absent operand there is nothing to compute, so there is no error either."""
        values, failed = [], False
        for operand in operands:
            try:
                values.append(value(operand))
            except NodeError:
                failed = True
        if None in values:
            return None
        if failed:
            raise NodeError
        return function(*values)

    def elementwise(function, *operands):
        return strictly(lambda *values: broadcast(function, *values), *operands)

    def value(node):
        match node:
            case ast.Constant(literal):
                return literal
            case ast.Name("true" | "false" as word):
                return word == "true"
            case ast.Name() | ast.Attribute():
                return port(ast.unparse(node))
            case ast.List(items):
                return strictly(lambda *values: list(values), *items)
            case ast.UnaryOp(symbol, a):
                return elementwise(OPERATORS[type(symbol)], a)
            case ast.BinOp(a, symbol, b) | ast.Compare(a, [symbol], [b]):
                return elementwise(OPERATORS[type(symbol)], a, b)
            case ast.Call(ast.Name(name), [a]) if name in OF_A_SPREAD:
                return strictly(lambda items: checked(OF_A_SPREAD[name], items), a)
            case ast.Call(ast.Name(name), arguments):
                return elementwise((FUNCTIONS | OF_TWO)[name], *arguments)
            case ast.IfExp(condition, then, otherwise):
                truth = value(condition)
                return None if truth is None else value(then if truth else otherwise)
            case ast.BoolOp(symbol, sides):
                deciding, seen = isinstance(symbol, ast.Or), []
                for side in sides:
                    seen.append(value(side))
                    if seen[-1] is deciding:
                        return deciding
                return None if None in seen else not deciding
        raise AssertionError(ast.dump(node))

    return value(parse(text))
