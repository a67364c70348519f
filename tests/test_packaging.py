import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of the source distribution, so that a file missing from either is caught."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_every_file_of_the_package_and_no_other(wheel):
    services = ROOT / "services"
    sources = {
        path.relative_to(services).as_posix()
        for path in (services / "baton").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert {"baton/py.typed", "baton/cli/demo/programs.yaml"} <= sources
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == sources


def test_the_wheel_installs_the_command_and_carries_the_licence(wheel):
    metadata = {name.partition(".dist-info/")[2]: name for name in wheel.namelist()}
    assert b"baton = baton.cli.main:main" in wheel.read(metadata["entry_points.txt"])
    assert b"Apache License" in wheel.read(metadata["licenses/LICENSE"])


@pytest.mark.parametrize("lock", ["runtime", "dev"])
def test_the_pins_satisfy_the_declared_dependencies(lock):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    declared = project["project"]["dependencies"] + project["dependency-groups"].get(lock, [])
    lines = (ROOT / "requirements" / f"{lock}.txt").read_text().splitlines()
    pins = dict(line.split()[0].split("==") for line in lines if not line.startswith("#"))
    for requirement in map(Requirement, declared):
        pin = pins.get(canonicalize_name(requirement.name))
        assert pin, f"{requirement} is not pinned: run `make lock`"
        assert pin in requirement.specifier, f"{requirement} is pinned to {pin}: run `make lock`"
