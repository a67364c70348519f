"""Parts of what several kinds do with their saved state when an edit changes their settings."""

from typing import Final

from baton.graph.kinds import WAKE, Change, Keeping, Settings
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.nodes.local_time import next_boundary

LENGTHS: Final = ("n", "over", "window")  # the settings that say how long a window is


def window_keeping(before: Settings, after: Settings) -> Keeping | None:
    """For a window of `n` or `over`. One by count has not kept the times that one by duration needs."""
    if before["n"] and after["over"]:
        return None
    if after["n"] > before["n"] or after["over"] > before["over"]:
        return Keeping("its values, and fills up from there", is_whole=False)
    return Keeping("the values that fit")


def resize_window(saved: Value, change: Change, series: tuple[str, ...], least: int = 1) -> None:
    """Its memory has the lists `series` and `times`, and `older` and `first`. It needs `least` values."""
    memory, before, n, over = saved["memory"], change.before, change.after["n"], change.after["over"]
    if not (count := len(memory[series[0]])):
        return
    was_ready, times = _is_ready(memory, count, before, least), memory["times"]
    if over > before["over"] and times[0] > memory["first"]:  # it lacks what it has dropped
        memory["first"] = max(memory["first"], times[-1] - before["over"])
    kept = min(count, n) if n else sum(time > times[-1] - over for time in times)
    memory |= {name: memory[name][-kept:] for name in series} | {"times": times[-kept:] if over else []}
    if kept < count:
        memory["older"] = kept
    if saved["ports"].get("_ready") == was_ready:  # otherwise its input was absent
        saved["ports"]["_ready"] = _is_ready(memory, kept, change.after, least)


def _is_ready(memory: Value, count: int, settings: Settings, least: int) -> bool:
    over = settings["over"]
    is_full = memory["times"][-1] - memory["first"] >= over if over else count == settings["n"]
    return count >= least and bool(settings["partial"] or is_full)


def moved(due: int, change: Change, setting: str) -> int:
    """A wait for `setting` counts from when it began, but cannot end before the edit."""
    if due == NEVER or not (by := change.after[setting] - change.before[setting]):
        return due
    return max(due + int(by), change.now)


def set_timer(saved: Value, due: int) -> None:
    saved["memory"]["due"] = saved["ports"][WAKE] = due


def follow_the_clock(saved: Value, change: Change) -> None:
    """For a node that runs `on_the_clock`."""
    if WAKE in saved["ports"] and change.touches("every", "zone"):
        is_due = saved["ports"][WAKE] == change.now  # so this instant has not had its turn
        saved["ports"][WAKE] = next_boundary(change.now - is_due, change.after["every"], change.after["zone"])


def is_paced_alike(before: Settings, after: Settings) -> bool:
    """Both go by the clock, by count, or by a signal."""
    return all(bool(before[name]) == bool(after[name]) for name in ("every", "n"))
