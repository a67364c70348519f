"""Counts how two runs' outputs match, and lists the first that do not, as the API's `Comparison`."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Final

from google.protobuf.timestamp_pb2 import Timestamp

from baton.compiler import Compiled
from baton.graph.times import NEVER, SECOND
from baton.nodes.output import Output
from baton.runtime.episodes import LEVELS, Episode, Episodes, Raised
from baton.runtime.outputs import Emitted
from baton.runtime.pairing import Match, Pair
from baton.v1 import comparison_pb2 as pb

LISTED: Final = 100  # unless the caller sets a limit
_MATCHES: Final = {"gone": pb.MATCH_GONE, "new": pb.MATCH_NEW, "changed": pb.MATCH_CHANGED}


class Tally:
    def __init__(self, programs: Iterable[Compiled], limit: int | None, since: int | None = None) -> None:
        self.differences = 0
        self._since = -NEVER if since is None else since
        self._limit = LISTED if limit is None else limit
        self._outputs = defaultdict[str, Counter[Match]](Counter)
        for compiled in programs:  # a node that emits nothing is counted too
            nodes = compiled.program.nodes
            self._outputs |= {id: Counter() for id in nodes if isinstance(nodes[id].outline.kind, Output)}
        self._alerts = Episodes()
        self._episodes = defaultdict[str, Counter[Match]](Counter)
        self._episodes_listed = 0

    def add(self, pairs: Iterable[Pair]) -> pb.Comparison:
        """Gives the part that lists them."""
        part = pb.Comparison()
        for pair in pairs:
            if (either := pair.either).time < self._since:
                continue
            output, match = either.output, pair.match
            self._outputs[output][match] += 1
            if match != "same":
                self.differences += 1
                if self.differences <= self._limit:
                    part.differences.append(_difference(pair))
            if output not in self._alerts.plain and (episode := self._alerts.note(pair)):
                self._add_episode(episode, part)
        return part

    def end(self) -> pb.Comparison:
        """The part with the counts, and the episodes that are still open."""
        part = pb.Comparison(differs=bool(self.differences))
        for episode in self._alerts.open.values():
            self._add_episode(episode, part)
        for output, counts in sorted(self._outputs.items()):
            episodes = self._episodes.get(output)
            part.outputs.add(output=output, outputs=dict(counts), episodes=episodes and dict(episodes))
        return part

    def _add_episode(self, episode: Episode, part: pb.Comparison) -> None:
        self._episodes[episode.output][episode.match] += 1
        if episode.match != "same" and self._episodes_listed < self._limit:
            self._episodes_listed += 1
            real, trial = (each and _raised(each) for each in episode.sides)
            part.episodes.add(
                match=_MATCHES[episode.match], output=episode.output, key=episode.key, real=real, trial=trial
            )


def _stamp(micros: int) -> Timestamp:
    return Timestamp(seconds=micros // SECOND, nanos=micros % SECOND * 1000)


def _difference(pair: Pair) -> pb.OutputDifference:
    output, _, time, _, key = pair.either
    real, trial = map(_emission, pair)
    return pb.OutputDifference(
        match=_MATCHES[pair.match], output=output, key=key, time=_stamp(time), real=real, trial=trial
    )


def _emission(output: Emitted | None) -> pb.Emission | None:
    return pb.Emission(cycle=output.cycle, value_json=output.value.decode()) if output else None


def _raised(raised: Raised) -> pb.Raised:
    return pb.Raised(
        since=_stamp(raised.first.time),
        cycle=raised.first.cycle,
        until=_stamp(raised.cleared.time) if raised.cleared else None,
        peak=LEVELS[raised.peak],
        rises=raised.rises,
    )
