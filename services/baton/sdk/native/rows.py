"""The rows of all sources in the order of their times, as blocks of words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from baton.runtime.native import Cohort
from baton.runtime.native.driver import MASKS, TIMES, VALUES
from baton.sdk.batches import Source


class Merged:
    """Equal stamps go by the order of the sources, and each source keeps its own order."""

    def __init__(self, sources: Sequence[Source], cohort: Cohort) -> None:
        self._sources, self._texts, self.feeds = sources, cohort.texts, cohort.code.blueprint.driver.feeds
        lengths = [len(each.rows) for each in sources]
        self._origins = np.repeat(np.arange(len(sources), dtype=np.min_scalar_type(len(sources))), lengths)
        if len(sources) > 1:
            # A late row follows the one before it at once, as if it had that one's time.
            times = pl.concat([each.rows.frame["time"].cum_max() for each in sources]).to_numpy()
            self._origins = self._origins[np.argsort(times, kind="stable")]
        self._position, self._taken = 0, [0] * len(sources)

    def __len__(self) -> int:
        return len(self._origins)

    def _counts(self, start: int, end: int) -> list[int]:
        if len(self._sources) == 1:
            return [min(end, len(self)) - start]
        return list(map(int, np.bincount(self._origins[start:end], minlength=len(self._sources))))

    def after(self, done: int) -> list[Source]:
        return [
            source._replace(rows=replace(source.rows, frame=source.rows.frame[taken:]))
            for source, taken in zip(self._sources, self._counts(0, done), strict=True)
        ]

    def block(self, start: int, most: int) -> np.ndarray:
        """`start` never goes back."""
        skipped, origins = self._counts(self._position, start), self._origins[start : start + most]
        self._position, self._taken = start, [*map(sum, zip(self._taken, skipped, strict=True))]
        block = np.empty((VALUES + len(self.feeds), len(origins)), np.int64)
        for number, count in enumerate(self._counts(start, start + most)):
            if not count:
                continue
            rows, nodes, _ = self._sources[number]
            places = slice(None) if count == len(origins) else np.flatnonzero(origins == number)
            times, *columns = rows.frame.slice(self._taken[number], count)
            masks: np.ndarray | int = 0
            for node, cells in zip(nodes, columns, strict=True):
                bit, column, of = self.feeds[node]
                masks |= bit * cells.is_not_null().to_numpy() if cells.has_nulls() else bit
                block[column, places] = self._words(cells, of)
            block[TIMES, places], block[MASKS, places] = times.to_numpy(), masks
        return block

    def _words(self, cells: pl.Series, of: str) -> np.ndarray:
        if of == "text":
            numbers = {text: self._texts.number(text) for text in cells.drop_nulls().unique()}
            cells = cells.cast(pl.String).replace_strict(numbers, default=0, return_dtype=pl.Int64)
        return cells.cast(pl.Float64 if of == "number" else pl.Int64).fill_null(0).to_numpy().view(np.int64)
