"""Finds the key of a message."""

import reprlib

from baton.graph.each import KEY_LENGTH
from baton.graph.keys import feeds_of
from baton.graph.program import Program
from baton.graph.types import TEXT, Value
from baton.graph.values import UnreadableError
from baton.graph.wildcards import word_of
from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.runtime.keys import KEY, is_key


class Keying:
    def __init__(self, program: Program, team: str) -> None:
        assert program.each
        self._reading = program.each.field, TEXT.name
        self._prefix = len(subjects.feed(team, ""))
        # By feed: the word of the subject, or 0 for the field. Feeds that read one message agree.
        feeds = feeds_of(program).items()
        self._words = {id: feed.get("key_word") or 0 for id, feed in feeds if not feed.get("shared")}

    def add_key(self, entry: Entry, ticks: list[tuple[str, Value]]) -> UnreadableError | None:
        """Put it in front of the ticks, if they need one. Gives the reason why there is none."""
        for id, _ in ticks:
            if (word := self._words.get(id)) is not None:
                break
        else:
            return None
        if word:
            key = word_of(entry.subject[self._prefix :], word)
        else:  # any field would read a bare value
            key = entry.read(self._reading) if entry.has_fields() else None
        if is_key(key):
            ticks.insert(0, (KEY, key))
            return None
        return UnreadableError(self._why_not(key, word, id, entry))

    def _why_not(self, key: Value, word: int, feed: str, entry: Entry) -> str:
        if type(key) is UnreadableError:
            return f"its key '{self._reading[0]}' cannot be read: {key}"
        if key:
            return f"its key {reprlib.repr(key)} is longer than {KEY_LENGTH} characters"
        if word:
            return f"it has no key, as its subject has no word {word}"
        field = self._reading[0]
        other = f"a level {{{field}}} if an MQTT topic" if entry.is_arrival else "'key_word' if the subject"
        advice = f"give '{feed}' 'shared: true' if it is for all keys, or {other} has it"
        return f"it has no key '{field}'; {advice}"
