"""Edits programs of any kind, by way of a checkpoint."""

import json

from baton.graph.times import SECOND
from baton.runtime import running
from baton.runtime.keys import KEY
from tests.keys.support import restored
from tests.language.generator import START
from tests.language.support import at, compiled


class Run:
    """A program as the lines under `nodes:`, which `edit` changes."""

    def __init__(self, nodes, **keys):
        self.nodes, self.keys = nodes, keys
        self.program = running.start(compiled(nodes, **keys))
        self.program.start(START)

    def tick(self, seconds, key=None, **values):
        self.program.tick(at(seconds), [*([(KEY, key)] if key else []), *values.items()])
        self.program.advance(self.program.clock)
        return self

    def wait(self, seconds):
        self.program.advance(at(seconds))
        return self

    def edit(self, seconds, *replacements, **keys):
        """`replacements` are old and new texts in turn. A key that is None is removed."""
        for old, new in zip(replacements[::2], replacements[1::2], strict=True):
            assert old in self.nodes
            self.nodes = self.nodes.replace(old, new)
        self.keys = {key: value for key, value in (self.keys | keys).items() if value is not None}
        self.tick(seconds)
        heir = running.edit(self.program, compiled(self.nodes, **self.keys), {})
        heir.emitted += self.program.emitted
        self.program = restored(heir)
        self.program.start(at(seconds))
        self.program.advance(self.program.clock)
        return self

    def drain(self):
        """What was emitted since the last call: seconds, output, the key if there is one, and value."""
        found = [
            ((time - START) / SECOND, output, *([key] if key else []), json.loads(value))
            for output, _, time, value, key in self.program.emitted
        ]
        self.program.emitted.clear()
        return found
