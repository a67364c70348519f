"""The real commands meet each limit in a child process, under a cap on its CPU time and memory."""

import re
import resource
import sys

import pytest

from baton.graph import limits
from tests.cli.conftest import access, fleet, gateway
from tests.language.oversized import FEED, LIMITS, one, program, several
from tests.language.support import report
from tests.support import baton

__all__ = ["access", "fleet", "gateway"]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps the address space")


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))


@pytest.fixture
def capped(tmp_path):
    def run(command, files, *options, env=None):
        for name, content in files.items():
            (tmp_path / name).write_text(content)
        # Each thread's arena would count against the cap, and threads grow with the cores.
        env = {"MALLOC_ARENA_MAX": "1"} | (env or {})
        return baton(command, *files, *options, cwd=tmp_path, preexec_fn=cap, env=env, timeout=300)

    return run


def named(content, name):
    return re.sub(r'(name"?: "?)p\b', rf"\1{name}", content)


def assert_refused(result, causes):
    """Each file has one short fault, with its place and cause."""
    found = re.findall(r"([\w-]+):\d+:\d+: (.{1,400})$", result.stderr, re.MULTILINE)
    assert (result.returncode, [name for name, _ in found]) == (2, list(causes)), result.stderr
    assert [(name, cause) for name, cause in found if not re.search(causes[name], cause)] == []


@pytest.mark.parametrize("name", [name for name, limit in LIMITS.items() if not limit.slow])
def test_a_program_at_the_limit_is_accepted(name):
    assert report(LIMITS[name].build(LIMITS[name].most)).faults == []


def test_check_refuses_a_program_just_past_each_limit(capped):
    files = {name: limit.build(limit.most + 1) for name, limit in LIMITS.items()}
    assert_refused(capped("check", files), {name: limit.cause for name, limit in LIMITS.items()})


def test_check_refuses_a_program_far_past_each_limit(capped):
    files = {name: limit.build(limit.far) for name, limit in LIMITS.items()}
    causes = {name: limit.cause for name, limit in LIMITS.items()}
    assert_refused(capped("check", files), causes | {"nesting": "nest"})


def test_submit_refuses_the_same(capped, access):
    quick = {name: limit for name, limit in LIMITS.items() if not limit.slow}
    files = {name: named(limit.build(limit.most + 1), name) for name, limit in quick.items()}
    assert_refused(capped("submit", files, env=access), {name: limit.cause for name, limit in quick.items()})


def test_a_file_that_is_too_large(capped):
    result = capped("run", {"large": "#" * (limits.FILE_BYTES + 1)})
    assert_refused(result, {"large": "larger than 64 MiB"})


FULL_OF_FAULTS = {
    "zones": program(several(9000, {"type": "cron", "schedule": "@daily", "zone": "Europe/Bonn"})),
    "ports": program(
        {
            "s": {"type": "switch", "x": 1, "case": 0, "cases": 1000},
            "o": {"type": "output", "x": ["$s.outx"] * 40_000},
        }
    ),
    "ids": program(
        {f"{'ab' * 28}{k}": FEED["x"] for k in range(5000)}
        | {"o": {"type": "output", "x": [f"${'ba' * 28}{k}" for k in range(300)]}}
    ),
    "programs": "--- 1\n" * 10**6,
}


@pytest.mark.parametrize("name", FULL_OF_FAULTS)
def test_a_check_stops_after_many_faults(capped, name):
    result = capped("check", {name: FULL_OF_FAULTS[name]})
    *faults, last = result.stderr.splitlines()
    assert (result.returncode, len(faults)) == (2, limits.FAULTS)
    assert last.endswith("the check stopped in this program, after 200 faults")


def expr(text):
    return {"type": "expr", "expr": text}


def constant(value):
    return {"type": "constant", "value": value}


def emitting(**nodes):
    return program(nodes | {"o": {"type": "output", "x": "$it"}})


LONG = {"half": constant("a" * 499_000), "long": expr("half + half")}
ROW = constant([1] * 1000)
TOO_LARGE, TOO_LONG, PAST_SHARE = (
    "more than 1,000,000 items or 32 MiB",
    "longer than 1,000,000",
    "node's share",
)
RUNAWAYS = {
    "power": (emitting(it=expr("9**9**9")), "not a finite number"),
    "shift": (emitting(it=expr("1 << 9999999999")), "int overflow"),
    "doubling text": (
        emitting(
            t={"type": "timer", "every": "10s"},
            before={"type": "delay", "x": "$it", "initial": "a"},
            it=expr("before + before if t > 0 else ''"),
        ),
        TOO_LONG,
    ),
    "wide items": (
        emitting(row=ROW, rows=constant(["$row"] * 990), it={"type": "text", "text": "{rows:1000}"}),
        TOO_LONG,
    ),
    "many fields": (
        emitting(**LONG, s=constant(["$long"] * 9), it={"type": "text", "text": "{s}" * 1000}),
        TOO_LONG,
    ),
    "repeated text": (emitting(**LONG, it=constant(["$long"] * 5000)), TOO_LARGE),
    "text along a spread": (emitting(**LONG, s=constant(["a"] * 5000), it=expr("len(s + long)")), TOO_LARGE),
    "text picked along a spread": (
        emitting(**LONG, s=constant([True] * 5000), it=expr("long if s else ''")),
        TOO_LARGE,
    ),
    "row by column": (emitting(row=ROW, column=constant([[1]] * 1001), it=expr("[row] * column")), TOO_LARGE),
    "large output": (emitting(**LONG, it=constant(["$long"] * 2)), "larger than 1,000,000 bytes"),
    "many texts": (program(LONG | several(1000, expr("long + 'a'"))), PAST_SHARE),
    "many outputs": (program(LONG | several(1000, {"type": "output", "x": "$half"})), PAST_SHARE),
}


def test_run_makes_a_node_error_of_each_runaway_value(capped):
    file = "\n---\n".join(named(content, name.replace(" ", "-")) for name, (content, _) in RUNAWAYS.items())
    result = capped("run", {"p": file}, "--start", "2024-03-01T00:00:00Z", "--until", "2024-03-01T00:04:00Z")
    assert result.returncode == 0, result.stderr[-1000:]
    for name, (_, cause) in RUNAWAYS.items():
        assert re.search(
            f"^{name.replace(' ', '-')}: node .* failed .*{cause}", result.stderr, re.MULTILINE
        ), name


def test_unclosed_quotes_are_read_in_one_pass(capped):
    files = {f"p{k}": one("expr", expr="\\'" * 9990) for k in range(150)}
    assert_refused(capped("check", files), dict.fromkeys(files, "cannot be read"))
