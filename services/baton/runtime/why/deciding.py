"""What follows from a node's rules alone: which parts of a term decided its value, and their numbers."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from baton.graph import terms as t
from baton.graph.arrivals import Ran
from baton.graph.faults import listed
from baton.graph.terms import Term
from baton.graph.types import Value
from baton.graph.words import shown
from baton.runtime.why.scenes import Finding, Lead, Seen, fact

_MOST_PARTS: Final = 4
_MOST_VALUES: Final = 6
# What is said of the left side if the comparison is true, and if it is false.
_COMPARED: Final = {
    ">": ("above", "not above"),
    "<": ("below", "not below"),
    ">=": ("at least", "below"),
    "<=": ("at most", "above"),
    "==": ("equal to", "not"),
    "!=": ("not", "equal to"),
    "in": ("in", "not in"),
    "not in": ("not in", "in"),
}
_MIRRORED: Final = {">": "<", "<": ">", ">=": "<=", "<=": ">=", "==": "==", "!=": "!="}


def derived(node: Seen, port: str) -> Finding:
    """For any kind. Of a rule that has a step of the kind's own, only the inputs can be told."""
    rule, value = node.rules.get(port), node.ports.get(port)
    if rule and not any(isinstance(part, t.Step | t.Own | t.Now | Ran) for part in t.walk(rule.term)):
        lacks = any(other.ports.get(its) is None for other, its in node.leads(rule.term))
        if not node.planned.stateful and (value is not None or lacks):  # so a long chain compiles nothing
            node.take_as_known(rule.term, port)
        if value is None and (error := node.evaluated(rule.term).error):
            return failed(node, error)
        if not node.planned.stateful or node.evaluated(rule.term).value == value:
            return _formula(node, port, rule.term)
    if value is None and (lacking := list(node.lacking())):
        return because(node, "absent", node.claim(port), *lacking)
    return given(node, port)


def _formula(node: Seen, port: str, term: Term) -> Finding:
    found = because(node, "value" if port in node.ports else "absent", node.claim(port), term)
    first = next(_deciding(node, term))
    if (
        isinstance(_bare(term), t.First)
        and found.passes
        and port in node.ports
        and found.leads[0].port not in found.leads[0].node.ports
    ):
        return found._replace(gist=f"{node.claim(port)}, as a fallback")
    if found.leads and first == _bare(term) and isinstance(first, t.Apply) and not _says_more(node, first):
        values = _listing(_values(node, [first]))
        return found._replace(text=f"{node.claim(port)}: {node.spelt(first)}, with {values}")
    return found


def _says_more(node: Seen, part: t.Apply) -> bool:
    return part.operator == "concatenate" or _is_comparison(node, part)


def _is_comparison(node: Seen, part: t.Apply) -> bool:
    return part.operator in _COMPARED and isinstance(node.value(part), bool)


def given(node: Seen, port: str) -> Finding:
    inputs = list(node.inputs.values())
    values = _values(node, inputs)
    text = node.claim(port) + (f": {node.planned.kind.name}, given {_listing(values)}" if values else "")
    value = node.ports.get(port)
    quiet = value is not None and not isinstance(value, bool)
    return Finding(
        "absent" if value is None else "value", text, node.leads(*inputs), _facts(values), quiet=quiet
    )


def failed(node: Seen, cause: str) -> Finding:
    inputs = list(node.inputs.values())
    culprit = next(filter(None, (_failing(node, term) for term in inputs)), None)
    values = _values(node, [culprit] if culprit else inputs)
    text = f"{node.name} failed: {cause}" + (f" in {node.spelt(culprit)}" if culprit else "")
    text += f" ({_listing(values)})" if values else ""
    return Finding(
        "error", text, node.leads(*[culprit] if culprit else inputs), {"cause": cause} | _facts(values)
    )


def _failing(node: Seen, term: Term) -> Term | None:
    """The innermost part that fails."""
    if isinstance(term, t.Formatted) or not node.evaluated(term).error:
        return None
    items: Sequence[Term] = getattr(term, "items", ())
    if isinstance(term, t.Choice) and isinstance(condition := node.evaluated(term.items[0]).value, bool):
        items = [term.items[1 if condition else 2]]
    return next(filter(None, (_failing(node, item) for item in items)), term)


def because(node: Seen, code: str, claim: str, *terms: Term) -> Finding:
    """The claim, and then the parts of these terms that decided them."""
    every = dict.fromkeys(part for term in terms for part in islice(_deciding(node, term), _MOST_PARTS))
    parts = [part for part in every if any(t.wires(part))][:_MOST_PARTS]
    if not parts:
        return Finding(code, claim, quiet=code == "value")
    text = f"{claim}: {'; '.join(dict.fromkeys(_told(node, part) for part in parts))}"
    facts = {"parts": [_part(node, part) for part in parts]} | _facts(_values(node, parts))
    return Finding(code, text, node.leads(*parts), facts, passes=isinstance(_bare(parts[0]), t.Wire))


def notably(node: Seen, code: str, claim: str, *terms: Term) -> Finding:
    """The same, for a claim that belongs in the verdict even if the cause lies further up."""
    found = because(node, code, claim, *terms)
    return found._replace(gist=claim if found.passes else "")


def _bare(term: Term) -> Term:
    while isinstance(term, t.As) or (isinstance(term, t.Field) and term.or_itself):
        term = term.items[0]
    return term


def _deciding(node: Seen, term: Term) -> Iterator[Term]:
    def value(part: Term) -> Value:
        return node.evaluated(part).value

    items: Sequence[Term] = getattr(term := _bare(term), "items", ())
    match term:
        case t.Logic() if not isinstance(value(term), list):
            chosen = [item for item in items if value(item) is value(term)]
            if value(term) is False:  # these stand in its way too, as a window that is filling does
                chosen += [item for item in items if value(item) is None]
        case t.Choice((condition, then, otherwise)) if not isinstance(value(condition), list):
            chosen = (
                [condition]
                if value(condition) is None
                else [condition, then if value(condition) else otherwise]
            )
        case t.First():
            taken = next((at for at, item in enumerate(items) if value(item) is not None), len(items))
            chosen = [*items[taken : taken + 1], *items[:taken]]
        case t.Apply("==", (t.Wire() as left, t.Wire() as right)) if left.node == right.node and (
            value(term) is True and (left.port == right.port or node.scene[left.node].is_alert)
        ):
            chosen = [left]  # it only asks whether a pulse is there
        case t.Apply("not") if isinstance(value(term), bool):
            chosen = list(items)
        case t.Apply("concatenate") | t.StructOf():
            chosen = []
        case _:
            chosen = [item for item in items if value(item) is None and not node.evaluated(item).error]
    for item in chosen:
        yield from _deciding(node, item)
    if not chosen:
        yield term


def _told(node: Seen, part: Term) -> str:
    if isinstance(part, t.Wire):
        return node.told(part)
    if isinstance(part, t.StructOf) or (isinstance(part, t.Apply) and part.operator == "concatenate"):
        return f"made of {_listing(_values(node, [part]))}"
    if isinstance(part, t.Apply) and _is_comparison(node, part):
        text = _compared(node, part, node.value(part))
        unseen = [each for each in part.items if not isinstance(each, t.Wire)]
    else:
        text, unseen = node.told(part), [part]
    return text + (f" ({_listing(values)})" if (values := _values(node, unseen)) else "")


def _compared(node: Seen, comparison: t.Apply, truth: bool) -> str:
    (left, right), operator = comparison.items, comparison.operator
    if not any(t.wires(left)) and operator in _MIRRORED:
        left, right, operator = right, left, _MIRRORED[operator]
    a, b = node.value(left), node.value(right)
    exact = a != b and shown(a) == shown(b)
    subject = f"{node.spelt(left)} is {shown(a, exact=exact)}," if any(t.wires(left)) else f"{shown(a)} is"
    other = f"{node.spelt(right)} at {shown(b, exact=exact)}" if any(t.wires(right)) else shown(b, exact=True)
    return f"{subject} {_COMPARED[operator][not truth]} {other}"


def _part(node: Seen, part: Term) -> Value:
    told = {"expression": node.spelt(part), "value": fact(node.value(part))}
    if isinstance(part, t.Apply) and part.operator in _COMPARED:
        left, right = (fact(node.value(side)) for side in part.items)
        told |= {"operator": part.operator, "left": left, "right": right}
    return told


def _values(node: Seen, terms: Sequence[Term]) -> dict[str, Value]:
    leads: list[Lead] = node.leads(*terms)
    return {other.label(port): other.json(port) for other, port in leads[:_MOST_VALUES]}


def _listing(values: dict[str, Value]) -> str:
    return listed(f"{name} = {shown(value)}" for name, value in values.items())


def _facts(values: dict[str, Value]) -> dict[str, Value]:
    return {"values": {name: fact(value) for name, value in values.items()}} if values else {}
