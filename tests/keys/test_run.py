"""`baton run` with keys and wildcards, and the example."""

import json
import re

import pytest

from tests.language.support import report
from tests.support import ROOT
from tests.test_run import outputs, refusal, run, series

__all__ = ["run"]

MANUAL = (ROOT / "docs" / "keys.md").read_text()
EXAMPLE = (ROOT / "examples" / "busy-hosts.yaml").read_text()
SUM = """
name: sum
each: %s
nodes:
  x: {type: feed, subject: cpu.*%s}
  sum: {type: rolling, x: $x, n: 9, partial: true}
  out: {type: output, x: $sum.sum}
"""


def at(minute):
    return f"2024-03-01T00:{minute:02}:00Z"


def pairs(result):
    return list(zip(outputs(result, "key"), outputs(result), strict=True))


def test_the_key_is_a_column_that_is_no_feeds_default(run):
    rows = series(f"{at(0)},007,1", f"{at(1)},7,2", f"{at(2)},007,4", header="time,host,load")
    result = run(SUM % ("host", ""), "--input x=x.csv", x=rows)
    assert (pairs(result), outputs(result, "seq")) == ([("007", 1), ("7", 2), ("007", 5)], [1, 2, 3])
    assert result.stderr == ""


def test_a_key_is_never_tidied_as_a_number_is(run):
    keys = ["192.168.100.200", "NAN", "1,50"]
    rows = series(*(f"{at(0)}; {key} ;1,5" for key in keys), header="\ufeffTime;Host;CPU").replace(
        "\n", "\r\n"
    )
    result = run(SUM % ("host", ""), "--input x=x.csv --decimal-comma", x=rows)
    assert pairs(result) == [(key, 1.5) for key in keys]


def test_skipped_rows_are_told(run):
    rows = series(*(f"{at(0)},{host},1" for host in ("a", "", "b", "c", "a")), header="time,host,value")
    result = run(SUM % ("{field: host, max_keys: 1}", ""), "--input x=x.csv", x=rows)
    assert pairs(result) == [("a", 1), ("a", 2)]
    assert "skipped 1 row whose 'host' is empty" in result.stderr
    assert "skipped 2 rows for new keys, at the cap of 1; the last was for 'c'" in result.stderr


def test_a_file_with_no_key_column_is_refused(run):
    message = refusal(
        run(SUM % ("host", ""), "--input x=x.csv", x=series(f"{at(0)},a,1", header="time,hots,value"))
    )
    assert "x.csv:1: there is no column 'host'" in message
    assert "Did you mean 'hots'?" in message
    assert "`shared: true`" in message


def test_files_for_subjects_that_a_wildcard_matches(run):
    files = {"a": series(f"{at(0)},1", f"{at(2)},2"), "b": series(f"{at(1)},10")}
    flags = "--input cpu.a=a.csv --input cpu.b=b.csv --input cpu.c=b.csv"
    assert pairs(run(SUM % ("host", ", key_word: 2"), flags, **files)) == [
        ("a", 1),
        ("b", 10),
        ("c", 10),
        ("a", 3),
    ]
    unkeyed = SUM.replace("each: %s\n", "") % ""
    assert outputs(run(unkeyed, flags, **files)) == [1, 11, 21, 23]
    assert "no feed or subject 'cpu.a.b'" in refusal(run(unkeyed, "--input cpu.a.b=a.csv"))


def test_the_example_pages_once_for_each_trouble_and_once_when_it_is_over(run):
    loads = {
        "web1": lambda minute: 99 if 5 <= minute < 15 else 40,
        "web2": lambda minute: None if 3 < minute < 20 else 40,
        "db": lambda minute: 70,
    }
    rows = [
        f"{at(minute)},{host},{load(minute) or ''}" for minute in range(30) for host, load in loads.items()
    ]
    files = {"cpu": series(*rows, header="time,host,cpu"), "limit": series(f"{at(25)},60")}
    result = run(EXAMPLE, "--input cpu=cpu.csv --input limit=limit.csv", **files)
    assert list(zip(outputs(result, "time"), (each["message"] for each in outputs(result)), strict=True)) == [
        (at(9), "web1 is warn: CPU at 99% as of 00:09 UTC"),
        (at(10), "web2 is crit: CPU at 40% as of 00:03 UTC"),
        (at(15), "web1 is ok: CPU at 40% as of 00:15 UTC"),
        (at(20), "web2 is ok: CPU at 40% as of 00:20 UTC"),
        (at(28), "db is warn: CPU at 70% as of 00:28 UTC"),
    ]


@pytest.mark.parametrize(
    "text", re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL), ids=lambda text: text.split()[1]
)
def test_the_manuals_programs_pass_their_check(text):
    found = report(text)
    assert (found.faults, found.warnings) == ([], [])


def test_the_manuals_first_program_gives_what_it_shows(run):
    program, rows, shown = (
        re.search(rf"```{kind}\n(.*?)```", MANUAL, re.DOTALL)[1] for kind in ("yaml", "csv", "json")
    )
    result = run(program, "--input cpu=cpu.csv", cpu=rows)
    assert list(map(json.loads, result.stdout.splitlines())) == list(map(json.loads, shown.splitlines()))
