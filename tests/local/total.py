"""A running total: the least program whose outputs show whether its state was kept."""

import json

import nats

from tests.support import PATIENCE_SECONDS, baton

TOTAL = """
name: total
nodes:
  x: {type: feed, subject: x}
  before: {type: delay, x: $sum, initial: 0}
  sum: {type: add, a: $x, b: $before}
  out: {type: output, x: $sum}
"""


def submit_total(folder):
    (folder / "total.yaml").write_text(TOTAL)
    submitted = baton("submit", "total.yaml", cwd=folder)
    assert submitted.returncode == 0, submitted.stderr


async def total_after(up, value, seq):
    """Sends a tick with a plain NATS client, and gives the output numbered `seq`."""
    async with await nats.connect(up.ready["nats"]) as client:
        stream = client.jetstream()
        outputs = await stream.subscribe("baton.out.default.total.out", stream="BATON_OUT")
        await stream.publish("baton.feed.default.x", str(value).encode())
        while (output := json.loads((await outputs.next_msg(PATIENCE_SECONDS)).data))["seq"] < seq:
            pass
        return output["value"]
