"""What `baton status` and `baton rm` say about webhooks and other sinks."""

from collections.abc import Iterable, Iterator
from typing import Any

from baton.cli.printing import counted
from baton.v1.delivery_pb2 import Delivery


def dropped_with(deliveries: Iterable[Delivery]) -> Iterator[str]:
    """What the removal of their program takes with it."""
    for each in deliveries:
        counts = {"undelivered output": each.backlog, "dead letter": each.dead_letters}
        if found := [counted(count, what) for what, count in counts.items() if count]:
            yield f"dropped {' and '.join(found)} of '{each.output}'"


def delivery_rows(program: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for each in program["deliveries"]:
        counts = [f"{each['delivered']:,} delivered", f"{each['backlog']:,} waiting"]
        counts += [counted(each["dead_letters"], "dead letter")] * bool(each["dead_letters"])
        counts += [f"{each['lost']:,} lost"] * bool(each["lost"])
        yield "delivery", f"{each['output']}: {', '.join(counts)}"
        if failure := each["last_failure"]:
            yield "  last failure", f"{failure['cause']} (seq {failure['seq']:,}, at {failure['time']})"
        if each["next_try"]:
            yield "  next try", f"{each['next_try']}, after {counted(failure['tries'], 'failure')}"
    if any(each["dead_letters"] for each in program["deliveries"]):
        yield "dead letters", f"see `baton dead-letters ls {program['name']}`"
