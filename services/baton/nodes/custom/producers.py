"""The kind of producer that an executor fills by calling a plain function."""

import inspect
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Final

import msgspec

from baton.graph import blanks
from baton.graph.kinds import Kind, Settings
from baton.graph.natives import native
from baton.graph.types import JSON, Scalar
from baton.nodes.custom.declared import Declared
from baton.nodes.custom.hints import read_hint, type_of
from baton.nodes.external import ExternalKind, Outside

OUTSIDE: Final = "outside"


class _Fetching(ExternalKind):
    declared: ClassVar[Declared]

    def call(self, settings: Settings, outside: Outside) -> Any:
        lent = dict.fromkeys(self.declared.leading, outside)
        return self.declared.function(**lent, **self.declared.arguments(settings))


class _Blocking(_Fetching):
    def fetch(self, settings: Settings, outside: Outside) -> Any:
        return _message(self.call(settings, outside))


class _Waiting(_Fetching):
    async def fetch(self, settings: Settings, outside: Outside) -> Any:
        return _message(await self.call(settings, outside))


def _message(result: Any) -> Any:
    if isinstance(result, bytes):
        return result
    return msgspec.to_builtins(result._asdict() if hasattr(result, "_asdict") else result, enc_hook=native)


def producer_kind(
    function: Callable[..., Any], name: str, example: str, secrets: Collection[str]
) -> type[Kind]:
    """Raises TypeError for a function that cannot be a producer."""
    declared = Declared(function)
    if declared.leading.keys() - {OUTSIDE}:
        raise TypeError(
            "a producer has no inputs; put * before its settings, as in def weather(*, city: str)"
        )
    if unknown := set(secrets) - {each.name for each in declared.settings}:
        raise TypeError(f"'{min(unknown)}' is not one of its settings")
    if taken := {each.name for each in declared.settings} & {each.name for each in ExternalKind.settings}:
        raise TypeError(f"every producer has the setting '{min(taken)}'; name this one differently")
    settings = [
        each._replace(read=blanks.text()) if each.name in secrets else each for each in declared.settings
    ]
    returned = read_hint(declared.hints["return"]).bare
    if returned is not bytes and isinstance(of := type_of(returned), Scalar) and of != JSON:
        settings += [each._replace(default=of.name) for each in ExternalKind.settings if each.name == "of"]
    base = _Waiting if inspect.iscoroutinefunction(function) else _Blocking
    return declared.kind(base, name, example, settings=tuple(settings), with_blanks=tuple(secrets))
