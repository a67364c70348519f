"""The seeds that every change must survive, and the proof that they can find a bug."""

from collections import Counter

import pytest
from click.testing import CliRunner

from simulation.__main__ import main
from simulation.runs import Workers

pytestmark = pytest.mark.timeout(600)

SEEDS = range(300)
EVENTS = {
    *("crashes", "drains", "freezes", "partitions", "clock jumps", "leader changes", "ambushes"),
    *("lost requests", "lost acks", "late requests", "misleading refusals", "refused commits"),
    *("claims", "batons", "commits", "outputs", "gateway deaths", "repeated commands"),
    *(
        "checkpoints",
        "damaged checkpoints",
        "fallbacks",
        "purges of BATON_OUT",
        "purges of BATON_CHECKPOINTS",
    ),
    *("torn cycles", "slow programs", "programs set aside", "halts"),
    *("rehearsals", "rehearsed cycles", "refused releases", "acceptances", "finalizations"),
    *("cordons", "offers under a cordon", "uneven loads", "heartbeats with a load"),
    *("purges of BATON_FEED", "parcels", "warm-ups"),
}


def outcomes(workers, *arguments, **options):
    return (outcome for batch in workers.run(*arguments, **options) for outcome in batch.outcomes)


@pytest.fixture(scope="module")
def workers():
    with Workers() as started:
        yield started


@pytest.fixture(scope="module")
def survived(workers):
    return list(outcomes(workers, SEEDS))


def test_no_seed_breaks_a_promise(survived):
    """Replay one with `python -m simulation --seed N --trace`."""
    assert {each.seed: each.failure for each in survived if each.failure} == {}


def test_every_kind_of_event_happens(survived):
    assert EVENTS - sum((each.totals for each in survived), Counter()).keys() == set()


def test_a_seed_gives_the_same_run_in_any_process_and_after_any_other(workers, survived, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "12345")
    seeds = range(20)
    traced = list(outcomes(workers, seeds, trace=True))
    with Workers() as others:
        assert list(outcomes(others, seeds[::-1], trace=True)) == traced[::-1]
    assert [each.totals for each in traced] == [each.totals for each in survived[: len(seeds)]]


@pytest.mark.parametrize(
    ("plant", "symptoms"),
    [
        ("no-fence", ("ownership", "seq")),
        ("checkpoint-ahead", ("lost", "liveness")),
        ("wall-clock-timer", ("lost", "extra", "rehearsal")),
        ("timeout-means-absent", ("lost", "extra")),
        ("command-forgotten", ("lost", "extra", "liveness", "rehearsal")),
        ("halt-unrecorded", ("lost", "wrong", "extra")),
        ("outputs-only-rehearsal", ("rehearsal",)),
        ("journal-overtrimmed", ("liveness",)),
        ("warm-up-a-tick-short", ("warm-up",)),
    ],
)
def test_a_planted_bug_is_found(workers, survived, plant, symptoms):
    sound = (range(each.seed, each.seed + 1) for each in survived if not each.failure)
    failures = (outcome.failure or "" for seed in sound for outcome in outcomes(workers, seed, plant))
    assert any(failure.startswith(symptoms) for failure in failures)


def test_the_command_tells_a_seed_s_story():
    result = CliRunner().invoke(main, ["--seed", "1", "--trace"])
    assert result.exit_code == 0
    assert "commits record 1 of lane" in result.output
    assert result.output.endswith("\n0 failed\n")


@pytest.mark.parametrize("seeds", ["5", "9:9", "a:b", "-1:4"])
def test_the_command_refuses_a_bad_range(seeds):
    result = CliRunner().invoke(main, ["--seeds", seeds])
    assert result.exit_code == 2
    assert "as in 0:300" in result.output
