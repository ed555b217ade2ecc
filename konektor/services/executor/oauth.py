"""Calls to an OAuth 2 token endpoint. Caching tokens is the caller's job."""

import base64
import hashlib
import re
import time
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.bodies import DEFAULT_TYPES
from konektor.services.executor.definition import Auth
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.executor.signing import basic
from konektor.services.executor.urls import encode, with_query
from konektor.services.net.client import NetError, Network
from konektor.services.net.connections import ClientCertificate

TOKEN_SECONDS = 10
_MAX_BYTES = 65_536
_SECRET_FIELDS = ("refresh_token", "code", "code_verifier")


@dataclass(frozen=True, slots=True)
class Token:
    access_token: str = field(repr=False)
    refresh_token: str = field(default="", repr=False)
    expires_at: float | None = None  # Seconds since the epoch.


class TokenError(Refusal):
    """`revoked` means that the grant is gone for good, and someone must connect again."""

    def __init__(self, detail: str, *, code: str = "token_refused", revoked: bool = False) -> None:
        super().__init__(code, detail)
        self.revoked = revoked


async def fetch_token(
    network: Network, auth: Auth, certificate: ClientCertificate | None = None
) -> Token:
    grant = {"grant_type": "client_credentials", **_scope(auth)}
    return await _ask(network, auth, grant, certificate)


async def refresh_token(
    network: Network, auth: Auth, refresh_token: str, certificate: ClientCertificate | None = None
) -> Token:
    """The result keeps this refresh token unless the server issued a new one."""
    grant = {"grant_type": "refresh_token", "refresh_token": refresh_token}
    token = await _ask(network, auth, grant, certificate)
    return replace(token, refresh_token=token.refresh_token or refresh_token)


async def exchange_code(
    network: Network, auth: Auth, code: str, verifier: str, redirect_uri: str
) -> Token:
    grant = {"code": code, "code_verifier": verifier, "redirect_uri": redirect_uri}
    return await _ask(network, auth, {"grant_type": "authorization_code", **grant})


def authorization_url(auth: Auth, redirect_uri: str, state: str, verifier: str) -> str:
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
    query = {
        "response_type": "code",
        "client_id": auth.client_id,
        "redirect_uri": redirect_uri,
        "state": state,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
        **_scope(auth),
    }
    return with_query(auth.authorize_url.partition("#")[0], [urlencode(query, quote_via=quote)])


def _scope(auth: Auth) -> dict[str, str]:
    return {"scope": " ".join(auth.scopes)} if auth.scopes else {}


async def _ask(
    network: Network,
    auth: Auth,
    grant: dict[str, str],
    certificate: ClientCertificate | None = None,
) -> Token:
    headers = [("Content-Type", DEFAULT_TYPES["form"]), ("Accept", "application/json")]
    login = basic(f"{encode(auth.client_id)}:{encode(auth.client_secret)}")
    if auth.client_auth == "basic":
        headers.append(("Authorization", f"Basic {login}"))
    else:
        grant = grant | {"client_id": auth.client_id, "client_secret": auth.client_secret}
    try:
        answer = await network.send(
            "POST",
            auth.token_url,
            headers=headers,
            body=urlencode(grant).encode(),
            seconds=TOKEN_SECONDS,
            max_bytes=_MAX_BYTES,
            once=True,  # A code or a refresh token may be good for one use only.
            certificate=certificate,
        )
    except NetError as error:
        detail = f"No token could be had from the token address. {error.detail}"
        raise TokenError(detail, code=error.code) from None
    fields = _fields(answer.body)
    access = fields.get("access_token")
    if 200 <= answer.status < 300 and isinstance(access, str) and re.fullmatch(r"[ -~]+", access):
        renewal = fields.get("refresh_token")
        return Token(access, renewal if isinstance(renewal, str) else "", _expiry(fields))
    secrets = [auth.client_secret, login, *(grant.get(name, "") for name in _SECRET_FIELDS)]
    raise _refused(answer.status, Scrubber(secrets).text(str(fields.get("error", ""))))


def _fields(body: bytes) -> dict[str, Any]:
    try:
        fields = jsontext.loads(body)
    except ValueError:  # Some older servers answer with a form.
        return dict(parse_qsl(body.decode(errors="replace")))
    return fields if isinstance(fields, dict) else {}


def _expiry(fields: dict[str, Any]) -> float | None:
    seconds = str(fields.get("expires_in"))
    return (
        time.time() + float(seconds) if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", seconds) else None
    )


def _refused(status: int, error: str) -> TokenError:
    busy = status == 429 or status >= 500
    revoked = error == "invalid_grant" and not busy
    advice = "Check the token address, the client ID, the client secret and the scopes."
    if busy or revoked:
        advice = "Try again later." if busy else "The access was withdrawn. Connect again."
    named = f", {error}" if re.fullmatch(r"[\w .-]{1,64}", error) else ""
    detail = f"The token address gave no token (status {status}{named}). {advice}"
    return TokenError(detail, revoked=revoked)
