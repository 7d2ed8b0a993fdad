"""Which addresses set-up may reach: public ones, and none of this machine or its private networks."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# No network is numbered from these. Package caches and VPNs answer with them for the public names they serve.
STAND_INS = tuple(map(ip_network, ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/15")))
# Clouds' metadata services and local ranges that some versions of `ipaddress` call global.
NOT_PUBLIC = tuple(map(ip_network, ("168.63.129.16/32", "192.0.0.0/24", "fec0::/10", "2002::/16")))
NAT64 = ip_network("64:ff9b::/96")


def is_public(address: str, *, named: bool) -> bool:
    """`named` says that this machine's resolver gave the address for a name."""
    parsed: IPv4Address | IPv6Address = ip_address(address)
    if isinstance(parsed, IPv6Address):
        parsed = IPv4Address(int(parsed) % 2**32) if parsed in NAT64 else parsed.ipv4_mapped or parsed
    if any(parsed in network for network in STAND_INS):
        return named
    is_special = parsed.is_multicast or parsed.is_reserved or any(parsed in each for each in NOT_PUBLIC)
    return parsed.is_global and not is_special


def is_literal(host: str) -> bool:
    """In any spelling that a resolver takes, such as one large number."""
    try:
        socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)
    except (OSError, UnicodeError):
        return False
    return True


def is_own(address: str) -> bool:
    """Whether this machine has the address. No firewall stands between it and its own servers."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((address, 9))  # This chooses a route, and sends nothing.
            return bool(probe.getsockname()[0] == address)
    except OSError:
        return False
