from contextlib import contextmanager

import pytest

from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from tests.delivery.receiver import Receiver
from tests.fleet.user import User


def hook(name, url, **settings):
    """Sends each tick of the subject `name`."""
    nodes = {
        "x": {"type": "feed", "subject": name, "of": "json"},
        "out": {"type": "webhook", "x": "$x", "url": url, **settings},
    }
    return {"name": name, "nodes": nodes}


class Sender(User):
    def __init__(self, fleet, client):
        super().__init__(client)
        self.fleet = fleet

    def delivery(self, name):
        """Of the program's one webhook; None until it has had an output."""
        return next(iter(self.client.deliveries(name)), None)

    def dead(self, name):
        return [letter.seq for letter in self.client.dead_letters(name)]

    def logs(self):
        return "".join(log.read_text() for log in self.fleet.logs.glob("*.log"))


@contextmanager
def running(directory):
    """A fleet that may reach 127.0.0.1, and no other address of this machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BATON_EGRESS_ALLOW", "127.0.0.1")
        with (
            LocalFleet(directory, executors=1, sync_always=False) as fleet,
            Client(fleet.gateway, fleet.token) as client,
        ):
            yield (user := Sender(fleet, client))
    assert "Traceback" not in user.logs(), user.logs()


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    with running(tmp_path_factory.mktemp("fleet")) as user:
        yield user


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        yield receiver
