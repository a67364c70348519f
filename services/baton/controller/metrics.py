"""What the controller shows Prometheus."""

from typing import Final

from prometheus_client import Counter, Gauge

RESOURCES: Final = Gauge("baton_controller_programs", "Program resources, by Ready condition.", ["ready"])
CORDONED: Final = Gauge("baton_controller_cordoned_executors", "Executor pods on cordoned nodes.")
REQUESTS: Final = Counter(
    "baton_controller_api_requests", "Requests to Kubernetes; code 0 is no answer.", ["method", "code"]
)
ROUNDS: Final = Counter("baton_controller_rounds", "Times that resources and programs were compared.")
LISTS: Final = Counter("baton_controller_lists", "Times that a watch had to start afresh.", ["resource"])
FAILURES: Final = Counter("baton_controller_failures", "Work that failed and will be retried.", ["task"])
