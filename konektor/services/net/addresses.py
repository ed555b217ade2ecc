"""Which IP addresses are public. Python's own flags pass several that are not."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_REFUSED_V4 = [
    ip_network(block)
    for block in (
        "0.0.0.0/8",  # This network
        "10.0.0.0/8",  # Private
        "100.64.0.0/10",  # Carrier-grade NAT
        "127.0.0.0/8",  # Loopback
        "168.63.129.16/32",  # Azure's platform address, which looks public
        "169.254.0.0/16",  # Link-local
        "172.16.0.0/12",  # Private
        "192.0.0.0/24",  # Protocol assignments
        "192.0.2.0/24",  # Documentation
        "192.88.99.0/24",  # 6to4 relay
        "192.168.0.0/16",  # Private
        "198.18.0.0/15",  # Benchmarking
        "198.51.100.0/24",  # Documentation
        "203.0.113.0/24",  # Documentation
        "224.0.0.0/4",  # Multicast
        "240.0.0.0/4",  # Reserved, broadcast
    )
]
_GLOBAL_V6 = ip_network("2000::/3")
_REFUSED_V6 = [
    ip_network(block)
    for block in (
        "2001::/23",  # Protocol assignments, Teredo among them
        "2001:db8::/32",  # Documentation
        "2002::/16",  # 6to4
        "3fff::/20",  # Documentation
    )
]
_ISATAP_IDS = (0x00005EFE, 0x02005EFE)
_METADATA = {
    ip_address(address)
    for address in (
        "169.254.169.254",
        "169.254.170.2",
        "169.254.170.23",
        "169.254.42.42",
        "100.100.100.200",
        "192.0.0.192",
        "168.63.129.16",
        "fd00:ec2::254",
        "fd00:ec2::23",
        "fd20:ce::254",
        "fd00:42::42",
    )
}


def is_public(text: str) -> bool:
    match _parse(text):
        case IPv4Address() as address:
            return not any(address in block for block in _REFUSED_V4)
        case IPv6Address() as address:
            return (
                address in _GLOBAL_V6
                and not any(address in block for block in _REFUSED_V6)
                and (int(address) >> 32) & 0xFFFFFFFF not in _ISATAP_IDS
            )
    return False


def is_listable(text: str) -> bool:
    """Whether an operator's listing can open it. Cloud metadata stays shut, however wrapped."""
    address = _parse(text)
    if isinstance(address, IPv6Address):
        last_four_bytes = IPv4Address(int(address) & 0xFFFFFFFF)
        teredo_client = address.teredo[1] if address.teredo else None
        return _METADATA.isdisjoint({address, last_four_bytes, address.sixtofour, teredo_client})
    return address is not None and address not in _METADATA


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text.partition("%")[0])
    except ValueError:
        return None
