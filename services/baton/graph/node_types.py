"""Gives one node's rules and ports their types, from what is known so far of the other nodes."""

from collections.abc import Collection, MutableMapping

from baton.graph import regions, types
from baton.graph.halts import KindError
from baton.graph.inference import MismatchError, Typed, Typer, widen
from baton.graph.kinds import ERROR, Library, Rule, Use
from baton.graph.plan import Finding, PlannedNode, ShapeError
from baton.graph.program import Outline
from baton.graph.terms import Given, Own, Term, walk
from baton.graph.types import NOTHING, TEXT, Spread, Type
from baton.graph.values import a

Known = MutableMapping[tuple[str, str], Type]


class NodeTyper:
    def __init__(
        self,
        outline: Outline,
        wired: Collection[str],
        known: Known,
        library: Library,
        plan_body: regions.PlanBody,
    ) -> None:
        assert outline.kind
        self._outline, self._id, self._kind = outline, outline.id, outline.kind
        self._wired, self._known, self._plan_body = wired, known, plan_body
        self._typer = Typer(outline.id, known, library.operators, outline.functions)
        try:
            self.rules = list(self._kind.rules(Use(dict(outline.inputs), dict(outline.settings), wired)))
        except KindError as error:
            raise ShapeError([Finding(outline.id, 0, str(error))], []) from None
        if ERROR in wired:
            self.rules.append(Rule(ERROR, Given(TEXT)))
        terms = (term for rule in self.rules for term in (rule.term, rule.resting) if term)
        self._reads_itself = any(isinstance(part, Own) for term in terms for part in walk(term))
        self._takes: dict[str, Type] = {}
        self._typed: list[Rule] = []
        self._region: regions.TypedRegion | None = None

    @property
    def ports(self) -> dict[str, Type]:
        return {rule.port: self._known.get((self._id, rule.port), NOTHING) for rule in self._typed}

    def widens(self) -> bool:
        """Type the node anew, and tell whether any port has become wider."""
        history = [self.ports]
        while len(history) < 2 or (self._reads_itself and history[-1] != history[-2]):
            self._typed = self._type()
            history.append(self.ports)
        return any(of != history[0].get(port, NOTHING) for port, of in history[-1].items())

    def planned(self) -> PlannedNode:
        """The node, still without its masks."""
        region = self._region.region if self._region else None
        kind = regions.lifted_kind(self._kind) if region and region.lifted else self._kind
        wired = frozenset(self._wired)
        return PlannedNode(
            self._id, kind, self._typed, self._takes, self.ports, wired, 0, 0, 0, 0, 0, region=region
        )

    def _type(self) -> list[Rule]:
        inputs = {name: self._typer.typed(term) for name, term in self._outline.inputs}
        takes = {name: of for name, (_, of) in inputs.items()}
        if self._region is None or takes != self._takes:
            self._region = self._type_region(inputs)
        self._takes = takes
        if self._region is None:
            return [self._type_rule(rule) for rule in self.rules]
        ports = self._region.ports.items()
        gathered = [regions.gathered_rule(port, of, self._joined(port, of)) for port, of in ports]
        return [self._region.drive, *gathered]

    def _type_region(self, inputs: dict[str, Typed]) -> regions.TypedRegion | None:
        declared, lifts = {port.name: port.of for port in self._kind.inputs}, False
        for (name, (_, of)), at in zip(inputs.items(), self._outline.input_places, strict=True):
            if (wanted := declared.get(name)) and not types.widens(of, wanted):
                liftable = isinstance(of, Spread) and regions.can_lift(self._outline, self.rules)
                if not (liftable and _holds_slices(of, wanted)):
                    owner = f"the {self._kind.name} node '{self._id}'"
                    advice = _advice(types.innermost(of) if liftable else of, wanted)
                    raise MismatchError(at, f"'{name}' of {owner} takes {a(wanted)}, not {a(of)}{advice}")
                lifts = True
        if lifts:
            return regions.type_lifted(self._outline, inputs, self._wired, self._plan_body)
        if self._kind.body:
            return regions.BodyTyper(self._outline, inputs, self._wired, self._plan_body).typed()
        return None

    def _type_rule(self, rule: Rule) -> Rule:
        term, of = self._typer.typed(rule.term)
        wide = self._joined(rule.port, of)
        resting: Term | None = rule.resting and widen(*self._typer.typed(rule.resting), wide)
        return rule._replace(term=widen(term, of, wide), resting=resting)

    def _joined(self, port: str, of: Type) -> Type:
        known = self._known.get((self._id, port), NOTHING)
        wide = types.join(known, of)
        if wide is None:
            raise MismatchError(0, f"around the loop through '{self._id}', {a(known)} comes back as {a(of)}")
        self._known[self._id, port] = wide
        return wide


def _holds_slices(of: Type, wanted: Type) -> bool:
    return isinstance(of, Spread) and (types.widens(of.item, wanted) or _holds_slices(of.item, wanted))


def _advice(of: Type, wanted: Type) -> str:
    if of == types.TEXT:
        return "; a wire starts with $, and a condition goes in an expr node"
    if isinstance(of, Spread):
        return "; make one value of it in an expr node, with mean(), max(), any() or the like"
    if wanted == types.BOOL:
        return "; compare it in an expr node, as in x > 0"
    return "; round() makes one, and a feed gives them with 'of: int'" if wanted == types.INT else ""
