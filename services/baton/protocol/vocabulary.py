"""The words of the language: those that this release has, and those that a program uses."""

import keyword
from collections.abc import Iterator, Set
from functools import cache, lru_cache
from typing import Final

from baton.compiler import Compiled
from baton.graph.faults import Place
from baton.graph.program import PROGRAM_KEYS, STAGE, Outline
from baton.graph.terms import Apply, Wire, walk
from baton.nodes import LIBRARY

# The fleet stores its words as they are spelt here, so a new spelling would be a word that it lacks.
_PROGRAM_KEY: Final = "the program key '{}'"
_KIND: Final = "the node type '{}'"
_KEY: Final = "the key '{}' of {}"
_PORT: Final = "the port '{}' of {}"
_OPERATOR: Final = "'{}' with {} argument(s)"


@cache
def own_words() -> list[str]:
    """Sorted."""
    words = {_PROGRAM_KEY.format(key) for key in ("nodes", *(key.name for key in PROGRAM_KEYS))}
    for name, kind in LIBRARY.kinds.items():
        words.add(_KIND.format(name))
        for keys in (kind.inputs, kind.settings, [STAGE]):
            words.update(_KEY.format(key.name, name) for key in keys)
        words.update(_PORT.format(port, name) for port in kind.outputs if port.isidentifier())
    for name, overloads in LIBRARY.operators.items():
        if keyword.iskeyword(name) or not name.isidentifier():  # only node kinds can write the others
            words.update(_OPERATOR.format(name, len(each.parameters)) for each in overloads)
    return sorted(words)


def uses_of(words: Set[str], compiled: Compiled) -> list[tuple[str, Place]]:
    """Where a program has any of these words. A node type among them stands for its keys and ports too."""
    kinds = tuple(f" of {name}" for name in LIBRARY.kinds if _KIND.format(name) in words)
    return [(word, place) for word, place in _used(compiled) if word in words and not word.endswith(kinds)]


def _used(compiled: Compiled) -> Iterator[tuple[str, Place]]:
    definition, nodes = compiled.program.definition, compiled.program.nodes
    for key in definition:
        yield _PROGRAM_KEY.format(key), Place((key,), on_key=True)
    for id, node in definition["nodes"].items():
        yield _KIND.format(node["type"]), Place(("nodes", id, "type"))
        for key in node:
            yield _KEY.format(key, node["type"]), Place(("nodes", id, key), on_key=True)
    for word, id, at in _in_inputs(tuple(node.outline for node in nodes.values())):
        yield word, nodes[id].places[at]


@lru_cache(maxsize=256)
def _in_inputs(outlines: tuple[Outline, ...]) -> list[tuple[str, str, int]]:
    """The ports and operators of a shape, each with its node and its place there."""
    kinds = {outline.id: outline.kind.name for outline in outlines if outline.kind}
    found = []
    for outline in outlines:
        for term in (part for _, whole in outline.inputs for part in walk(whole)):
            if isinstance(term, Wire):
                found.append((_PORT.format(term.port, kinds[term.node]), outline.id, term.at))
            elif isinstance(term, Apply):
                found.append((_OPERATOR.format(term.operator, len(term.items)), outline.id, term.at))
    return found
