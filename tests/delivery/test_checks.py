"""A sink's blanks are checked against its output."""

import pytest

from baton.compiler.files import compile_files

PROGRAM = """
name: a
nodes:
  n: {type: feed, subject: x}
  any: {type: feed, subject: x, of: json}
  out: {type: webhook, x: {host: $n, loads: [$n, 1], raw: $any}, url: "https://h.test/", body: ["%s"]}
"""


@pytest.mark.parametrize(
    ("blank", "cause"),
    [
        ("{value.host} {value.loads.1} {value.raw.what.ever} {seq} {secret.a}", None),
        ("{value.hots}", "there is no field 'hots'; did you mean 'host'?"),
        ("{value.host.name}", "'name' is no part of a single value"),
        ("{value.loads.first}", "'first' is no part of a spread"),
        ("{time.hour}", "'hour' is no part of a single value"),
        ("{key}", "only a program with 'each' has keys"),
    ],
)
def test_a_blank_must_fit_the_output(blank, cause):
    faults = compile_files([("a.yaml", (PROGRAM % blank).encode())]).faults
    assert faults == ([f"a.yaml:6:3: 'body' has {blank}, but {cause}"] if cause else [])


@pytest.mark.parametrize("login", ["me:hunter2", ":hunter2", "me:hunter2@"])
def test_a_password_in_a_url_is_refused_and_not_repeated(login):
    program = (PROGRAM % "").replace("//", f"//{login}@")
    (fault,) = compile_files([("a.yaml", program.encode())]).faults
    assert "write {secret.NAME} in its place" in fault
    assert "hunter2" not in fault
