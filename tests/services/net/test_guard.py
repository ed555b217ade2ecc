"""The resolver is fake and the sockets never connect, so even a broken guard contacts nothing."""

import socket

import pytest
from aiohttp.abc import AbstractResolver

from konektor.services.net.client import NetError, Network
from konektor.services.net.egress import Egress

PUBLIC = "11.0.0.1"


class FakeResolver(AbstractResolver):
    def __init__(self, addresses):
        self.addresses = addresses

    async def resolve(self, host, port=0, family=socket.AF_INET):
        return [
            {
                "hostname": host,
                "host": address,
                "port": port,
                "family": socket.AF_INET6 if ":" in address else socket.AF_INET,
                "proto": 0,
                "flags": socket.AI_NUMERICHOST,
            }
            for address in self.addresses
        ]

    async def close(self):
        pass


async def attempt(addresses, *, listed=(), once=False):
    """The error, and how many sockets the guard allowed."""
    asked = []

    def no_socket(*kind):
        asked.append(kind)
        raise OSError("This test opens no socket.")

    network = Network(Egress(set(listed)), resolver=FakeResolver(addresses), make_socket=no_socket)
    with pytest.raises(NetError) as caught:
        await network.send("GET", "https://api.shop.example/", seconds=5, max_bytes=9, once=once)
    await network.close()
    assert not caught.value.sent
    return caught.value.code, len(asked)


@pytest.mark.parametrize("once", [False, True])
@pytest.mark.parametrize(
    "addresses", [["10.0.0.1"], ["::ffff:127.0.0.1"], ["192.168.0.1", "fc00::1", "127.0.0.1"]]
)
async def test_a_name_that_leads_to_a_private_address_gets_no_socket(addresses, once):
    assert await attempt(addresses, once=once) == ("address_refused", 0)


async def test_a_public_address_gets_one():
    assert await attempt([PUBLIC]) == ("cannot_connect", 1)


async def test_each_address_of_a_name_is_judged_by_itself():
    assert (await attempt([PUBLIC, "10.0.0.1"]))[1] == 1


async def test_a_listing_opens_one_host_and_port_but_never_metadata():
    listed = ["api.shop.example:443"]

    assert await attempt(["10.0.0.1"], listed=listed) == ("cannot_connect", 1)
    assert await attempt(["10.0.0.1"], listed=["api.shop.example:444"]) == ("address_refused", 0)
    assert await attempt(["169.254.169.254"], listed=listed) == ("address_refused", 0)
