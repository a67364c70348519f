"""The source of the Grafana dashboards. `python -m ops.dashboards` writes them to ops/grafana/."""

import json

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from ops.dashboards import fleet, gateways, rollout


def generate() -> dict[str, str]:
    """Each file's name and text."""
    boards = [module.dashboard().build() for module in (fleet, rollout, gateways)]
    return {
        f"{board.uid}.json": json.dumps(board, cls=JSONEncoder, indent=2, sort_keys=True) + "\n"
        for board in boards
    }
