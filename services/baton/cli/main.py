"""The `baton` command group. A command's module is imported only when that command runs."""

import importlib
import os
import signal
import sys
from typing import Any, NamedTuple

import click

from baton.cli.errors import Failure


class Entry(NamedTuple):
    module: str  # has a click command under the command's name
    summary: str
    service: bool = False  # SIGTERM ends it with status 0, even while it is being imported


SECTIONS = {
    "Without a fleet": {
        "check": Entry("baton.cli.check", "Find every fault in program files."),
        "compile": Entry("baton.cli.check", "Show the Python that a program compiles to."),
        "run": Entry("baton.cli.run", "Run a program over data files."),
        "export": Entry("baton.cli.export", "Write a program as a stand-alone Python module."),
    },
    "The fleet": {
        "demo": Entry("baton.cli.demo", "Watch a throwaway fleet replace every executor, live."),
        "up": Entry("baton.cli.up", "Run a whole fleet on this machine."),
        "rollout": Entry(
            "baton.cli.rollout", "Replace the executors' code; also status, accept and finalize."
        ),
        "executor": Entry("baton.cli.executor", "Run one executor.", service=True),
        "gateway": Entry("baton.cli.gateway", "Serve the gRPC API.", service=True),
        "controller": Entry("baton.cli.controller", "Join a fleet to Kubernetes.", service=True),
    },
    "The fleet's data": {
        "retention": Entry("baton.cli.retention", "Show or change how long ticks and outputs are kept."),
        "backup": Entry("baton.cli.backup", "Copy a running fleet to one file."),
        "restore": Entry("baton.cli.backup", "Bring a fleet back from a backup."),
    },
    "Programs on a fleet": {
        "submit": Entry("baton.cli.changes", "Create or edit programs."),
        "ls": Entry("baton.cli.status", "List the programs."),
        "status": Entry("baton.cli.status", "Show a program and what it is waiting for."),
        "watch": Entry("baton.cli.watch", "Follow a program's outputs."),
        "push": Entry("baton.cli.push", "Send a file's rows to a feed."),
        "pause": Entry("baton.cli.changes", "Pause a program, keeping its state."),
        "resume": Entry("baton.cli.changes", "Resume a paused program."),
        "rm": Entry("baton.cli.changes", "Remove a program and its state."),
        "secret": Entry("baton.cli.secrets", "Set, list or remove the secrets that programs name."),
        "dead-letters": Entry(
            "baton.cli.dead_letters", "List, retry or drop outputs that were not delivered."
        ),
    },
    "Editing a program": {
        "fetch": Entry("baton.cli.revisions", "Print a program as a file to edit and submit."),
        "diff": Entry("baton.cli.diff", "Show what an edit would keep, reset and emit."),
        "backtest": Entry("baton.cli.trials", "Show how a changed program's outputs would have differed."),
        "revisions": Entry("baton.cli.revisions", "List a program's revisions, and what each changed."),
        "rollback": Entry("baton.cli.revisions", "Return a program to an earlier revision."),
    },
    "Looking into a program": {
        "why": Entry("baton.cli.explaining", "Explain why an output did or did not fire."),
        "trace": Entry("baton.cli.explaining", "Tell which nodes ran in a cycle, and why others did not."),
        "table": Entry("baton.cli.table", "Show every node's values in any cycle, and step through them."),
        "history": Entry("baton.cli.history", "List a program's cycles, or search them by a value."),
        "what-if": Entry("baton.cli.trials", "Go on from a past cycle with another value or program."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}
INTERRUPTED = 128 + signal.SIGINT


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        try:
            module = importlib.import_module(COMMANDS[cmd_name].module)
            command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        except ModuleNotFoundError as error:  # the image leaves out polars
            raise Failure(f"`baton {cmd_name}` needs {error.name}, which is not installed here") from None
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in COMMANDS and COMMANDS[args[0]].service:
            signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            # Click suggests only from commands that are already loaded.
            raise click.NoSuchCommand(error.command_name, possibilities=COMMANDS, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), entry.summary) for name, entry in section.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        finally:
            # Click ends quietly on a closed pipe, but not if that first shows in the flush at exit.
            sys.stdout.flush()


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="baton-fleet", message="%(prog)s %(version)s")
def baton() -> None:
    """Dataflow programs that keep running, tick for tick, through every release.

    Start with `baton demo`.
    """


def main() -> None:
    baton(prog_name="baton")
