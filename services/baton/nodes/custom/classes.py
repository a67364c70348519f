"""Guards the methods of another package's kind, so that a fault in one is told with its cause and place."""

import traceback
from collections.abc import Callable, Collection, Mapping
from functools import partial, wraps
from typing import Any, Final

from baton.graph.halts import KindError
from baton.graph.kinds import Kind, ProducerKind, Rule, SettingError, Use
from baton.graph.operators import signature
from baton.graph.program import Node
from baton.graph.terms import Step, Term, rewritten
from baton.graph.types import Value
from baton.nodes.custom.guards import FAILURES, WrongResultError, cause_of, guarded, is_own, is_own_module

_METHODS: Final = ("ports", "keeps", "wakes", "source", "next_tick", "allocate", "save", "crowded")


def guard(kind: Kind) -> None:
    def replace(name: str, method: Callable[..., Any]) -> None:
        setattr(kind, name, _telling(kind, name, method))

    for name in _METHODS:
        if hasattr(kind, name):
            replace(name, getattr(kind, name))
    replace("rules", partial(_rules, kind, kind.rules))
    replace("settle", kind.settle)
    vars(kind).update(
        settle=partial(_settle, kind, kind.settle),
        settings=tuple(each._replace(read=_reader(each.read)) for each in kind.settings),
    )


def has_foreign_state(nodes: Mapping[str, Node]) -> bool:
    return any(
        has_foreign_state(node.body) or (hasattr(kind := node.outline.kind, "save") and not is_own(kind))
        for node in nodes.values()
    )


def _telling(kind: Kind, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except FAILURES as error:
            if isinstance(error, KindError) or (name == "settle" and isinstance(error, SettingError)):
                raise
            raise KindError(f"the type '{kind.name}' failed in its {name}(): {_told(error)}") from error

    return call


def _told(error: BaseException) -> str:
    """With the package's last line, by its module: a user of a gateway is shown no paths."""
    places = [
        f" ({module}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_own_module(module := frame.f_globals.get("__name__", ""))
    ]
    return cause_of(error) + "".join(places[-1:])


def _reader(read: Callable[[Value], Value]) -> Callable[[Value], Value]:
    @wraps(read)
    def guarded_read(raw: Value) -> Value:
        try:
            return read(raw)
        except ValueError:
            raise
        except FAILURES as error:
            raise ValueError(_told(error)) from None

    return read if is_own(read) else guarded_read


def _settle(
    kind: Kind, settle: Callable[..., None], settings: dict[str, Value], given: Collection[str]
) -> None:
    """It also tries what a check will ask later, where a fault would have no place."""
    try:
        settle(settings, given)
        kind.ports({each.name: settings.get(each.name) for each in kind.settings if each.shapes})
        kind.keeps(settings)
        kind.wakes(settings)
        if isinstance(kind, ProducerKind):
            kind.source(settings)
    except KindError as error:
        raise SettingError(None, str(error)) from None


def _rules(kind: Kind, rules: Callable[[Use], Any], use: Use) -> list[Rule]:
    found = list(rules(use))
    if not all(isinstance(rule, Rule) for rule in found):
        raise WrongResultError("it must give Rules")
    if lacking := {*use.wired} & {*kind.ports(use.settings)} - {rule.port for rule in found}:
        raise WrongResultError(f"it gave no rule for the port '{min(lacking)}'")
    return [
        rule._replace(
            term=rewritten(rule.term, _guarded), resting=rule.resting and rewritten(rule.resting, _guarded)
        )
        for rule in found
    ]


def _guarded(term: Term) -> Term:
    if not isinstance(term, Term):
        raise WrongResultError(f"a rule is made of terms, such as Fixed(1, INT), and not of {term!r:.60}")
    if not isinstance(term, Step) or is_own(term.kernel):
        return term
    name = getattr(term.kernel, "__name__", "?")
    try:
        takes = len(signature(term.kernel).parameters)
    except KeyError:
        raise WrongResultError(f"the step {name} needs types of ports as annotations, also '->'") from None
    if takes != len(term.items):
        raise WrongResultError(f"the step {name} annotates {takes} arguments, and gets {len(term.items)}")
    return Step(guarded(term.kernel), term.items)
