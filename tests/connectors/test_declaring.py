"""What `baton check` and `baton run` make of connectors."""

import json
import re

import pytest

from baton.graph import settings
from baton.graph.kinds import Setting
from baton.nodes.external import ExternalKind
from tests.language.support import report, source
from tests.support import ROOT, baton

BROKER = 'broker: "mqtt://x.invalid"'
OUT = f"type: mqtt_out, x: 1, {BROKER}"


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ('type: poll, url: "https://x.invalid"', "needs 'every'"),
        ('type: poll, url: "https://x.invalid", every: 5ms', "at least 100ms"),
        ('type: poll, url: "x.invalid/now", every: 1s', "starts with https:// or http://"),
        ('type: poll, url: "https://x.invalid/{value}", every: 1s', "there is no {value} to fill in"),
        ('type: poll, url: "https://x.invalid", every: 1s, start: last', "has no key 'start'"),
        ('type: poll, url: "https://x.invalid", every: 1s, initial: warm', "'warm' is not a number"),
        ('type: mqtt_in, broker: "x.invalid:1883", topic: a', "starts with mqtt:// or mqtts://"),
        ('type: mqtt_in, broker: "mqtt://x.invalid/a", topic: a', "the topic goes in 'topic'"),
        (f'type: mqtt_in, {BROKER}, topic: a, ca: "{{secret.ca}}"', "must start with mqtts://"),
        (f'type: mqtt_in, {BROKER}, topic: "a/#/b"', "so it comes last"),
        (f'type: mqtt_in, {BROKER}, topic: "a/b+"', "stand for a whole level"),
        (f'type: mqtt_in, {BROKER}, topic: "a/dev-{{id}}"', "stand for a whole level"),
        (f'type: mqtt_in, {BROKER}, topic: "{{a}}/{{a}}"', "they must differ"),
        (f'type: mqtt_in, {BROKER}, topic: "a\\0"', "no control characters"),
        (f'type: mqtt_in, {BROKER}, topic: "$share/g/a"', "no shared subscription"),
        (f'{OUT}, topic: "a/+"', "no + or #"),
        (f'{OUT}, topic: "a/{{room}}"', "there is no {room} to fill in"),
    ],
)
def test_a_fault_names_its_cause(node, cause):
    (fault,) = report(source(f"it: {{{node}}}")).faults
    assert cause in str(fault)


def test_nodes_of_one_source_need_no_trigger_and_of_two_do():
    def faults(topic):
        nodes = f"""
            a: {{type: mqtt_in, {BROKER}, topic: $SYS/load, field: a}}
            b: {{type: mqtt_in, {BROKER}, topic: {topic}, field: b}}
            out: {{type: output, x: [$a, $b]}}"""
        return report(source(nodes)).faults

    assert faults("$$SYS/load") == []
    assert "must state its trigger" in str(faults("other"))


@pytest.mark.parametrize("subject", ["*", ">"])
def test_no_wildcard_competes_for_the_key_of_a_source(subject):
    nodes = f"""
        a: {{type: feed, subject: "{subject}", key_word: 1}}
        b: {{type: mqtt_in, {BROKER}, topic: "plant/{{press}}"}}
        out: {{type: output, x: [$a, $b]}}"""
    assert report(source(nodes, each="press", trigger="any")).faults == []


def test_a_custom_kind_cannot_hide_the_subject_of_its_feed():
    with pytest.raises(TypeError, match="named 'subject'"):
        type("Mail", (ExternalKind,), {"settings": (Setting("subject", "", settings.text),)})


@pytest.mark.parametrize(
    "text", re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/connectors.md").read_text(), re.S)
)
def test_a_program_of_the_manual_passes_its_check(text):
    found = report(text)
    assert (found.faults, found.warnings) == ([], [])


def test_a_run_takes_a_file_for_a_poll_and_asks_no_server(site, tmp_path):
    nodes = f"""
        it: {{type: poll, url: "{site.page("/now", lambda _: (200, "1"))}", every: 1s, field: now.t}}
        out: {{type: output, x: $it}}"""
    (tmp_path / "p.yaml").write_text(source(nodes))
    (tmp_path / "t.csv").write_text("time,now.t\n2024-01-01T00:00:00Z,3.5\n")
    run = baton("run", "p.yaml", "--input", "it=t.csv", cwd=tmp_path, env={"BATON_EGRESS_ALLOW": "127.0.0.1"})
    assert (json.loads(run.stdout)["value"], site.asked) == (3.5, {})


def test_the_fans_of_the_example_run_on_and_stop_when_a_sensor_dies(tmp_path):
    rows = [
        "07:00,bath,55",
        "07:00,cellar,75",
        "07:10,bath,82",
        "07:30,bath,65",
        "07:40,bath,58",
        "09:30,bath,50",
    ]
    (data := tmp_path / "air.csv").write_text(
        "time,room,humidity\n" + "".join(f"2024-01-01T{row}\n" for row in rows)
    )
    run = baton("run", ROOT / "examples/extractor-fans.yaml", "--input", f"humidity={data}")
    assert [
        (it["time"][11:16], it["key"], it["value"]["state"])
        for it in map(json.loads, run.stdout.splitlines())
    ] == [
        ("07:00", "bath", "OFF"),
        ("07:00", "cellar", "ON"),
        ("07:10", "bath", "ON"),
        ("07:45", "bath", "OFF"),
        ("09:05", "cellar", "OFF"),
    ]
