"""Compiles the revisions that commands bring."""

from contextlib import suppress

from baton.compiler import Compiled, compile_program
from baton.compiler.stages import stage_of
from baton.protocol.catalogue import Command


class Revisions:
    """A large one takes seconds, so the caller may have it compiled ahead, in another thread."""

    def __init__(self) -> None:
        self.taken = 0  # rises whenever a program is created or edited
        self._ahead: dict[tuple[str, int], Compiled | None] = {}

    def compile_ahead(self, command: Command) -> None:
        compiled = None
        with suppress(Exception):  # `take` meets it again, where it stops that program alone
            compiled = compile_program(command.definition)
            stage_of(compiled, command.stage)  # its code is cached
        self._ahead = {(command.uid, command.revision): compiled}

    def is_ahead(self, command: Command) -> bool:
        return (command.uid, command.revision) in self._ahead

    def take(self, command: Command) -> Compiled:
        self.taken += 1
        return self._ahead.pop((command.uid, command.revision), None) or compile_program(command.definition)
