"""Whatever befalls a program, each of its cycles is rebuilt as it was live. No I/O."""

import asyncio
import os
import random

import pytest

from baton.compiler import compile_program
from baton.compiler.examples import example_programs
from baton.graph.times import SECOND, format_time
from baton.history import searching
from baton.history.summaries import Query
from baton.protocol import formats
from baton.protocol.trailing import Trailing
from baton.runtime.native import native_code
from tests.history.world import World, frozen, recorded
from tests.keys.test_equivalence import keyed
from tests.language import generator
from tests.protocol.test_troops import NAMES, enlist, eventful_feed, natives, watcher
from tests.protocol.world import Copy, Feed, Journal
from tests.stages.conftest import small_links
from tests.stages.test_outputs import Pair, varied
from tests.warm.support import NAME, Submit, showing, tick

__all__ = ["small_links"]
pytestmark = pytest.mark.usefixtures("small_strides")
SEEDS = int(os.getenv("HISTORY_SEEDS", "1"))  # times as many


def leave_waypoints(copy, world, trailings):
    trailing = trailings.get(copy) or trailings.setdefault(copy, Trailing(copy.lane, "build", lambda _: 0.0))
    list(trailing.look(formats.FIRST, 0))
    world.keep(trailing.take())


def live_through(definition, messages, chance, edit=varied):
    """With edits, pauses, halts and changes of owner. Gives the world, and the tables that were live."""
    feed, journal, trailings = Feed(), Journal(), {}
    world, copy = World(feed, [journal]), Copy("first", feed, journal).claim()
    with recorded() as tables:
        feed.submit(definition)
        for number, message in enumerate(messages):
            feed.now = max(feed.now, message.time)
            feed.tick(message.subject, message.body | {"host": chance.choice("aaabbc")})
            match chance.randrange(40):
                case 0:
                    feed.pause("p")
                case 1 | 2 | 3 | 4 | 5 | 6 as luck:
                    feed.resume("p", silently=luck == 6)
                case 7 | 8:
                    feed.submit(definition := edit(definition, chance))
                case 9:
                    feed.send(feed.listings["p"])
                case 10 if "default.p" in copy.lane.programs:
                    copy.lane.halt(copy.hosted("p"), "too slow")
                case 11 | 12 if copy.finish().holding.can_checkpoint:
                    copy.checkpoint()
                case 13:
                    copy.finish().checkpoint()
                    copy = Copy(f"heir{number}", feed, copy.finish().journal).claim()
                case 14 | 15 | 16 | 17 | 18 | 19:
                    feed.wait(chance.random())
                    feed.mark()
                case 20 | 21 | 22:
                    feed.tick("unread", 1)
            copy.read(chance.randrange(4))
            copy.catch_up(chance.randrange(5) if copy.lane.behind else 0)
            leave_waypoints(copy, world, trailings)
        copy.finish()
    return world, tables["p"]


async def check(world, live, chance, picks=4, name="p"):
    async def rebuilt(**which):
        moment = await (await world.past(name)).moment(**which)
        assert not moment.doubts
        assert (moment.time, moment.key, frozen(moment.table())) == live[moment.number]
        return moment.number

    async def listed(search, query, limit):
        found = []

        async def tell(news):
            found.extend(each.number for each in news.cycles)

        await search(await world.past(name), query, limit, tell)
        return found

    numbers = sorted(live)
    for number in chance.sample(numbers, min(len(numbers), picks)):
        assert await rebuilt(cycle=number) == number
    if numbers:
        assert await rebuilt() == numbers[-1]
        time, key, _ = live[number := chance.choice(numbers)]
        assert await rebuilt(at=time) == max(each for each in numbers if live[each][0] <= time)
        assert await rebuilt(cycle=number, key=key) == number
        assert await listed(searching.oldest, Query(first=number), 0) == numbers[numbers.index(number) :]
        of_key = [each for each in numbers if live[each][1] == key]
        assert await listed(searching.newest, Query(key=key), 25) == of_key[-25:]


@pytest.mark.parametrize("seed", range(20 * SEEDS))
async def test_random_programs(seed):
    chance, definition = random.Random(seed), generator.program(seed, "p")
    definition |= {"clock": ("data", "wall")[seed % 2], "on_error": "pause" if seed % 3 == 0 else "skip"}
    if seed % 5 < 2:
        each = {"field": "host", "expire": "20s"} if seed % 5 else "host"
        definition = keyed(definition, chance.choice("abc-"), each=each)
    await check(*live_through(definition, generator.messages(definition, seed), chance), chance)


@pytest.mark.parametrize("kind", example_programs())
async def test_every_kind_of_node(kind):
    chance, messages, time = random.Random(kind), [], generator.START
    values = {"x": (1.0, 2.5, 70.0), "y": (-1.0, 3.0), "n": (0, 1, 2), "on": (True, False), "word": "ab"}
    definition = example_programs()[kind] | {"name": "p"}
    for subject in chance.choices(sorted(values.keys() & definition["nodes"]) or ["x"], k=12):
        time += chance.choice((0, 1, 20)) * SECOND
        body = {"value": chance.choice(values[subject]), "time": format_time(time)}
        messages.append(generator.Message(time, subject, body))
    await check(*live_through(definition, messages, chance, edit=with_an_output), chance, picks=1)


def with_an_output(definition, chance):
    nodes = definition["nodes"]
    return definition | {"nodes": nodes | {f"added{len(nodes)}": {"type": "output", "x": 1}}}


@pytest.mark.usefixtures("small_links")
@pytest.mark.parametrize("seed", range(6 * SEEDS))
async def test_a_pipeline_has_the_tables_of_the_uncut_program(seed):
    pair, trailings = Pair(seed), {}
    chance, world = pair.chance, World(pair.staged.feed, pair.staged.journals)
    definition = generator.program(seed, "p") | ({"each": "host"} if seed % 3 == 0 else {})
    pair.submit(definition, dict.fromkeys(definition["nodes"], 0) if seed % 2 else None)
    for message in generator.messages(definition, seed):
        pair.tell("wait", max(0, message.time - pair.whole.feed.now) / SECOND)
        pair.tell("tick", message.subject, message.body | {"host": chance.choice("aaabbc")})
        if chance.random() < 0.05:
            before = pair.whole.feed.listings["p"]
            pair.submit(edited := varied(definition, chance))
            definition = definition if pair.whole.feed.listings["p"] is before else edited
        if chance.random() < 0.3:
            pair.staged.finish()
        leave_waypoints(chance.choice(pair.staged.owners), world, trailings)
    pair.staged.finish()
    with recorded() as tables:
        pair.whole.finish()
    await check(world, tables["p"], chance)


def read_slowly(feed, chance, meanwhile):
    """Gives the world, with waypoints all along."""
    journal, trailings = Journal(), {}
    world, copy = World(feed, [journal]), Copy("only", feed, journal).claim()
    while copy.lane.position < len(feed.messages):
        copy.read(1)
        copy.catch_up(chance.randrange(4) if copy.lane.behind else 0)
        meanwhile(copy)
        leave_waypoints(copy, world, trailings)
    copy.finish()
    return world


@pytest.mark.parametrize("seed", range(8 * SEEDS))
def test_warmed_edits_whose_state_comes_late_twice_or_never(seed):
    chance, feed = random.Random(seed), Feed()

    def some_ticks():
        tick(feed, *(chance.randrange(99) for _ in range(chance.randrange(9))))
        if NAME in feed.listings and chance.random() < 0.2:
            chance.choice([feed.pause, feed.resume, feed.resume])(NAME)

    def halt_at_times(copy):
        if copy.lane.programs and chance.random() < 0.02 * (seed % 2):
            copy.lane.halt(copy.hosted(NAME), "too slow")

    for number in range(6):
        some_ticks()
        window = {f"w{number}": {"type": "rolling", "x": "$x", "n": 3 + number}}
        sent = Submit(feed, showing(f"w{number}", **window)).send()
        shares = sent.shares() if sent.warm_up else []
        for share in shares * chance.choice([0, 1, 1, 2]):
            some_ticks()
            sent.bring(share)
        some_ticks()
        feed.resume(NAME)
    with recorded() as tables:
        world = read_slowly(feed, chance, halt_at_times)
    asyncio.run(check(world, tables[NAME], chance, picks=25, name=NAME))


@pytest.mark.parametrize("seed", range(2 * SEEDS))
async def test_waypoints_that_were_left_on_the_native_tier(seed):
    chance, code = random.Random(seed), native_code(compile_program(watcher("a")), wait=True)
    feed, enlisted = eventful_feed(chance, removals=False), set()
    with recorded() as tables:
        Copy("on Python", feed, Journal()).claim().finish()

    def recruit(copy):
        enlist(copy.lane, code)
        enlisted.update(natives(copy.lane))

    world = read_slowly(feed, chance, recruit)
    assert any(world.left[feed.listings[name].uid, 0] for name in enlisted)
    for name in NAMES:
        await check(world, tables[name], chance, name=name)
