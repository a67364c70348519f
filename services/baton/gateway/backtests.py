"""Decides where a backtest begins, and with what state."""

from contextlib import aclosing

from baton.compiler import Compiled
from baton.gateway.executors import Executors
from baton.gateway.experiments import Experiment
from baton.gateway.listings import Listings
from baton.graph.times import NEVER, format_time
from baton.history import feeds
from baton.history.past import Past
from baton.history.replay import Start
from baton.history.starts import Starts
from baton.history.trials import End
from baton.protocol import catalogue, sources, subjects
from baton.protocol.waypoints import Waypoint
from baton.runtime.instance import UNSTARTED
from baton.runtime.running import Running
from baton.store import Store


async def up_to_now(store: Store, past: Past, until: int | None) -> End:
    feed = await store.feed.extent()
    past.end = feed.last  # so that every later message is stored after `now`
    return End(
        feed.last, NEVER if until is None else until, min(feed.now, NEVER if until is None else until + 1)
    )


async def prepare_backtest(
    store: Store,
    listings: Listings,
    executors: Executors,
    compiled: Compiled,
    since: int | None,
    until: int | None,
) -> Experiment:
    program = compiled.program
    listing = await listings.find(program.name)
    if listing is None or listing.removed:
        listing = catalogue.created(listings.team, program.name, 0, "trial", program.definition)
        past = Past(store, listing, [Starts(store, listing, 0)], await store.feed.extent())
        experiment = Experiment(store, executors, past, await up_to_now(store, past, until))
        position, stamp = await _birth(store, past, compiled, since)
        await experiment.begin_afresh(Start(Waypoint(position - 1, position - 1)), since)
        await experiment.replace(compiled, (position, stamp))
        return experiment

    past = await Past.open(store, listing)
    experiment = Experiment(store, executors, past, await up_to_now(store, past, until))
    is_running_now = catalogue.resubmitted(listing, "", program.definition) is listing
    edited = await _last_edit(store, past) if is_running_now else None
    if since is not None and (first := await past.first(at=since)) is not None:
        after = first - 1
    elif since is not None:
        latest = (await past.scene()).instance
        after = latest.cycle
        if latest.clock != UNSTARTED:
            experiment.notes.append(
                f"it has run no cycle since {format_time(since)}; its clock is at {format_time(latest.clock)}"
            )
    elif edited and (until is None or edited.clock <= until):
        after = edited.cycle
        experiment.notes.append(
            f"this is revision {listing.revision}, so the backtest begins where that did; "
            "--since compares it with earlier ones"
        )
    else:
        after = -1
    await experiment.begin(after)
    if experiment.trial.after > after and (instance := experiment.trial.instance):
        experiment.notes.append(f"what came before {format_time(instance.clock)} is no longer retained")
    if is_running_now and (edited is None or edited.cycle <= experiment.trial.after):
        experiment.first_revision = listing.revision  # the real edit, if still to come, precedes every cycle
    else:
        await experiment.replace(compiled)
    return experiment


async def _last_edit(store: Store, past: Past) -> Running | None:
    """The program when the present revision had taken over, if the feed still holds that edit."""
    listing, earliest = past.listing, await past.earliest()
    if listing.revision == 1 or earliest is None:
        return None
    commands = feeds.entries(store, [subjects.command(listing.lane)], earliest.waypoint.place, past.end)
    async with aclosing(commands):
        async for entries in commands:
            for entry in entries:
                if (each := entry.command()) and (each.uid, each.revision) == (listing.uid, listing.revision):
                    return (await past.scene(entry.seq)).instance
    return None


async def _birth(store: Store, past: Past, compiled: Compiled, since: int | None) -> tuple[int, int]:
    """The position and stamp at which to submit a new program: at its first tick, or else at `since`."""
    listing, feed = past.listing, store.feed.span
    extent, oldest = await feed.extent(), await feed.next(0)
    read = {sources.subject_read(listing.team, listing.uid, each.subject) for each in compiled.feeds}
    if since is not None and compiled.program.clock == "wall" and oldest and since > oldest.stamp:
        return await feeds.position_at(store, since) + 1, since
    firsts = [entry for subject in read if (entry := await feed.next(0, subject))] if read else [oldest]
    return min(((each.seq, each.stamp) for each in firsts if each), default=(past.end + 1, extent.now))
