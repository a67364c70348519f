"""The words of the language: those that this release has, and those that a program uses."""

import keyword
from collections.abc import Collection, Iterator, Mapping, Set
from functools import cache, lru_cache
from typing import Final

from baton.compiler import Compiled
from baton.graph.context import is_shipped
from baton.graph.definitions import SECTIONS
from baton.graph.faults import Path, Place
from baton.graph.functions import View
from baton.graph.patches import OWN
from baton.graph.program import PROGRAM_KEYS, STAGE, Node, Outline
from baton.graph.terms import Apply, Wire, walk
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.nodes.shipped import shipped_patches

# The fleet stores its words as they are spelt here, so a new spelling would be a word that it lacks.
_PROGRAM_KEY: Final = "the program key '{}'"
_KIND: Final = "the node type '{}'"
_KEY: Final = "the key '{}' of {}"
_PORT: Final = "the port '{}' of {}"
_OPERATOR: Final = "'{}' with {} argument(s)"


@cache
def own_words() -> list[str]:
    """Sorted."""
    words = {_PROGRAM_KEY.format(key) for key in (*SECTIONS, *(key.name for key in PROGRAM_KEYS))}
    for name, kind in LIBRARY.kinds.items():
        words.add(_KIND.format(name))
        for keys in (kind.inputs, kind.settings, [STAGE]):
            words.update(_KEY.format(key.name, name) for key in keys)
        words.update(_PORT.format(port, name) for port in kind.outputs if port.isidentifier())
    for name, patches in shipped_patches().items():
        words.add(_KIND.format(name))
        words.update(_KEY.format(key, name) for patch in patches for key in patch.inputs)
        words.update(_PORT.format(port, name) for patch in patches for port in patch.outputs)
    for name, overloads in LIBRARY.operators.items():
        if keyword.iskeyword(name) or not name.isidentifier():  # only node kinds can write the others
            words.update(_OPERATOR.format(name, len(each.parameters)) for each in overloads)
    return sorted(words)


def uses_of(words: Set[str], compiled: Compiled) -> list[tuple[str, Place]]:
    """Where a program has any of these words. A node type among them stands for its keys and ports too."""
    kinds = tuple(
        f" of {name}" for name in (*LIBRARY.kinds, *shipped_patches()) if _KIND.format(name) in words
    )
    return [(word, place) for word, place in _used(compiled) if word in words and not word.endswith(kinds)]


def _used(compiled: Compiled) -> Iterator[tuple[str, Place]]:
    definition = compiled.program.definition
    for key in definition:
        yield _PROGRAM_KEY.format(key), Place((key,), on_key=True)
    own = definition.get(OWN, {})
    for path, written in _graphs(definition):
        for id, node in written.items():
            if not isinstance(node, dict) or (name := str(node.get("type"))) in own:
                continue
            yield _KIND.format(name), Place((*path, id, "type"))
            for key in node:
                yield _KEY.format(key, name), Place((*path, id, key), on_key=True)
            if (held := str(node.get("patch"))) in shipped_patches() and held not in own:
                yield _KIND.format(held), Place((*path, id, "patch"))
    yield from ((_PORT.format(port, name), place) for name, port, place in compiled.program.shipped_ports)
    yield from _in_graph(compiled.program.nodes, own)
    for called in {
        view.functions
        for node in _every(compiled.program.nodes)
        if isinstance(view := node.outline.functions, View)
    }:
        for function in called.all():
            yield from _in_graph(function.nodes, own)


def _graphs(definition: Value) -> Iterator[tuple[Path, Value]]:
    """The program's nodes and those of its patches, as they are written."""
    yield ("nodes",), definition["nodes"]
    for name, raw in definition.get(OWN, {}).items():
        paths = [((index,), each) for index, each in enumerate(raw)] if isinstance(raw, list) else [((), raw)]
        yield from (((OWN, name, *path, "nodes"), patch.get("nodes", {})) for path, patch in paths)


def _every(nodes: Mapping[str, Node]) -> Iterator[Node]:
    for node in nodes.values():
        yield node
        yield from _every(node.body)


def _in_graph(nodes: Mapping[str, Node], own: Collection[str]) -> Iterator[tuple[str, Place]]:
    for word, called, id, at in _in_inputs(tuple(node.outline for node in nodes.values())):
        # Each release has its own shipped patches, so what they are made of is no word of the program.
        if called not in own and not is_shipped(nodes[id]):
            yield _KIND.format(called) if called in shipped_patches() else word, nodes[id].places[at]
    for node in nodes.values():
        yield from _in_graph(node.body, own) if node.body else ()


@lru_cache(maxsize=256)
def _in_inputs(outlines: tuple[Outline, ...]) -> list[tuple[str, str, str, int]]:
    """The ports and operators of a shape, each with the function that it is, its node and its place there."""
    kinds = {outline.id: outline.kind.name for outline in outlines if outline.kind}
    found = []
    for outline in outlines:
        for term in (part for _, whole in outline.inputs for part in walk(whole)):
            if isinstance(term, Wire) and term.node in kinds:
                found.append((_PORT.format(term.port, kinds[term.node]), "", outline.id, term.at))
            elif isinstance(term, Apply):
                called = term.operator[:-2] if term.operator.endswith("()") else ""
                found.append((_OPERATOR.format(term.operator, len(term.items)), called, outline.id, term.at))
    return found
