"""Takes the chart through releases and faults under load, in a namespace of its own: `make e2e`.

Exits 1 if an output is lost, doubled or wrong, a call fails in the upgrade or the rollback, or a step does
not happen.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import click
import msgspec

from baton.cli.errors import Failure
from baton.cli.local.interrupts import interrupt_once
from baton.cli.nats_options import FILE
from e2e.client_pod import client_pod
from e2e.clusters import Cluster, LocalCluster, NamedCluster
from e2e.commands import ROOT, TIMEOUT, say
from e2e.images import Tags, build_images, deliver_images
from e2e.installation import RELEASE, Installation
from e2e.steps import STEPS, Steps
from e2e.verdict import LATENESS_TARGET_MS, Verdict
from loadtest.figures import show_problems
from loadtest.options import POSITIVE
from loadtest.reference import Load

_FEEDS = 10
_CONTROLLER = "controller"
_CHECKING_SECONDS = 900  # it computes the whole run again
# helm, kubectl and a local cluster's daemons inherit it. Or each of their threads would weigh half as much
# as all pods together, whose share comes from their cgroup.
_NICENESS = 10


def _install(site: Installation, tag: str) -> None:
    say(f"installing the chart in {site.namespace}")
    site.deploy(tag)
    site.wait_for_rollouts()
    say("helm test, and a first Program")
    site.helm("test", RELEASE, TIMEOUT)
    program = f"--filename={ROOT / 'e2e/program.yaml'}"
    site.kubectl("create", program)
    site.kubectl("wait", "--for=condition=Ready", program, TIMEOUT)
    site.kubectl("delete", program, TIMEOUT)


def _play(site: Installation, load: Load, tags: Tags, names: Sequence[str], steady: float) -> Verdict:
    with client_pod(site, load) as client:
        say(f"starting {load.programs:,} programs on {load.feeds} feeds")
        client.ask("start")
        steps = Steps(site, client, tags, steady)
        for name in names:
            STEPS[name](steps)
        say("checking every output")
        return msgspec.convert(client.ask("verdict", patience=_CHECKING_SECONDS), Verdict)


def _controller_passes(cluster: Cluster) -> bool:
    say("the controller's tests")
    tests = (sys.executable, "-m", "pytest", "--quiet", "e2e/test_controller.py")
    return not subprocess.call([*cluster.entry, *tests], cwd=ROOT)


@click.command(help=__doc__)
@click.option("--cluster", "script", type=FILE, help="A script that makes a cluster. Else KUBECONFIG's.")
@click.option("--registry", metavar="PREFIX", help="Where KUBECONFIG's cluster can pull PREFIX/baton from.")
@click.option("--builder", default="docker", show_default=True, help="Builds and pushes for --registry.")
@click.option("--values", type=FILE, multiple=True, help="Further values for the chart.")
@click.option("--tag", default="e2e", show_default=True, help="How the images' tags start.")
@click.option("--no-build", is_flag=True, help="Use the images of an earlier run.")
@click.option("--programs", type=click.IntRange(min=_FEEDS), default=Load.programs, show_default=True)
@click.option("--steady", type=POSITIVE, default=30, show_default=True, help="Seconds of steady state.")
@click.option("--step", "chosen", type=click.Choice([*STEPS, _CONTROLLER]), multiple=True, help="Only these.")
@click.option(
    "--require-speed", is_flag=True, help=f"Fail if the target of {LATENESS_TARGET_MS} ms is missed."
)
def main(
    script: Path | None,
    registry: str | None,
    builder: str,
    values: tuple[Path, ...],
    tag: str,
    no_build: bool,
    programs: int,
    steady: int,
    chosen: tuple[str, ...],
    require_speed: bool,
) -> None:
    if bool(script) == bool(registry):
        raise click.UsageError("give either --cluster (CLUSTER= for make) or --registry (REGISTRY=)")
    if _CONTROLLER in chosen and not script:
        raise click.UsageError(
            "the controller's tests replace the Program resource's definition, so they need --cluster"
        )
    if require_speed and chosen and not {"steady", "upgrade"} <= set(chosen):
        raise click.UsageError("--require-speed needs the steps steady and upgrade")
    interrupt_once()
    os.nice(_NICENESS)
    tags = Tags.starting(tag)
    problems: list[str] = []
    with (
        LocalCluster(script).running()
        if script
        else nullcontext(NamedCluster(str(registry), builder)) as cluster
    ):
        if names := [name for name in STEPS if name in chosen or not chosen]:
            site = Installation(cluster, values)
            with site.in_namespace():
                if not no_build:
                    build_images(cluster, tags)
                deliver_images(cluster, tags)
                try:
                    _install(site, tags.first)
                    verdict = _play(site, Load(programs, _FEEDS), tags, names, steady)
                    verdict.show()
                    problems += verdict.problems(require_speed=require_speed)
                except Failure as failure:
                    problems.append(failure.message)
                if problems:
                    site.show_evidence()
        if script and (_CONTROLLER in chosen or not chosen) and not _controller_passes(cluster):
            problems.append("the controller's tests")
    show_problems(problems)
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
