"""One file is a template for many programs."""

import pytest

from baton.compiler import compile_program
from baton.graph.constants import Argument, substituted
from baton.graph.files import Typed
from baton.graph.parameters import with_parameters
from baton.graph.terms import ABSENT
from tests.patches.support import file, outputs, program, refused, report

TEMPLATE = """
name: high-${symbol:slug}-$n
params:
  symbol: text
  n: {type: int, default: 2}
  limit: {type: number, default: 10, doc: Where it is high.}
nodes:
  x: {type: feed, subject: prices.$symbol}
  w: {type: rolling, x: $x, n: $n}
  high: {type: expr, expr: "w.mean > limit"}
  line: {type: text, text: "{symbol} is over {limit}"}
  o: {type: output, x: {line: $line, what: "${symbol}!", n: $n}, when: $high}
"""


def test_instances_share_one_shape():
    found = report(TEMPLATE, "instances: [{symbol: BRK.B}, {symbol: acme, n: 1, limit: 0.5}]")
    first, second = found.programs
    assert [(each.program.name, each.feeds[0].subject) for each in found.programs] == [
        ("high-brk-b-2", "prices.BRK.B"),
        ("high-acme-1", "prices.acme"),
    ]
    assert first.shape is second.shape
    assert outputs(first, 1.0, 20.0) == [{"line": "BRK.B is over 10.0", "what": "BRK.B!", "n": 2}]
    assert outputs(compile_program(second.program.definition), 1.0)[0]["line"] == "acme is over 0.5"


def test_a_value_that_is_set_goes_before_an_instances_and_that_before_the_default():
    found = report(TEMPLATE, "instances: [{symbol: a, n: 5, limit: 1}]", params={"n": Typed("7")})
    params = found.programs[0].program.definition["params"]
    assert {name: each["default"] for name, each in params.items()} == {"symbol": "a", "n": 7, "limit": 1}


@pytest.mark.parametrize("text", ["$x", "${n}", "{x}", "x > 1", "$$", "007", "'\"\n"])
def test_a_value_stays_a_value(text):
    template = """
    name: t
    params: {word: text, n: {type: int, default: 1}}
    patches:
      said: {inputs: [what], nodes: {line: {type: text, text: "<{what}>"}}, outputs: {value: $line}}
    nodes:
      e: {type: expr, expr: word}
      s: {type: said, what: $word}
      o: {type: output, x: [$word, $e, $s, "<${word}>"]}
    """
    (compiled,) = report(template, params={"word": Typed(text)}).programs
    assert outputs(compile_program(compiled.program.definition)) == [[text, text, f"<{text}>", f"<{text}>"]]


@pytest.mark.parametrize(
    ("of", "given", "expected"),
    [
        ("bool", Typed("true"), True),
        ("number", Typed("1e3"), 1000.0),
        ("duration", Typed("5m"), 300.0),
        ("time", Typed("2024-03-01T01:00+01:00"), "2024-03-01T00:00:00Z"),
        ("[text]", Typed("a, 007"), ["a", "007"]),
        ("[number]", Typed("[1, 2.5]"), [1.0, 2.5]),
        ("[int]", (1, 2), [1, 2]),
        ("{x: int, y: [bool]}", Typed("{x: 1, y: [true]}"), {"x": 1, "y": [True]}),
        ("json", Typed('{"a": [1, null]}'), {"a": [1, None]}),
        ("json", "[1]", "[1]"),
    ],
)
def test_a_value_is_read_by_its_type(of, given, expected):
    found = report(
        f"name: t\nparams: {{p: {of}}}\nnodes: {{o: {{type: output, x: $p}}}}", params={"p": given}
    )
    assert outputs(found.programs[0]) == [expected]


def test_parameters_reach_program_keys_and_patches_and_may_have_no_value():
    template = """
    name: t
    clock: $clock
    params: {clock: {type: text, default: data}, age: {type: duration, default: null}, site: {id: text}}
    patches:
      sensor: {nodes: {f: {type: feed, subject: "${site.id}.temp", max_age: $age}}, outputs: {value: $f}}
    nodes: {s: {type: sensor}, o: {type: output, x: $s}}
    """
    (plain,) = report(template, params={"site": {"id": "a"}}).programs
    aging = compile_program(with_parameters(plain.program.definition, {"age": "2s"}))
    assert (plain.program.clock, plain.feeds[0].subject) == ("data", "a.temp")
    assert [each.program.nodes["s/f"].settings["max_age"] for each in (plain, aging)] == [None, 2_000_000]


def test_a_value_is_one_part_of_a_url_or_subject():
    values = {"base": "https://example.org/a", "id": "x/y?z=*#"}
    arguments = {name: Argument(ABSENT, is_constant=True, value=value) for name, value in values.items()}
    assert (
        substituted("${base}/${id}?$filter=$$id", arguments, "url")
        == "https://example.org/a/x%2Fy%3Fz%3D%2A%23?$filter=$id"
    )
    for key, text in [("subject", "a.${id}"), ("subject", "${id}.a"), ("topic", "a/$id")]:
        with pytest.raises(ValueError, match="would put a wildcard"):
            substituted(text, arguments, key)


@pytest.mark.parametrize(
    ("more", "fault"),
    [
        ("", "②: the parameter 'symbol' has no value; give it a default, list 'instances', or set it with …"),
        (
            "instances: [{symbol: a}, {symbol: ①007}]",
            "①: the parameter 'symbol' is text, but 7 needs quotes…",
        ),
        ("instances: [{symbol: a, n: ①1.5}]", "①: the parameter 'n' is an int, but 1.5 is not an int"),
        (
            "instances: [{symbol: a, ①limt: 1}]",
            "①: the program has no parameter 'limt'; did you mean 'limit'?",
        ),
        ("instances: [{symbol: a}, ①{symbol: A}]", "①: the name 'high-a-2' is also used at p.yaml:12; …"),
        (
            "instances: [{symbol: a},\n  {symbol: b, n: 0}]",
            "③: 'n' cannot be 0: …; for the instance at p.yaml:13",
        ),
        ("instances: [{symbol: a, limit: ①~}]", "①: the parameter 'limit' is a number, but it is empty…"),
        ("instances: ①{symbol: a}", "①: 'instances' is a list of maps …"),
    ],
)
def test_a_wrong_instance(more, fault):
    marked = TEMPLATE.replace("  symbol:", "  ②symbol:").replace("x: $x, n: $n", "x: $x, n: ③$n")
    refused(file(marked) + more, fault)


@pytest.mark.parametrize(
    ("node", "fault"),
    [
        ("x: {type: feed, subject: ①a.$sybmol}", "'subject' cannot be 'a.$sybmol': … did you mean 'symbol'?"),
        (
            "x: {type: expr, expr: '①sybmol'}",
            "there is no node or parameter 'sybmol'; did you mean 'symbol'?",
        ),
        ("x: {type: expr, expr: ①$symbol}", "an expression names a node without $"),
        ("①symbol: {type: output, x: 1}", "'symbol' is both a parameter and a node; rename one"),
    ],
)
def test_a_wrong_mention(node, fault):
    refused(f"name: t\nparams: {{symbol: text}}\nnodes:\n  {node}", f"①: {fault}", params={"symbol": "a"})


def test_a_value_that_no_program_takes_is_refused():
    assert report(TEMPLATE, params={"symbol": "a", "limt": 1}).faults == [
        "no program has the parameter 'limt'; did you mean 'limit'?"
    ]
    (fault,) = report(TEMPLATE, params={"symbol": object()}).faults
    assert "the parameter 'symbol' is text, but" in fault


def test_a_fault_of_every_instance_is_told_once():
    broken = TEMPLATE.replace("w.mean", "①w.maen")
    refused(
        file(broken) + "instances: [{symbol: a}, {symbol: b}]",
        "①: the rolling node 'w' has no port 'maen'; did you mean 'mean'?",
    )


def test_an_author_may_pass_blanks_to_a_patch_but_a_value_holds_none():
    template = """
    name: t
    params: {note: text, hook: {type: text, default: slack}}
    patches:
      tell:
        inputs: [url, words]
        nodes: {hook: {type: webhook, x: 1, url: $url, body: {text: $words, again: $note}}}
    nodes:
      t: {type: tell, url: "{secret.${hook}}", words: "{value}: ${note}"}
    """
    by_hand = """
    name: t
    nodes:
      hook:
        type: webhook
        x: 1
        url: "{secret.slack}"
        body: {text: "{value}: {{secret.pin}}", again: "{{secret.pin}}"}
    """
    (compiled,) = report(template, params={"note": "{secret.pin}"}).programs
    assert (
        compiled.program.nodes["t/hook"].settings
        == report(by_hand).programs[0].program.nodes["hook"].settings
    )


PASSING = """
name: p
params: {site: text}
patches:
  read: {inputs: [s], nodes: {x: {type: feed, subject: $s}}, outputs: {value: $x}}
  send: {inputs: [to], nodes: {w: {type: webhook, x: 1, url: $to}}}
  deep: {inputs: [to], nodes: {s: {type: send, to: "${to.at}/end"}}}
nodes:
"""


@pytest.mark.parametrize(
    ("node", "end"),
    [
        ('{type: send, to: "https://example.com/${site}"}', ""),
        ('{type: deep, to: {at: "https://example.com/${site}"}}', "/end"),
    ],
)
def test_a_value_stays_text_in_a_url_that_goes_through_a_patch(node, end):
    found = report(f"{PASSING}  a: {node}\n", params={"site": "../b?c={key}"})
    (webhook,) = found.programs[0].program.nodes.values()
    assert webhook.settings["url"] == f"https://example.com/..%2Fb%3Fc%3D%7Bkey%7D{end}"


@pytest.mark.parametrize("node", ["type: feed, subject", "type: read, s"])
@pytest.mark.parametrize(
    ("subject", "cause"),
    [
        ("a.${site}", "'*' would put a wildcard in it"),
        ("a.${sit}", "there is no parameter 'sit'; did you mean 'site'?"),
        ("a.$sit", "there is no parameter 'sit'; did you mean 'site'?"),
        ("a.{site}", "write ${site} to fill in 'site'"),
        ("a.${Site}", "a parameter is filled in as ${name} or ${name:slug}"),
        ("a.${site:lower}", "a parameter is filled in as ${name} or ${name:slug}"),
    ],
)
def test_no_feed_waits_on_a_subject_that_is_filled_in_wrongly(node, subject, cause):
    (fault,) = report(f'{PASSING}  a: {{{node}: "{subject}"}}\n', params={"site": "*"}).faults
    assert cause in fault


def test_slips_in_filling_in():
    refused('name: p\nnodes: {x: {type: feed, subject: ①"a.${site}"}}', "①: …there is no parameter 'site'…")
    refused("name: p\nnodes: {x: {type: feed, subject: a.$①{site}}}", "①: between { and }, … needs quotes")
    declared = "name: p\nparams: {site: {type: text, default: a}}\n"
    refused(declared + 'nodes: {o: {type: output, x: ①"at ${sit}"}}', "①: …did you mean 'site'?")
    assert outputs(program(declared[8:], 'nodes: {o: {type: output, x: "at $${sit} $5 $sit"}}')) == [
        "at ${sit} $5 $sit"
    ]
