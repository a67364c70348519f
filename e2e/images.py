"""The three releases: this source, a second that computes the same, and one that does not."""

import json
from typing import NamedTuple

from baton.cli.local.variants import Replace
from e2e.clusters import Cluster
from e2e.commands import ROOT, say

HARMLESS = Replace("nodes/rolling/window.py", "import math\n", "import math  # in the second release\n")
SLIP = Replace("nodes/rolling/window.py", "ints[COUNT] - 1) if", "ints[COUNT]) if")  # stdev becomes pstdev


class Tags(NamedTuple):
    first: str
    second: str
    different: str

    @classmethod
    def starting(cls, prefix: str) -> "Tags":
        return cls(*(f"{prefix}-{name}" for name in cls._fields))


def build_images(cluster: Cluster, tags: Tags) -> None:
    first = f"{cluster.repository}:{tags.first}"
    say(f"building {first}")
    cluster.build(first, "--file", ROOT / "ops/Containerfile", ROOT)
    for tag, change in {tags.second: HARMLESS, tags.different: SLIP}.items():
        image = f"{cluster.repository}:{tag}"
        say(f"building {image}")
        arguments = (f"--build-arg=FIRST={first}", f"--build-arg=CHANGE={json.dumps(change)}")
        cluster.build(image, *arguments, "--file", ROOT / "e2e/variant/Containerfile", ROOT / "e2e/variant")


def deliver_images(cluster: Cluster, tags: Tags) -> None:
    say("sending the images to the cluster")
    for tag in tags:
        cluster.deliver(f"{cluster.repository}:{tag}")
