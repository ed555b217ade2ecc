"""Moves a command's credentials into authentication, or failing that into secret pairs."""

import base64
import contextlib
import re
from urllib.parse import unquote

from apps.tools.importers.curl.values import Values
from apps.tools.importers.drafts import Draft, Pair
from konektor.services.executor.secrets import is_credential_name, is_surely_credential

_STAND_IN = re.compile(r"<[^<>]+>|\{[^{}]+\}|\byour[_ -]", re.IGNORECASE)
_KEY_LIKE = re.compile(r"[\w.~-]{20,}|[A-Z_]*(KEY|TOKEN)[A-Z_]*")


class Credentials:
    def __init__(self, draft: Draft, values: Values) -> None:
        self._draft = draft
        self._values = values

    def take_login(self, login: str) -> None:
        username, colon, password = login.partition(":")
        if colon and not password:  # The username is the key.
            self._claim_auth(kind="basic", token=self._secret("API key", username))
        elif self._values.has_variable(username) or (not colon and _STAND_IN.search(login)):
            self._draft.notes.append("The username and password are still to be entered.")
            self._claim_auth(kind="basic")
        else:
            self._claim_auth(
                kind="basic", username=username, password=self._secret("password", password)
            )

    def take_header(self, name: str, value: str) -> bool:
        """False if the header is no credential."""
        if not is_credential_name(name):
            return False
        scheme, _, token = value.partition(" ")
        if name.lower() == "authorization" and "auth" not in self._draft.settings:
            if scheme.lower() == "bearer":
                return self._claim_auth(kind="bearer", token=self._secret("token", token.strip()))
            if scheme.lower() == "basic" and (login := self._login_in(token.strip())):
                self.take_login(login)
                return True
        secret = self._secret(f"{name} header", value)
        # A cookie or an anti-forgery token goes with the credential rather than being it.
        is_companion = re.search("cookie|[cx]srf|^(sec|proxy|postman)-", name.lower())
        if is_companion or not self._claim_auth(kind="header", name=name, value=secret):
            self._draft.headers.append(Pair(name, secret, secret=True))
        return True

    def take_query(self, name: str, encoded: str) -> bool:
        """False if the pair is no credential. `key` and `token` are judged by their value."""
        value = unquote(encoded)  # A `+` in a key is Base64, not a space.
        is_key_like = _KEY_LIKE.fullmatch(value) or self._values.has_variable(value)
        if not (
            is_surely_credential(name)
            or (name.lower() in ("key", "token", "appid") and is_key_like)
        ):
            return False
        secret = self._secret(f"{name} in the query", value)
        if not self._claim_auth(kind="query", name=name, value=secret):
            self._draft.query.append(Pair(name, secret, secret=True))
        return True

    def _claim_auth(self, **auth: str) -> bool:
        return self._draft.settings.setdefault("auth", auth) is auth

    def _login_in(self, token: str) -> str:
        if self._values.has_variable(token) or _STAND_IN.search(token):
            return token
        with contextlib.suppress(ValueError):
            if ":" in (login := base64.b64decode(token, validate=True).decode()):
                return login
        return ""

    def _secret(self, what: str, value: str) -> str:
        if not value or self._values.has_variable(value):
            self._draft.notes.append(f"The {what} is still to be entered.")
            return ""
        if _STAND_IN.search(value):
            self._draft.notes.append(f"The {what} looks like an example. Enter the real one.")
        return value
