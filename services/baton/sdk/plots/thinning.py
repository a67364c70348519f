"""Reduces a trace of any length to what a picture's width can show, and loses no spike."""

from typing import Final, NamedTuple

import numpy as np
import polars as pl

SLICES: Final = 2_000  # more than the picture has pixels across
_GAP_STEPS: Final = 10
_GAP_SLICES: Final = 10


class Span(NamedTuple):
    start: int
    end: int

    @property
    def slice(self) -> int:
        return (self.end - self.start) // SLICES + 1


def thin_line(points: pl.DataFrame, span: Span, *, holds: bool = False) -> pl.DataFrame:
    """The first, lowest, highest and last point of each slice of time, and a null where the line breaks."""
    points = points.select("time", "value")
    if holds:
        points = pl.concat([points, points.tail(1).with_columns(time=pl.lit(span.end, pl.Int64))])
    if len(points) < 2:
        return points
    times, values = points["time"].to_numpy(), points["value"].to_numpy()
    usual = np.median(np.diff(times[:100_000]))
    if len(points) > 4 * SLICES:
        edges = np.unique(np.searchsorted(times, span.start + span.slice * np.arange(SLICES + 1)))
        kept = set()
        for first, part in zip([0, *edges], np.split(values, edges), strict=True):
            if len(part):
                kept |= {first, first + len(part) - 1}
                if not np.isnan(part).all():
                    kept |= {first + np.nanargmin(part), first + np.nanargmax(part)}
        points = points[sorted(map(int, kept))]
    if holds:
        return points
    silence = max(_GAP_STEPS * usual, _GAP_SLICES * span.slice)
    breaks = points.filter(pl.col("time").diff() > silence).with_columns(value=pl.lit(None, pl.Float64))
    return pl.concat([breaks, points]).sort("time", maintain_order=True)


def thin_marks(points: pl.DataFrame, span: Span) -> pl.DataFrame:
    """Of each slice of time: one mark of each text, or those with the lowest and the highest number."""
    if len(points) <= SLICES:
        return points
    slices, value = pl.col("time") // span.slice, pl.col("value")
    if points["value"].dtype.is_numeric():
        points = points.filter((value == value.min().over(slices)) | (value == value.max().over(slices)))
    return points.filter(pl.struct(slices, value).is_first_distinct())


def thin_bands(points: pl.DataFrame, span: Span) -> pl.DataFrame:
    """Each stretch of one value, as "time" to "end". Those that nearly touch are joined."""
    time, value = pl.col("time"), pl.col("value")
    changes = points.filter(value.ne_missing(value.shift()))
    bands = changes.select(time, value, end=time.shift(-1).fill_null(span.end)).drop_nulls()
    begins = (time - pl.col("end").shift() > span.slice).fill_null(True)
    return (
        bands.with_columns(stretch=begins.cum_sum().over("value"))
        .group_by("value", "stretch", maintain_order=True)
        .agg(time.first(), pl.col("end").last())
    )
