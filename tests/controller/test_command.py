import pytest

from baton.controller.pacing import Backoff
from tests.support import baton, free_port


@pytest.mark.parametrize(
    ("kubeconfig", "namespace", "cause"),
    [
        ("users: [{token: hidden", "fleet", "it is not YAML"),
        ("clusters: []", "fleet", "no usable Kubernetes configuration"),
        ("", "a/b", "not the name of a namespace"),
    ],
)
def test_bad_settings_are_refused(nats_url, tmp_path, kubeconfig, namespace, cause):
    (path := tmp_path / "config").write_text(kubeconfig)
    settings = {"KUBECONFIG": str(path), "BATON_NATS": nats_url, "BATON_TOKEN": "token"}
    done = baton("controller", "--namespace", namespace, "--server", f"127.0.0.1:{free_port()}", env=settings)
    assert (done.returncode, cause in done.stderr, "hidden" in done.stderr) == (2, True, False), done.stderr


def test_waits_grow_to_a_bound_and_heed_the_server():
    backoff = Backoff("test")
    waits = [backoff.next_wait() for _ in range(20)]
    assert waits[:6] == sorted(waits[:6])
    assert 15 <= waits[-1] <= 22.5
    backoff.succeeded()
    assert backoff.next_wait() < 1
    assert backoff.next_wait(asked=40) >= 40
