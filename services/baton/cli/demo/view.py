"""Shows the demo as it happens: a line for each event, and on a terminal a live panel below them."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import click
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from baton.cli.demo.scene import Scene
from baton.protocol.members import Member

_PANEL_WIDTH: Final = 80
_TALLY_SECONDS: Final = 2.0
_COLOURS: Final = {
    r"\bblue-\d+": "bright_blue",
    r"\bgreen-\d+": "green",
    r"\bred-\d+": "red",
    r"(?<=s  )alert:.*": "yellow",
}


class View:
    def __init__(self, *, stderr: bool) -> None:
        self._stderr = stderr
        self._console = Console(stderr=stderr)
        self._is_live = self._console.is_interactive and self._console.file.isatty()
        self._began = time.monotonic()

    def say(self, event: str) -> None:
        line = f"{time.monotonic() - self._began:5.1f}s  {event}"
        if self._is_live:
            self._console.print(_coloured(line))
        else:
            click.echo(line, err=self._stderr)

    @contextmanager
    def showing(self, scene: Scene) -> Iterator[None]:
        if self._is_live:
            with Live(
                console=self._console,
                get_renderable=lambda: _panel(scene),
                refresh_per_second=8,
                transient=True,
            ):
                yield
        else:
            yield

    async def tally(self, scene: Scene) -> None:
        """With no panel to show the counts, say them now and then."""
        while not self._is_live and scene.sent < scene.ticks:
            await asyncio.sleep(_TALLY_SECONDS)
            self.say(f"{scene.sent:,} of {scene.ticks:,} ticks sent, {_results(scene)}")


def _coloured(line: str) -> Text:
    text = Text(line)
    for pattern, colour in _COLOURS.items():
        text.highlight_regex(pattern, colour)
    return text


def _results(scene: Scene) -> str:
    return f"{len(scene.outputs):,} outputs stored, {scene.alerts:,} alerts"


def _panel(scene: Scene) -> RenderableType:
    counts = Table.grid(padding=(0, 2))
    counts.add_row(
        f"{scene.sent:,} of {scene.ticks:,} ticks sent".ljust(27),
        ProgressBar(scene.ticks, scene.sent, width=40),
    )
    executors = Table("executor", "state", "programs", "lanes", "shadowing", box=None, pad_edge=False)
    for label, member in sorted(scene.members.items()):
        lanes = (" ".join(map(str, sorted(each))) for each in (member.lanes, member.shadows))
        style = "dim" if member.left else None
        executors.add_row(
            _coloured(label), _state(member).ljust(10), str(member.programs), *lanes, style=style
        )
    results = f"{_results(scene)}, {len(scene.handovers)} hand-overs"
    return Panel(Group(counts, results, "", executors), width=_PANEL_WIDTH)


def _state(member: Member) -> str:
    if member.left:
        return "left"
    if member.draining:
        return "draining"
    if not member.rehearsal.passed:
        return "refused" if member.rehearsal.against else "rehearsing"
    return "serving" if member.lanes else "joining"
