import resource
import sys

import pytest

from tests.support import eventually


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells another process's limits")
def test_an_executor_may_open_all_the_connections_that_the_system_allows(fleet):
    limits = _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most - 1, most))
    try:
        executor = fleet.executor()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    eventually(lambda: resource.prlimit(executor.pid, resource.RLIMIT_NOFILE) == (most, most))
