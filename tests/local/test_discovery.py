import stat

from baton.cli.local.discovery import LocalAccess, advertised, find_local_fleet

FIRST = LocalAccess("127.0.0.1:1001", "first-token", "/first")
SECOND = LocalAccess("127.0.0.1:1002", "second-token", "/second")


def test_a_fleet_is_found_only_while_it_runs_and_by_a_private_pointer(state_folder):
    assert find_local_fleet() is None
    with advertised(FIRST):
        assert find_local_fleet() == FIRST
        (pointer,) = state_folder.rglob("*.json")
        assert stat.S_IMODE(pointer.stat().st_mode) == 0o600
    assert find_local_fleet() is None
    assert not pointer.exists()


def test_of_two_fleets_the_newer_is_found_unless_the_other_is_named():
    with advertised(FIRST):
        with advertised(SECOND):
            assert find_local_fleet() == SECOND
            assert find_local_fleet("localhost:1001") == FIRST
            assert find_local_fleet("127.0.0.1:1003") is None
        assert find_local_fleet() == FIRST


def test_a_pointer_left_by_a_crash_is_ignored_and_then_cleared(state_folder):
    with advertised(FIRST):
        (pointer,) = state_folder.rglob("*.json")
        content = pointer.read_bytes()
    pointer.write_bytes(content)
    assert find_local_fleet() is None
    with advertised(SECOND):
        assert not pointer.exists()
