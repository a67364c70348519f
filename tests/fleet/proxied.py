"""A fleet whose executors each reach NATS through a proxy of their own."""

import asyncio
from contextlib import ExitStack, contextmanager
from itertools import count

from baton.cli.local.children import LocalExecutor
from baton.cli.local.fleet import LocalFleet
from baton.protocol import codec, subjects
from baton.protocol.members import Member
from baton.protocol.records import Record
from baton.runtime.outputs import read_rendered
from baton.sdk.client import Client
from tests.fleet.user import User, counted, counting
from tests.store.support import opened
from tests.support import PATIENCE_SECONDS, eventually
from tests.support.proxy import Proxy

SUBJECTS = ["s0", "s1"]  # of two lanes


def heartbeat_in(frame):
    return frame.subject == subjects.MEMBERS and codec.decode(frame.payload, Member)


def record_in(frame):
    """One that is being committed, or being read."""
    return ".journal." in frame.subject and "$" not in frame.subject and codec.decode(frame.payload, Record)


def answer_to(is_request):
    """A test for the frames that answer such requests."""
    inboxes = set()

    def is_answer(frame):
        if frame.to_server and is_request(frame):
            inboxes.add(frame.reply)
        return not frame.to_server and frame.subject in inboxes

    return is_answer


class ProxiedExecutor(LocalExecutor):
    def __init__(self, name, logs, proxy):
        super().__init__(name, logs, proxy.url, "test")
        self.proxy = proxy
        self.standing = Member("", "", 0)  # its last heartbeat
        proxy.withhold(self._overhear)

    def _overhear(self, frame):
        self.standing = (frame.to_server and heartbeat_in(frame)) or self.standing

    def keeps(self, lanes):
        return len(self.standing.lanes) == lanes and not (self.standing.offers or self.standing.shadows)

    def kill(self):
        self.process.kill()
        self.process.wait()


class ProxiedFleet:
    def __init__(self, directory, stack):
        self._stack, self._numbers = stack, count(1)
        self._fleet = fleet = stack.enter_context(LocalFleet(directory, executors=0, sync_always=False))
        self._executors = []
        self.user = User(stack.enter_context(Client(fleet.gateway, fleet.token)))
        stack.callback(self.kill_all)

    def new_executor(self):
        """Not launched yet."""
        proxy = self._stack.enter_context(Proxy(self._fleet.nats_url))
        self._executors.append(ProxiedExecutor(f"executor-{next(self._numbers)}", self._fleet.logs, proxy))
        return self._executors[-1]

    def _running(self):
        return [each for each in self._executors if hasattr(each, "process") and each.process.poll() is None]

    def sole_executor(self):
        """The one that the last test has left, or else a new one."""
        if not self._running():
            self.new_executor().start()
        (executor,) = self._running()
        return executor

    def kill_all(self):
        for executor in self._running():
            executor.kill()

    def with_store(self, use):
        async def run():
            async with opened(self._fleet.nats_url) as store:
                return await use(store)

        return asyncio.run(run())

    def journals(self):
        """Each lane's records."""

        async def read(store):
            async with store.journal.outputs("baton.journal.*", after) as reader:
                return await reader.read_to_end()

        after, found = self._case_began, {}
        for entry in self.with_store(read):
            found.setdefault(entry.subject, []).append(codec.decode(entry.data, Record))
        return found

    @contextmanager
    def counting(self):
        """Ticks flow to two lanes of one executor, which it yields. Afterwards every output must be exact."""
        user, executor = self.user, self.sole_executor()
        self._case_began = self.with_store(lambda store: store.journal.last_position())
        self._names = names = [f"p{next(self._numbers)}" for _ in SUBJECTS]
        user.submit(*map(counting, names, SUBJECTS))
        try:
            with user.ticking(SUBJECTS) as self._rounds:
                eventually(lambda: executor.keeps(len(SUBJECTS)))
                self.wait_for_outputs()
                yield executor
                self.wait_for_outputs()
            for name in names:
                assert user.values(name, len(self._rounds)) == counted(len(self._rounds))
        except BaseException:
            self.kill_all()
            raise
        finally:
            for name in names:
                user.client.remove(name)

    def wait_for_outputs(self):
        """Until both lanes have stored the output of a tick that is yet to be sent."""

        async def stored(store):
            for name in self._names:
                async with store.journal.outputs(subjects.output("default", name, "out"), after) as reader:
                    while read_rendered((await reader.read())[-1].data).seq < enough:
                        pass

        after, enough = self._case_began, len(self._rounds) + 2
        self.with_store(lambda store: asyncio.wait_for(stored(store), 2 * PATIENCE_SECONDS))


@contextmanager
def proxied_fleet(directory):
    with ExitStack() as stack:
        yield ProxiedFleet(directory, stack)
    for log in directory.glob("logs/*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()
