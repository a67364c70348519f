"""Where an all-clear cannot be sent, the user is told."""

import pytest

from baton.runtime import running, unheard
from tests.edits.test_alerts import ALARM, HOOK, NEWS, PAGE, firing
from tests.language.support import compiled

MQTT = 'page: {type: mqtt_out, x: $level, broker: "mqtt://example.com", topic: a}'
LATE = NEWS.replace("SEEN", "$level, stage: late").replace("$news", "$news, stage: late")
MAPPED = "m: {type: map, patch: news, v: [$level.level]}\npage: {type: output, x: $m}"
PATCHES = "{news: {inputs: [v], nodes: {it: {type: changed, x: $v, first: false}}, outputs: {value: $it}}}"


@pytest.mark.parametrize(
    ("before", "after", "receiver"),
    [
        (HOOK, HOOK.replace("/a", "/b"), "the old address of 'page'"),
        (HOOK, PAGE, "the old address of 'page'"),
        (HOOK, MQTT, "the old address of 'page'"),
        (MQTT, MQTT.replace("topic: a", "topic: b"), "the old address of 'page'"),
        (PAGE, LATE, "'page'"),
        (PAGE, MAPPED, "'page'"),
        (PAGE, HOOK, None),
        (PAGE, NEWS.replace("SEEN", "$level"), None),
        (HOOK, HOOK.replace("page", "pager").replace("/a", "/b"), None),
        (HOOK, HOOK.replace("/a", "/b") + "\n" + HOOK.replace("page", "pager"), None),
    ],
)
def test_an_edit_names_the_receiver_only_while_the_alert_is_open(before, after, receiver):
    run, new = firing(ALARM.replace(PAGE, before)), compiled(ALARM.replace(PAGE, after), patches=PATCHES)

    def named():
        old = run.program.compiled
        lines = unheard.left_open(unheard.after_edit(old, new), running.node_states(run.program.save(), old))
        return [line.partition(":")[0] for line in lines]

    assert named() == ([f"the alert 'level' stays open at {receiver}"] if receiver else [])
    run.tick(5, x=1.0)
    assert named() == []
