"""Today's code against what each format's release stored."""

import pytest

from baton.protocol import codec, formats, migrations
from baton.protocol.checkpoints import Checkpoint
from baton.protocol.lane import Lane
from tests.formats import sample, shapes, streams
from tests.formats.fixture import FIXTURES, Fixture

FORMATS = range(formats.FIRST, formats.newest() + 1)
SCRIPT = "`python -m ops.format_fixture`"


@pytest.fixture(params=FORMATS)
def fixture(request):
    return Fixture(request.param)


def test_each_format_has_a_fixture():
    assert {folder.name for folder in FIXTURES.iterdir()} == set(map(str, FORMATS)), f"run {SCRIPT}"


def test_what_is_stored_or_sent_changes_only_with_a_new_format():
    recorded, today = Fixture(formats.newest()).shapes(), shapes.shapes()
    if changes := shapes.breaking(recorded, today):
        advice = (
            f"This changes format {formats.newest()}. Add a migration to format {formats.newest() + 1}, as "
            f"docs/formats.md says, and run {SCRIPT}. If it is unreleased, only run that with --replace."
        )
        pytest.fail("\n".join([advice, *changes]), pytrace=False)
    assert today == recorded, f"these additions need no new format; record them with {SCRIPT}"


@pytest.mark.parametrize(
    ("line", "is_harmless"),
    [
        ("Record.extra: int, optional", False),  # an older owner would drop it
        ("Release.2.extra: str, optional", False),
        ("Member.extra: int", False),
        ("ema.memory.extra: int", False),
        ("ema.ports._extra", False),
        ("Member.extra: int, optional", True),
        ("ema.ports.extra", True),
        ("peak.memory.top: float", True),
    ],
)
def test_which_changes_need_a_new_format(line, is_harmless):
    today = shapes.shapes()
    assert shapes.breaking(today, [*today, line]) == ([] if is_harmless else [f"+ {line}"])
    assert shapes.breaking([*today, line], today) == [f"- {line}"]


def test_every_step_names_a_message_type():
    types = {line.partition(".")[0] for line in shapes.shapes()}
    assert {name for step in migrations.STEPS.values() for name in step} <= types


def test_every_message_opens_and_can_be_written_again_as_it_was(fixture):
    stored = list(streams.messages(fixture.streams()))
    assert fixture.format < formats.newest() or {of for of, _ in stored} == streams.STORED_TYPES
    for of, data in stored:
        assert codec.format_of(data) == (formats.FIRST if of in shapes.LASTING else fixture.format)
        again = codec.encode(codec.decode(data, of), codec.format_of(data))
        assert of in shapes.LASTING or streams.plain(again) == streams.plain(data)


def test_every_checkpoint_loads_and_is_saved_again_as_it_was(fixture):
    stored = streams.checkpoints(fixture.streams())
    assert len(stored) >= 3
    for header, *programs in stored.values():
        lane = Lane(0, codec.decode(header, Checkpoint), print)
        for program in programs:
            lane.restore(program)
        assert not any(each.damaged for each in lane.programs.values())
        assert list(map(streams.plain, lane.save(fixture.format))) == list(map(streams.plain, programs))


def test_a_fleet_goes_on_from_it(fixture, tmp_path):
    saved = streams.latest_programs(fixture.go_on(fixture.streams(), tmp_path))
    sequel = fixture.sequel()
    assert saved.keys() == sequel["outputs"].keys()
    assert {name: sample.opened(saved[name]["state"]) for name in sequel["states"]} == sequel["states"]
