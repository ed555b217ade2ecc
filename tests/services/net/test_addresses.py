"""Pure functions: nothing here opens a socket."""

from ipaddress import ip_network

import pytest

from konektor.services.net.addresses import is_listable, is_public
from konektor.services.net.egress import AddressRefused, Egress, origin_of

REFUSED = """
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12
    192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24
    203.0.113.0/24 224.0.0.0/4 240.0.0.0/4 ::/96 ::ffff:0:0/96 ::ffff:0:0:0/96 64:ff9b::/96
    64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 3fff::/20 5f00::/16 fc00::/7
    fe80::/10 fec0::/10 ff00::/8 2600::5efe:0:0/96 2600::200:5efe:0:0/96
"""
NEIGHBOURS = """
    1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0
    168.63.129.15 168.63.129.17 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0
    192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 2001:200:: 2003::
"""


@pytest.mark.parametrize("block", [ip_network(block) for block in REFUSED.split()], ids=str)
def test_both_ends_of_a_range_are_refused(block):
    assert not is_public(str(block[0]))
    assert not is_public(str(block[-1]))


@pytest.mark.parametrize("address", NEIGHBOURS.split())
def test_their_neighbours_are_public(address):
    assert is_public(address)


@pytest.mark.parametrize(
    "address",
    [
        "169.254.169.254",
        "100.100.100.200",
        "fd00:ec2::254",
        "fd00:ec2::254%eth0",
        "::ffff:169.254.169.254",
        "64:ff9b::a9fe:a9fe",
        "2002:a9fe:a9fe::1",
        "2001::5601:5601",
        "nonsense",
    ],
)
def test_no_listing_opens_cloud_metadata(address):
    assert not is_listable(address)
    assert not is_public(address)


@pytest.mark.parametrize(
    "url",
    [
        "http://api.shop.example/",
        "ftp://api.shop.example/",
        "api.shop.example/x",
        "https:///x",
        "https://ann:pw@api.shop.example/",
        "https://api.shop.example:99999/",
        "https://localhost/",
        "https://a.localhost./",
        "https://db.internal/",
        "https://203.0.113.1/",
        "https://0x7f.0x1/",
        "https://2130706433/",
        "https://[::1]/",
        "https://xn--a.example/",
        "https://a..example/",
        "https://a b.example/",
        "http://erp.lan:8081/",
    ],
)
def test_urls_that_are_refused_by_their_text(url):
    with pytest.raises(AddressRefused):
        Egress({"erp.lan:8080"}).check(url)


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("HTTPS://API.Shop.Example./x", "https://api.shop.example:443"),
        ("https://bücher.example:8443", "https://xn--bcher-kva.example:8443"),
        ("http://erp.lan:8080/x", "http://erp.lan:8080"),
        ("http://[::1]:8080/x", "http://[::1]:8080"),
    ],
)
def test_urls_that_pass(url, origin):
    assert origin_of(Egress({"erp.lan:8080", "[::1]:8080"}).check(url)) == origin
