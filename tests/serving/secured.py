"""Three servers as the chart runs them: with TLS and a password, and telling clients of each other."""

import signal

from baton.cli.local.nats_server import NatsServer
from tests.support import free_port

PASSWORD = "p@ss/word,#1"  # no URL could hold it


class Server(NatsServer):
    def __init__(self, directory, pair, route, routes):
        super().__init__(directory, port=free_port(), sync_always=False)
        self._more = {
            "server_name": directory.name,
            "cluster": {
                "name": "baton",
                "listen": f"127.0.0.1:{route}",
                "routes": [f"nats://127.0.0.1:{each}" for each in routes],
            },
            "tls": {"cert_file": str(pair.chain), "key_file": str(pair.key)},
            "authorization": {"user": "baton", "password": PASSWORD},
            "lame_duck_grace_period": "2m",
            "lame_duck_duration": "3m",
        }

    def _settings(self):
        return super()._settings() | self._more

    def retire(self):
        """Lame-duck mode, in which it hangs up on no client for as long as a test would wait."""
        self.process.send_signal(signal.SIGUSR2)


def servers(directory, pair):
    """`pair` should name localhost alone, so that it fits none of the addresses that they gossip."""
    routes = [free_port() for _ in range(3)]
    return [Server(directory / f"nats-{route}", pair, route, routes) for route in routes]


def environment(pair):
    return {"BATON_NATS_USER": "baton", "BATON_NATS_PASSWORD": PASSWORD, "BATON_NATS_CA": str(pair.chain)}
