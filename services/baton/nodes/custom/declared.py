"""Reads a plain function's parameters as the keys of a node."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, get_type_hints

from baton.graph.kinds import Kind, Setting, Settings
from baton.nodes.custom.hints import setting_for, setting_value


class Declared:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        if missing := [name for name in (*parameters, "return") if name not in self.hints]:
            raise TypeError(f"'{missing[0]}' needs a type annotation")
        for each in parameters.values():
            if each.kind not in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
                raise TypeError(f"'{each.name}' must be a parameter that can be given by name")
        self.leading = {
            name: each for name, each in parameters.items() if each.kind != Parameter.KEYWORD_ONLY
        }
        self.settings: tuple[Setting, ...] = tuple(
            setting_for(each, self.hints[name])
            for name, each in parameters.items()
            if name not in self.leading
        )
        self._names = [each.name for each in self.settings]
        # `from_` is the key `from`.
        self.settings = tuple(each._replace(name=key_of(each.name)) for each in self.settings)

    def arguments(self, settings: Settings) -> dict[str, Any]:
        given = {name: settings[key_of(name)] for name in self._names}
        return {
            name: setting_value(value, self.hints[name]) for name, value in given.items() if value is not None
        }

    def kind(self, base: type[Kind], name: str, example: str, **attributes: Any) -> type[Kind]:
        function = self.function
        described = {"__module__": function.__module__, "__qualname__": function.__qualname__}
        described |= {"__doc__": function.__doc__ or f"The function `{function.__name__}`."}
        return type(
            name, (base,), {**described, "name": name, "example": example, "declared": self, **attributes}
        )


def key_of(parameter: str) -> str:
    return parameter.removesuffix("_")
