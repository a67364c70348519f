"""What the lanes need of the feed, by their journals."""

from baton.protocol import codec, series, subjects
from baton.protocol.retention import Need
from baton.store import Store
from baton.store.errors import DamagedError


async def need_of(store: Store, lane: int, opened_at: int) -> Need:
    """A lane whose journal cannot be read may need all since its opening."""
    try:
        ends = await store.journal.ends(lane)
    except (DamagedError, codec.FormatError):
        ends = None
    if ends is None or ends.naming is None:
        return Need(opened_at, opened_at)
    refs = ends.naming.record.series
    kept, latest = series.feed_needed_after(refs), refs[-1].needs
    places = [each.paused_at for each in refs[-series.ALWAYS_KEPT :] if each.paused_at is not None]
    if not places:
        return Need(kept, latest)
    if await store.feed.span.next(kept, subjects.receipts(lane)):  # a stage that waited may be going on
        return Need(min(kept, *places), latest)
    async for _, command in store.feed.commands(kept, lane):
        if command.action in ("resume", "resume_silently"):  # it may be catching up, unknown to a checkpoint
            return Need(min(kept, *places), latest)
    return Need(kept, latest, min(places))
