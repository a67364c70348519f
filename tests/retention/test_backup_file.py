import gzip
import os

import pytest

from baton.cli.backup_file import reading, writing
from baton.cli.errors import BadInput
from baton.protocol.backups import Chunk, Row, Snapshot, Summary
from tests.support import baton

PARTS = [Snapshot("BATON_FEED", {"last_seq": 1}), Chunk(b"\r\n\0" * 9), Row("a.b", b"c"), Summary(1, 2, 3)]


def write(path, parts=PARTS, force=False):
    with writing(path, force=force) as add:
        for part in parts:
            add(part)
    return path.read_bytes()


def refusal(path):
    with pytest.raises(BadInput) as caught, reading(path):
        pytest.fail("it was accepted")
    assert caught.value.message.startswith(f"{path}: ")
    return caught.value.message


def test_what_was_written_is_read(tmp_path):
    write(tmp_path / "b")
    with reading(tmp_path / "b") as parts:
        assert list(parts()) == PARTS


def test_every_cut_and_every_flipped_bit_is_found_before_a_part_is_given(tmp_path):
    whole, path = write(tmp_path / "b"), tmp_path / "damaged"
    for index in range(1, len(whole)):
        path.write_bytes(whole[:index])
        assert "cut short" in refusal(path)
        for bit in range(8):
            path.write_bytes(whole[:index] + bytes([whole[index] ^ 1 << bit]) + whole[index + 1 :])
            refusal(path)


def test_other_things_are_named_for_what_they_are(tmp_path):
    whole, path = write(tmp_path / "b"), tmp_path / "other"
    for content, message in [
        (b"", "is empty"),
        (b"name: thermostat\n", "not a backup"),
        (gzip.compress(whole), "unpack it first"),
        (whole.replace(b"backup 1", b"backup 2"), "newer release"),
        (whole + b"\n", "damaged"),
    ]:
        path.write_bytes(content)
        assert message in refusal(path)
    os.mkfifo(tmp_path / "pipe")
    assert "not a file" in refusal(tmp_path / "pipe")
    assert "not a file" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "missing")


def test_a_file_is_replaced_only_with_force_and_only_by_a_whole_backup(tmp_path):
    path = tmp_path / "b"
    path.write_bytes(b"precious")
    with pytest.raises(BadInput, match="--force"):
        write(path)
    with pytest.raises(KeyboardInterrupt), writing(path, force=True):
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"precious")
    assert write(path, force=True).startswith(b"baton backup")


@pytest.mark.parametrize("name", [".", "missing/b", "n" * 300])
def test_a_place_that_cannot_be_written_is_refused(tmp_path, name):
    with pytest.raises(BadInput):
        write(tmp_path / name, force=True)
    assert not list(tmp_path.iterdir())


def test_a_bad_file_makes_no_directory_and_a_missing_fleet_no_file(tmp_path, nats_url):
    assert baton("restore", tmp_path / "b", "--dir", tmp_path / "new").returncode == 2
    assert "no fleet" in baton("backup", tmp_path / "b", "--dir", tmp_path / "new").stderr
    assert "no fleet" in baton("backup", tmp_path / "b", "--nats", nats_url).stderr
    assert not list(tmp_path.iterdir())
