import random
from pathlib import Path

import pytest

from baton.compiler.files import compile_files, standalone_files
from baton.compiler.libraries import read_library
from baton.gateway.guards import saves_of
from baton.graph import limits
from baton.graph.alterations import alterations, are_same, in_words
from baton.graph.drafts import Draft, drafts_in
from baton.graph.files import read_documents
from baton.graph.yaml_text import yaml_text
from baton.protocol import archives, catalogue, codec
from baton.protocol.archives import Archive
from baton.protocol.catalogue import Origin
from baton.v1 import baton_pb2 as pb

EXAMPLES = Path(__file__).parents[2] / "examples"
NODES = "nodes: {x: {type: feed, subject: x}, out: {type: output, x: $x}}"
DRAFT = Draft("a", 3, "0abc", "12ef")


def texts(content):
    report = compile_files([("f", content.encode())])
    assert not report.faults
    return [each.origin.text for each in saves_of(pb.SubmitRequest(), report, None)]


@pytest.mark.parametrize("start", ["", "\ufeff", "---\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("between", ["---\n", "...\n---\n", "---\n---\n"])
def test_each_program_of_a_file_keeps_its_own_text(start, newline, between):
    parts = [f"# {name} 😀 é\nname: {name}  # why\n{NODES}\n" for name in "abc"]
    found = texts((start + between.join(parts)).replace("\n", newline))
    assert found == [each.replace("\n", newline) for each in parts]


def test_what_cannot_stand_alone_keeps_no_text():
    library = "patches: {same: {inputs: [x], outputs: {value: $x}}}\n---\n"
    template = f"name: t-${{n}}\nparams: {{n: {{type: int}}}}\ninstances: [{{n: 1}}]\n{NODES}"
    long = f"name: a\n{NODES}\n#{'.' * catalogue.TEXT_BYTES}"
    for content in (f"{library}name: a\n{NODES}", template, long):
        assert texts(content) == [""]


def test_a_fault_in_a_later_program_has_its_place_in_the_file():
    content = f"# é\nname: a\n{NODES}\n...\n--- {{name: b, nodes: 3}}\n---\n\nname: c\nname: c\n{NODES}"
    faults = compile_files([("f", content.encode())]).faults
    assert [each.partition(": ")[0] for each in faults] == ["f:5:22", "f:9:1"]


def test_every_example_is_the_same_program_when_it_is_written_out():
    files = [(str(each), each.read_bytes()) for each in EXAMPLES.rglob("*.yaml")]
    report = compile_files(files, read=read_library, distinct_names=False)
    assert len(report.programs) > 10
    for definition in (each.program.definition for each in report.programs):
        (again,) = compile_files([("f", (DRAFT.heading + yaml_text(definition)).encode())]).programs
        assert are_same(again.program.definition, definition)


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_heading_is_found_as_editors_save_it_and_is_no_part_of_the_text(saved):
    content = saved(f"{DRAFT.heading}name: a\n{NODES}\n")
    assert drafts_in(content) == [DRAFT]
    assert texts(content.decode())[0].startswith("name: a")


def test_a_heading_is_sent_along_with_a_file_that_is_linked_first():
    content = f"{DRAFT.heading}name: a\nparams: {{n: {{type: int}}}}\n{NODES}"
    ((_, sent),), report = standalone_files([("f", content.encode())], {"n": 1})
    assert (report.faults, drafts_in(sent), len(list(read_documents(sent, "f")))) == ([], [DRAFT], 1)


@pytest.mark.parametrize(
    ("nodes", "keys", "words"),
    [
        ({"a": {"n": 30}}, {}, "changed a.n (20 to 30)"),
        ({"a": {"n": 20.0}}, {}, "changed a.n (20 to 20.0)"),
        ({"a": {"n": 20, "expr": "x" * 50}}, {"clock": "data"}, "changed a.expr and clock (unset to data)"),
        ({"a": {"n": 20}}, {"params": {"k": {"default": 3}, "s": "text"}}, "changed k (unset to 3)"),
        ({"a": {"n": 20}}, {"params": {"s": "text"}}, "changed params"),
        ({"b": {}}, {}, "added b; removed a"),
        (
            {"a": dict.fromkeys("wxyz", 1), **dict.fromkeys("bcdef")},
            {},
            "added b, c, d and 2 more; changed a",
        ),
    ],
)
def test_what_changed_in_a_few_words(nodes, keys, words):
    old, new = {"nodes": {"a": {"n": 20}}}, {"nodes": nodes} | keys
    assert in_words(alterations(old, new), old, new) == words


def archived(definitions, text=""):
    """The numbers that are kept after each edit."""
    listing, archive = (
        catalogue.created("t", "p", 0, "uid", definitions[0], origin=Origin(text=text)),
        Archive(),
    )
    for definition in definitions[1:]:
        archive = archive.with_latest(listing, 1)
        listing = catalogue.resubmitted(listing, "", definition, origin=Origin(text=text))
        assert max(len(codec.encode(each)) for each in (archive, listing)) < 2**20 - 1_000
        kept = archive.revisions(listing)
        assert [each.definition for each in kept] == definitions[kept[0].number - 1 : listing.revision]
        yield len(kept)


def test_revisions_are_bounded_in_number_and_in_bytes_but_the_one_before_is_always_kept():
    dice = random.Random(1)
    assert list(archived(list(range(60))))[-2:] == [archives.MOST_REVISIONS] * 2
    assert 3 <= list(archived([dice.randbytes(200_000) for _ in range(8)]))[-1] <= 5
    assert list(archived([bytes([n]) * 700_000 for n in range(14)]))[-1] == 12
    largest = [dice.randbytes(limits.PROGRAM_BYTES) for _ in range(3)]
    assert list(archived(largest, dice.randbytes(catalogue.TEXT_BYTES // 2).hex())) == [2, 2]
