"""Which URLs may be called, judged by their text. Their addresses are judged at connect time."""

import re
from collections.abc import Set
from dataclasses import dataclass, field
from functools import lru_cache

import httpx

from konektor.services.errors import Refusal

_DEFAULT_PORTS = {"http": 80, "https": 443}
# A last label that starts with a letter rules out every spelling of a numeric address.
_DOMAIN = re.compile(r"([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?\.)+[a-z]([a-z0-9-]{0,61}[a-z0-9])?")
_PRIVATE_SUFFIXES = (".localhost", ".local", ".internal", ".localdomain", ".home.arpa")


class AddressRefused(Refusal):
    def __init__(self, reason: str) -> None:
        super().__init__(
            "address_refused",
            f"This address cannot be used: {reason}. Give a public https:// address with a domain "
            "name, or ask whoever runs Konektor to list it in KONEKTOR_EGRESS_ALLOW.",
        )


@lru_cache(maxsize=256)
def parse_url(text: str | httpx.URL) -> httpx.URL:
    try:
        url = httpx.URL(text)
        url.host.encode("idna")  # Both steps raise for a name that no resolver would take.
    except (httpx.InvalidURL, ValueError) as error:
        raise AddressRefused("it is not a valid URL") from error
    if url.scheme not in _DEFAULT_PORTS or not url.raw_host:
        raise AddressRefused("it does not start with https:// and a domain name")
    if url.port is not None and not 0 < url.port < 65_536:
        raise AddressRefused("its port is out of range")
    return url


def host_and_port(url: httpx.URL) -> str:
    host = url.raw_host.decode().lower().removesuffix(".")
    return f"{f'[{host}]' if ':' in host else host}:{url.port or _DEFAULT_PORTS[url.scheme]}"


def origin_of(url: str | httpx.URL) -> str:
    """Scheme, host and port: what a secret is bound to."""
    parsed = parse_url(url)
    return f"{parsed.scheme}://{host_and_port(parsed)}"


@dataclass(frozen=True)
class Egress:
    listed: Set[str] = field(default_factory=frozenset)  # The operator's `host:port` entries.

    def is_listed(self, url: httpx.URL) -> bool:
        return host_and_port(url) in self.listed

    def check(self, text: str | httpx.URL) -> httpx.URL:
        url = parse_url(text)
        if url.userinfo:
            raise AddressRefused("a username or password belongs under Authentication")
        if self.is_listed(url):
            return url
        host = url.raw_host.decode().lower().removesuffix(".")
        if url.scheme != "https":
            raise AddressRefused("it is not encrypted")
        if not _DOMAIN.fullmatch(host) or host.endswith(_PRIVATE_SUFFIXES):
            raise AddressRefused("its host is not a public domain name")
        return url
