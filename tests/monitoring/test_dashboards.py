"""What can be checked of the dashboards without a server."""

import re
from itertools import product

import pytest

from tests.monitoring.shipped import DASHBOARD_FILES, DASHBOARDS, PANELS, selectors


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # which only the newest Grafana reads
def test_the_files_are_current():
    from ops.dashboards import generate

    assert generate() == DASHBOARD_FILES, "run `python -m ops.dashboards`"


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_explains_itself_and_reads_the_chosen_fleet(name):
    panel = PANELS[name]
    assert panel["description"]
    assert panel["fieldConfig"]["defaults"]["unit"]
    for target in panel["targets"]:
        assert target["datasource"] == panel["datasource"] == {"type": "prometheus", "uid": "${datasource}"}
        assert selectors(target["expr"])
        for _, matchers in selectors(target["expr"]):
            assert matchers.startswith('{namespace=~"$namespace", job="$fleet"')


@pytest.mark.parametrize("uid", DASHBOARDS)
def test_a_dashboard_defines_the_variables_that_it_uses(uid):
    used = set(re.findall(r"\$\{?([a-z]+)", DASHBOARD_FILES[f"{uid}.json"]))
    assert used == {variable["name"] for variable in DASHBOARDS[uid]["templating"]["list"]}


@pytest.mark.parametrize("uid", DASHBOARDS)
def test_the_panels_fill_the_grid_with_no_gap_or_overlap(uid):
    panels = DASHBOARDS[uid]["panels"]
    assert (
        len({panel["id"] for panel in panels})
        == len({(each["type"], each["title"]) for each in panels})
        == len(panels)
    )
    boxes = [panel["gridPos"] for panel in panels]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    assert sorted(cells) == list(product(range(24), range(len(cells) // 24)))
