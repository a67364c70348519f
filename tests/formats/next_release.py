"""A made-up release with a new format: a record's field is renamed, `ema` saves otherwise, `peak` is new."""

from pathlib import Path

import baton
from baton.cli.local.variants import Add, Replace, make_variant
from baton.protocol import formats

NEXT = formats.newest() + 1

_STEP = f"""
STEPS[{NEXT}] = {{
    "Record": Migration(
        up=lambda record: {{"series_at": record.pop("named_at")}} | record,
        down=lambda record: {{"named_at": record.pop("series_at")}} | record,
    )
}}
"""
_EMA = f"""{{"level": [floats[0], ints[0]]}}

    migrations = {{
        {NEXT}: Migration(
            up=lambda node: node | {{"memory": {{"level": [node["memory"][key] for key in _KEYS]}}}},
            down=lambda node: node | {{"memory": dict(zip(_KEYS, node["memory"]["level"]))}},
        )
    }}


_KEYS = ["average", "seen"]
"""
_PEAK = """
from baton.graph.kinds import Input, Kind, Rule
from baton.graph.terms import Own, apply, first
from baton.graph.types import NUMBER
from baton.nodes.registry import node


@node
class Peak(Kind):
    name = "peak"
    stateful = True
    inputs = (Input("x", "The series.", NUMBER),)
    outputs = {"value": "The greatest so far."}

    def rules(self, use):
        x = use.inputs["x"]
        yield Rule("value", first(apply("max()", x, Own("value")), x, Own("value")))
"""


def make_next_release(folder, *bugs):
    package = Path(baton.__file__).parent
    naming = [path.relative_to(package) for path in package.rglob("*.py") if "named_at" in path.read_text()]
    return make_variant(
        folder,
        *(Replace(str(file), "named_at", "series_at") for file in naming),
        Replace("protocol/migrations.py", "\nWay = ", f"{_STEP}\nWay = "),
        Replace("nodes/ema.py", "graph.kinds import ", "graph.kinds import Migration, "),
        Replace("nodes/ema.py", 'saved["average"]', 'saved["level"][0]'),
        Replace("nodes/ema.py", 'saved["seen"]', 'saved["level"][1]'),
        Replace("nodes/ema.py", '{"average": floats[0], "seen": ints[0]}\n', _EMA),
        Add("nodes/peak.py", _PEAK),
        *bugs,
    )
