from pathlib import Path

from ops.dashboards import generate

for name, text in generate().items():
    (Path(__file__).parents[1] / "grafana" / name).write_text(text)
