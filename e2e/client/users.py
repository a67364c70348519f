"""Users who submit, look up, remove and watch programs through the gateway, and never try twice."""

import time
from collections.abc import Callable
from functools import partial
from itertools import count
from threading import Event

from baton.sdk.client import Client
from baton.sdk.errors import BatonError
from e2e.client.history import Call, History
from loadtest.reference import as_file

_GUEST_SECONDS = 0.5  # so often one program is submitted, and one removed
_GUESTS = 20  # so each stays long enough to fill its windows and emit


class Users:
    """Each of `visit` and `watch` needs a thread."""

    def __init__(self, client: Client, history: History) -> None:
        self.stopping = Event()
        self._client, self._history = client, history

    def visit(self) -> None:
        client, history, load = self._client, self._history, self._history.load
        staying = []
        for number in count():
            if self.stopping.wait(_GUEST_SECONDS):
                return
            name = f"guest-{number}"
            history.guests.append(guest := load.breakout(number % load.programs) | {"name": name})
            if self._call("submit", name, partial(client.submit, [as_file([guest])])):
                staying.append(name)
                self._call("get", name, partial(client.get, name))
            if len(staying) > _GUESTS:
                oldest = staying.pop(0)
                self._call("remove", oldest, partial(client.remove, oldest))

    def watch(self, name: str) -> None:
        """Until the client is closed. The SDK goes on by itself when a gateway ends the stream."""
        try:
            for output in self._client.watch(name, after=0):
                self._history.watched[name].append((output.json.encode(), time.perf_counter()))
        except BatonError as error:
            self._history.calls.append(Call(time.perf_counter(), "watch", name, str(error)))

    def _call(self, action: str, name: str, call: Callable[[], object]) -> bool:
        began, failure = time.perf_counter(), None
        try:
            call()
        except BatonError as error:
            failure = str(error)
        self._history.calls.append(Call(began, action, name, failure))
        return failure is None
