import asyncio
import json
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest

from baton import AsyncClient
from baton.gateway.changes import Changes
from baton.gateway.listings import MOST_AT_ONCE, Listings
from baton.gateway.refusals import RefusedError
from baton.graph.drafts import LINKED_MARK
from baton.protocol import archives, codec, subjects
from baton.protocol.archives import Archive
from baton.protocol.backups import Snapshot
from baton.protocol.directory import HOMES
from baton.sdk.errors import InvalidInputError, NotFoundError, StaleError
from baton.store.backup import Backup
from baton.store.errors import StoreError
from baton.v1 import baton_pb2 as pb
from baton.v1 import revisions_pb2
from tests.gateway.fleet import TOKEN, echo, numbers, program, values
from tests.gateway.test_submit import TEAM, submission
from tests.retention.test_backup import put_back, take
from tests.store.support import opened

ROOT = Path(__file__).parents[2]


def text(name, factor=1):
    return f"""\
# Scales by {factor}.
name: {name}
nodes:
  x: {{type: feed, subject: {name}}}
  sum: {{type: rolling, x: $x, n: 9, partial: true}}  # all so far
  scaled: {{type: mul, a: $sum.sum, b: {factor}}}
  out: {{type: output, x: $scaled}}
"""


def file(content):
    return "f.yaml", content.encode()


def scaled(content, factor):
    return file(re.sub(r"b: \d+", f"b: {factor}", content))


def save(client, *files, **how):
    return [(each.outcome, each.revision) for each in client.submit(files, **how).changes]


def factors(client, name):
    fetched = (client.fetch(name, each.number) for each in client.revisions(name))
    return [json.loads(each.definition_json)["nodes"]["scaled"]["b"] for each in fetched]


def test_a_rollback_is_an_edit_that_keeps_state_and_seq(fleet, client):
    executor = fleet.executor()
    for factor in (1, 10):
        client.submit([file(text("live", factor))])
        client.push("live", numbers([1]))
    done = client.rollback("live")
    assert (done.change.outcome, done.change.revision, done.restored) == (pb.OUTCOME_EDITED, 3, 1)
    client.push("live", numbers([1]))
    with client.watch("live", after=0) as watch:
        outputs = [next(watch) for _ in range(3)]
    assert (values(outputs), [each.seq for each in outputs]) == ([1, 20, 3], [1, 2, 3])
    executor.kill()

    listed = client.revisions("live")
    assert [each.summary for each in listed] == [
        "created",
        "changed scaled.b (1 to 10)",
        "restored 1: changed scaled.b (10 to 1)",
    ]
    assert (listed[2].restored, listed[2].alterations.changed) == (1, ["scaled"])
    times = [each.time.ToMicroseconds() for pair in zip(listed, outputs, strict=True) for each in pair]
    assert times == sorted(times)
    assert client.fetch("live").text.partition("\n")[2] == text("live")
    assert client.rollback("live", 1).change.outcome == pb.OUTCOME_UNCHANGED


def test_a_rollback_has_the_checks_of_a_submit(gateway, client):
    client.set_secret("key", "k")
    hooked = text("vetted").replace("output,", f'webhook, url: "http://{gateway.address}/{{secret.key}}",')
    client.submit([file(hooked)])
    with pytest.raises(NotFoundError, match="at its first revision"):
        client.rollback("vetted")
    first = client.get("vetted")
    client.submit([file(text("vetted"))])
    with pytest.raises(StaleError):
        client.rollback("vetted", base=first)
    client.remove_secret("key")
    with pytest.raises(InvalidInputError, match=r"vetted \(revision 1\):7:3: .*key"):
        client.rollback("vetted")
    with pytest.raises(NotFoundError, match="has no revision 9; it has 1 to 2"):
        client.rollback("vetted", 9)
    with pytest.raises(InvalidInputError, match="count from 1"):
        client.fetch("vetted", 0)
    with pytest.raises(NotFoundError, match="baton rollout"):
        client.rollback("executors")


def test_a_fetched_file_can_be_saved_again_until_someone_else_saves(client):
    client.submit([file(text("trip"))])
    mine, theirs = (client.fetch("trip").text for _ in range(2))
    assert save(client, file(mine)) == [(pb.OUTCOME_UNCHANGED, 1)]
    client.pause("trip")
    assert [save(client, scaled(mine, n)) for n in (2, 3)] == [[(pb.OUTCOME_EDITED, n)] for n in (2, 3)]
    with pytest.raises(StaleError, match=r"at revision 3, but this edit began from 1.*baton fetch trip"):
        client.submit([scaled(theirs, 4)])
    assert save(client, scaled(theirs + "# mine", 3)) == [(pb.OUTCOME_UNCHANGED, 3)]
    assert "# mine" not in client.fetch("trip").text
    client.submit([scaled(theirs, 4)], force=True)
    client.submit([scaled(theirs, 5)])
    with pytest.raises(StaleError):
        client.submit([scaled(mine, 6)])
    client.submit([file(text("trip", 7))])
    client.submit([file(client.fetch("trip", 2).text)])
    assert factors(client, "trip") == [1, 2, 3, 4, 5, 7, 2]
    assert save(client, file(mine.replace("name: trip", "name: copy"))) == [(pb.OUTCOME_CREATED, 1)]


def test_copies_of_one_fetched_file_do_not_overwrite_each_other(client):
    def copy(name, factor):
        return name, scaled(fetched, factor)[1]

    client.submit([file(text("copied"))])
    fetched = client.fetch("copied").text
    client.submit([copy("mine.yaml", 2)])
    with pytest.raises(StaleError, match=r"another copy of this file.*--from-revision 2"):
        client.submit([copy("theirs.yaml", 9)])
    with patch("socket.gethostname", lambda: "elsewhere"), pytest.raises(StaleError):
        client.submit([copy("mine.yaml", 9)])
    client.submit([copy(f"./mine.yaml{LINKED_MARK}", 3)])
    client.submit([copy("theirs.yaml", 4)], bases=[pb.Base(revision=3)])
    client.submit([copy("theirs.yaml", 5)])
    assert factors(client, "copied") == [1, 2, 3, 4, 5]
    assert client.fetch("copied").text.count("# baton: ") == 1


async def test_new_comments_are_kept_without_a_new_revision(client, store):
    client.submit([file(text("noted"))])
    before = await store.feed.last_position()
    assert save(client, file(text("noted") + "# A note.\n")) == [(pb.OUTCOME_UNCHANGED, 1)]
    assert client.fetch("noted").text.endswith("# A note.\n")
    assert await store.feed.last_position() == before


async def test_revisions_go_with_their_program_and_its_successor_is_another(client, store):
    client.submit([file(text("again"))])
    draft, first = client.fetch("again").text, client.get("again")
    client.submit([scaled(draft, 2)])
    client.remove("again")
    listing = (await store.catalogue.get(TEAM, "again")).value
    assert (await store.catalogue.archive(listing), listing.origin.text) == (Archive(), "")
    with pytest.raises(StaleError, match="has been removed"):
        client.submit([file(draft)])
    client.submit([file(text("again", 5))], bases=[pb.Base(revision=0)])
    for stale, bases in ((file(draft), []), (file(text("again")), [first])):
        with pytest.raises(StaleError, match="from another 'again'"):
            client.submit([stale], bases=bases)
    with pytest.raises(StaleError, match="exists already"):
        client.submit([file(text("again"))], bases=[pb.Base(revision=0)])
    assert factors(client, "again") == [5]


def test_of_rivals_with_several_programs_exactly_one_wins_them_all(client):
    names = ["left", "right"]
    bases = client.submit([echo(name) for name in names]).changes

    def attempt(factor):
        order = names if factor % 2 else names[::-1]
        try:
            files = [echo(f"extra-{factor}"), *(echo(name, factor=factor) for name in order)]
            return factor, client.submit(files, bases=bases).changes[1:]
        except StaleError:
            return None

    winners = [1]
    with ThreadPoolExecutor(4) as pool:
        for start in range(10, 50, 4):
            ((factor, bases),) = filter(None, list(pool.map(attempt, range(start, start + 4))))
            winners.append(factor)
    assert [factors(client, name) for name in names] == [winners] * 2
    assert [each.name for each in client.list() if "extra" in each.name] == [
        f"extra-{n}" for n in winners[1:]
    ]


async def test_a_rival_between_the_check_and_the_write_leaves_every_program_as_it_was(client, store):
    bases = [
        pb.Base(name=each.name, revision=1) for each in client.submit([echo("one"), echo("two")]).changes
    ]
    changes = Changes(store, Listings(store, TEAM))

    async def rival(_):
        await asyncio.to_thread(client.submit, [echo("two", factor=3)])

    changes.vet = rival
    with pytest.raises(RefusedError, match="'two' is at revision 2"):
        await changes.submit(
            submission(echo("plain"), echo("one", factor=2), echo("two", factor=2), bases=bases)
        )
    assert (factors(client, "one"), factors(client, "two")) == ([1], [1, 3])
    assert await store.catalogue.get(TEAM, "plain") is None


def test_bases_that_fit_no_program_or_are_too_many_are_refused(client):
    many = [f"m{n}" for n in range(MOST_AT_ONCE + 1)]
    for names, bases, cause in (
        (["a", "b"], [""], "cannot serve 2 programs"),
        (["a"], ["b"], "'b', which is not submitted"),
        (many, many, "one call takes 500"),
    ):
        with pytest.raises(InvalidInputError, match=cause):
            client.submit(map(echo, names), bases=[pb.Base(name=each) for each in bases])


@pytest.mark.parametrize("how", ["draft", "base", "plain"])
async def test_a_retry_after_a_gateway_died_is_made_once_even_if_another_edit_followed(client, store, how):
    async def die(_):
        raise StoreError("it dies between the catalogue and the feed")

    name = f"retried-{how}"
    client.submit([file(text(name))])
    fetched = client.fetch(name)
    request = submission(
        scaled(fetched.text, 2) if how == "draft" else file(text(name, 2)),
        bases=[fetched.base] if how == "base" else [],
    )
    since, changes = await store.catalogue.last_position(), Changes(store, Listings(store, TEAM))
    with patch.object(store.catalogue, "send", die), pytest.raises(StoreError):
        await changes.submit(request)
    for _ in range(2):
        (change,) = (await changes.submit(request, since)).changes
        assert (change.outcome, change.revision) == (pb.OUTCOME_EDITED, 2)
        client.submit([file(text(name, 3))])
    assert factors(client, name) == [1, 2, 3]
    if how != "plain":
        with pytest.raises(RefusedError):
            await changes.submit(request)


async def test_a_retry_takes_no_revision_from_before_its_first_try_for_its_own(client, store):
    for factor in (1, 2):
        client.submit([file(text("older", factor))])
    since, changes = await store.catalogue.last_position(), Changes(store, Listings(store, TEAM))
    client.submit([file(text("older", 2) + "# A note.\n")])
    for factor, outcome in ((2, pb.OUTCOME_UNCHANGED), (1, pb.OUTCOME_EDITED)):
        (change,) = (await changes.submit(submission(file(text("older", factor))), since)).changes
        assert change.outcome == outcome
    assert factors(client, "older") == [1, 2, 1]


async def test_a_repeated_rollback_is_made_once(gateway, client):
    async with AsyncClient(gateway.address, TOKEN) as awaiting:
        for factor in (1, 2):
            await awaiting.submit([echo("once", factor=factor)])
        request = revisions_pb2.RollbackRequest(name="once", request_id="r")
        first, second = (client._call(client._revisions.Rollback, request) for _ in range(2))
        assert first == second
        assert (await awaiting.rollback("once")).restored == 2
    assert factors(client, "once") == [1, 2, 1, 2]


async def test_a_backup_has_the_revisions_even_of_edits_made_while_it_is_taken(
    fleet, client, nats_url, monkeypatch
):
    async def copy_and_edit(backup):
        await copy(backup)
        for factor in (3, 4):
            client.submit([file(text("saved", factor))])
        client.remove("reborn")
        client.submit([file(text("reborn", 3))])

    def meanwhile(part):
        if isinstance(part, Snapshot) and part.stream == subjects.FEED_STREAM:
            client.submit([file(text("saved", 5)), file(text("reborn", 4))])

    copy = Backup._copy_catalogue
    monkeypatch.setattr(Backup, "_copy_catalogue", copy_and_edit)
    for factor in (1, 2):
        client.submit([file(text(name, factor)) for name in ("saved", "reborn")])
    parts = await take(fleet.nats_url, meanwhile)
    await put_back(nats_url, parts)
    async with opened(nats_url) as restored:
        listings = Listings(restored, TEAM)
        kept = await listings.revisions(await listings.require("saved"))
        subject = archives.subject(await listings.require("reborn"))
        left = await restored._connection.get(subjects.CATALOGUE_STREAM, last_by_subj=subject)
    assert codec.decode(left.data, Archive) == Archive()
    assert [each.origin.text for each in kept] == [text("saved", n) for n in (1, 2, 3, 4)]


async def test_large_programs_are_guarded_together_but_enter_the_feed_in_small_batches(store):
    async def append(writes):
        sizes.append(len(writes))
        return await real(writes)

    nodes = {"x": {"type": "constant", "value": "." * 600_000}, "out": {"type": "output", "x": "$x"}}
    names, sizes, real = [f"large-{n}" for n in range(3)], [], store.catalogue._batches.append
    request = submission(*(program(each, nodes) for each in names), bases=[pb.Base(name=n) for n in names])
    before = await store.feed.last_position()
    with patch.object(store.catalogue._batches, "append", append):
        await Changes(store, Listings(store, TEAM)).submit(request)
    assert sizes[:3] == [3, 2, 1]
    assert [command.name async for _, command in store.feed.commands(before)] == names


def test_the_commands(cli, client, tmp_path):
    client.submit([file((ROOT / "examples/breakout.yaml").read_text())])
    (tmp_path / "mine.yaml").write_text(cli("fetch", "breakout").stdout.replace("n: 20", "n: 30"))
    assert cli("submit", "mine.yaml").stdout.startswith("breakout: edited, revision 2")
    assert cli("rollback", "breakout").stdout.startswith("breakout: edited, revision 3, restores 1")
    refused = cli("submit", "mine.yaml")
    assert (refused.returncode, "--force" in refused.stderr) == (1, True)
    assert cli("submit", "mine.yaml", "--from-revision", "3").returncode == 0
    assert re.search(r"3  \S+Z  restored 1: changed fast.n \(30 to 20\)", cli("revisions", "breakout").stdout)
    assert [each["restored"] for each in json.loads(cli("revisions", "breakout", "--json").stdout)] == [
        None,
        None,
        1,
        None,
    ]


def test_the_example_of_the_manual_runs(gateway, client, monkeypatch):
    monkeypatch.setenv("BATON_SERVER", gateway.address)
    monkeypatch.setenv("BATON_TOKEN", TOKEN)
    (block,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/revisions.md").read_text(), re.DOTALL)
    client.submit([file((ROOT / "examples/breakout.yaml").read_text().replace("breakout", "shown"))])
    exec(block.replace("breakout", "shown"), {})
    assert client.revisions("shown")[-1].summary == "restored 1: changed slow.n (60 to 50)"


def test_the_programs_of_one_feed_fill_a_lane_together_and_an_edit_names_what_it_resets(client):
    def wide(number, kind="rolling"):
        nodes = {"x": {"type": "feed", "subject": subjects_of_one_home[number % 2], "window": 7_000}}
        return program(f"wide-{number}", nodes | {"mean": {"type": kind, "x": "$x", "n": 2}})

    subjects_of_one_home = [each for n in range(99) if zlib.crc32((each := f"w{n}").encode()) % HOMES == 0]
    client.submit(map(wide, range(4)))
    lanes = [client.get(f"wide-{number}").lane for number in range(4)]
    assert lanes[0] == lanes[2] != lanes[1] == lanes[3]
    assert client.submit([wide(0, "ema")]).changes[0].reset == ["mean"]
