import pytest

from baton.cli.errors import Failure
from baton.cli.local.control import request_current_gateway
from baton.cli.local.fleet import LocalFleet
from baton.cli.local.variants import Add, Replace, alter, make_variant
from tests.local.processes import children
from tests.support import baton


def test_a_variant_is_what_its_processes_run(tmp_path):
    code = make_variant(
        tmp_path / "code",
        Add("extra/hello.py", "print('hello from the variant')"),
        Replace("__main__.py", "    main()", "    import baton.extra.hello\n    main()"),
    )
    with LocalFleet(tmp_path, executors=0, sync_always=False) as fleet:
        address = fleet.gateway
        fleet.restart_gateway(code)
        assert fleet.gateway == address
        started = fleet.gateway_child, fleet.add_executor("variant", code)
    assert all("hello from the variant" in each.log_path.read_text() for each in started)


@pytest.mark.parametrize("file", ["nodes/ema.py", "nodes/none.py"])
def test_a_piece_that_is_not_found_is_an_error(tmp_path, file):
    with pytest.raises(Failure, match=f"{file}: 'no such text' is not in it"):
        make_variant(tmp_path, Replace(file, "no such text", ""))


def test_the_gateway_is_restarted_only_if_other_code_is_installed(start_up, tmp_path):
    installed = make_variant(tmp_path / "installed")
    up = start_up(tmp_path / "fleet", env={"PYTHONPATH": str(installed)})
    gateways = set(children(up.process, "baton gateway"))
    for count, changes in ((1, []), (2, [Add("new.py", "# new")]), (2, [])):
        alter(installed, *changes)
        request_current_gateway(tmp_path / "fleet")
        gateways |= children(up.process, "baton gateway").keys()
        assert len(gateways) == count
    assert baton("ls").returncode == 0
