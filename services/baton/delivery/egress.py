"""The address rule: a program may reach public addresses, and of the others those that the operator names.

No message here names a host, as it may come from a secret.
"""

import ipaddress
import re
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Final

from baton.delivery.threads import off_loop
from baton.graph.faults import printable

VARIABLE: Final = "BATON_EGRESS_ALLOW"

Address = IPv4Address | IPv6Address
Lookup = Callable[[str], Awaitable[list[str]]]

_NAME: Final = re.compile(r"([a-z0-9_-]{1,63}\.)*(?![0-9]+\Z)[a-z0-9_-]{1,63}")
_LOOPBACKS: Final = (IPv4Address("127.0.0.1"), IPv6Address("::1"))
_NAT64: Final = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST: Final = IPv6Network("2000::/3")
# Some releases of Python call these global. The last is the service address of Azure's hosts.
_SPECIAL: Final = tuple(
    map(
        ipaddress.ip_network,
        ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20", "168.63.129.16/32"),
    )
)


class ForbiddenError(Exception):
    """Not an OSError, so that no library takes it for a failure of the network."""


async def system_lookup(host: str) -> list[str]:
    if _plain(host).endswith(".invalid"):  # reserved never to exist
        return []
    found = await off_loop(partial(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM))
    return list(dict.fromkeys(str(each[4][0]) for each in found))


class Egress:
    def __init__(self, allowed: str = "", lookup: Lookup = system_lookup) -> None:
        """`allowed` is the text of BATON_EGRESS_ALLOW. Raises ValueError."""
        self._lookup = lookup
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allowed.replace(",", " ").split():
            try:
                self._networks.append(ipaddress.ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                name = _plain(entry)
                if not _NAME.fullmatch(name.removeprefix("*.")) or spelt_address(name):
                    raise ValueError(
                        f"{VARIABLE} cannot have '{printable(entry)}': it lists hosts and networks with no "
                        "scheme or port, such as hooks.internal, *.corp.example, 10.1.2.3 or 10.0.0.0/8"
                    ) from None
                self._names.add(name)

    def check(self, host: str) -> None:
        """Raise ForbiddenError if the host can be refused without looking it up."""
        name = _plain(host)
        if address := spelt_address(name):
            self._permitted([address])
        elif not _NAME.fullmatch(name):  # a library might read it in a way of its own
            raise ForbiddenError("its host is neither a valid name nor an address")
        elif name.rpartition(".")[2] == "localhost":
            self._permitted(list(_LOOPBACKS), name)

    async def resolve(self, host: str) -> list[str]:
        """The host's permitted addresses. Connect to one of them: a second look-up may give others.

        Raises ForbiddenError if it has only others, and OSError if it has none.
        """
        if address := spelt_address(name := _plain(host)):
            return self._permitted([address])
        self.check(name)
        if not (found := await self._lookup(host)):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return self._permitted(list(map(ipaddress.ip_address, found)), name)

    def _permitted(self, addresses: list[Address], name: str = "") -> list[str]:
        """A spelt address has no `name`, though it may end like one: `::1%.corp.example`."""
        is_named = any(name == each or (each[0] == "*" and name.endswith(each[1:])) for each in self._names)
        if permitted := [str(each) for each in addresses if is_named or self._admits(_carried(each))]:
            return permitted
        sort = _sort_of(_carried(addresses[0]))
        raise ForbiddenError(f"its host is {sort} address, which {VARIABLE} does not name")

    def _admits(self, address: Address) -> bool:
        return (
            _is_public(address)
            or any(address in network for network in self._networks)
            or (address in _LOOPBACKS and "localhost" in self._names)
        )


def spelt_address(host: str) -> Address | None:
    """The address that a host spells, also as `127.1`, `0x7f000001` or `2130706433`. None for a name."""
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))
    return None


def _plain(host: str) -> str:
    with suppress(UnicodeError):  # which also turns wide digits and dots into plain ones
        host = host if host.isascii() else host.encode("idna").decode()
    return host.lower().strip("[]").removesuffix(".")


def _carried(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped is not None or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: Address) -> bool:
    is_unicast = not address.is_multicast if address.version == 4 else address in _GLOBAL_UNICAST
    return is_unicast and address.is_global and not any(address in network for network in _SPECIAL)


def _sort_of(address: Address) -> str:
    if address.is_loopback:
        return "a loopback"
    return "a link-local" if address.is_link_local else "a private or reserved"
