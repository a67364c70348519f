"""A firing alert is neither repeated nor left without its all-clear."""

import pytest

from baton.runtime.fates import fates
from tests.edits.support import Run

PAGE = "page: {type: output, x: $level}"
ALARM = f"""
    x: {{type: feed, subject: x}}
    high: {{type: expr, expr: "x > 5"}}
    level: {{type: alert, crit: $high, for: 2s}}
    {PAGE}
"""
LOG = "log: {type: output, x: $level}\n"
HOOK = 'page: {type: webhook, x: $level, url: "https://example.com/a"}'


def firing(nodes=ALARM, key=None, **keys):
    run = Run(nodes, **keys).tick(1, key, x=9.0).wait(4)
    assert {each[-1] for each in run.drain()} == {"crit"}
    return run


@pytest.mark.parametrize(
    "change",
    [
        ("x > 5", "x > 6"),
        ("for: 2s", "for: 1m"),
        ("for: 2s", "repeat: 1h, damp: 1s"),
        ("high", "hot"),
        ("level", "alarm"),
        ("level", "alarm", "high", "hot", "for: 2s", "for: 3s"),
        ("crit: $high", "warn: $high, crit: $high"),
        ("x > 5", "w.max > 5", PAGE, PAGE + "\nw: {type: rolling, x: $x, n: 1}"),
        ("subject: x", "subject: y"),
    ],
)
@pytest.mark.parametrize("key", [None, "a"])
def test_it_is_carried(change, key):
    if key and "subject: y" in change:
        change = ("subject: x", "subject: x, field: load")
    run = firing(key=key, **({"each": "host"} if key else {})).edit(5, *change)
    run.tick(6, key, x=9.0).tick(20, key, x=1.0).wait(100)
    assert run.drain() == [(20, "page", *([key] if key else []), "ok")]


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        ("for: 10s", "for: 20s", [(21, "crit")]),
        ("for: 10s", "for: 6s", [(7, "crit")]),
        ("for: 10s", "for: 1s", [(5, "crit")]),
        ("repeat: 10s", "repeat: 25s", [(1, "crit"), (26, "crit")]),
        ("repeat: 10s", "repeat: 1h", [(1, "crit")]),
        ("repeat: 10s", "for: 0", [(1, "crit")]),
        ("for: 0", "repeat: 20s", [(1, "crit"), (25, "crit")]),
    ],
)
def test_a_wait_counts_from_when_it_began(before, after, told):
    run = Run(ALARM.replace("for: 2s", before)).tick(1, x=9.0).edit(5, before, after).wait(30)
    assert [(seconds, level) for seconds, _, level in run.drain()] == told


def test_it_holds_while_its_window_fills_again():
    run = firing(ALARM.replace("x > 5", "w.min > 5") + "w: {type: rolling, x: $x, n: 1}")
    run.edit(5, "x: $x, n: 1", "x: $x.last, n: 3").tick(6, x=1.0).tick(7, x=1.0).tick(8, x=1.0)
    assert run.drain() == [(8, "page", "ok")]


def test_a_level_that_is_removed_falls_to_the_next_at_once():
    before = (run := firing()).program.compiled
    assert run.edit(5, "crit:", "warn:").wait(100).drain() == [(5, "page", "warn")]
    assert fates(before, run.program.compiled)["level"].why.endswith("its level, but falls from crit to warn")


def test_a_change_of_clock_keeps_the_level_and_makes_up_no_reminders():
    run = firing(ALARM.replace("for: 2s", "repeat: 10s"), clock="data").edit(5, clock="wall")
    assert run.tick(1000, x=9.0).wait(1011).drain() == [(1010, "page", "crit")]


def test_a_removed_alert_sends_its_all_clear_as_the_old_revision_words_it():
    worded = 'words: {type: text, text: "{level} at {x}"}\npage: {type: output, x: $words, when: $told}'
    nodes = ALARM.replace(PAGE, worded) + "told: {type: changed, x: $level.level, first: false}"
    run = Run(nodes).tick(0, x=1.0).tick(1, x=9.0).edit(5, nodes, "x: {type: feed, subject: x}")
    assert run.drain() == [(3, "page", "crit at 9.0"), (5, "page", "ok at 9.0")]


def test_only_the_output_that_goes_gets_an_all_clear_and_one_that_comes_is_told():
    run = firing(ALARM + LOG).edit(5, PAGE, "").edit(6, LOG, LOG + PAGE).tick(7, x=9.0).tick(8, x=1.0)
    assert run.drain() == [(5, "page", "ok"), (6, "page", "crit"), (8, "log", "ok"), (8, "page", "ok")]


def test_the_nodes_after_a_renamed_alert_keep_their_state():
    nodes = ALARM.replace(
        PAGE, "new: {type: changed, x: $level.level}\npage: {type: output, x: 1, when: $new}"
    )
    run = Run(nodes).tick(1, x=9.0).wait(4)
    assert len(run.drain()) == 2
    assert run.edit(5, "level:", "alarm:", "$level", "$alarm").tick(6, x=9.0).drain() == []


def test_a_renamed_output_hands_the_alert_on():
    assert firing().edit(5, "page", "pager").drain() == [(5, "page", "ok"), (5, "pager", "crit")]


def test_a_renamed_webhook_has_the_same_receiver():
    run = firing(ALARM.replace(PAGE, HOOK)).edit(5, "page", "pager").tick(6, x=1.0)
    assert run.drain() == [(6, "pager", "ok")]


def test_an_output_that_the_level_holds_shut_is_not_set_off():
    order = """calm: {type: expr, expr: "level.level == 'ok'"}\norder: {type: output, x: $x, when: $calm}"""
    run = Run(ALARM + order).tick(1, x=9.0).wait(4)
    run.drain()
    assert run.edit(5, order, "").drain() == []


@pytest.mark.parametrize("between", ["throttle, x: $level, every: 1h", "merge, from: [$level, $level]"])
def test_an_all_clear_is_not_left_waiting_in_a_node_that_goes(between):
    paced = f"paced: {{type: {between}}}\npage: {{type: output, x: $paced}}"
    run = firing(ALARM.replace(PAGE, paced)).edit(5, paced, "")
    assert set(run.drain()) == {(5, "page", "ok")}


PACED = "paced: {type: throttle, x: $level, every: 1h}\npage: {type: output, x: $paced}"


@pytest.mark.parametrize("after", ["", PAGE, PACED.replace("paced", "slowed")])
@pytest.mark.parametrize("key", [None, "a"])
def test_an_all_clear_that_already_waits_is_not_lost_with_its_node(after, key):
    run = firing(ALARM.replace(PAGE, PACED), key, **({"each": "host"} if key else {})).tick(5, key, x=1.0)
    assert run.edit(6, PACED, after).wait(9999).drain() == [(6, "page", *([key] if key else []), "ok")]


def test_what_waits_for_two_alerts_at_once_is_sent_once():
    both = "twin: {type: alert, warn: $high}\nany: {type: merge, from: [$level, $twin]}\n"
    run = Run(ALARM.replace(PAGE, both + PACED.replace("$level", "$any"))).tick(1, x=9.0).tick(5, x=1.0)
    assert run.edit(6, "paced", "slowed").drain() == [(1, "page", "warn"), (6, "page", "ok")]


def test_a_level_that_waits_is_not_lost_with_its_node():
    run = Run(ALARM.replace(PAGE, PACED)).tick(1, x=9.0).tick(4, x=1.0).tick(3700, x=9.0).wait(3710)
    assert [level for *_, level in run.drain()] == ["crit", "ok"]
    assert run.edit(3711, PACED, PAGE).tick(3712, x=9.0).drain() == [(3711, "page", "crit")]


def test_a_node_that_stays_keeps_the_all_clear_for_the_outputs_that_stay():
    log = "log: {type: output, x: $paced}\n"
    run = firing(ALARM.replace(PAGE, log + PACED)).tick(5, x=1.0).edit(6, log, "")
    assert run.wait(9999).drain() == [(6, "log", "ok"), (3603, "page", "ok")]


@pytest.mark.parametrize("is_over", [False, True])
@pytest.mark.parametrize(("before", "after"), [(None, "host"), ("host", None)])
def test_a_change_of_each_lets_the_all_clear_through_a_throttle(before, after, is_over):
    key = before and "a"
    run = firing(ALARM.replace(PAGE, PACED), key, **({"each": before} if before else {}))
    run.tick(5, key, x=1.0 if is_over else 9.0)
    assert run.edit(6, each=after).drain() == [(6, "page", *([key] if key else []), "ok")]


def test_a_slice_beyond_a_lowered_limit_gets_its_all_clear_when_the_spread_shrinks():
    patches = "{watch: {inputs: [v], nodes: {it: {type: alert, crit: $v}}, outputs: {value: $it}}}"
    nodes = """x: {type: feed, subject: x}
        high: {type: expr, expr: "[false, true] if x > 5 else [false]"}
        m: {type: map, patch: watch, v: $high, limit: 2}
        page: {type: output, x: $m}"""
    run = Run(nodes, patches=patches).tick(1, x=9.0).edit(2, "limit: 2", "limit: 1").tick(3, x=1.0)
    assert run.drain() == [(1, "page", ["crit"]), (3, "page", ["ok"])]


@pytest.mark.parametrize(("before", "after"), [(None, "host"), ("host", "zone"), ("host", None)])
def test_a_change_of_each_ends_open_alerts(before, after):
    key = before and "a"
    run = firing(key=key, **({"each": before} if before else {})).edit(5, each=after)
    assert run.drain() == [(5, "page", *([key] if key else []), "ok")]


def test_the_all_clears_of_many_keys_go_in_steps_and_through_checkpoints():
    run = Run(ALARM, each="host")
    for number in range(600):
        run.tick(1, f"h{number}", x=float(number % 2 * 9))
    paged = [key for _, _, key, _ in run.wait(4).drain()]
    assert run.edit(5, each=None).drain() == [(5, "page", key, "ok") for key in paged]
    assert len(paged) == 300


def test_keys_that_will_never_tick_again_get_their_all_clear():
    run = firing(key="a", each="host").edit(5, "subject: x", "subject: y")
    assert run.drain() == [(5, "page", "a", "ok")]


def test_each_slice_keeps_its_level_and_ends_it_when_the_spread_goes():
    run = Run(ALARM.replace("x > 5", "[x, -x] > 5")).tick(1, x=9.0).edit(5, "for: 2s", "for: 1s")
    run.tick(6, x=9.0).edit(8, "[x, -x]", "x").tick(9, x=9.0).wait(20)
    assert run.drain() == [(3, "page", ["crit"]), (8, "page", ["ok"]), (10, "page", "crit")]


def test_an_alert_inside_a_map_is_carried_or_ended():
    def patches(alert="{type: alert, crit: $high, for: 2s}"):
        nodes = f'{{high: {{type: expr, expr: "v > 5"}}, level: {alert}}}'
        return f"{{watch: {{inputs: [v], nodes: {nodes}, outputs: {{value: $level}}}}}}"

    nodes = """x: {type: feed, subject: x}
        k: {type: feed, subject: x, field: host, of: text}
        m: {type: map, patch: watch, key: $k, v: $x}
        page: {type: output, x: [$m.keys, $m]}"""
    run = Run(nodes, patches=patches()).tick(1, k="a", x=9.0).tick(1, k="b", x=1.0)
    run.edit(5, patches=patches("{type: alert, crit: $high}")).tick(6, k="a", x=9.0)
    run.edit(7, "field: host", "field: zone")
    assert run.drain() == [(3, "page", [["a"], ["crit"]]), (7, "page", [["a"], ["ok"]])]


NEWS = """calm: {type: expr, expr: "level.level == 'ok'"}
    news: {type: changed, x: SEEN, first: false}
    page: {type: output, x: $level.level, when: $news}"""


@pytest.mark.parametrize("seen", ["$level", "$level.level", "$calm"])
@pytest.mark.parametrize("key", [None, "a"])
@pytest.mark.parametrize("goes_on", [False, True])
def test_a_new_changed_takes_the_all_clear_for_a_change(seen, key, goes_on):
    run = firing(key=key, **({"each": "host"} if key else {})).edit(5, PAGE, NEWS.replace("SEEN", seen))
    if goes_on:
        run.tick(6, key, x=9.0)
    assert run.tick(7, key, x=1.0).drain() == [(7, "page", *([key] if key else []), "ok")]


def paced_patch(paced="paced: {type: throttle, x: $level, every: 1h}"):
    nodes = f'high: {{type: expr, expr: "v > 5"}}, level: {{type: alert, crit: $high, repeat: 90m}}, {paced}'
    return f"{{watch: {{inputs: [v], nodes: {{{nodes}}}, outputs: {{value: ${paced.partition(':')[0]}}}}}}}"


MAPPED = "m: {type: map, patch: watch, key: $k, v: $x, expire: 10m}\npage: {type: output, x: [$m.keys, $m]}"


def paced_in_a_map():
    feeds = "x: {type: feed, subject: x}\nk: {type: feed, subject: x, field: host, of: text}\n"
    run = Run(feeds + MAPPED, patches=paced_patch()).tick(1, k="a", x=9.0)
    assert run.drain() == [(1, "page", [["a"], ["crit"]])]
    return run


@pytest.mark.parametrize(
    "paced",
    ["paced: {type: constant, value: $level}", "slowed: {type: throttle, x: $level, every: 1h}"],
)
def test_an_all_clear_that_waits_in_a_maps_patch_is_not_lost_with_its_node(paced):
    run = paced_in_a_map().tick(2, k="a", x=1.0).edit(3, patches=paced_patch(paced))
    assert run.wait(9999).drain() == [(3, "page", [["a"], ["ok"]])]


@pytest.mark.parametrize("x", [1.0, 9.0])
def test_a_map_that_goes_lets_the_all_clear_through_its_throttle(x):
    run = paced_in_a_map().tick(2, k="a", x=x).edit(3, MAPPED, "")
    assert run.wait(9999).drain() == [(3, "page", [["a"], ["ok"]])]


def test_a_throttle_that_a_map_keeps_lets_nothing_out_early():
    run = paced_in_a_map().tick(2, k="a", x=1.0).edit(3, patches=paced_patch().replace("1h", "1m"))
    assert run.wait(99).drain() == [(61, "page", [["a"], ["ok"]])]
