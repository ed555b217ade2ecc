"""Adds credentials to a frozen request: the real ones as it leaves, or masks to show it."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from konektor.services.errors import Refusal
from konektor.services.executor import urls
from konektor.services.executor.bodies import write_secret
from konektor.services.executor.body_secrets import BodyFormat, replace_markers
from konektor.services.executor.building import NOT_IN_HEADERS, overlaid
from konektor.services.executor.definition import Auth, BodySecret, Header
from konektor.services.executor.scrubbing import MASK
from konektor.services.executor.secrets import SecretPair, missing_secret, secret_field, slot_of
from konektor.services.executor.templates import literal
from konektor.services.executor.values import Credentials, FrozenRequest

OAUTH_KINDS = ("oauth2", "oauth2_code")


@dataclass(slots=True, repr=False)
class Signature:
    headers: list[tuple[str, str]] = field(default_factory=list)
    query: list[tuple[str, str]] = field(default_factory=list)
    body: dict[str, str] = field(default_factory=dict)
    body_format: BodyFormat = "text"
    wsse: tuple[str, str] | None = None
    secrets: list[str] = field(default_factory=list)  # All that an answer must not repeat.

    def apply(
        self, request: FrozenRequest, encode: Callable[[str], str] = urls.encode
    ) -> FrozenRequest:
        query = [f"{urls.encode(literal(name))}={encode(value)}" for name, value in self.query]
        url, body = urls.with_query(request.url, query), request.body
        if self.body and body:
            body = replace_markers(body, self._written)
        if self.wsse and body:
            from konektor.services.executor.soap.codec import add_username_token

            body = add_username_token(body, *self.wsse)
        return FrozenRequest(request.method, url, overlaid(request.headers, self.headers), body)

    def reapply(self, request: FrozenRequest) -> FrozenRequest:
        """After a redirect within the origin, whose address may or may not repeat the query."""
        given = {pair.partition("=")[0] for pair in urls.split_url(request.url)[2].split("&")}
        query = [pair for pair in self.query if urls.encode(pair[0]) not in given]
        return replace(self, query=query, body={}, wsse=None).apply(request)

    def _written(self, name: str, is_nested: bool) -> str:
        if name not in self.body:
            raise missing_secret()
        written = write_secret(name, self.body[name], self.body_format)
        return write_secret(name, written, self.body_format) if is_nested else written

    def add_pair(self, pair: SecretPair, secret: str) -> None:
        if isinstance(pair, BodySecret):
            self.body[pair.name] = secret
        else:
            (self.headers if isinstance(pair, Header) else self.query).append((pair.name, secret))

    def add_auth(self, auth: Auth, secret: str) -> None:
        if auth.kind == "query":
            self.query.append((auth.name, secret))
        elif auth.kind == "wsse":
            self.wsse = (auth.username, secret)
        elif auth.kind == "header":
            self.headers = overlaid(self.headers, [(auth.name, secret)])
        elif auth.kind not in ("none", "profile"):
            scheme = "Basic" if auth.kind == "basic" else "Bearer"
            self.headers = overlaid(self.headers, [("Authorization", f"{scheme} {secret}")])


def masked(pairs: Sequence[SecretPair], auth: Auth) -> Signature:
    signature = Signature()
    for pair in pairs:
        signature.add_pair(pair, MASK)
    signature.add_auth(auth, MASK)
    return signature


def sign(
    pairs: Sequence[SecretPair], body_format: BodyFormat, credentials: Credentials, token: str
) -> Signature:
    """`token` is the access token, for the OAuth kinds."""
    auth, signature = (
        credentials.auth,
        Signature(body_format=body_format, secrets=list(credentials.secrets.values())),
    )
    for pair in pairs:
        if not (secret := literal(credentials.secrets.get(slot_of(pair), ""))):
            raise missing_secret()
        signature.add_pair(pair, secret)
        signature.secrets.append(secret)
    if name := secret_field(auth):
        stored = getattr(auth, name)
        if not (secret := token if auth.kind in OAUTH_KINDS else stored):
            raise missing_secret()
        if auth.kind == "basic":
            secret = basic(f"{auth.username}:{secret}" if auth.username else secret)
        signature.add_auth(auth, secret)
        signature.secrets += [stored, secret]
    if any(NOT_IN_HEADERS.search(value) for _, value in signature.headers):
        raise Refusal("header_refused", "A token or key holds a line break. Enter it again.")
    return signature


def basic(login: str) -> str:
    return base64.b64encode((login if ":" in login else f"{login}:").encode()).decode()
