"""A program with patches on real processes."""

from baton.compiler.files import standalone_files
from baton.graph.times import format_time
from tests.fleet.conftest import fleet, user  # noqa: F401
from tests.language.support import at, drain, tick
from tests.patches.support import VECTORS, file, report, started
from tests.patches.test_fleet import cache  # noqa: F401

LIBRARY = (
    VECTORS
    + """\
  smooth:
    - inputs: {x: number, n: int}
      nodes: {w: {type: rolling, x: $x, n: $n, partial: true}}
      outputs: {value: $w.mean}
    - inputs: {x: vec, n: int}
      nodes:
        before: {type: delay, x: $mix, initial: $x}
        weight: {type: div, a: 1, b: $n}
        mix: {type: lerp, a: $before, b: $x, t: $weight}
      outputs: {value: $mix}
  high:
    inputs: {x: number, for: duration}
    nodes:
      over: {type: expr, expr: "clamp(x, 0, 20) == 20"}
      level: {type: alert, warn: $over, for: $for}
    outputs: {value: $level.level}
"""
)
PROGRAM = file("""
name: track-${robot}
clock: data
params: {robot: text, n: {type: int, default: 4}}
nodes:
  x: {type: feed, subject: "robots.${robot}"}
  mean: {type: smooth, x: $x, n: $n}
  points: {type: map, patch: smooth, x: [{x: $x, y: 1}, {x: 1, y: $mean}], n: 3}
  level: {type: high, x: $x, for: 8s}
  o: {type: output, x: {mean: $mean, points: $points, level: $level}}
""")


def test_the_state_and_timers_inside_patches_move_in_a_release(fleet, user, tmp_path, monkeypatch):  # noqa: F811
    alone = started(report(LIBRARY, "---\n", PROGRAM, params={"robot": "a"}).programs[0])
    for second in range(1, 41):
        tick(alone, second, x=float(second))
    wanted = [value for _, _, value in drain(alone)]
    assert [each["level"] for each in wanted].index("warn") == 27

    def send(seconds):
        user.send("robots.a", *({"value": each, "time": format_time(at(each))} for each in seconds))

    monkeypatch.setenv("BATON_CACHE", str(tmp_path))
    (library := tmp_path / "lib.yaml").write_text(LIBRARY)
    files, _ = standalone_files(
        [(str(tmp_path / "p.yaml"), f"import: lib.yaml\n{PROGRAM}".encode())], {"robot": "a"}
    )
    user.client.submit(files)
    send(range(1, 24))  # the alert is waiting
    library.unlink()
    monkeypatch.undo()
    fleet.rollout("new")
    send(range(24, 41))
    assert user.values("track-a", len(wanted)) == wanted
