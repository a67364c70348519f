"""The nodes that subscribe and publish to an MQTT broker."""

from collections.abc import Collection
from typing import Final

from baton.graph import blanks, settings, topics
from baton.graph.blanks import Reaching
from baton.graph.kinds import Setting, SettingError, Settings
from baton.graph.types import Value
from baton.nodes.external import SourceKind
from baton.nodes.registry import node
from baton.nodes.sinks import DELIVERY, SinkKind
from baton.nodes.webhook import read_body

SCHEMES: Final = ("mqtt", "mqtts")

_BROKER: Final = Setting(
    "broker", "`mqtt://HOST:PORT`, or `mqtts://` for TLS.", blanks.url(*SCHEMES), required=True
)
_ACCESS: Final = (
    Setting("username", "It may hold `{secret.NAME}`.", blanks.text()),
    Setting("password", 'Best written `"{secret.NAME}"`.', blanks.text()),
    Setting(
        "ca", "PEM certificates to trust in place of the system's, or a secret with them.", blanks.text()
    ),
)
BROKER_KEYS: Final = tuple(each.name for each in (_BROKER, *_ACCESS))


def _check_access(settings: Settings) -> None:
    scheme, _, rest = settings["broker"].partition("://")
    if rest.partition("/")[2]:
        raise SettingError("broker", "a broker's address has no path; the topic goes in 'topic'")
    if settings["ca"] and scheme.lower() == "mqtt":
        raise SettingError("ca", "'ca' is for TLS, so the broker's address must start with mqtts://")


@node
class MqttIn(SourceKind, Reaching):
    """Ticks with each message on an MQTT topic: JSON, a bare number, or bare text such as `ON`.

    The broker keeps the messages of QoS 1 and 2 until they are stored, also while no executor is connected.
    """

    name = "mqtt_in"
    address = "broker"
    schemes = SCHEMES
    with_blanks = BROKER_KEYS
    settings = (
        _BROKER,
        Setting(
            "topic",
            "With `+` and `#`. A level `{room}` is a `+` that gives the message a field `room`.",
            topics.read_filter,
            required=True,
        ),
        *_ACCESS,
        Setting("retained", "Begin with the topic's retained messages.", settings.flag, True),
    )
    adjustable = (*SourceKind.adjustable, "password", "ca")
    example = """
        nodes:
          it: {type: mqtt_in, broker: "mqtts://mqtt.invalid", topic: zigbee2mqtt/cellar, field: humidity}
    """

    def check(self, settings: dict[str, Value], given: Collection[str]) -> None:
        _check_access(settings)

    def identity(self, settings: Settings) -> dict[str, Value]:
        """A new password or authority keeps the session, and so the messages that wait in it."""
        return {
            key: value for key, value in super().identity(settings).items() if key not in ("password", "ca")
        }


@node
class MqttOut(SinkKind):
    """An `output` that is also published to an MQTT topic, in order and with QoS 1."""

    name = "mqtt_out"
    address = "broker"
    schemes = SCHEMES
    with_blanks = (*BROKER_KEYS, "topic", "payload")
    settings = (
        _BROKER,
        Setting(
            "topic",
            "It may hold `{key}` or `{value.field}`, which stay within their level.",
            topics.read_destination,
            required=True,
        ),
        *_ACCESS,
        Setting(
            "payload",
            "A text with blanks, sent bare, or a map, sent as JSON. By default the value.",
            read_body,
            "{value}",
        ),
        Setting("retain", "The broker keeps the last message for later subscribers.", settings.flag, False),
        *DELIVERY,
    )
    example = """
        nodes:
          it: {type: mqtt_out, x: $word, broker: "mqtts://mqtt.invalid", topic: cmnd/fan/POWER}
    """

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        _check_access(settings)
