"""The address rule. Nothing here opens a connection or asks a real resolver."""

import ipaddress
import random
import socket

import pytest

from baton.delivery.egress import Egress, ForbiddenError

PUBLIC = ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822", "172.32.0.1"]
NOT_PUBLIC = [
    *("127.0.0.1", "127.8.8.8", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1"),
    *("100.64.0.1", "192.0.0.200", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
    *("::", "::1", "[::1]", "fe80::1", "fe80::1%eth0", "fc00::1", "fec0::1", "ff0e::1", "2001:db8::1"),
    *("::ffff:127.0.0.1", "::ffff:a00:1", "::127.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::", "2001::1"),
    *("127.1", "2130706433", "0x7f000001", "0177.0.0.1", "0x7F.1", "0", "127.0.0.1."),
    *("\uff11\uff12\uff17\u3002\uff10\u3002\uff10\u3002\uff11", "localhost", "LOCALHOST.", "a.localhost"),
]


def resolving(names):
    async def lookup(host):
        return names[host]

    return lookup


def admits(egress, host):
    try:
        egress.check(host)
    except ForbiddenError as error:
        return "BATON_EGRESS_ALLOW" not in str(error)
    return True


@pytest.mark.parametrize("host", [*PUBLIC, *NOT_PUBLIC])
async def test_only_public_addresses_pass_however_they_are_spelt(host):
    egress = Egress(lookup=resolving({}))
    assert admits(egress, host) == (host in PUBLIC)
    if host in PUBLIC:
        assert await egress.resolve(host) == [str(ipaddress.ip_address(host))]
    else:
        with pytest.raises(ForbiddenError):
            await egress.resolve(host)


def test_every_spelling_of_an_address_has_one_verdict():
    chance, egress = random.Random(1), Egress("10.64.0.0/10")
    for _ in range(500):
        number = chance.choice([10, 127, 100, 172, 93]) << 24 | chance.getrandbits(24)
        plain = str(ipaddress.IPv4Address(number))
        octal = ".".join(f"0{each:o}" for each in number.to_bytes(4))
        spellings = [str(number), hex(number), octal, f"{number >> 24}.{number % 2**24}", f"::ffff:{plain}"]
        assert {admits(egress, each) for each in spellings} == {admits(egress, plain)}, plain


@pytest.mark.parametrize(
    ("allowed", "admitted", "refused"),
    [
        ("10.0.0.0/8, fd00::/8", ["10.9.9.9", "::ffff:10.0.0.1", "fd00::5"], ["192.168.0.1", "fc00::1"]),
        ("127.0.0.1", ["127.0.0.1", "localhost"], ["127.0.0.2", "::1"]),
        ("localhost", ["localhost", "127.0.0.1", "::1"], ["127.0.0.2", "10.0.0.1"]),
        ("[::1]\n10.1.2.3/24", ["::1", "10.1.2.200"], ["10.1.3.1"]),
    ],
)
def test_the_operator_names_hosts_and_networks(allowed, admitted, refused):
    assert [host for host in admitted + refused if admits(Egress(allowed), host)] == admitted


@pytest.mark.parametrize("entry", ["http://a.b", "a.b:80", "10.0.0.0/33", "10.1", "300.1.1.1", "*", "0x7f"])
def test_a_bad_entry_is_named(entry):
    with pytest.raises(ValueError, match="BATON_EGRESS_ALLOW cannot have"):
        Egress(f"good.example,{entry}")


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.2 .corp.test", "::1%.corp.test", "::ffff:10.0.0.5%25.corp.test", "localhost\0.corp.test"),
        *("a b.corp.test", ".corp.test", "*.corp.test", f"{'a' * 64}.corp.test", "127.0.0.2..", "a:b"),
        "1.2.3.4.5",
    ],
)
async def test_what_only_looks_like_an_allowed_name_is_refused_with_no_look_up(host):
    egress = Egress("*.corp.test", resolving({}))
    with pytest.raises(ForbiddenError):
        egress.check(host)
    with pytest.raises(ForbiddenError):
        await egress.resolve(host)


async def test_a_name_counts_by_what_it_resolves_to():
    inner = ["10.0.0.5"]
    names = dict.fromkeys(["inner.test", "Named.Test.", "a.b.corp.test", "evilcorp.test", "corp.test"], inner)
    names |= {"mixed.test": ["10.0.0.5", PUBLIC[0], "::1"], "none.test": []}
    egress = Egress("named.test *.corp.test", resolving(names))
    assert await egress.resolve("mixed.test") == [PUBLIC[0]]
    assert await egress.resolve("Named.Test.") == await egress.resolve("a.b.corp.test") == inner
    for host in ("inner.test", "evilcorp.test", "corp.test", "10.0.0.5"):
        with pytest.raises(ForbiddenError, match="a private or reserved address"):
            await egress.resolve(host)
    with pytest.raises(socket.gaierror):
        await egress.resolve("none.test")
