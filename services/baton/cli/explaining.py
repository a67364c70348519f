"""`baton trace` and `baton why`."""

import shlex
from collections.abc import Iterator
from typing import Any

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.cycle_options import COUNT, cycle_options, step_option
from baton.cli.printing import print_json, print_table
from baton.graph.faults import printable
from baton.graph.times import parse_time
from baton.graph.words import instant, shown
from baton.sdk.client import Client
from baton.sdk.plain import plain

Told = dict[str, Any]


@click.command()
@click.argument("name")
@cycle_options
@step_option
@click.option("--ran", "only_ran", is_flag=True, help="Leave out the nodes that were skipped.")
@client_options
@json_option
def trace(name: str, client: Client, only_ran: bool, as_json: bool, **choice: Any) -> None:
    """Tell, in order, which nodes ran in a cycle and what they gave, and why the others did not."""
    told = plain(client.trace(name, **choice))
    if only_ran:
        told["steps"] = [step for step in told["steps"] if step["result"] != "skipped"]
    if as_json:
        print_json(told)
        return
    click.echo(printable(f"cycle {_cycle(told, told['time'])}, from {told['started_by']}"))
    print_table([("STEP", "NODE", "TYPE", "RESULT", ""), *map(_step, told["steps"])])
    notes = [f"the program paused: {told['paused_by']}"] if told["paused_by"] else []
    notes += ["its outputs were left out, as the program was catching up silently"] if told["silent"] else []
    for note in (*notes, *told["doubts"]):
        click.echo(printable(f"note: {note}"))


def _cycle(told: Told, when: str) -> str:
    key = "" if told["key"] is None else f", key {shown(told['key'])}"
    return f"{told['cycle']:,} at {when}{key}, revision {told['revision']}"


def _step(step: Told) -> tuple[int, str, str, str, str]:
    result, values = step["result"].replace("unreached", "not reached"), step["values"]
    ports = [
        port
        for port in dict.fromkeys([step["main_port"], *step["wired"]])
        if port in values and port != "ticked"
    ]
    if step["type"] == "alert":  # its pulse only repeats its level
        ports = ports[:1]
    gave = ", ".join(
        shown(values[port]) if port == "value" else f"{port} {shown(values[port])}" for port in ports
    )
    if step["emitted"] is not None:
        result, gave = "emitted", shown(step["emitted"])
    elif result == "ticked" and values.get("stale"):
        result, gave = "stale", ""
    elif step["result"] in ("skipped", "unreached"):
        gave = f"keeps {gave}" if gave and step["result"] == "skipped" else ""
    elif not gave and step["main_port"] and result != "failed":
        gave = "no value"
    detail = f"{gave} ({step['note']})" if gave and step["note"] else gave or step["note"]
    return step["number"], step["node"], step["type"], result, detail


@click.command()
@click.argument("name")
@click.argument("node", default="")
@cycle_options
@click.option("--last", is_flag=True, help="The cycle in which it last fired.")
@click.option("--seq", type=COUNT, metavar="N", help="The cycle in which it emitted this seq.")
@client_options
@json_option
def why(name: str, node: str, client: Client, as_json: bool, **choice: Any) -> None:
    """Explain why an output does or does not fire, or why any node has its value: now, or in a past cycle.

    NODE is an id or id.port, and may be left out if the program has one output.
    """
    told = plain(client.why(name, node, **choice))
    if as_json:
        print_json(told)
        return
    click.secho(printable(told["verdict"]), bold=True)
    if len(reasons := told["reasons"]) > 1:
        click.echo("\n" + "\n".join(printable("  " * (each["depth"] + 1) + each["text"]) for each in reasons))
    if rows := list(_rows(told, key_was_given=choice["key"] is not None)):
        click.echo()
        print_table(rows)


def _seq(firing: Told, told: Told) -> str:
    output = "" if firing["output"] == told["node"] else f"{firing['output']} "
    return f"{output}seq {firing['seq']:,}"


def _rows(told: Told, *, key_was_given: bool) -> Iterator[tuple[str, str]]:
    now = parse_time(reference) if (reference := told["now"] or told["time"]) else 0
    if told["cycle"] is not None:
        firing = told["firing"]
        seq = f", {_seq(firing, told)}" if firing else ""
        when = instant(parse_time(told["time"]), now) if told["now"] else told["time"]
        yield "latest cycle" if told["now"] else "cycle", _cycle(told, when) + seq
    if told["now"] and told["key"] is not None and not key_was_given:
        yield "key", "this one ran last; --key names another"
    if told["now"] and not told["firing"] and (last := told["last_firing"]):
        key = "" if told["key"] is None else f" --key {shlex.quote(told['key'])}"
        ask = f"baton why {told['program']} {shlex.quote(told['node'])}{key} --last"
        when = instant(parse_time(last["time"]), now)
        yield "last fired", f"{when}, {_seq(last, told)}, cycle {last['cycle']:,}; see `{ask}`"
    elif told["now"] and told["fired"] is False and not told["last_firing"]:
        yield "last fired", "no firing is stored"
    timers = [f"{instant(parse_time(each['due']), now)}: {each['text']}" for each in told["timers"]]
    timers += [f"and {told['more_timers']:,} more"] if told["more_timers"] else []
    lists = {
        "timers": timers,
        "dropped": [each["text"] for each in told["dropped"]],
        "note": [*(each["text"] for each in told["notes"]), *told["doubts"]],
    }
    for label, texts in lists.items():
        yield from (("" if at else label, text) for at, text in enumerate(texts))
