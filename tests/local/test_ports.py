"""Ports for servers that have yet to start."""

import socket

import pytest

from baton.cli.local.ports import HOST, claimable, kept_if_free


def test_a_chosen_port_is_below_those_that_the_system_hands_out():
    assert all(1024 < claimable(0) < 32_768 for _ in range(50))


def test_a_port_in_use_is_refused_or_given_up():
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        assert kept_if_free(port) == 0
        with pytest.raises(OSError, match="in use"):
            claimable(port)
