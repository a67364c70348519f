"""Checks that every wire of a shape leads to a port, and that they form no loop."""

from collections.abc import Collection, Mapping
from typing import Final

from baton.graph import limits, wiring
from baton.graph.bodies import BodyKind, keys_port
from baton.graph.faults import suggest
from baton.graph.kinds import ERROR
from baton.graph.plan import Finding, ShapeError
from baton.graph.program import Outline
from baton.graph.regions import body_ports
from baton.graph.terms import Wire, wires

_WORDS_COMPARED: Final = 20_000  # a program full of faults cannot afford a suggestion for each


def ports_of(outline: Outline) -> Collection[str]:
    assert outline.kind
    if isinstance(outline.kind, BodyKind) and outline.body:
        return body_ports(outline.kind, outline.body)
    return outline.kind.ports(dict(outline.settings))


class Connections:
    def __init__(self, outlines: Mapping[str, Outline]) -> None:
        self._outlines = outlines
        self._ports: dict[str, Collection[str]] = {}
        self._needs: dict[str, dict[str, Wire]] = {id: {} for id in outlines}  # within the cycle
        self.findings: list[Finding] = []
        self.wired: dict[str, set[str]] = {id: set() for id in outlines}
        self.wires: dict[str, list[Wire]] = {id: [] for id in outlines}
        # Wires to ports that a node has only if it turns out to keep state for each slice.
        self.to_keys: list[tuple[str, Wire]] = []
        self._list_ports()
        for outline in outlines.values():
            self._connect(outline)
        self.order = self._order()
        reads = {id: {wire.node: None for wire in found} for id, found in self.wires.items()}
        self.readers = wiring.readers_of(reads)

    def _list_ports(self) -> None:
        count = 0
        for id, outline in self._outlines.items():
            if outline.kind:
                self._ports[id] = dict.fromkeys(ports_of(outline))
                if (count := count + len(self._ports[id])) > limits.PORTS:
                    cause = f"with the node '{id}', the program has more than {limits.PORTS:,} ports"
                    raise ShapeError([Finding(id, 0, cause)], [])

    def _connect(self, outline: Outline) -> None:
        late = {port.name for port in outline.kind.inputs if port.late} if outline.kind else set()
        for name, term in outline.inputs:
            for wire in wires(term):
                if len(self.findings) > limits.FAULTS:
                    raise ShapeError(self.findings, [])
                if self._is_to_keys(wire):
                    self.to_keys.append((outline.id, wire))
                elif cause := self.why_dangling(wire):
                    self.findings.append(Finding(outline.id, wire.at, cause))
                    continue
                if outline.kind:
                    self.wired[wire.node].add(wire.port)
                    self.wires[outline.id].append(wire)
                    if name not in late:
                        self._needs[outline.id].setdefault(wire.node, wire)

    def _is_to_keys(self, wire: Wire) -> bool:
        ports = self._ports.get(wire.node, ())
        if not wire.port.endswith("keys") or wire.port in ports:
            return False
        return any(keys_port(port) == wire.port for port in ports)

    def why_dangling(self, wire: Wire) -> str | None:
        if wire.node not in self._outlines:
            return f"there is no node '{wire.node:.200}'{self._suggest(wire.node, self._outlines)}"
        if (kind := self._outlines[wire.node].kind) is None or wire.port in (ports := self._ports[wire.node]):
            return None
        if wire.port == ERROR:
            cause = f"the {kind.name} node '{wire.node}' computes nothing; catch the node that it reads"
            return None if ports else cause
        advice = self._suggest(wire.port, ports, or_list="it has") if ports else "; wire to its input instead"
        return f"the {kind.name} node '{wire.node}' has no port '{wire.port:.200}'{advice}"

    def _suggest(self, word: str, choices: Collection[str], or_list: str = "") -> str:
        affordable = len(self.findings) * len(choices) <= _WORDS_COMPARED
        return suggest(word, choices, or_list=or_list) if affordable else ""

    def _order(self) -> list[str]:
        order, loops = wiring.order_and_loops(self._needs)
        for loop in loops:
            path = " -> ".join(loop if len(loop) <= 30 else [*loop[:20], "...", *loop[-2:]])
            cause = f"these nodes form a loop: {path}; put a delay node in it to use an earlier cycle's value"
            self.findings.append(Finding(loop[1], self._needs[loop[1]][loop[0]].at, cause))
        return order
