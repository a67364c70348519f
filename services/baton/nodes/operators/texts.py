"""Operators on text. These stay on Python."""

from baton.graph import limits
from baton.nodes.kernels import TEXT_TOO_LONG, fail
from baton.nodes.registry import operator


@operator("concatenate")
def concatenate(fault: list[int], parts: list[str]) -> str:
    if sum(map(len, parts)) > limits.TEXT_LENGTH:
        fail(fault, TEXT_TOO_LONG)
        return ""
    return "".join(parts)


@operator("+")
def add_texts(fault: list[int], a: str, b: str) -> str:
    return concatenate(fault, [a, b])


@operator("len()", inline="len({})", whole=True)
def text_length(text: str) -> int:
    return len(text)


@operator("in", whole=True)
def inside(part: str, text: str) -> bool:
    return part in text


@operator("not in", whole=True)
def not_inside(part: str, text: str) -> bool:
    return part not in text
