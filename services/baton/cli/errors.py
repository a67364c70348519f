"""How a command fails: a message on standard error and an exit status, never a traceback."""

from typing import IO, Any

import click


class _PlainError(click.ClickException):
    def show(self, file: IO[Any] | None = None) -> None:
        # No "Error:" in front, so that editors can follow a leading file:line:column.
        click.echo(self.message, file=file, err=True)


class BadInput(_PlainError):
    """The user's file or argument is at fault, and nothing was changed."""

    exit_code = 2


class Failure(_PlainError):
    """The request was sound but could not be carried out."""

    exit_code = 1
