"""`baton ls` and `baton status`."""

import json
from collections.abc import Iterator
from typing import Any, Final

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.deliveries import delivery_rows
from baton.cli.printing import counted, print_json, print_table
from baton.graph.faults import listed
from baton.sdk.client import Client
from baton.sdk.plain import plain

Program = dict[str, Any]

_VALUE_WIDTH: Final = 100
_ABSENT_OWNER: Final = {
    "no_executor": "an executor; none is up that can run it (see `baton rollout status`, or `baton up`)",
    "pending": "an executor to take its lane; `baton rollout status` shows the executors",
}
_RISKS: Final = {
    "near": "its oldest unread messages will soon leave the feed",
    "gone": "its unread messages are leaving the feed",
}
_REMEDIES: Final = {"paused": "resume it", "failed": "mend and resume it", "no_executor": "start an executor"}
_WAYS_OUT: Final = {
    "node_error": "edit it or set `on_error: skip`, submit it, then `baton resume {name}`",
    "halted": "its state is kept: edit it, submit it, then `baton resume {name}`; or `baton rm {name}`",
    "damaged": "`baton resume {name}` under a release that can load it; or `baton rm {name}` and submit it",
}


@click.command()
@client_options
@json_option
def ls(client: Client, as_json: bool) -> None:
    """List the programs."""
    programs = [plain(program) for program in client.list()]
    for program in programs:
        del program["details"]
    if as_json:
        print_json(programs)
    elif programs:
        heading = ("NAME", "STATE", "REVISION", "CYCLE", "OUTPUTS", "LAG", "TROUBLE")
        print_table([heading, *map(_row, programs)])
    else:
        click.echo("There are no programs; add one with `baton submit FILE`.")


def _row(program: Program) -> tuple[str | int, ...]:
    counts = {"errors": "error", "bad_messages": "bad message", "lost_messages": "lost message"}
    troubles = [counted(program[key], noun) for key, noun in counts.items() if program[key]]
    troubles += [f"source {each['nodes'][0]} is failing" for each in program["sources"]]
    if (keys := program["keys"]) and keys["refused"]:
        troubles.append(f"{counted(keys['refused'], 'message')} refused at the cap on keys")
    if program["feed_risk"] == "near":
        troubles.append("unread messages about to be lost")
    return (
        program["name"],
        _state(program),
        program["revision"],
        "-" if program["cycle"] is None else program["cycle"],
        program["emitted"] if program["executor"] else "-",
        f"{program['unread']:,} ({_age(program['lag_seconds'])})" if program["unread"] else "-",
        ", ".join(troubles),
    )


@click.command()
@click.argument("name")
@client_options
@json_option
def status(name: str, client: Client, as_json: bool) -> None:
    """Show a program, what it is waiting for, and any trouble that it has had."""
    program = plain(client.get(name))
    program |= program.pop("details")
    program["deliveries"] = list(map(plain, client.deliveries(name)))
    if as_json:
        print_json(program)
    else:
        print_table(
            [
                *_standing(program),
                *_stages(program),
                *_keys(program["keys"]),
                *_lag(program),
                *delivery_rows(program),
                *_troubles(program),
                *_failure(program),
            ]
        )


def _state(program: Program) -> str:
    state: str = program["state"].replace("_", " ")
    return f"{state}, to be paused" if program["pause_requested"] and state != "paused" else state


def _standing(program: Program) -> Iterator[tuple[str, str]]:
    state, revision, running = program["state"], program["revision"], program["running_revision"]
    yield "name", f"{program['name']} (uid {program['uid']})"
    yield "state", _state(program)
    yield "revision", f"{revision} (still on {running})" if 0 < running < revision else str(revision)
    if state in _ABSENT_OWNER:
        yield "waiting for", _ABSENT_OWNER[state]
        return
    if state == "running" and not program["unread"]:
        yield "waiting for", _awaited(program)
    elif state == "paused":
        yield "waiting for", f"`baton resume {program['name']}`"
    elif program["awaits_warm_up"]:
        yield "waiting for", f"the warm-up of revision {revision}; if none comes in time, it starts cold"
    if program["missed_warm_up"]:
        yield "warm-up", f"none reached revision {running}, so its new nodes started cold"
    on_data = program["definition"].get("clock") == "data"
    if program["next_timer"]:
        yield "next timer", program["next_timer"] + (", once a message has a later time" if on_data else "")
    yield "cycle", "not started" if program["cycle"] is None else f"{program['cycle']:,}"
    if program["time"]:
        yield "clock", program["time"]
    yield "outputs", _by_node(program["seqs"]) or "none yet"
    if not program["stages"]:
        yield "executor", f"{program['executor']}, lane {program['lane']}"


def _stages(program: Program) -> Iterator[tuple[str, str]]:
    for number, stage in enumerate(program["stages"]):
        facts = [stage["executor"] or "no executor", f"lane {stage['lane']}"]
        facts += [f"backlog of {counted(stage['backlog'], 'cycle')}"] if number else []
        facts += ["waiting for the next stage"] if stage["held_back"] else []
        facts += ["failed"] if stage["state"] == "failed" else []
        yield "stage", f"{stage['name']}: {', '.join(facts)}"


def _awaited(program: Program) -> str:
    nodes, producers = program["definition"]["nodes"], []
    for id in program["waiting_for"]:
        node = nodes.get(id, {})
        source = node.get("subject") or node.get("type", "since removed")
        producers.append(id if "/" in id else f"{id} ({source})")  # the definition lists none inside a patch
    if program["cycle"] is None and program["definition"].get("clock") == "data":
        return "its first message with a `time`, which starts the clock"
    if not producers:
        return "its next timer" if program["next_timer"] else "nothing: no producer can start a cycle"
    ticks = listed(producers, "and" if program["definition"].get("trigger") == "all" else "or")
    return f"a tick of {ticks}" + (f", for any one {keys['field']}" if (keys := program["keys"]) else "")


def _keys(keys: dict[str, Any] | None) -> Iterator[tuple[str, str]]:
    if not keys:
        return
    expired = f"; {keys['expired']:,} expired" if keys["expired"] else ""
    yield "keys", f"{keys['count']:,} by {keys['field']}, of at most {keys['cap']:,}{expired}"
    if keys["refused"]:
        refused = f"{counted(keys['refused'], 'message')} of new keys, the last for {keys['last_refused']!r}"
        yield "refused", f"{refused}; raise `max_keys` or set `expire` in `each`"
    if keys["stale"]:
        some = ", ".join(map(repr, keys["some_stale"]))
        yield (
            "stale keys",
            some if keys["stale"] == len(keys["some_stale"]) else f"{keys['stale']:,}, such as {some}",
        )


def _lag(program: Program) -> Iterator[tuple[str, str]]:
    if program["unread"]:
        unread, age = counted(program["unread"], "message"), _age(program["lag_seconds"])
        yield "behind by", f"{unread} of the fleet's feed; the oldest is {age} old"
    if program["lost_messages"]:
        yield "lost messages", f"{program['lost_messages']:,} left the fleet's feed before it had read them"
    if program["unread"] and program["feed_risk"] in _RISKS:
        remedy = _REMEDIES.get(program["state"], "add executors")
        yield "warning", f"{_RISKS[program['feed_risk']]}; {remedy}, or keep more with `baton retention`"


def _age(seconds: float) -> str:
    for unit, length in (("d", 24 * 60 * 60), ("h", 60 * 60), ("m", 60)):
        if seconds >= length:
            return f"{seconds / length:.1f}{unit}"
    return f"{seconds:.1f}s"


def _troubles(program: Program) -> Iterator[tuple[str, str]]:
    for source in program["sources"]:
        yield "source", _source(source)
    if program["stale"]:
        yield "stale feeds", f"{listed(program['stale'])}: no tick within max_age"
    if program["bad_messages"]:
        yield (
            "bad messages",
            f"{program['bad_messages']:,} skipped; the last was {program['last_bad_message']}",
        )
    if program["errors"]:
        yield "errors", _by_node(program["errors_by_node"])
    if program["last_error"] and program["last_error"] != program["failure"]:
        yield "last error", program["last_error"]
    if program["missed_outputs"]:
        yield "missed outputs", f"{_by_node(program['missed_outputs'])}: `when` was true and `x` absent"


def _source(source: dict[str, Any]) -> str:
    text = f"{listed(source['nodes'])}: {counted(source['received'], 'message')}"
    if not source["failures"]:
        return text
    now = f"failing since {source['failing_since']}" if source["failing_since"] else "working now; the last"
    return f"{text}, {counted(source['failures'], 'failure')}; {now}: {source['last_failure']}"


def _failure(program: Program) -> Iterator[tuple[str, str]]:
    if not program["failure"]:
        return
    yield "failure", program["failure"]
    label = "table"
    for node, ports in (program["table"] or {}).items():
        if ports:
            yield label, f"{node}: " + ", ".join(f"{port} {_shown(value)}" for port, value in ports.items())
            label = ""
    yield "to go on", _WAYS_OUT.get(program["cause"], _WAYS_OUT["halted"]).format(name=program["name"])


def _by_node(counts: dict[str, int]) -> str:
    return ", ".join(f"{node} {count:,}" for node, count in counts.items())


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _VALUE_WIDTH else f"{text[:_VALUE_WIDTH]}..."
