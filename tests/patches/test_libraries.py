"""Patches from other files."""

import os
from pathlib import Path

import pytest

from baton.compiler import compile_program, disk_cache, libraries, library_cache, linking
from baton.compiler.files import compile_files, standalone_files
from baton.compiler.libraries import read_library
from tests.patches.support import VECTORS, file, outputs, report, unmarked

PROGRAM = """
name: test
import: [lib/moves.yaml, lib/base/vectors.yaml]
nodes:
  x: {type: feed, subject: x}
  m: {type: moved, p: {x: $x, y: 0}}
  o: {type: output, x: $m}
"""
MOVES = """
import: base/vectors.yaml
types: {spare: [text]}
patches:
  moved:
    inputs: [p]
    nodes: {e: {type: expr, expr: "p + one(p)"}}
    outputs: {value: $e}
  spare: {inputs: {x: spare}, outputs: {value: é😀}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"app/p.yaml": PROGRAM, "app/lib/moves.yaml": MOVES, "app/lib/base/vectors.yaml": VECTORS})


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(file(text))


def given(name="app/p.yaml"):
    return [(name, Path(name).read_bytes())]


def checked(name="app/p.yaml", **options):
    return compile_files(given(name), read=read_library, **options)


def works():
    found = checked()
    return (found.faults, found.warnings) == ([], []) and outputs(found.programs[0], 2.0) == [
        {"x": 3, "y": 1}
    ]


def test_what_is_submitted_stands_alone_with_only_what_it_uses():
    sent, _ = standalone_files([*given(), ("plain.yaml", b"name: [important")])
    assert sent[1] == ("plain.yaml", b"name: [important")
    (compiled,) = compile_files(sent[:1]).programs
    definition = compiled.program.definition
    assert definition == checked().programs[0].program.definition
    assert (list(definition["patches"]), list(definition["types"])) == (["+", "moved", "one"], ["vec"])
    assert outputs(compile_program(definition), 2.0) == [{"x": 3, "y": 1}]


def test_without_a_reader_no_file_is_opened(cache):
    faults = compile_files(given()).faults
    assert [fault.split(";")[0] for fault in faults] == [
        f"app/p.yaml:2:{column}: no file can be imported here" for column in (10, 26)
    ]
    assert not cache.exists()


def test_a_library_serves_the_programs_after_it_in_its_file():
    use = "nodes: {v: {type: one, like: {x: 5, y: 5}}, o: {type: output, x: $v.x}}\n"
    found = report(VECTORS, f"---\nname: a\n{use}---\nname: b\n{use}")
    assert [outputs(each) for each in found.programs] == [[1], [1]]


def test_overloads_from_several_files_add_up():
    own = "patches: {one: {inputs: {like: {z: int}}, outputs: {value: 9}}}\n"
    write(
        {
            "app/p.yaml": file(PROGRAM).replace("x: $m}", "x: [$m.x, $u]}")
            + "  u: {type: one, like: {z: 1}}\n"
            + own
        }
    )
    assert outputs(checked().programs[0], 2.0) == [[3, 9]]


@pytest.mark.parametrize("cached", [False, True])
def test_a_fault_leads_across_files(cached):
    assert not cached or works()
    write({"app/p.yaml": PROGRAM.replace("{x: $x, y: 0}", "word")})
    (fault,) = checked().faults
    assert fault.startswith("app/p.yaml:5:3: 'one()' cannot take text")
    assert fault.endswith("; in the patch 'moved' at app/lib/moves.yaml:6:40")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import: [①gone.yaml]", "app/lib/gone.yaml cannot be imported: No such file or directory"),
        ("import: [①base]", "app/lib/base cannot be imported: Not a file"),
        ("import: [①../lib/moves.yaml]", "../lib/moves.yaml imports this file in turn"),
        ("import: [①5]", "'import' is a list of files"),
        ("①name: a\nnodes: {}", "a file that is imported holds one library"),
        ("patches: {}\n①params: {}", "a library has no key 'params'"),
        ("patches: {p: {outputs: {value: ①$x}}}", "there is no node or input 'x'"),
        ("patches: {p: {outputs: {value: 1}}, ①p: {outputs: {value: 1}}}", "the key 'p' is repeated"),
        ("patches:\n①\tp: 1", "a tab cannot indent YAML"),
    ],
)
def test_a_wrong_library(text, cause, cache):
    content, marks = unmarked(text)
    write({"app/lib/moves.yaml": content})
    for _ in range(2):  # a fault is never cached away
        (fault,) = checked().faults
        assert fault.startswith(f"app/lib/moves.yaml:{marks['①']}: {cause}")


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        (
            "patches: {moved: {inputs: [q], outputs: {value: 1}}}",
            "'moved' is defined twice for the same types",
        ),
        ("patches: {expr: {inputs: [expr], outputs: {value: 1}}}", "would replace the 'expr' that app/lib/"),
        (
            "types: {vec: {x: int}}",
            "the type 'vec' is defined in another way at app/lib/base/vectors.yaml:2:3",
        ),
    ],
)
def test_a_program_cannot_change_what_a_library_means(own, cause):
    write({"app/p.yaml": file(PROGRAM) + own})
    assert any(cause in fault for fault in checked().faults)


def test_a_library_is_no_program():
    assert checked("app/lib/moves.yaml", lone_libraries=True).faults == []
    assert "this is a library" in checked("app/lib/moves.yaml").faults[0]


def test_libraries_may_be_among_the_files_that_are_submitted():
    sent, found = standalone_files(
        [*given("app/lib/moves.yaml"), *given(), *given("app/lib/base/vectors.yaml")]
    )
    received = compile_files(sent)
    assert (found.faults, received.faults, len(received.programs)) == ([], [], 1)
    assert "this is a library" in standalone_files(given("app/lib/moves.yaml"))[1].faults[0]


def test_a_cached_library_is_neither_parsed_nor_checked_again(monkeypatch):
    assert works()
    for module, name in [
        (libraries, "read_documents"),
        (linking, "read_documents"),
        (libraries, "check_patches"),
    ]:
        monkeypatch.setattr(module, name, None)
    assert works()


def test_a_change_in_what_a_library_imports_checks_it_again():
    assert works()
    write({"app/lib/base/vectors.yaml": VECTORS + "  spare: {inputs: {y: [text]}, outputs: {value: 1}}"})
    assert "'spare' is defined twice" in checked().faults[0]


def test_another_release_has_its_own_entries_and_old_ones_go(cache, monkeypatch):
    monkeypatch.setattr(disk_cache, "ENTRIES", 4)
    for release, entries in enumerate([2, 4, 3]):
        monkeypatch.setattr(library_cache, "_release", lambda release=release: bytes(release))
        assert works()
        assert len(os.listdir(cache)) == entries


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda kept: kept[:-9], lambda kept: kept.replace(b"a.x +", b"a.x -")]
)
def test_a_damaged_cache_is_written_anew(cache, damage):
    assert works()
    kept = {entry: entry.read_bytes() for entry in cache.iterdir()}
    for entry, content in kept.items():
        entry.write_bytes(damage(content))
    assert works()
    assert {entry: entry.read_bytes() for entry in cache.iterdir()} == kept


def test_a_cache_that_cannot_be_written_does_no_harm(cache):
    cache.parent.mkdir(parents=True)
    cache.write_text("not a folder")
    assert works()
